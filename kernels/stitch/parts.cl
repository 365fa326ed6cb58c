// Placing the parts of a tall volume; see lib/stitch/part.h. A part's slab is (z, y, x).
#include "device/common.cl"
#include "prep/cubic.cl"

#define FEATHER 0.05f // of a slice's side

inline float radius_at(float2 place, int2 size) {
    return length(place - (convert_float2(size) - 1) / 2);
}

// How far from its middle each slice has anything but zeros, as the bits of a float. A
// reconstruction is zero where its views do not reach.
LINES_KERNEL measure_reach(global int *reaches, global const Input *restrict part, Strides strides,
                           int2 size) {
    const Place at = place_in_lines(size.y);
    if (at.x >= size.y) {
        return;
    }
    part += offset_of(strides, at.line, at.x, 0);
    int first = 0, last = size.x - 1;
    while (first <= last && part[first * strides.s2] == 0) {
        first++;
    }
    while (first < last && part[last * strides.s2] == 0) {
        last--;
    }
    if (first <= last) {
        const float reach =
            fmax(radius_at((float2)(first, at.x), size), radius_at((float2)(last, at.x), size));
        // Corners that hold something show that nothing is masked.
        atomic_max(reaches + at.line,
                   as_int(reach + 0.5f >= radius_at(0, size) ? 1e9f : reach + 0.5f));
    }
}

typedef struct {
    float value;
    float room; // the distance to the nearest place that the part does not cover, across its slices
} Sample;

// `place` is in the slab, as (x, y, z). Whole numbers give the stored values.
inline Sample sample_at(global const Input *part, Strides strides, int4 size,
                        global const float *reaches, int4 whole, float4 fraction) {
    const float2 place = convert_float2(whole.xy) + fraction.xy;
    const float2 edges = fmin(place + 1, convert_float2(size.xy) - place);
    const int4 reach = -(fraction != 0);
    const float4 across = cubic_weights(fraction.x), down = cubic_weights(fraction.y),
                 along = cubic_weights(fraction.z);
    const float weights[3][4] = {{across.x, across.y, across.z, across.w},
                                 {down.x, down.y, down.z, down.w},
                                 {along.x, along.y, along.z, along.w}};
    Sample sample = {0, fmin(edges.x, edges.y) - 0.5f};
    for (int k = -reach.z; k <= 2 * reach.z; k++) {
        const int z = clamp(whole.z + k, 0, size.z - 1);
        sample.room = fmin(sample.room, reaches[z] - radius_at(place, size.xy));
        for (int j = -reach.y; j <= 2 * reach.y; j++) {
            global const Input *line =
                part + offset_of(strides, z, clamp(whole.y + j, 0, size.y - 1), 0);
            float sum = 0;
            for (int i = -reach.x; i <= 2 * reach.x; i++) {
                sum += weights[0][i + 1] * line[clamp(whole.x + i, 0, size.x - 1) * strides.s2];
            }
            sample.value += weights[2][k + 1] * weights[1][j + 1] * sum;
        }
    }
    return sample;
}

#define PART_PARAMETERS                                                                            \
    global const Input *restrict part, Strides strides, int4 size,                                 \
        global const float *restrict reaches, int4 shift, float4 fraction

// The means of squares of `bin` pixels, or NAN where the part does not cover one.
LINES_KERNEL bin_part(global float *restrict out, Strides out_strides, int2 out_size, int bin,
                      PART_PARAMETERS) {
    const Place at = place_in_lines(out_size.x);
    if (at.x >= out_size.x) {
        return;
    }
    const int z = at.line / out_size.y, y = at.line % out_size.y;
    float sum = 0;
    for (int i = 0; i < bin * bin; i++) {
        const int4 own = (int4)(at.x * bin + i % bin, y * bin + i / bin, z, 0);
        const Sample sample = sample_at(part, strides, size, reaches, own + shift, fraction);
        sum += sample.room > 2 ? sample.value : NAN;
    }
    out[offset_of(out_strides, z, y, at.x)] = sum / (bin * bin);
}

// Mixes a part into the weighted mean of those before it. `ends` are the places of the part's ends
// among the output's slices, and `grey` its gain and offset.
LINES_KERNEL blend_part(global float *restrict out, Strides out_strides, int2 out_size,
                        global float *restrict totals, long first, float2 ends, float2 grey,
                        PART_PARAMETERS) {
    const Place at = place_in_lines(out_size.x);
    if (at.x >= out_size.x) {
        return;
    }
    const int z = at.line / out_size.y, y = at.line % out_size.y;
    const Sample sample =
        sample_at(part, strides, size, reaches, (int4)(at.x, y, z, 0) + shift, fraction);
    if (sample.room <= 0) {
        return;
    }
    const float depth = fmax(fmin(z - ends.x, ends.y - z), 0.01f);
    const float side = clamp((sample.room - 2) / (FEATHER * size.x), 1e-3f, 1.0f);
    const float weight = depth * depth * side * side, value = grey.x * sample.value + grey.y;
    totals += first + (long)at.line * out_size.x + at.x;
    out += offset_of(out_strides, z, y, at.x);
    *out = *totals == 0 ? value : mix(*out, value, weight / (*totals + weight));
    *totals += weight;
}
