#include "lib/file/raw_array.h"

#include "lib/array/layout.h"
#include "lib/base/numbers.h"
#include "lib/base/system.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define CONVERSION_BYTES (128 * KIB)

bool read_exactly(const RawArray *raw, void *to, int64_t bytes, int64_t position, Error *error) {
    for (int64_t done = 0; done < bytes;) {
        ssize_t count =
            pread(raw->descriptor, (char *)to + done, (size_t)(bytes - done), position + done);
        if (count == 0) {
            return FAIL(error, ERROR_UNREADABLE_FILE,
                        "%s ends before byte %" PRId64
                        " of its data. It is cut short; copy it again.",
                        raw->path, position + bytes);
        }
        if (count < 0 && errno != EINTR) {
            return FAIL_ERRNO(error, errno, "Cannot read %s", raw->path);
        }
        done += max64(count, 0);
    }
    return true;
}

bool write_exactly(const RawArray *raw, const void *from, int64_t bytes, int64_t position,
                   Error *error) {
    for (int64_t done = 0; done < bytes;) {
        ssize_t count = pwrite(raw->descriptor, (const char *)from + done, (size_t)(bytes - done),
                               position + done);
        if (count < 0 && errno != EINTR) {
            return FAIL_ERRNO(error, errno, "Cannot write %s", raw->path);
        }
        done += max64(count, 0);
    }
    return true;
}

static bool write_fastest(const RawArray *raw, const void *from, int64_t bytes, int64_t position,
                          Error *error) {
    WriteTimes *times = raw->times;
    const double start = system_seconds();
    bool is_mapped = write_times_pick_map(times, bytes);
    if (is_mapped && !write_mapped(raw->descriptor, from, bytes, position)) {
        times->cannot_map = true;
        is_mapped = false;
    }
    const bool ok = is_mapped || write_exactly(raw, from, bytes, position, error);
    write_times_record(times, is_mapped, bytes, system_seconds() - start);
    return ok;
}

typedef struct {
    const RawArray *raw;
    char *to;
    const char *from;
    int64_t element_size;
} Transfer;

static bool read_run(void *context, Run run, Error *error) {
    const Transfer *transfer = context;
    const RawArray *raw = transfer->raw;
    const int64_t size = raw->stored.size;
    char *to = transfer->to + run.index * transfer->element_size;
    const int64_t position = raw->offset + run.offset * size;
    if (run.stride == 1 && stored_type_is_native(raw->stored)) {
        return read_exactly(raw, to, run.count * size, position, error);
    }
    char span[CONVERSION_BYTES];
    // Elements more than a page apart are cheaper to fetch one by one.
    const int64_t step = run.stride * size;
    const int64_t most = step > 4 * KIB ? 1 : CONVERSION_BYTES / max64(step, 1);
    for (int64_t done = 0; done < run.count; done += most) {
        int64_t count = min64(most, run.count - done);
        if (!read_exactly(raw, span, (count - 1) * step + size, position + done * step, error) ||
            !stored_type_convert(raw->stored, span, run.stride, to + done * transfer->element_size,
                                 count, error)) {
            return false;
        }
    }
    return true;
}

static bool write_run(void *context, Run run, Error *error) {
    const Transfer *transfer = context;
    const int64_t size = transfer->element_size;
    const int64_t together = run.stride == 1 ? run.count : 1;
    for (int64_t done = 0; done < run.count; done += together) {
        if (!(transfer->raw->times ? write_fastest : write_exactly)(
                transfer->raw, transfer->from + (run.index + done) * size, together * size,
                transfer->raw->offset + (run.offset + done * run.stride) * size, error)) {
            return false;
        }
    }
    return true;
}

bool raw_array_read(const RawArray *raw, const Box *box, void *dense, Error *error) {
    DType dtype = DTYPE_FLOAT32;
    stored_type_dtype(raw->stored, &dtype);
    const Layout whole = layout_dense(&raw->shape);
    const Layout part = layout_box(&whole, box);
    Transfer transfer = {raw, .to = dense, .element_size = dtype_size(dtype)};
    return layout_visit(&part, raw->stored.size, read_run, &transfer, error);
}

// Writes to one file take turns at its lock, so threads would only add to the wait.
bool raw_array_write(const RawArray *raw, const Box *box, const void *dense, Error *error) {
    const Layout whole = layout_dense(&raw->shape);
    const Layout part = layout_box(&whole, box);
    Transfer transfer = {raw, .from = dense, .element_size = raw->stored.size};
    return layout_visit_in_order(&part, write_run, &transfer, error);
}
