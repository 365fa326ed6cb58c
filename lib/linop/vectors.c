#include "lib/linop/vectors.h"

#include "lib/device/paging.h"

#define LINE_FLOATS 1024

static PagedLaunch launch_over(const char *kernel, int64_t count) {
    return (PagedLaunch){
        "linop/vectors.cl", kernel,      NULL,           divide_up(count, LINE_FLOATS),
        LINE_FLOATS,        LINE_FLOATS, .floats = count};
}

bool vector_combine(Buffer *to, double keep, const Buffer *from, double gain, int64_t count,
                    Error *error) {
    const PagedLaunch launch = launch_over("combine", count);
    return LAUNCH_PAGED(to->device, &launch, error,
                        ARG_PAGED(to, 1, keep != 0 ? PAGE_UPDATE : PAGE_WRITE), ARG_READ(from),
                        ARG_LONG(count), ARG_FLOAT(keep), ARG_FLOAT(gain));
}

bool vector_raise_to(Buffer *values, double least, int64_t count, Error *error) {
    const PagedLaunch launch = launch_over("raise_to", count);
    return LAUNCH_PAGED(values->device, &launch, error, ARG_UPDATED(values), ARG_LONG(count),
                        ARG_FLOAT(least));
}

bool vector_invert(Buffer *sums, Inversion inversion, int64_t count, Error *error) {
    const PagedLaunch launch = launch_over("invert_sums", count);
    return LAUNCH_PAGED(sums->device, &launch, error, ARG_UPDATED(sums), ARG_LONG(count),
                        ARG_FLOAT(inversion.offset), ARG_FLOAT(inversion.gain),
                        ARG_FLOAT(inversion.most), ARG_FLOAT(inversion.empty));
}

bool vector_hold_out(Buffer *values, HeldOut held, int64_t run, int64_t count, Error *error) {
    const PagedLaunch launch = launch_over("hold_out", count);
    return held.period == 0 || LAUNCH_PAGED(values->device, &launch, error, ARG_UPDATED(values),
                                            ARG_LONG(count), ARG_LONG(run), ARG_INT(held.views),
                                            ARG_INT(held.period), ARG_INT(held.phase));
}
