// Finishing sums, and deciding on the device which slices have converged.

#include "solve/parts.cl"

#define FOLD 64 // mirrors lib/solve/tracker.c

// From `count` sums in each line to one for every FOLD of them. A line is a channel of a group.
LINES_KERNEL fold(global Part *restrict to, long to_offset, long to_per_channel, int to_per_sum,
                  global const Part *restrict from, int count, int groups) {
    const int plane = (count + FOLD - 1) / FOLD * PARTS;
    const Place at = place_in_lines(plane);
    if (at.x >= plane) {
        return;
    }
    const int channel = at.line / groups, group = at.line % groups, first = at.x / PARTS * FOLD;
    Part sum = 0;
    for (int k = first; k < min(first + FOLD, count); k++) {
        sum += from[(((long)group * count + k) * TOTALS + channel) * PARTS + at.x % PARTS];
    }
    to[to_offset + channel * to_per_channel + ((long)group * plane + at.x) / PARTS * to_per_sum +
       at.x % PARTS] = sum;
}

enum { MISFIT, AUXILIARY, PENALTY, CHANGE, SIZE }; // mirrors Total in lib/solve/tracker.h

#define PATIENCE 3 // quiet iterations in a row; conjugate gradients take some short steps

// Records each slice's objective, and stops the slices that hardly change any more. Coupled slices
// are judged together. `memory` holds the last objective and the count of quiet iterations.
LINES_KERNEL judge(global float *active, global float2 *memory, global float *objectives, int row,
                   global const float *totals, int planes, int slices, int coupled,
                   global const float *weights, float tolerance, global const float *negligible,
                   float pixels) {
    const int slice = get_global_id(0);
    if (slice >= planes) {
        return;
    }
    global const float *misfits = totals + MISFIT * planes, *penalties = totals + PENALTY * planes;
    const float weight = weights[slice],
                least_size = negligible[slice] * negligible[slice] * pixels;
    objectives[row * planes + slice] =
        active[slice] == 0 ? -1 : 0.5f * misfits[slice] + weight * penalties[slice];
    float objective = 0, change = 0, size = 0;
    for (int k = coupled ? 0 : slice; k < (coupled ? slices : slice + 1); k++) {
        objective += 0.5f * misfits[k] + weight * penalties[k];
        change += totals[CHANGE * planes + k];
        size += totals[SIZE * planes + k];
    }
    // A bright background makes every change look small, so the objective must settle too. A far
    // smaller change is enough by itself, as when the objective tends to zero.
    const bool settled = fabs(objective - memory[slice].x) <= 10 * tolerance * objective;
    const float limit = settled ? tolerance : tolerance / 30;
    const float quiet = change <= limit * limit * fmax(size, least_size) ? memory[slice].y + 1 : 0;
    memory[slice] = (float2)(objective, quiet);
    if (tolerance > 0 && quiet >= PATIENCE) {
        active[slice] = 0;
    }
}
