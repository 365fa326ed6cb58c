#include "lib/prep/preparation.h"

bool preparation_has_transmission(const Preparation *preparation) {
    return preparation->correction.minus_log || preparation->correction.flat_places;
}

int64_t preparation_margin(const Preparation *preparation) {
    return (preparation->binning.zingers > 0) +
           preparation->alignment.reach * preparation->binning.rows;
}

bool preparation_keeps_rows(const Preparation *preparation) {
    return preparation->binning.rows == 1 && preparation_margin(preparation) == 0;
}

static bool bins(const Preparation *preparation) {
    const Binning *binning = &preparation->binning;
    return binning->rows > 1 || binning->columns > 1 || binning->zingers > 0;
}

bool preparation_only_corrects(const Preparation *preparation) {
    return !bins(preparation) && preparation->stripes.method == STRIPES_NONE &&
           !preparation->correction.flat_weights && preparation->hardening.count == 0 &&
           !preparation->alignment.views && !preparation->stitch.pairs;
}

static Shape binned_shape(const Preparation *preparation, int64_t rows) {
    return (Shape){
        3, {preparation->view_count, rows, preparation->width / preparation->binning.columns}};
}

static Shape unstitched_shape(const Preparation *preparation, int64_t rows) {
    Shape shape = binned_shape(preparation, rows);
    shape.dims[0] =
        preparation->alignment.views ? preparation->alignment.view_count : shape.dims[0];
    return shape;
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
    const Shape binned = binned_shape(preparation, preparation->alignment.reach > 0
                                                       ? raw_rows / preparation->binning.rows
                                                       : rows);
    const int64_t raw_count = preparation->view_count * raw_rows * preparation->width;
    return correction_bytes(&preparation->correction, preparation->view_count, raw_rows,
                            preparation->width) +
           stripes_bytes(&preparation->stripes, &binned) +
           ((bins(preparation) ? raw_count : 0) +
            (preparation->alignment.views ? shape_count(&binned) : 0) +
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

// Stripes stand still on the detector, so they are removed before the frames are moved.
static bool correct_and_align(const Preparation *preparation, const Tensor *out, const RawSlab *raw,
                              PreparedRows rows, Error *error) {
    const Alignment *alignment = &preparation->alignment;
    const int64_t bin = preparation->binning.rows;
    Range starts = rows.in_slab;
    Range own = range_of(0, starts.count);
    if (alignment->reach > 0) { // Every bin of the slab is made, since the neighbours are needed.
        own = (Range){starts.start / bin, starts.step / bin, starts.count};
        starts = (Range){starts.start % bin, bin,
                         (raw->frames.layout.shape.dims[1] - starts.start % bin) / bin};
    }
    const double pivot =
        (alignment->center_row - (double)(rows.slab_start + starts.start) - (double)(bin - 1) / 2) /
        (double)bin;
    const RingRows place = {-pivot * (double)bin, (double)starts.step, preparation->binning.columns,
                            preparation->correction.minus_log};
    Tensor frames = *out;
    const bool ok =
        (!alignment->views || tensor_new(&frames, out->buffer->device, DTYPE_FLOAT32,
                                         binned_shape(preparation, starts.count), error)) &&
        correct_and_bin(preparation, &frames, raw, starts, error) &&
        stripes_remove(&preparation->stripes, place, &frames, error) &&
        hardening_undo(&preparation->hardening, &frames, error) &&
        (!alignment->views || alignment_apply(alignment, out, &frames, own, pivot, error));
    buffer_free(alignment->views ? frames.buffer : NULL);
    return ok;
}

bool preparation_apply(const Preparation *preparation, const Tensor *out, const RawSlab *raw,
                       PreparedRows rows, Error *error) {
    const bool stitches = preparation->stitch.pairs != NULL;
    Tensor turn = *out;
    const bool ok =
        (!stitches || tensor_new(&turn, out->buffer->device, DTYPE_FLOAT32,
                                 unstitched_shape(preparation, rows.in_slab.count), error)) &&
        correct_and_align(preparation, &turn, raw, rows, error) &&
        (!stitches || stitch_apply(&preparation->stitch, out, &turn, rows.in_scan, error));
    buffer_free(stitches ? turn.buffer : NULL);
    return ok;
}
