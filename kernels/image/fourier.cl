// Moves the lines along one axis of a plain array to a batch for the FFT library, and back. An item
// takes SPAN neighbouring places of a line. Where the axis is not the last, neighbouring items take
// neighbouring lines, so that both sides are touched in whole sectors.

#include "device/common.cl"

#define SPAN 4 // mirrors lib/image/fourier.c

// Mirrors lib/image/fourier.c.
typedef struct {
    long first_line, inner; // `inner` elements lie between the places of a line
    int lines, length;      // of the transform
    int batch_length;       // greater for Bluestein's method
    int held;               // places that the array has
    int shift;              // place k of the transform is k + shift of the array
    int is_real, is_half;   // the array is real; it lacks the negative frequencies
    int conjugates;         // which turns the forward transform into the inverse
    float scale;
    int unused;
} Lines;

typedef struct {
    int line, place;
    long start; // of the line in the array
} Share;

inline Share share_of(Lines lines, int places) {
    const uint item = get_global_id(0), spans = (places + SPAN - 1) / SPAN;
    Share share = {lines.inner > 1 ? item % lines.lines : item / spans,
                   (lines.inner > 1 ? item / lines.lines : item % spans) * SPAN};
    const long line = lines.first_line + share.line,
               outer = lines.inner > 1 ? line / lines.inner : line;
    share.start = outer * lines.inner * (lines.held - 1) + line;
    share.place = share.line < lines.lines ? share.place : places;
    return share;
}

inline float2 product(float2 a, float2 b) {
    return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

inline float2 conjugate(float2 a, bool wanted) {
    return (float2)(a.x, wanted ? -a.y : a.y);
}

inline int shifted(Lines lines, int place) {
    return place + lines.shift - (place + lines.shift >= lines.length ? lines.length : 0);
}

// Places that the array lacks are zero. The values are multiplied by the conjugates of `factors`
// and by `chirp`, where those are not null.
LINES_KERNEL gather(global float2 *restrict batch, global const float *restrict array,
                    global const float2 *restrict factors, global const float2 *restrict chirp,
                    Lines lines) {
    const Share share = share_of(lines, lines.batch_length);
#pragma unroll
    for (int k = 0; k < SPAN; k++) {
        const int place = share.place + k;
        const bool is_negative = lines.is_half && 2 * place > lines.length;
        const int held = is_negative ? lines.length - place : shifted(lines, place);
        float2 value = 0;
        if (place < lines.length && held < lines.held) {
            const long index = share.start + held * lines.inner;
            value =
                lines.is_real ? (float2)(array[index], 0) : ((global const float2 *)array)[index];
            value = factors ? product(value, conjugate(factors[index], true)) : value;
            value = conjugate(value, is_negative != lines.conjugates);
            value = chirp ? product(value, chirp[place]) : value;
        }
        if (place < lines.batch_length) {
            batch[share.line * lines.batch_length + place] = value;
        }
    }
}

LINES_KERNEL scatter(global const float2 *restrict batch, global float *restrict array,
                     global const float2 *restrict chirp, Lines lines) {
    const Share share = share_of(lines, lines.held);
#pragma unroll
    for (int k = 0; k < SPAN; k++) {
        const int place = share.place + k;
        if (place < lines.held) {
            const long index = share.start + shifted(lines, place) * lines.inner;
            const float2 value = lines.scale * batch[share.line * lines.batch_length + place];
            const float2 turned = chirp ? product(value, chirp[place]) : value;
            if (lines.is_real) {
                array[index] = turned.x;
            } else {
                ((global float2 *)array)[index] = conjugate(turned, lines.conjugates);
            }
        }
    }
}

// The convolution of Bluestein's method.
LINES_KERNEL filter(global float2 *restrict batch, global const float2 *restrict response,
                    int first, int length) {
    const Place at = place_in_lines(length);
    if (at.x < length) {
        batch[at.line * length + at.x] =
            product(batch[at.line * length + at.x], response[first + at.x]);
    }
}
