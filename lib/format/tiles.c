#include "lib/format/tiles.h"

#include "lib/array/layout.h"
#include "lib/base/numbers.h"

static int64_t count_along(Range range, int64_t side) {
    const int64_t last = range_last(range);
    return range.count == 0 || range.step >= side ? range.count
                                                  : last / side - range.start / side + 1;
}

int64_t tiles_count(const Tiling *tiling) {
    int64_t count = 1;
    for (int axis = 0; axis < tiling->box.ndim; axis++) {
        count *= count_along(tiling->box.ranges[axis], tiling->tile.dims[axis]);
    }
    return count;
}

Tile tile_at(const Tiling *tiling, int64_t index) {
    const int ndim = tiling->box.ndim;
    Tile tile = {.origin.ndim = ndim, .within.ndim = ndim, .place.ndim = ndim};
    for (int axis = ndim - 1; axis >= 0; axis--) {
        const Range range = tiling->box.ranges[axis];
        const int64_t side = tiling->tile.dims[axis];
        const int64_t count = max64(count_along(range, side), 1);
        const int64_t nth = index % count;
        index /= count;
        const int64_t origin = (range.start + nth * max64(range.step, side)) / side * side;
        const int64_t first = divide_up(max64(origin - range.start, 0), range.step);
        const int64_t end = min64(divide_up(origin + side - range.start, range.step), range.count);
        tile.origin.dims[axis] = origin;
        tile.place.ranges[axis] = range_of(first, end - first);
        tile.within.ranges[axis] = range_narrow(range, tile.place.ranges[axis]);
        tile.within.ranges[axis].start -= origin;
    }
    return tile;
}

void *tile_target(const Tiling *tiling, const Tile *tile) {
    const Shape wanted = box_shape(&tiling->box);
    const Layout dense = layout_dense(&wanted);
    const Layout place = layout_box(&dense, &tile->place);
    return stored_type_is_native(tiling->stored) && shape_equal(&place.shape, &tiling->tile) &&
                   layout_is_contiguous(&place)
               ? (char *)tiling->dense + place.offset * tiling->stored.size
               : NULL;
}

bool tile_copy_lines(const Tiling *tiling, const Tile *tile, LineSource source, void *context,
                     Error *error) {
    DType dtype = DTYPE_FLOAT32;
    stored_type_dtype(tiling->stored, &dtype);
    const Shape wanted = box_shape(&tiling->box);
    const Layout stored = layout_dense(&tiling->tile);
    const Layout dense = layout_dense(&wanted);
    const Layout from = layout_box(&stored, &tile->within);
    const Layout to = layout_box(&dense, &tile->place);
    const int last = wanted.ndim - 1;
    const int64_t lines = shape_count(&to.shape) / to.shape.dims[last];
    const int64_t count = to.shape.dims[last];
    const int64_t stride = from.strides[last];
    const bool is_as_stored = stride == 1 && stored_type_is_native(tiling->stored);
    for (int64_t line = 0; line < lines; line++) {
        int64_t first = from.offset;
        int64_t offset = to.offset;
        int64_t rest = line;
        for (int axis = last - 1; axis >= 0; axis--) {
            first += rest % to.shape.dims[axis] * from.strides[axis];
            offset += rest % to.shape.dims[axis] * to.strides[axis];
            rest /= to.shape.dims[axis];
        }
        void *place = (char *)tiling->dense + offset * dtype_size(dtype);
        const void *elements =
            source(context, first, (count - 1) * stride + 1, is_as_stored ? place : NULL, error);
        if (!elements || (elements != place && !stored_type_convert(tiling->stored, elements,
                                                                    stride, place, count, error))) {
            return false;
        }
    }
    return true;
}

typedef struct {
    const char *elements;
    int64_t element_size;
} WholeTile;

static const void *line_of_whole(void *context, int64_t first, int64_t count, void *target,
                                 Error *error) {
    (void)count, (void)target, (void)error;
    const WholeTile *whole = context;
    return whole->elements + first * whole->element_size;
}

bool tile_copy_out(const Tiling *tiling, const Tile *tile, const void *elements, Error *error) {
    return elements == tile_target(tiling, tile) ||
           tile_copy_lines(tiling, tile, line_of_whole, &(WholeTile){elements, tiling->stored.size},
                           error);
}
