// Averaging flats and darks. Frames are (frame, row, column) with any strides.
#include "device/common.cl"

// Photon counters mark a masked pixel with the largest uint32.
inline bool is_usable(Input value) {
    return isfinite((float)value) && !(sizeof value == 4 && (Input)-1 > 0 && value == (Input)-1);
}

// The mean of each line, from up to 256 of its usable samples.
LINES_KERNEL measure_lines(global float *restrict levels, global const Input *restrict frames,
                           Strides strides, int lines, int rows, int width) {
    const int index = place_in_lines(lines).x, step = (width + 255) / 256;
    if (index >= lines) {
        return;
    }
    float sum = 0;
    int count = 0;
    for (int x = 0; x < width; x += step) {
        const Input value = frames[offset_of(strides, index / rows, index % rows, x)];
        sum += is_usable(value) ? value : 0;
        count += is_usable(value);
    }
    levels[index] = sum / max(count, 1);
}

// Averages the `used` frames from span.x to span.y into fields[slot]. The brightest sample is left
// out if it exceeds the others by the fraction `zingers` of the beam. For the darks, the first flat
// gives the beam.
LINES_KERNEL average_frames(global float *fields, Strides field_strides, int slot,
                            global const Input *restrict frames, Strides strides,
                            global const uchar *restrict used, int2 span, int width, int has_flat,
                            float zingers) {
    const Place at = place_in_lines(width);
    if (at.x >= width) {
        return;
    }
    fields += offset_of(field_strides, 0, at.line, at.x);
    float sum = 0, most = -INFINITY;
    int count = 0;
    for (int frame = span.x; frame < span.y; frame++) {
        if (used[frame] && is_usable(frames[offset_of(strides, frame, at.line, at.x)])) {
            const float value = frames[offset_of(strides, frame, at.line, at.x)];
            sum += value;
            most = value > most ? value : most;
            count++;
        }
    }
    const float others = (sum - most) / (count - 1);
    const float beam = slot > 0 ? others : has_flat ? fields[field_strides.s0] : INFINITY;
    const bool is_hit = zingers > 0 && count > 1 && most - others > zingers * beam;
    fields[slot * field_strides.s0] = is_hit            ? others
                                      : count > 0       ? sum / count
                                      : span.y > span.x ? NAN
                                                        : 0;
}

LINES_KERNEL find_beam(global int *found, global const float *fields, Strides strides, int width) {
    const Place at = place_in_lines(width);
    fields += offset_of(strides, 0, at.line, at.x);
    if (at.x < width && !*found && fields[strides.s0] > fields[0]) {
        atomic_or(found, 1);
    }
}
