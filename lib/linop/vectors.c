#include "lib/linop/vectors.h"

static Launch launch_over(const char *kernel, int64_t count) {
    return launch_lines("linop/vectors.cl", kernel, NULL, 1, count);
}

bool vector_combine(Buffer *to, double keep, const Buffer *from, double gain, int64_t count,
                    Error *error) {
    const Launch launch = launch_over("combine", count);
    return LAUNCH(to->device, &launch, error, ARG_BUFFER(to), ARG_BUFFER(from), ARG_LONG(count),
                  ARG_FLOAT(keep), ARG_FLOAT(gain));
}

bool vector_raise_to(Buffer *values, double least, int64_t count, Error *error) {
    const Launch launch = launch_lines("linop/vectors.cl", "raise_to", NULL, 1, count);
    return LAUNCH(values->device, &launch, error, ARG_BUFFER(values), ARG_LONG(count),
                  ARG_FLOAT(least));
}

bool vector_invert(Buffer *sums, Inversion inversion, int64_t count, Error *error) {
    const Launch launch = launch_over("invert_sums", count);
    return LAUNCH(sums->device, &launch, error, ARG_BUFFER(sums), ARG_LONG(count),
                  ARG_FLOAT(inversion.offset), ARG_FLOAT(inversion.gain), ARG_FLOAT(inversion.most),
                  ARG_FLOAT(inversion.empty));
}

bool vector_hold_out(Buffer *values, HeldOut held, int64_t run, int64_t count, Error *error) {
    const Launch launch = launch_over("hold_out", count);
    return held.period == 0 ||
           LAUNCH(values->device, &launch, error, ARG_BUFFER(values), ARG_LONG(count),
                  ARG_LONG(run), ARG_INT(held.views), ARG_INT(held.period), ARG_INT(held.phase));
}
