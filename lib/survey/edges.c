#include "lib/survey/edges.h"

#include "lib/base/numbers.h"
#include "lib/base/sorting.h"

#include <math.h>

#define FEWEST_BINS 16
#define LEVEL 0.02         // of the contrast: air rises by less from one zone to the next
#define FOOT 0.2           // and by less than this share of the sample's steepest rise
#define SIGNIFICANT 0.015  // of the contrast: a smaller level in air is left as it is
#define FAINTEST_FLUX 3e-3 // and so is a level below this
#define CROSSING 0.05      // of the contrast: an edge that is higher is in the sample
#define MEAN_CROSSING 0.2  // likewise for the mean view
#define CROSSING_VIEWS 0.04
#define NOISE_SAMPLES 1024
#define WIDEST_RADIUS 1.0

// An edge is judged by zones of so many bins.
static int64_t zone_of(const Overview *overview) {
    return max64(overview->width / 32, 1);
}

static int64_t bin_from_edge(const Overview *overview, int side, int64_t distance) {
    return side ? overview->width - 1 - distance : distance;
}

static double mean_zone(const Overview *overview, const double *mean, int side, int64_t from) {
    double sum = 0;
    for (int64_t i = 0; i < zone_of(overview); i++) {
        sum += mean[bin_from_edge(overview, side, from + i)];
    }
    return sum / (double)zone_of(overview);
}

static double view_zone(const Overview *overview, const float *line, int side, int64_t from) {
    double sum = 0;
    for (int64_t i = 0; i < zone_of(overview); i++) {
        sum += line[bin_from_edge(overview, side, from + i)];
    }
    return sum / (double)zone_of(overview);
}

static double pattern_of(const Overview *overview, MeanView mean) {
    double bends[MOST_SURVEYED_ROWS * MOST_OVERVIEW_BINS];
    int64_t count = 0;
    for (int64_t row = 0; row < overview->rows; row++) {
        for (int64_t x = 1; x < overview->width - 1; x++) {
            bends[count++] = fabs(mean[row][x - 1] - 2 * mean[row][x] + mean[row][x + 1]);
        }
    }
    return quantile_of(bends, count, 0.5) / (0.6745 * sqrt(6));
}

// The flux and the sample change too little from one zone and view to the next to count here.
static double noise_of(const Overview *overview) {
    double changes[NOISE_SAMPLES];
    const int64_t count = min64(2 * (overview->views - 1), NOISE_SAMPLES);
    for (int64_t i = 0; i < count; i++) {
        const int64_t view = i * (overview->views - 1) / count;
        double rises[2];
        for (int k = 0; k < 2; k++) {
            const float *line = overview_line(overview, view + k, i / 2 % overview->rows);
            rises[k] = view_zone(overview, line, (int)i % 2, zone_of(overview)) -
                       view_zone(overview, line, (int)i % 2, 0);
        }
        changes[i] = fabs(rises[1] - rises[0]);
    }
    return quantile_of(changes, count, 0.5) / (0.6745 * 2);
}

static bool looks_like_air(const Overview *overview, const double *mean, int side,
                           const Edges *edges, double scatter) {
    const int64_t zone = zone_of(overview);
    const double rise = mean_zone(overview, mean, side, zone) - mean_zone(overview, mean, side, 0);
    double steepest = 0;
    for (int64_t from = 0; from + 2 * zone <= overview->width; from++) {
        steepest = fmax(steepest, mean_zone(overview, mean, side, from + zone) -
                                      mean_zone(overview, mean, side, from));
    }
    return fabs(rise) < LEVEL * edges->contrast + 3 * scatter && fabs(rise) < FOOT * steepest &&
           steepest > 6 * scatter;
}

Edges edges_find(const Overview *overview, const bool *is_skipped, bool insists) {
    Edges edges = {0};
    if (overview->width < FEWEST_BINS && !insists) {
        return edges;
    }
    MeanView mean;
    overview_mean(overview, is_skipped, mean);
    double lowest = INFINITY;
    double highest = -INFINITY;
    for (int64_t row = 0; row < overview->rows; row++) {
        lowest = fmin(lowest, fmin(mean_zone(overview, mean[row], 0, 0),
                                   mean_zone(overview, mean[row], 1, 0)));
        for (int64_t x = 0; x + zone_of(overview) <= overview->width; x++) {
            highest = fmax(highest, mean_zone(overview, mean[row], 0, x));
        }
    }
    edges.contrast = highest - lowest;
    edges.pattern = pattern_of(overview, mean);
    edges.noise = overview->width < FEWEST_BINS ? 0 : noise_of(overview);
    edges.bin_noise = edges.noise * sqrt((double)zone_of(overview));
    const double scatter = edges.pattern * sqrt(2 / (double)zone_of(overview));
    for (int side = 0; side < 2; side++) {
        int count = 0;
        for (int64_t row = 0; row < overview->rows; row++) {
            count += edges.is_air[row][side] =
                mean_zone(overview, mean[row], side, 0) <=
                    lowest + CROSSING * edges.contrast + 4 * scatter &&
                (insists || looks_like_air(overview, mean[row], side, &edges, scatter));
        }
        // One row of many may look like air by chance.
        const bool counts = insists || 3 * (int64_t)count > overview->rows;
        for (int64_t row = 0; !counts && row < overview->rows; row++) {
            edges.is_air[row][side] = false;
        }
        edges.air_count += counts ? count : 0;
    }
    return edges;
}

// The mean is of the transmission, because that of its logarithm is biased at low counts.
static double side_level(const Overview *overview, const Edges *edges, int64_t view, int side) {
    double sum = 0;
    double count = 0;
    for (int64_t row = 0; row < overview->rows; row++) {
        for (int64_t i = 0; edges->is_air[row][side] && i < zone_of(overview); i++, count++) {
            sum += expf(-overview_line(overview, view, row)[bin_from_edge(overview, side, i)]);
        }
    }
    return count > 0 ? -log(fmax(sum / count, 1e-30)) : NAN;
}

void air_levels(const Overview *overview, const Edges *edges, double *levels, double *spare) {
    for (int64_t view = 0; view < overview->views; view++) {
        levels[view] = side_level(overview, edges, view, 0);
        spare[view] = fmin(levels[view], side_level(overview, edges, view, 1));
    }
    const double usual = quantile_of(spare, overview->views, 0.5);
    const double allowed = 6 * edges->noise + 4 * edges->pattern + CROSSING * edges->contrast;
    for (int64_t view = 0; view < overview->views; view++) {
        const double other = side_level(overview, edges, view, 1);
        const double low = fmin(levels[view], other);
        const double high = fmax(levels[view], other);
        // Where the sides disagree, something covers one of them, or the beam has a slope.
        levels[view] = edges->air_count == 0  ? 0
                       : high - low < allowed ? (low + high) / 2
                                              : fmin(fmax(usual, low), high);
    }
}

typedef struct {
    double count, sum, squares;
} Spread;

static void spread_add(Spread *spread, double value) {
    *spread = (Spread){spread->count + 1, spread->sum + value, spread->squares + value * value};
}

static double spread_deviation(Spread spread) {
    return sqrt(fmax(spread.squares - spread.sum * spread.sum / spread.count, 0) / spread.count);
}

bool air_keep_significant(const Overview *overview, const Edges *edges, const bool *is_skipped,
                          double *levels) {
    Spread air = {0};
    Spread before = {0};
    Spread after = {0};
    for (int64_t view = 0; view < overview->views; view++) {
        const double mass = overview->masses[view];
        if (!is_skipped[view]) {
            spread_add(&air, levels[view]);
            spread_add(&before, mass);
            spread_add(&after, mass - levels[view]);
        }
    }
    const double cells = fmax(edges->air_count, 1);
    const double least = fmax(SIGNIFICANT * edges->contrast, FAINTEST_FLUX);
    const double noise = edges->noise / sqrt(cells);
    const double mean = air.sum / air.count;
    const bool changes = spread_deviation(air) > hypot(least / 2, 2 * noise);
    // All views of a sample have the same sum. A correction that spoils that has taken a flat
    // sample for air.
    const bool helps = spread_deviation(after) < spread_deviation(before);
    const bool is_off =
        fabs(mean) > least + 4 * noise / sqrt(air.count) +
                         4 * edges->pattern / sqrt(cells * (double)zone_of(overview));
    const bool corrects = changes ? helps : is_off;
    for (int64_t view = 0; view < overview->views; view++) {
        levels[view] = !corrects ? 0 : changes ? levels[view] : mean;
    }
    return corrects;
}

Extent sample_extent(const Overview *overview, MeanView mean, const Edges *edges, double air) {
    Extent extent = {.radius = 0.5};
    const int64_t zone = zone_of(overview);
    for (int64_t row = 0; overview->width >= FEWEST_BINS && row < overview->rows; row++) {
        double highest = 0;
        for (int64_t x = 0; x + zone <= overview->width; x++) {
            highest = fmax(highest, mean_zone(overview, mean[row], 0, x) - air);
        }
        const double least = air + CROSSING * fmax(highest, edges->contrast) +
                             4 * hypot(edges->bin_noise, edges->pattern) + FAINTEST_FLUX;
        for (int side = 0; side < 2; side++) {
            const int64_t edge = bin_from_edge(overview, side, 0);
            const int64_t next = bin_from_edge(overview, side, 1);
            double count = 0;
            for (int64_t view = 0; view < overview->views; view++) {
                const float *line = overview_line(overview, view, row);
                count += fminf(line[edge], line[next]) > least; // One bin may be a stripe.
            }
            // Noise hides a faint sample in each view, but not in their mean.
            const double level = mean_zone(overview, mean[row], side, 0) - air;
            if (count > CROSSING_VIEWS * (double)overview->views ||
                level > MEAN_CROSSING * edges->contrast + 4 * edges->pattern + FAINTEST_FLUX) {
                // This is the radius of a cylinder whose outline falls as the sample's does.
                const double share = level / highest;
                const double radius = 0.5 / sqrt(fmax(1 - share * share, 1e-6));
                extent.crosses[side] = true;
                extent.radius = fmax(extent.radius, fmin(fmax(1.1 * radius, 0.65), WIDEST_RADIUS));
            }
        }
    }
    return extent;
}
