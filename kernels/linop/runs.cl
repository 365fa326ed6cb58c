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

// to[line] = keep * to[line] + the sum of the runs, each times its factor for that line. An item
// takes `span` elements, which is 1 or 16.
LINES_KERNEL mix_runs(global float *restrict to, float keep, global const float *restrict runs,
                      int count, int length, global const float *restrict factors, int span) {
    const Place at = place_in_lines((length + span - 1) / span);
    const long first = (long)at.x * span;
    to += (long)at.line * length;
    factors += (long)at.line * count;
    if (span == 16 && first + 16 <= length) {
        float16 sum = 0;
        for (long run = 0; run < count; run++) {
            sum += factors[run] * vload16(0, runs + run * length + first);
        }
        vstore16(keep != 0 ? sum + keep * vload16(0, to + first) : sum, 0, to + first);
        return;
    }
    for (long i = first; i < min(first + span, (long)length); i++) {
        float sum = 0;
        for (long run = 0; run < count; run++) {
            sum += factors[run] * runs[run * length + i];
        }
        to[i] = keep != 0 ? sum + keep * to[i] : sum;
    }
}
