// Collecting the pages of the files, and checking that they are alike.

#include "lib/format/series/series.h"

#include "lib/base/heartbeat.h"
#include "lib/base/system.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

static bool append_page(PageSeries *series, Page page, Error *error) {
    if (series->count == series->capacity) {
        Page *pages =
            reallocarray(series->pages, (size_t)(2 * series->capacity + 16), sizeof *pages);
        if (!pages) {
            return FAIL_ERRNO(error, ENOMEM, "Cannot list the pages");
        }
        series->pages = pages;
        series->capacity = 2 * series->capacity + 16;
    }
    series->pages[series->count++] = page;
    return true;
}

static bool check_alike(Reader *file, const PageLayout *page, const char *path, Error *error) {
    DType dtype = DTYPE_FLOAT32;
    if (!shape_check(&page->shape, error)) {
        return false;
    }
    if (!stored_type_dtype(page->stored, &dtype) || shape_count(&page->shape) == 0) {
        return FAIL(error, ERROR_UNREADABLE_FILE, "%s has a page of %s with %d-byte pixels.", path,
                    shape_text(&page->shape).text, page->stored.size);
    }
    if (pages_of(file)->count == 0) {
        file->raw.stored = page->stored;
        file->raw.shape = page->shape;
        file->info.dtype = dtype;
    }
    if (page->decoded_rows > 0) {
        file->chunk =
            (Shape){3, {1, max64(file->chunk.dims[1], page->decoded_rows), page->shape.dims[1]}};
    }
    return (shape_equal(&page->shape, &file->raw.shape) && dtype == file->info.dtype &&
            page->stored.size == file->raw.stored.size &&
            page->stored.is_biased == file->raw.stored.is_biased) ||
           FAIL(error, ERROR_SHAPE_MISMATCH,
                "%s has a page of %s %s, and the first of %.200s is %s %s. All frames must be "
                "alike.",
                path, dtype_name(dtype), shape_text(&page->shape).text,
                path_name(file->stamps.items[0].path), dtype_name(file->info.dtype),
                shape_text(&file->raw.shape).text);
}

bool series_add_page(Reader *reader, SeriesFile *file, const PageLayout *layout, Page page,
                     Error *error) {
    const Stamp *stamp = &reader->stamps.items[file->index];
    file->pages++;
    return check_alike(reader, layout, stamp->path, error) &&
           (!page.pixels ||
            page.pixels + shape_count(&layout->shape) * layout->stored.size <=
                stamp->status.st_size ||
            FAIL(error, ERROR_UNREADABLE_FILE, "%s is cut short. Copy it again.", stamp->path)) &&
           append_page(pages_of(reader), page, error);
}

bool series_add_stack(Reader *reader, SeriesFile *file, const PageLayout *layout, Page first,
                      int64_t count, Error *error) {
    for (Page page = first; count > 0; count--) {
        if (!series_add_page(reader, file, layout, page, error)) {
            return false;
        }
        page.pixels += shape_count(&layout->shape) * layout->stored.size;
    }
    return true;
}

// The files of a series may each describe the whole series, as OME's do.
static bool arrange_pages(Reader *file, const SeriesFile *members, Error *error) {
    PageSeries *series = pages_of(file);
    series->axes = (Shape){series->count > 1 || file->format->traits.is_folder, {series->count}};
    for (const SeriesFile *member = members; member < members + file->stamps.count; member++) {
        const StatedStack *stated = &member->stack;
        const char *path = file->stamps.items[member->index].path;
        if (stated->pages == series->count) {
            series->axes =
                stated->axes.ndim > 1 || (stated->keeps_axes && !file->format->traits.is_folder)
                    ? stated->axes
                    : series->axes;
        } else if (stated->pages > member->pages) {
            return FAIL(error, ERROR_UNREADABLE_FILE,
                        "%s has %" PRId64 " pages, and its description says %" PRId64
                        ". It is cut short or ends in zeros; copy it again.",
                        path, member->pages, stated->pages);
        } else if (stated->has_channels || stated->axes.ndim > 1) {
            return FAIL(
                error, ERROR_UNSUPPORTED_TYPE,
                "The pages of %s are channels or a hyperstack, and would be mixed with other "
                "pages as frames. Save each channel as a stack of its own.",
                path);
        }
    }
    return true;
}

// Headers count only if the pages are the frames.
static bool take_headers(Reader *file, Error *error) {
    PageSeries *series = pages_of(file);
    if (series->axes.ndim != 1) {
        return true;
    }
    if (!headers_interpret(&series->headers, series->count, &series->record, file->info.unevenness,
                           sizeof file->info.unevenness, error)) {
        return false;
    }
    const ScannerRecord *record = &series->record;
    file->scanner = record->degrees || record->seconds || record->doses ? record : NULL;
    return true;
}

bool series_open(Reader *file, const PageFormat *format, Error *error) {
    SeriesFile *members = allocate(file->stamps.count, sizeof *members, error);
    bool ok = members && (file->state || (file->state = allocate(1, sizeof(PageSeries), error)));
    if (ok) {
        pages_of(file)->format = format;
        file->read = series_read;
        file->info.is_series = true;
        file->info.format[0] = '\0';
        text_append(file->info.format, sizeof file->info.format, "%s", format->name);
    }
    for (int index = 0; ok && index < file->stamps.count; index++) {
        heartbeat();
        members[index].index = index;
        const bool is_known = !format->has_headers && index > 0 && index < pages_of(file)->known &&
                              members->pages == 1;
        ok = is_known ? append_page(pages_of(file), (Page){.file = index}, error)
                      : format->find_pages(file, &members[index], error);
    }
    ok = ok && arrange_pages(file, members, error);
    free(members);
    if (!ok) {
        return false;
    }
    const int64_t strip_rows = file->chunk.ndim > 0 ? file->chunk.dims[1] : 0;
    const int rows = pages_of(file)->axes.ndim; // the axis of the rows
    file->info.shape = pages_of(file)->axes;
    file->info.shape.ndim += 2;
    file->chunk.ndim = strip_rows > 0 ? file->info.shape.ndim : 0;
    for (int axis = 0; axis < rows; axis++) {
        file->chunk.dims[axis] = 1;
    }
    file->info.shape.dims[rows] = file->raw.shape.dims[0];
    file->chunk.dims[rows] = strip_rows;
    file->info.shape.dims[rows + 1] = file->chunk.dims[rows + 1] = file->raw.shape.dims[1];
    return shape_check(&file->info.shape, error) &&
           (!format->has_headers || take_headers(file, error));
}

void series_close(void *state) {
    PageSeries *series = state;
    for (int i = 0; i < series->file_count; i++) {
        free(series->files[i].path);
    }
    headers_release(&series->headers);
    scanner_record_release(&series->record);
    free(series->files);
    free(series->places);
    free(series->pages);
    free(state);
}
