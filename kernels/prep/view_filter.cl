// Filters the views of an interleaved sinogram along the detector, using an FFT library. Two views
// of one slice make one complex transform; the response is real, so they do not mix. A batch holds
// whole pairs with all their lanes: transform = pair * LANES + lane.

#include "linop/lanes.cl"
#include "prep/response.cl"
#include "prep/view_source.cl"

// An item takes all lanes of a sinogram, where they are neighbours, but only one lane of frames.
LINES_KERNEL pad_views(global float2 *restrict batch, global const Lanes *restrict sinogram,
                       global const float *restrict weights, long first_pair, int view_count,
                       int width, int length, int extend_edges MORE_PARAMETERS) {
    const Place at = place_in_lines(length);
    if (at.x >= length) {
        return;
    }
    const int column = padded_column(at.x, width, length);
    const float kept = extend_edges || at.x < width;
#ifdef Input
    const Frames frames = GIVEN_FRAMES;
    const ViewPair pair = view_pair(first_pair + at.line / LANES, view_count, weights);
    float values[2];
#pragma unroll
    for (int side = 0; side < 2; side++) {
        const Source source = source_of(&frames, pair, side, at.line % LANES, at.x < width);
        const float value = sound_sample(&frames, &source.line, column);
        values[side] = FINISHED(&frames, value) * (kept * source.weight);
    }
    batch[(size_t)at.line * length + at.x] = (float2)(values[0], values[1]);
#else
    const ViewPair pair = view_pair(first_pair + at.line, view_count, weights);
    const LaneValues re = {sinogram[pair.rows.x * width + column] * (kept * pair.weights.x)};
    const LaneValues im = {sinogram[pair.rows.y * width + column] * (kept * pair.weights.y)};
#pragma unroll
    for (int lane = 0; lane < LANES; lane++) {
        batch[((size_t)at.line * LANES + lane) * length + at.x] =
            (float2)(re.each[lane], im.each[lane]);
    }
#endif
}

// Each item takes two frequencies.
LINES_KERNEL multiply_spectra(global float4 *restrict batch, global const float2 *restrict response,
                              global const float *restrict dampings, long first_pair,
                              int view_count, int half_length) {
    const Place at = place_in_lines(half_length);
    if (at.x < half_length) {
        const ViewPair pair = view_pair(first_pair + at.line / LANES, view_count, 0);
        const float damping = DAMPING_OF(pair.group * LANES + at.line % LANES);
        batch[(size_t)at.line * half_length + at.x] *=
            FACTOR_OF(response[at.x], 2 * half_length, damping).xxyy;
    }
}

LINES_KERNEL crop_views(global Lanes *restrict sinogram, global const float2 *restrict batch,
                        long first_pair, int view_count, int width, int length) {
    const Place at = place_in_lines(width);
    if (at.x >= width) {
        return;
    }
    LaneValues re, im;
#pragma unroll
    for (int lane = 0; lane < LANES; lane++) {
        float2 value = batch[((size_t)at.line * LANES + lane) * length + at.x];
        re.each[lane] = value.x;
        im.each[lane] = value.y;
    }
    const ViewPair pair = view_pair(first_pair + at.line, view_count, 0);
    sinogram[pair.rows.y * width + at.x] = im.all;
    sinogram[pair.rows.x * width + at.x] = re.all;
}
