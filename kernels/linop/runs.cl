// Arithmetic on a buffer that holds runs of one length, such as views or the vectors of a basis.
#include "device/common.cl"

// Each run is summed in `parts`. A part takes every `step`th element from its index times `lead`
// on, and at most `most` of them.
LINES_KERNEL dot_runs(global float *restrict sums, global const float *runs, long length,
                      global const float *others, long other_pitch, int parts, long lead, long step,
                      long most) {
    const Place at = place_in_lines(parts);
    if (at.x >= parts) {
        return;
    }
    runs += at.line * length;
    others += at.line * other_pitch;
    const long first = at.x * lead, end = min(first + most * step, length);
    float4 sum = 0;
    long i = first;
    for (; i + 3 * step < end; i += 4 * step) {
        sum += (float4)(runs[i], runs[i + step], runs[i + 2 * step], runs[i + 3 * step]) *
               (float4)(others[i], others[i + step], others[i + 2 * step], others[i + 3 * step]);
    }
    for (; i < end; i += step) {
        sum.x += runs[i] * others[i];
    }
    sums[(long)at.line * parts + at.x] = (sum.x + sum.y) + (sum.z + sum.w);
}

LINES_KERNEL add_runs(global float *restrict to, global const float *restrict from,
                      global const float *restrict factors, int length) {
    const Place at = place_in_lines(length);
    if (at.x < length) {
        const long i = (long)at.line * length + at.x;
        to[i] += factors[at.line] * from[i];
    }
}

LINES_KERNEL multiply_runs(global float *to, global const float *first, global const float *second,
                           int length) {
    const Place at = place_in_lines(length);
    if (at.x < length) {
        const long i = (long)at.line * length + at.x;
        to[i] = first[i] * second[i];
    }
}
