// The principal components of the flats; see lib/prep/eigenflats.h. The fields are (frame, row,
// column): the dark, the mean flat, and then the components.
#include "device/common.cl"

LINES_KERNEL mix_flats(global float *fields, Strides strides, int2 size, int first,
                       global const Input *restrict flats, Strides flat_strides, int count,
                       global const float *restrict mixtures, int pitch) {
    const Place at = place_in_lines(size.x);
    if (at.x >= size.x) {
        return;
    }
    const int component = at.line / size.y, row = at.line % size.y;
    const float dark = fields[offset_of(strides, 0, row, at.x)];
    float sum = 0;
    for (int i = 0; i < count; i++) {
        const float share = mixtures[component * pitch + i];
        sum += share != 0 ? share * (flats[offset_of(flat_strides, i, row, at.x)] - dark) : 0;
    }
    fields[offset_of(strides, first + component, row, at.x)] = isfinite(sum) ? sum : 0;
}

// The counts that the mean flat's beam would have given. Frame i is the scan's view views.x + i *
// views.y. A pixel whose own flat has no beam stays as it is.
LINES_KERNEL steady_beam(global float *restrict out, int2 size, global const Input *restrict frames,
                         Strides strides, global const float *restrict fields,
                         Strides field_strides, int count, global const float *restrict weights,
                         int pitch, int2 views) {
    const Place at = place_in_lines(size.x);
    if (at.x >= size.x) {
        return;
    }
    const int view = at.line / size.y, row = at.line % size.y;
    fields += offset_of(field_strides, 0, row, at.x);
    weights += (long)(views.x + view * views.y) * pitch;
    const float dark = fields[0], mean = fields[field_strides.s0] - dark;
    float beam = mean;
    for (int i = 0; i < count; i++) {
        beam += weights[i] * fields[(2 + i) * field_strides.s0];
    }
    const float counts = frames[offset_of(strides, view, row, at.x)];
    out[(long)at.line * size.x + at.x] =
        beam > 0.1f * mean && mean > 0 ? dark + (counts - dark) * (mean / beam) : counts;
}
