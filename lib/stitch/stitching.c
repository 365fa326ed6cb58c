// A search on heavily binned ends finds each overlap to a slice. Then the shared slices are read
// again and again, with the second part moved by the offset so far and with finer bins, until the
// two agree. The device does the moving, so the bins bias nothing.

#include "lib/stitch/stitching.h"

#include "lib/stitch/overlap.h"

#include <inttypes.h>
#include <math.h>

#define COARSE_SIDE 48
#define FINE_SIDE 192
#define MOST_COMPARED 32   // slices
#define LARGEST_SHARE 0.75 // of the shorter part, for an overlap that is not given
#define SLACK 0.25         // of an overlap that is given
#define LEAST_SLACK 8
#define LEAST_LIKENESS 0.35
#define CLOSEST_RIVAL 0.85
#define LEAST_FINE_LIKENESS 0.5
#define MOST_ROUNDS 16
#define SETTLED 0.01 // voxels
#define WHOLE 0.04   // A part that is so near a whole voxel is not interpolated.
#define OPERATIONS 100

// Two neighbours. While they are compared, the first lies at the origin.
typedef struct {
    Plan *plan;
    StitchPart *parts;
    int number; // of the second, from 1
    double given;
    int64_t fewest, most; // overlaps that are searched
    StitchPart local[2], compared_parts[2];
    int64_t bin, first;              // `first` is the first compared slice.
    BinnedSlices ends[2], binned[2]; // for the search, and for the comparison
    float *compared;
    int round;
    bool keeps_depth; // The slices do not tell the overlap, so the given one holds.
} Joint;

typedef struct {
    StitchPart part;
    int64_t first, bin;
} End;

static int64_t depth_of(const StitchPart *part) {
    return source_shape(&part->source).dims[0];
}

static int64_t bin_for(const Joint *self, int64_t side) {
    const Shape shape = source_shape(&self->parts->source);
    return min64(divide_up(max64(shape.dims[1], shape.dims[2]), side),
                 max64(min64(shape.dims[1], shape.dims[2]) / 8, 1));
}

static BinnedSlices binned_by(const Joint *self, int64_t slices, int64_t bin) {
    const Shape shape = source_shape(&self->parts->source);
    return (BinnedSlices){NULL, slices, shape.dims[1] / bin, shape.dims[2] / bin};
}

static bool bin_end(void *state, const Slab *slab, Error *error) {
    const End *end = state;
    return part_bin((PartSlab){&end->part, slab, 0, end->first}, &slab->output, end->bin, error);
}

static bool search(void *state, Pass *pass, Error *error) {
    (void)pass;
    Joint *self = state;
    Overlap found;
    if (!overlap_search(&self->ends[0], &self->ends[1], self->fewest, self->most, &found, error)) {
        return false;
    }
    self->keeps_depth =
        found.likeness < LEAST_LIKENESS || found.rival > CLOSEST_RIVAL * found.likeness;
    if (self->keeps_depth && isnan(self->given)) {
        return FAIL_AT(
            error, ERROR_AMBIGUOUS_SCAN, "overlap",
            "The end of part %d and the start of part %d match %s. They must be in the order "
            "of their slices, and share at least %d. Give the count as \"overlap\".",
            self->number - 1, self->number,
            found.likeness < LEAST_LIKENESS ? "nowhere" : "at several overlaps",
            FEWEST_SHARED_SLICES);
    }
    if (self->keeps_depth) {
        PLAN_WARN(self->plan,
                  "The slices of the parts %d and %d do not tell their overlap, so %g was taken as "
                  "exact.",
                  self->number - 1, self->number, self->given);
    }
    double *offset = self->local[1].offset;
    offset[0] =
        (double)depth_of(self->parts) - (self->keeps_depth ? self->given : (double)found.shared);
    for (int axis = 1; axis < 3 && found.likeness >= LEAST_LIKENESS; axis++) {
        offset[axis] += found.aside[axis - 1] * (double)self->bin;
    }
    return true;
}

static bool plan_search(Joint *self, Error *error) {
    End *ends = plan_allocate(self->plan, 2, sizeof *ends, error);
    bool ok = ends != NULL;
    for (int i = 0; ok && i < 2; i++) {
        BinnedSlices *binned = &self->ends[i];
        const int64_t first = i ? 0 : depth_of(self->parts) - self->most;
        ends[i] =
            (End){part_for_slices(&self->local[i], range_of(first, self->most)), first, self->bin};
        *binned = binned_by(self, self->most, self->bin);
        const Shape shape = {3, {binned->slices, binned->rows, binned->width}};
        ok = (binned->values =
                  plan_allocate(self->plan, shape_count(&shape), sizeof(float), error)) &&
             plan_add(self->plan,
                      &(Pass){.task = {&ends[i], bin_end, .output_shape = shape,
                                       .footprints = {part_footprint(&ends[i].part, first)},
                                       .rows = self->most},
                              .sources = {ends[i].part.source},
                              .host = binned->values},
                      error);
    }
    return ok && plan_add_step(self->plan, search, self, error);
}

static bool bin_both(void *state, const Slab *slab, Error *error) {
    const Joint *self = state;
    const int64_t *dims = slab->output.layout.shape.dims;
    bool ok = true;
    for (int i = 0; ok && i < 2; i++) {
        Tensor half = tensor_narrow(&slab->output, 0, range_of(i, 1));
        const int64_t *strides = half.layout.strides;
        half.layout = (Layout){{3, {dims[1], dims[2], dims[3]}},
                               half.layout.offset,
                               {strides[1], strides[2], strides[3]}};
        ok = part_bin((PartSlab){&self->compared_parts[i], slab, i, self->first}, &half, self->bin,
                      error);
    }
    return ok;
}

// The middle of the shared slices, without those whose interpolation would reach past the second.
static bool settle_comparison(void *state, Pass *pass, Error *error) {
    (void)error;
    Joint *self = state;
    const double offset = self->local[1].offset[0];
    const int64_t start = max64((int64_t)ceil(offset) + (offset != floor(offset)), 0);
    const int64_t shared =
        min64(depth_of(self->parts), (int64_t)offset + depth_of(self->parts + 1) - 1) - start;
    const int64_t count = clamp64(shared, 1, MOST_COMPARED);
    self->first = start + (shared - count) / 2;
    self->binned[0] = self->binned[1] = binned_by(self, count, self->bin);
    const Shape shape = {4, {2, count, self->binned->rows, self->binned->width}};
    self->binned[0].values = pass->host = self->compared;
    self->binned[1].values = self->compared + shape_count(&shape) / 2;
    pass->task = (SlabTask){self, bin_both, .output_axis = 1, .output_shape = shape, .rows = count};
    for (int i = 0; i < 2; i++) {
        self->compared_parts[i] = part_for_slices(&self->local[i], range_of(self->first, count));
        pass->sources[i] = self->compared_parts[i].source;
        pass->task.footprints[i] = part_footprint(&self->compared_parts[i], self->first);
    }
    return true;
}

static void place_second(const Joint *self, double gain, double level) {
    const StitchPart *first = self->parts;
    StitchPart *second = self->parts + 1;
    for (int axis = 0; axis < 3; axis++) {
        const double offset = first->offset[axis] + self->local[1].offset[axis];
        second->offset[axis] =
            (fabs(offset - round(offset)) < WHOLE ? round(offset) : round(100 * offset) / 100) + 0;
    }
    second->gain = first->gain * gain;
    second->level = first->gain * level + first->level;
}

static bool compare(void *state, Pass *pass, Error *error) {
    Joint *self = state;
    const Agreement agreement = overlap_compare(&self->binned[0], &self->binned[1]);
    const int64_t finest = bin_for(self, FINE_SIDE);
    double longest = 0;
    for (int axis = self->keeps_depth; axis < 3; axis++) {
        const double step =
            fmax(fmin(agreement.step[axis], 1), -1) * (axis > 0 ? (double)self->bin : 1);
        self->local[1].offset[axis] += step;
        longest = fmax(longest, fabs(step));
    }
    pass->repeats = (self->bin > finest || longest > SETTLED) && ++self->round < MOST_ROUNDS;
    self->bin = longest < (double)self->bin / 4 ? max64(self->bin / 2, finest) : self->bin;
    if (pass->repeats) {
        return true;
    }
    place_second(self, agreement.gain, agreement.level);
    return agreement.likeness >= LEAST_FINE_LIKENESS ||
           FAIL_AT(
               error, ERROR_AMBIGUOUS_SCAN, "overlap",
               "The parts %d and %d show different things where they should overlap. Check their "
               "order, and that neither is mirrored or turned. An \"overlap\" of 0 stacks them as "
               "they are.",
               self->number - 1, self->number);
}

static bool plan_joint(Plan *plan, StitchPart *parts, int number, double overlap, Error *error) {
    Joint *self = plan_allocate(plan, 1, sizeof *self, error);
    if (!self) {
        return false;
    }
    const int64_t shorter = min64(depth_of(parts), depth_of(parts + 1));
    const double slack = fmax(SLACK * overlap, LEAST_SLACK);
    *self = (Joint){
        plan,
        parts,
        number,
        overlap,
        isnan(overlap) ? FEWEST_SHARED_SLICES
                       : max64(llround(overlap - slack), FEWEST_SHARED_SLICES),
        min64(llround(isnan(overlap) ? LARGEST_SHARE * (double)shorter : overlap + slack), shorter),
        .local = {{.source = parts[0].source}, {.source = parts[1].source}}};
    // Reconstructions have the axis in the middle of their slices.
    for (int axis = 1; axis < 3; axis++) {
        const int64_t half = (source_shape(&parts[0].source).dims[axis] -
                              source_shape(&parts[1].source).dims[axis]) /
                             2;
        self->local[1].offset[axis] = (double)half;
    }
    if (overlap > (double)shorter ||
        (!(overlap < FEWEST_SHARED_SLICES) && self->most < self->fewest)) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "overlap",
                       "One of the parts %d and %d has only %" PRId64
                       " slices, which is too few for that overlap.",
                       number - 1, number, shorter);
    }
    if (overlap < FEWEST_SHARED_SLICES) {
        self->local[1].offset[0] = (double)depth_of(parts) - overlap;
        place_second(self, 1, 0);
        return true;
    }
    const BinnedSlices finest = binned_by(self, MOST_COMPARED, bin_for(self, FINE_SIDE));
    self->bin = bin_for(self, COARSE_SIDE);
    return (self->compared = plan_allocate(plan, 2 * finest.slices * finest.rows * finest.width,
                                           sizeof(float), error)) &&
           plan_search(self, error) &&
           plan_add(plan, &(Pass){self, settle_comparison, .conclude = compare}, error);
}

typedef struct {
    const StitchPart *parts;
    int count;
} Blending;

static int64_t totals_bytes(void *state, int64_t slices) {
    const Shape shape = source_shape(&((const Blending *)state)->parts->source);
    return slices * shape.dims[1] * shape.dims[2] * (int64_t)sizeof(float) + SMALL_BUFFERS;
}

static bool blend_slab(void *state, const Slab *slab, Error *error) {
    const Blending *self = state;
    const Tensor *out = &slab->output;
    Tensor totals;
    bool ok = tensor_new(&totals, out->buffer->device, DTYPE_FLOAT32, out->layout.shape, error) &&
              buffer_zero(totals.buffer, error) && tensor_copy(out, &totals, NULL, error);
    for (int i = 0; ok && i < self->count; i++) {
        ok = part_blend((PartSlab){&self->parts[i], slab, i, 0}, totals.buffer, error);
    }
    buffer_free(totals.buffer);
    return ok;
}

static bool settle_blending(void *state, Pass *pass, Error *error) {
    Blending *self = state;
    Shape shape = source_shape(&self->parts->source);
    pass->task = (SlabTask){self, blend_slab, .scratch_bytes = totals_bytes};
    pass->product = product_like(&self->parts->source);
    for (int i = 0; i < self->count; i++) {
        const StitchPart *part = &self->parts[i];
        shape.dims[0] =
            max64(shape.dims[0], llround(floor(part->offset[0] + 0.5)) + depth_of(part));
        pass->sources[i] = part->source;
        pass->task.footprints[i] = part_footprint(part, 0);
    }
    pass->task.rows = shape.dims[0];
    pass->task.output_shape = pass->product.shape = shape;
    pass->product.dtype = DTYPE_FLOAT32;
    pass->arithmetic = OPERATIONS * (double)shape_count(&shape);
    return shape_check(&shape, error);
}

bool stitching_plan(Plan *plan, StitchPart *parts, int count, double overlap, Error *error) {
    Blending *blending = plan_allocate(plan, 1, sizeof *blending, error);
    if (!blending) {
        return false;
    }
    *blending = (Blending){parts, count};
    bool ok = true;
    parts[0].gain = 1;
    for (int i = 1; ok && i < count; i++) {
        // Until the offsets are found, the output is planned as if the parts did not overlap.
        parts[i].offset[0] = parts[i - 1].offset[0] + (double)depth_of(&parts[i - 1]);
        ok = plan_joint(plan, parts + i - 1, i + 1, overlap, error);
    }
    return ok && plan_add(plan, &(Pass){blending, .settle = settle_blending}, error);
}
