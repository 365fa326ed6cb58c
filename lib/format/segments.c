#include "lib/format/segments.h"

#include "lib/base/numbers.h"
#include "lib/base/parallel.h"
#include "lib/file/paths.h"
#include "lib/file/raw_array.h"
#include "lib/file/resolved.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int64_t segments_length(const Segments *segments) {
    const Segment *last = segments->count > 0 ? &segments->items[segments->count - 1] : NULL;
    return last ? last->first + last->count : 0;
}

bool segments_append(Segments *segments, Segment segment) {
    if (segment.first != segments_length(segments)) {
        return false;
    }
    if (segments->count == segments->capacity) {
        const int64_t capacity = 2 * segments->capacity + 16;
        Segment *items = reallocarray(segments->items, (size_t)capacity, sizeof *items);
        if (!items) {
            return false;
        }
        segments->items = items;
        segments->capacity = capacity;
    }
    segments->items[segments->count++] = segment;
    return true;
}

typedef struct {
    const Segment *first; // the first that holds part of the box
    const Shape *shape;
    const Box *box;
    char *dense;
    int64_t frame_bytes; // what one index of the first axis takes in `dense`
} Reading;

// The file that a thread has open, and its folder. The path is empty at first.
typedef struct {
    const char *path;
    int folder, descriptor;
} OpenFile;

static void close_if_open(int descriptor) {
    if (descriptor >= 0) {
        close(descriptor);
    }
}

static bool switch_file(OpenFile *file, const char *path, Error *error) {
    if (strcmp(file->path, path) == 0) {
        return true;
    }
    close_if_open(file->descriptor);
    const ptrdiff_t length = path_name(path) - path;
    if (path_name(file->path) - file->path != length ||
        strncmp(file->path, path, (size_t)length) != 0) {
        close_if_open(file->folder);
        file->folder = resolved_open_parent(path);
    }
    file->path = path;
    file->descriptor = open_to_read_in(file->folder, path, error);
    return file->descriptor >= 0;
}

static bool read_segment(const Reading *reading, const Segment *segment, OpenFile *file,
                         Error *error) {
    const Range wanted = reading->box->ranges[0];
    const int64_t ahead = segment->first - wanted.start;
    const int64_t first = divide_up(max64(ahead, 0), wanted.step);
    const int64_t end = min64(divide_up(ahead + segment->count, wanted.step), wanted.count);
    if (end <= first) {
        return true;
    }
    if (!switch_file(file, segment->path, error)) {
        return false;
    }
    RawArray raw = {segment->path, file->descriptor, segment->offset, segment->stored,
                    .shape = *reading->shape};
    raw.shape.dims[0] = segment->count;
    Box part = *reading->box;
    part.ranges[0] = range_narrow(wanted, range_of(first, end - first));
    part.ranges[0].start -= segment->first;
    return raw_array_read(&raw, &part, reading->dense + first * reading->frame_bytes, error);
}

static bool read_some(void *context, int64_t first, int64_t end, Error *error) {
    const Reading *reading = context;
    OpenFile file = {"", -1, -1};
    bool ok = true;
    for (int64_t i = first; ok && i < end; i++) {
        ok = read_segment(reading, reading->first + i, &file, error);
    }
    close_if_open(file.descriptor);
    close_if_open(file.folder);
    return ok;
}

static const Segment *segment_holding(const Segments *segments, int64_t index) {
    int64_t low = 0;
    for (int64_t high = segments->count; high - low > 1;) {
        const int64_t middle = (low + high) / 2;
        *(segments->items[middle].first <= index ? &low : &high) = middle;
    }
    return &segments->items[low];
}

bool segments_read(const Segments *segments, const Shape *shape, DType dtype, const Box *box,
                   void *dense, Error *error) {
    const Range wanted = box->ranges[0];
    const int64_t bytes = box_count(box) * dtype_size(dtype);
    Reading reading = {segment_holding(segments, wanted.start), shape, box, dense,
                       bytes / wanted.count};
    const int64_t count = segment_holding(segments, range_last(wanted)) - reading.first + 1;
    return parallel_for(count, min64(MIB / divide_up(bytes, count), 32), read_some, &reading,
                        error);
}
