// Differences between neighbours in a plain volume, whose rows are padded to whole runs. The axes
// are the last AXES of (z, y, x), in that order.

#include "device/runs.cl"

typedef Floats Part;

typedef struct {
    long index, count; // in runs; `count` make one component
    int x, y, z;
    int4 size;
} Site;

INLINED int runs_in_row(int4 size) {
    return (size.x + WIDTH - 1) / WIDTH;
}

INLINED Site site_at(int4 size, int z, int y, int x) {
    const long plane = (long)size.y * runs_in_row(size);
    Site site = {
        z * plane + (long)y * runs_in_row(size) + x / WIDTH, size.z * plane, x, y, z, size};
    return site;
}

#define X_AXIS (AXES - 1)
#define Y_AXIS (AXES - 2)

INLINED long step_along(Site at, int axis) {
    return axis == X_AXIS ? 1 : (long)runs_in_row(at.size) * (axis == Y_AXIS ? 1 : at.size.y);
}

INLINED bool is_first_along(Site at, int axis) {
    return (axis == X_AXIS ? at.x : axis == Y_AXIS ? at.y : at.z) == 0;
}

INLINED bool is_last_along(Site at, int axis) {
    return axis == X_AXIS   ? at.x + WIDTH >= at.size.x
           : axis == Y_AXIS ? at.y == at.size.y - 1
                            : at.z == at.size.z - 1;
}

// The next run along an axis, or the same one at its end.
INLINED Site site_after(Site at, int axis) {
    const int moves = !is_last_along(at, axis);
    at.index += moves ? step_along(at, axis) : 0;
    at.x += axis == X_AXIS ? moves * WIDTH : 0;
    at.y += axis == Y_AXIS ? moves : 0;
    at.z += axis < Y_AXIS ? moves : 0;
    return at;
}

// The run that begins `by` lanes into `first` and goes on into `second`.
INLINED Part straddle(Part first, Part second, int by) {
    const floatsLanes one = {first}, two = {second};
    floatsLanes lanes;
    EACH(lane, WIDTH) {
        lanes.each[lane] = lane + by < WIDTH ? one.each[lane + by] : two.each[lane + by - WIDTH];
    }
    return lanes.all;
}

// `value` in the lanes that are not the last along the axis, and otherwise zero.
INLINED Part unless_last(Part value, Site at, int axis) {
    if (axis == X_AXIS) {
        return lane_numbers() < at.size.x - 1 - at.x ? value : 0;
    }
    return is_last_along(at, axis) ? 0 : value;
}

// The forward difference, from the values at a site and at site_after.
INLINED Part difference(Part here, Part after, Site at, int axis) {
    return unless_last((axis == X_AXIS ? straddle(here, after, 1) : after) - here, at, axis);
}

INLINED Part forward(global const Part *field, Site at, int axis) {
    return difference(field[at.index], field[site_after(at, axis).index], at, axis);
}

// The negative transpose of `forward`.
INLINED Part backward(global const Part *field, Site at, int axis) {
    const Part here = unless_last(field[at.index], at, axis);
    const Part before = field[at.index - (is_first_along(at, axis) ? 0 : step_along(at, axis))];
    const Part existing = is_first_along(at, axis) ? 0 : before;
    return here - (axis == X_AXIS ? straddle(existing, here, WIDTH - 1) : existing);
}
