#include "lib/io/scratch.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/io/disk_space.h"
#include "lib/io/paths.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

// `bytes_to_come` includes this file's.
static bool open_nameless(RawArray *raw, const char *folder, int64_t bytes_to_come, Error *error) {
    Path name = {""};
    text_append(name.text, sizeof name.text, "%s/.tomod-XXXXXX", folder);
    raw->descriptor = mkostemp(name.text, O_CLOEXEC);
    if (raw->descriptor < 0) {
        return FAIL(error, ERROR_IO,
                    "Cannot make %s. Does the folder exist, and may tomod write there?", raw->path);
    }
    unlink(name.text);
    return disk_check_space(raw->descriptor, raw->path, bytes_to_come, error) &&
           disk_reserve(raw, error);
}

bool scratch_open(RawArray *raw, const char *folder, int most_strata, Error *error) {
    const int64_t bytes = shape_count(&raw->shape) * raw->stored.size;
    if (raw->shape.ndim < 3 || bytes == 0) {
        return open_nameless(raw, folder, bytes, error);
    }
    const int64_t frames = raw->shape.dims[0];
    const int64_t rows = raw->shape.dims[1];
    const int64_t row_bytes = bytes / frames / rows;
    const int64_t band_rows = max64(BAND_BYTES / row_bytes, 1);
    const int64_t depth = divide_up(rows, most_strata * band_rows) * band_rows;
    if (depth >= rows) {
        return open_nameless(raw, folder, bytes, error);
    }
    Strata *strata = raw->strata = allocate(1, sizeof *strata, error);
    if (!strata) {
        return false;
    }
    *strata = (Strata){.depth = depth, .row_bytes = row_bytes};
    bool ok = true;
    for (int64_t row = 0; ok && row < rows; row += depth) {
        RawArray stratum = {.path = raw->path, .stored = raw->stored, .shape = raw->shape};
        stratum.shape.dims[1] = min64(depth, rows - row);
        ok = open_nameless(&stratum, folder, frames * (rows - row) * row_bytes, error);
        strata->descriptors[strata->end] = stratum.descriptor;
        strata->end += stratum.descriptor >= 0;
    }
    return ok;
}

static Range strata_under(const Strata *strata, const Box *box) {
    const Range rows = box->ranges[1];
    const int64_t last_row = range_last(rows);
    const int64_t first = min64(rows.start, last_row) / strata->depth;
    return range_of(first, max64(rows.start, last_row) / strata->depth + 1 - first);
}

static void free_all_but(Strata *strata, Range wanted) {
    while (strata->first < min64(wanted.start, strata->end)) {
        disk_close_in_thread(strata->descriptors[strata->first++]);
    }
    while (strata->end > max64(wanted.start + wanted.count, strata->first)) {
        disk_close_in_thread(strata->descriptors[--strata->end]);
    }
}

void scratch_keep_only(const RawArray *raw, const Box *box) {
    if (raw->strata) {
        free_all_but(raw->strata, strata_under(raw->strata, box));
    }
}

bool scratch_holds(const RawArray *raw, const Box *box) {
    if (!raw->strata) {
        return true;
    }
    const Range wanted = strata_under(raw->strata, box);
    return wanted.start >= raw->strata->first && wanted.start + wanted.count <= raw->strata->end;
}

void strata_free(Strata *strata) {
    if (strata) {
        free_all_but(strata, range_of(0, 0));
    }
    free(strata);
}
