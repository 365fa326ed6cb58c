// Reading pages, several at once. Uncompressed pages need only pread.

#include "lib/format/series/series.h"

#include "lib/base/numbers.h"
#include "lib/base/parallel.h"
#include "lib/format/cursor.h"

#include <unistd.h>

typedef struct {
    const Reader *file;
    Box pages; // along the axes before the last two
    Box area;  // of each page
    char *dense;
    Cursor *cursor;
} Reading;

// The file that a thread has open, and its memory.
typedef struct {
    int index;
    int descriptor;
    void *handle;
    Cursor *cursor;
} OpenFile;

static void close_file(const Reader *file, OpenFile *opened) {
    if (opened->descriptor >= 0) {
        close(opened->descriptor);
    }
    opened->descriptor = -1;
    if (opened->handle) {
        pages_of(file)->format->close(opened->handle);
    }
    opened->handle = NULL;
}

static bool read_plain(const Reading *reading, const Page *page, OpenFile *opened, void *to,
                       Error *error) {
    RawArray raw = reading->file->raw;
    raw.path = reading->file->stamps.items[page->file].path;
    if (opened->descriptor < 0 && (opened->descriptor = open_to_read(raw.path, error)) < 0) {
        return false;
    }
    raw.descriptor = opened->descriptor;
    raw.offset = page->pixels;
    raw.stored.big_endian = page->big_endian;
    return raw_array_read(&raw, &reading->area, to, error);
}

static bool read_encoded(const Reading *reading, const Page *page, OpenFile *opened, void *to,
                         Error *error) {
    return pages_of(reading->file)
        ->format->decode(reading->file, page, &reading->area, &opened->handle, opened->cursor, to,
                         error);
}

static int64_t page_index(const Reading *reading, int64_t nth) {
    int64_t index = 0;
    int64_t stride = 1;
    for (int axis = reading->pages.ndim - 1; axis >= 0; axis--) {
        const Range range = reading->pages.ranges[axis];
        index += (range.start + nth % range.count * range.step) * stride;
        nth /= range.count;
        stride *= pages_of(reading->file)->axes.dims[axis];
    }
    return index;
}

static bool read_pages(void *context, int64_t first, int64_t end, Error *error) {
    const Reading *reading = context;
    const int64_t bytes =
        box_count(&reading->area) * dtype_size(reader_stored_dtype(reading->file));
    Cursor own = {0};
    OpenFile opened = {-1, -1, .cursor = cursor_for_part(reading->cursor, first, &own)};
    bool ok = true;
    for (int64_t i = first; ok && i < end; i++) {
        const Page *page = &pages_of(reading->file)->pages[page_index(reading, i)];
        if (page->file != opened.index) {
            close_file(reading->file, &opened);
            opened.index = page->file;
        }
        ok = (page->pixels ? read_plain : read_encoded)(reading, page, &opened,
                                                        reading->dense + i * bytes, error);
    }
    close_file(reading->file, &opened);
    cursor_clear(&own);
    return ok;
}

bool series_read(const Reader *file, Cursor *cursor, const Box *box, void *dense, Error *error) {
    const Range *last = box->ranges + box->ndim - 1;
    Reading reading = {file, *box, {2, {last[-1], last[0]}}, dense, cursor};
    reading.pages.ndim -= 2;
    const int64_t pages = box_count(&reading.pages);
    const int64_t bytes = box_count(&reading.area) * file->raw.stored.size;
    // A caller with a cursor is already one of many threads.
    const int64_t each = cursor ? pages : 1;
    return file->chunk.ndim > 0
               ? parallel_compute(pages, each, read_pages, &reading, error)
               : parallel_for(pages, min64(MIB / bytes, 32), read_pages, &reading, error);
}

// A single page is one segment of rows. The pages of a hyperstack do not lie along one axis.
bool series_segments(const Reader *file, Segments *segments) {
    const PageSeries *series = pages_of(file);
    bool ok = series->axes.ndim <= 1;
    for (int64_t index = 0; ok && index < series->count; index++) {
        const Page *page = &series->pages[index];
        Segment segment = {file->stamps.items[page->file].path, page->pixels, file->raw.stored,
                           index, series->axes.ndim == 0 ? file->raw.shape.dims[0] : 1};
        segment.stored.big_endian = page->big_endian;
        ok = page->pixels && segments_append(segments, segment);
    }
    return ok;
}
