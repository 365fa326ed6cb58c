// Removes from the profiles the marks of the detector and the beam, which could pass for the axis.

#include "lib/center/center.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define WIDEST_DEFECT 10 // columns

static void remove_spikes(float *to, const float *from, int64_t lines, int64_t width) {
    for (int64_t line = 0; line < lines; line++, to += width, from += width) {
        for (int64_t x = 0; x < width; x++) {
            float before = from[max64(x - 1, 0)];
            float after = from[min64(x + 1, width - 1)];
            to[x] = fmaxf(fminf(before, after), fminf(fmaxf(before, after), from[x]));
        }
    }
}

// How far each column is from the median of the `reach` columns on each side.
static void find_bumps(float *bumps, const float *line, int64_t width, int64_t reach) {
    float sorted[2 * WIDEST_DEFECT + 1];
    for (int64_t x = 0; x < width; x++) {
        for (int64_t count = 0; count <= 2 * reach; count++) {
            const float value = line[clamp64(x - reach + count, 0, width - 1)];
            int64_t at = count;
            for (; at > 0 && sorted[at - 1] > value; at--) {
                sorted[at] = sorted[at - 1];
            }
            sorted[at] = value;
        }
        bumps[x] = line[x] - sorted[reach];
    }
}

// A defect is a bump in the same column on both sides of the seams; the sample's bumps are
// mirrored. `room` is scratch memory for three lines.
static void remove_defects(float *row, const SeamProfiles *profiles, float *room) {
    const int64_t width = profiles->width;
    const int64_t view_size = profiles->rows * width;
    const int views = seams_view_count(profiles->seams);
    float *mean = room + 2 * width;
    for (int side = 0; side < 2; side++) {
        memset(mean, 0, (size_t)width * sizeof *mean);
        for (int view = 0; view < views; view++) {
            for (int64_t x = 0; view / profiles->seams->side % 2 == side && x < width; x++) {
                mean[x] += 2 * row[view * view_size + x] / (float)views;
            }
        }
        find_bumps(room + side * width, mean, width, min64(WIDEST_DEFECT, width / 16));
    }
    for (int64_t x = 0; x < width; x++) {
        const float near = room[x];
        const float far = room[width + x];
        const float common = near * far <= 0 ? 0 : fabsf(near) < fabsf(far) ? near : far;
        const bool are_alike = fabsf(near - far) < fabsf(common);
        for (int view = 0; view < views; view++) {
            row[view * view_size + x] -= !are_alike                         ? common
                                         : view / profiles->seams->side % 2 ? far
                                                                            : near;
        }
    }
}

bool center_clean(float *to, const SeamProfiles *profiles, Error *error) {
    const int64_t lines = seams_view_count(profiles->seams) * profiles->rows;
    float *mended = allocate((lines + 3) * profiles->width, sizeof *mended, error);
    if (!mended) {
        return false;
    }
    memcpy(mended, profiles->values, (size_t)(lines * profiles->width) * sizeof *mended);
    for (int64_t row = 0; row < profiles->rows; row++) {
        remove_defects(mended + row * profiles->width, profiles, mended + lines * profiles->width);
    }
    remove_spikes(to, mended, lines, profiles->width);
    free(mended);
    return true;
}

void center_keep_moving(float *to, const SeamProfiles *profiles) {
    const int64_t views = seams_view_count(profiles->seams);
    const int64_t size = profiles->rows * profiles->width;
    for (int64_t i = 0; i < size; i++) {
        double sum = 0;
        for (int64_t view = 0; view < views; view++) {
            sum += profiles->values[view * size + i];
        }
        for (int64_t view = 0; view < views; view++) {
            to[view * size + i] = profiles->values[view * size + i] - (float)(sum / (double)views);
        }
    }
}
