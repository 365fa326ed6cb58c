#include "lib/prep/preparation.h"

bool preparation_has_transmission(const Preparation *preparation) {
    return preparation->correction.minus_log || preparation->correction.flat_places;
}

int64_t preparation_margin(const Preparation *preparation) {
    return preparation->binning.zingers > 0;
}

bool preparation_keeps_rows(const Preparation *preparation) {
    return preparation->binning.rows == 1 && preparation_margin(preparation) == 0;
}

static bool bins(const Preparation *preparation) {
    return !preparation_keeps_rows(preparation) || preparation->binning.columns > 1;
}

bool preparation_only_corrects(const Preparation *preparation) {
    return !bins(preparation) && preparation->stripes.method == STRIPES_NONE &&
           !preparation->stitch.pairs;
}

static Shape unstitched_shape(const Preparation *preparation, int64_t rows) {
    return (Shape){
        3, {preparation->view_count, rows, preparation->width / preparation->binning.columns}};
}

Shape preparation_shape(const Preparation *preparation, int64_t rows) {
    const Stitch *stitch = &preparation->stitch;
    return stitch->pairs ? (Shape){3, {stitch->view_count, rows, stitch->width}}
                         : unstitched_shape(preparation, rows);
}

Range preparation_raw_rows(const Preparation *preparation, Range starts, int64_t all) {
    const int64_t margin = preparation_margin(preparation);
    const int64_t first = max64(starts.start - margin, 0);
    const int64_t end = range_last(starts) + preparation->binning.rows;
    return range_of(first, min64(end + margin, all) - first);
}

int64_t preparation_bytes(const Preparation *preparation, int64_t rows, int64_t raw_rows) {
    const Shape shape = unstitched_shape(preparation, rows);
    const int64_t raw_count = preparation->view_count * raw_rows * preparation->width;
    return correction_bytes(&preparation->correction, preparation->view_count, raw_rows) +
           stripes_bytes(&preparation->stripes, &shape) +
           ((bins(preparation) ? raw_count : 0) +
            (preparation->stitch.pairs ? shape_count(&shape) : 0)) *
               (int64_t)sizeof(float);
}

static bool correct_and_bin(const Preparation *preparation, const Tensor *out, const RawSlab *raw,
                            Range starts, Error *error) {
    if (!bins(preparation)) {
        return correction_apply(&preparation->correction, out, raw, false, error);
    }
    Device *device = out->buffer->device;
    const Binning *binning = &preparation->binning;
    const int64_t *dims = out->layout.shape.dims;
    const Shape *shape = &raw->frames.layout.shape;
    const Launch launch = launch_lines("prep/binning.cl", "bin", NULL, dims[0] * dims[1], dims[2]);
    Tensor whole;
    const bool ok =
        tensor_new(&whole, device, DTYPE_FLOAT32, *shape, error) &&
        correction_apply(&preparation->correction, &whole, raw, true, error) &&
        LAUNCH(device, &launch, error, ARG_TENSOR(out), ARG_INT2(dims[2], dims[1]),
               ARG_BUFFER(whole.buffer), ARG_INT2(shape->dims[2], shape->dims[1]),
               ARG_INT2(starts.start, starts.step), ARG_INT2(binning->columns, binning->rows),
               ARG_FLOAT(preparation_has_transmission(preparation) ? binning->zingers
                                                                   : -binning->zingers),
               ARG_INT(preparation->correction.minus_log));
    buffer_free(whole.buffer);
    return ok;
}

bool preparation_apply(const Preparation *preparation, const Tensor *out, const RawSlab *raw,
                       PreparedRows rows, Error *error) {
    const bool stitches = preparation->stitch.pairs != NULL;
    Tensor turn = *out;
    const bool ok =
        (!stitches || tensor_new(&turn, out->buffer->device, DTYPE_FLOAT32,
                                 unstitched_shape(preparation, rows.in_slab.count), error)) &&
        correct_and_bin(preparation, &turn, raw, rows.in_slab, error) &&
        stripes_remove(&preparation->stripes, &turn, error) &&
        (!stitches || stitch_apply(&preparation->stitch, out, &turn, rows.in_scan, error));
    buffer_free(stitches ? turn.buffer : NULL);
    return ok;
}
