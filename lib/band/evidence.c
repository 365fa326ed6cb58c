// Plain least squares would fail in both equations, because the terms share their noise and their
// texture. So each residual is multiplied by a quantity that shares neither: the depth, or the sum
// in another view.

#include "lib/band/evidence.h"

#include "lib/base/sorting.h"
#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BINS 200
#define MATERIAL_SPREAD 0.07 // of the bright level: closer levels count as one material
#define MARGIN 2             // voxels to the next material
#define FARTHEST_VALUE 3     // from a material's median, in distances between its quartiles
#define SHALLOW_VALLEY 0.7
#define COMMON_PEAK 0.4 // of the tallest that is no air
#define SAMPLED 8192
#define BLOCKS_ACROSS 6
#define NO_MATERIAL UINT8_MAX

typedef struct {
    const PowerVolumes *volumes;
    int64_t count;
    float *values;
    uint8_t *materials;
    uint8_t *cores; // the same, but for the voxels near another material
    double level;   // of bright voxels
} Classes;

// Of the voxels that all views see and that have at least this value.
static double quantile_in(const Classes *self, const float *values, double least, double share) {
    double some[SAMPLED];
    int64_t found = 0;
    for (int64_t i = 0; i < SAMPLED; i++) {
        const int64_t at = spread_place(i, self->count);
        some[found] = values[at];
        found += !isnan(self->volumes->depth[at]) && self->values[at] >= least;
    }
    return quantile_of(some, found, share);
}

static int bin_of(const Classes *self, int64_t voxel) {
    return (int)fmin(fmax((self->values[voxel] / self->level + 0.5) / 2.5 * BINS, 0), BINS - 1);
}

// Two common peaks without a deep valley between them are one. Parting them would hide the trend in
// their values.
static void merge_peaks(const double *heights, uint8_t *peaks) {
    double tallest = 0;
    for (int bin = BINS / 3; bin < BINS; bin++) {
        tallest = fmax(tallest, heights[bin]);
    }
    for (int bin = 1; bin < BINS; bin++) {
        const uint8_t low = peaks[bin - 1];
        const uint8_t high = peaks[bin];
        const uint8_t taller = heights[low] > heights[high] ? low : high;
        const double lower = fmin(heights[low], heights[high]);
        const bool is_shallow =
            low != high && lower > COMMON_PEAK * tallest && heights[bin] > SHALLOW_VALLEY * lower;
        for (int i = 0; is_shallow && i < BINS; i++) {
            peaks[i] = peaks[i] == low || peaks[i] == high ? taller : peaks[i];
        }
    }
}

// A material is a peak of the smoothed histogram, with the slopes to its sides.
static void classify(Classes *self) {
    double counts[BINS] = {0};
    double smooth[BINS] = {0};
    uint8_t peaks[BINS];
    for (int64_t i = 0; i < self->count; i++) {
        counts[bin_of(self, i)] += !isnan(self->volumes->depth[i]);
    }
    for (int i = 0; i < BINS * BINS; i++) {
        const int bin = i / BINS;
        smooth[bin] +=
            counts[i % BINS] * exp(-0.5 * pow((bin - i % BINS) * 2.5 / BINS / MATERIAL_SPREAD, 2));
    }
    for (int bin = 0; bin < BINS; bin++) {
        int peak = bin;
        while (peak + 1 < BINS && smooth[peak + 1] > smooth[peak]) {
            peak++;
        }
        while (peak > 0 && smooth[peak - 1] > smooth[peak]) {
            peak--;
        }
        peaks[bin] = (uint8_t)peak;
    }
    merge_peaks(smooth, peaks);
    // The air round the sample tells nothing, and an error of the flats would bend it.
    const double shallowest = quantile_in(self, self->volumes->depth, self->level / 2, 0.02);
    for (int64_t i = 0; i < self->count; i++) {
        const int bin = bin_of(self, i);
        const bool counts_here =
            self->volumes->depth[i] >= (self->values[i] < self->level / 4 ? shallowest : -INFINITY);
        self->materials[i] = counts_here && bin < BINS - 1 ? peaks[bin] : NO_MATERIAL;
    }
}

static bool is_inside(const Classes *self, int64_t voxel) {
    const int64_t *dims = self->volumes->shape.dims;
    const int64_t plane = dims[1] * dims[2];
    const uint8_t own = self->materials[voxel];
    bool is_same = own != NO_MATERIAL;
    for (int64_t k = -MARGIN; is_same && k <= MARGIN; k++) {
        const int64_t steps[] = {k, k * dims[2], k * (dims[2] + 1), k * (dims[2] - 1),
                                 k / MARGIN * plane};
        for (size_t i = 0; i < COUNT_OF(steps); i++) {
            const int64_t other = voxel + steps[i];
            is_same =
                is_same && (other < 0 || other >= self->count || self->materials[other] == own);
        }
    }
    return is_same;
}

typedef struct {
    double count, powers[FITTED_POWERS];
    double depths[3]; // its first three powers
} Sums;

static void add_evidence(const Classes *self, const Sums *sums, int64_t voxel, double weight,
                         Evidence evidence[2]) {
    const PowerVolumes *volumes = self->volumes;
    const int64_t *dims = volumes->shape.dims;
    const double mean = sums->depths[0] / sums->count;
    const double variance = sums->depths[1] / sums->count - mean * mean;
    const double skew = sums->depths[2] / sums->count - 3 * mean * variance - mean * mean * mean;
    const double slope = volumes->depth[voxel] - mean;
    const double bend = variance > 0 ? slope * (slope - skew / variance) - variance : 0;
    const int64_t block =
        voxel / dims[2] % dims[1] * (EVIDENCE_BLOCKS / BLOCKS_ACROSS) / dims[1] * BLOCKS_ACROSS +
        voxel % dims[2] * BLOCKS_ACROSS / dims[2];
    for (int k = 0; k < FITTED_POWERS; k++) {
        const double term = weight * (volumes->powers[k][voxel] - sums->powers[k] / sums->count);
        evidence[0].terms[block][k] += slope * term;
        evidence[1].terms[block][k] += bend * term;
    }
}

typedef struct {
    double median, spread;
} Spread;

static Spread spread_of(const Classes *self, uint8_t material) {
    double some[SAMPLED];
    int64_t found = 0;
    for (int64_t i = 0; i < self->count && found < SAMPLED && i < 16 * (int64_t)SAMPLED; i++) {
        const int64_t at = spread_place(i, self->count);
        some[found] = self->values[at];
        found += self->cores[at] == material;
    }
    const double quartiles = quantile_of(some, found, 0.75) - quantile_of(some, found, 0.25);
    return (Spread){quantile_of(some, found, 0.5),
                    fmax(FARTHEST_VALUE * quartiles, 0.01 * self->level)};
}

// A voxel that is far from its material's usual value is of another one.
static double weight_of(const Classes *self, const Spread *spreads, int64_t voxel) {
    const Spread *spread = &spreads[self->cores[voxel]];
    const double distance = (self->values[voxel] - spread->median) / spread->spread;
    return pow(fmax(1 - distance * distance, 0), 2);
}

static void weigh_materials(const Classes *self, Evidence evidence[2]) {
    const PowerVolumes *volumes = self->volumes;
    Sums sums[BINS] = {0};
    Spread spreads[BINS] = {0};
    for (int64_t i = 0; i < self->count; i++) {
        self->cores[i] = is_inside(self, i) ? self->materials[i] : NO_MATERIAL;
    }
    for (int64_t i = 0; i < self->count; i++) {
        const uint8_t material = self->cores[i];
        if (material == NO_MATERIAL) {
            continue;
        }
        spreads[material] =
            spreads[material].spread > 0 ? spreads[material] : spread_of(self, material);
        Sums *own = &sums[material];
        const double weight = weight_of(self, spreads, i);
        const double depth = volumes->depth[i];
        own->count += weight;
        own->depths[0] += weight * depth;
        own->depths[1] += weight * depth * depth;
        own->depths[2] += weight * depth * depth * depth;
        for (int k = 0; k < FITTED_POWERS; k++) {
            own->powers[k] += weight * volumes->powers[k][i];
        }
    }
    for (int64_t i = 0; i < self->count; i++) {
        if (self->cores[i] != NO_MATERIAL && sums[self->cores[i]].count > 0) {
            add_evidence(self, &sums[self->cores[i]], i, weight_of(self, spreads, i), evidence);
        }
    }
}

bool evidence_of_materials(const PowerVolumes *volumes, const double *coefficients,
                           Evidence evidence[2], Error *error) {
    Classes self = {volumes, .count = shape_count(&volumes->shape)};
    memset(evidence, 0, 2 * sizeof *evidence);
    if (!(self.values = allocate(self.count, sizeof *self.values + 2, error))) {
        return false;
    }
    self.materials = (uint8_t *)(self.values + self.count);
    self.cores = self.materials + self.count;
    for (int k = 0; k < FITTED_POWERS; k++) {
        for (int64_t i = 0; i < self.count; i++) {
            self.values[i] += (float)coefficients[k] * volumes->powers[k][i];
        }
    }
    self.level = quantile_in(&self, self.values,
                             quantile_in(&self, self.values, -INFINITY, 0.998) / 5, 0.75);
    if (self.level > 0) {
        classify(&self);
        weigh_materials(&self, evidence);
    }
    free(self.values);
    return true;
}

static void subtract_mean(double *values, int64_t count, int64_t step) {
    double mean = 0;
    for (int64_t i = 0; i < count; i++) {
        mean += values[i * step] / (double)count;
    }
    for (int64_t i = 0; i < count; i++) {
        values[i * step] -= mean;
    }
}

bool evidence_of_masses(const FrameSample *frames, Evidence *evidence, Error *error) {
    const int64_t rows = frames->rows;
    const int64_t lines = frames->views * rows;
    double *masses = allocate(FITTED_POWERS * lines, sizeof *masses, error);
    for (int64_t i = 0; masses && i < lines * frames->width; i++) {
        double power = 1;
        for (int k = 0; k < FITTED_POWERS; k++) {
            masses[k * lines + i / frames->width] += power *= frames->values[i];
        }
    }
    for (int k = 0; masses && k < FITTED_POWERS; k++) {
        for (int64_t row = 0; row < rows; row++) {
            subtract_mean(masses + k * lines + row, frames->views, rows);
        }
        // A flux that wavers changes all rows alike.
        for (int64_t view = 0; rows >= FEWEST_COMPARED_ROWS && view < frames->views; view++) {
            subtract_mean(masses + k * lines + view * rows, rows, 1);
        }
    }
    *evidence = (Evidence){0};
    const int64_t tiers = min64(rows, FEWEST_COMPARED_ROWS);
    for (int64_t i = 2 * rows; masses && i < lines - 2 * rows; i++) {
        const double beside = masses[lines + i - 2 * rows] + masses[lines + i + 2 * rows];
        const int64_t block =
            i * (EVIDENCE_BLOCKS / FEWEST_COMPARED_ROWS) / lines * tiers + i % rows * tiers / rows;
        for (int k = 0; k < FITTED_POWERS; k++) {
            evidence->terms[block][k] += beside * masses[k * lines + i];
        }
    }
    free(masses);
    return masses != NULL;
}
