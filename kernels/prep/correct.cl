// The correction as a kernel of its own; see samples.cl.

#include "prep/samples.cl"

// The open beam in each line: the brighter of its two edges, since the sample may cover one.
LINES_KERNEL measure_air(global float *restrict air, global const Input *restrict frames,
                         Strides strides, int lines, int rows, int width,
                         global const float *restrict fields, Strides field_strides) {
    const int index = place_in_lines(lines).x, edge = clamp(width / 32, 1, 32);
    if (index >= lines) {
        return;
    }
    const Line line =
        line_at(frames, strides, index / rows, index % rows, fields, field_strides, -1);
    float left = 0, right = 0;
    for (int x = 0; x < edge; x++) {
        left += above_dark(&line, x);
        right += above_dark(&line, width - 1 - x);
    }
    air[index] = fmax(left, right) / edge;
}

// An item takes eight columns.
LINES_KERNEL correct(global float *restrict out, Strides out_strides, FRAMES_PARAMETERS) {
    const Frames frames = GIVEN_FRAMES;
    const Place at = place_in_lines((columns + 7) / 8);
    const int first = 8 * at.x, view = at.line / rows, row = at.line % rows;
    if (first >= columns) {
        return;
    }
    const Line line = line_of(&frames, view, row, true);
    float8 values = eight_samples(&frames, &line, first);
    out += offset_of(out_strides, view, row, 0);
    if (first + 8 <= columns && out_strides.s2 == 1) {
        vstore8(values, 0, out + first);
        return;
    }
    for (int x = first; x < min(first + 8, columns); x++, values = values.s12345670) {
        out[x * out_strides.s2] = values.s0;
    }
}
