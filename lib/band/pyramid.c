#include "lib/band/pyramid.h"

#include <stdlib.h>

// A slow drift along the axis shows best in the sums of thin rows. So a parallel beam keeps its
// rows until its columns are few.
bool pyramid_build(Pyramid *self, const Band *band, int64_t fewest_rows, Error *error) {
    *self = (Pyramid){{*band}, {{1, 1}}, 1};
    bool ok = true;
    for (; ok && self->count < MOST_LEVELS; self->count++) {
        const int level = self->count;
        const FrameSample *finer = &self->levels[level - 1].frames;
        const bool columns = finer->width > COARSEST_WIDTH;
        const bool rows = finer->rows / 2 >= fewest_rows && columns == band->has_rays;
        if (!rows && !columns) {
            break;
        }
        self->levels[level] = *band;
        self->pixels[level][0] = self->pixels[level - 1][0] * (1 + rows);
        self->pixels[level][1] = self->pixels[level - 1][1] * (1 + columns);
        ok = sample_halve(finer, rows, columns, &self->levels[level].frames, error);
    }
    return ok;
}

void pyramid_free(Pyramid *self) {
    for (int level = 1; level < self->count; level++) {
        free(self->levels[level].frames.values);
    }
}
