// The coarse search over the whole detector. For each candidate centre, in steps of half a column,
// it mirrors one of the two views nearest each seam and scores how well the overlaps match.

#include "lib/center/center.h"

#include "lib/base/host_fft.h"
#include "lib/base/numbers.h"
#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

#define USUAL_FLOOR 3e-3
#define LOW_FLOOR 1e-7
#define SEAMS_OF_A_FULL_TURN 4
#define DOUBTFUL_ERROR 0.35 // the standard error, in columns, that leaves a confidence of one half

// Sums over columns of one view: of the values, of value * column, and of the squared values.
typedef struct {
    double level, moment, energy;
} Sums;

// Index m stands for the centre m / 2, at which column x of one view meets m - x of the other.
typedef struct {
    int64_t width, count;
    double floor; // added to each variance, as a fraction of the whole detector's
    bool keeps_slopes;
    HostFft fft;
    double complex *near, *far, *products;
    Sums *near_sums, *far_sums; // running
    double *scores;             // the covariance over the overlap, until score_centers finishes
    double *variance;           // the sum of both views' variances over the overlap
} CenterSearch;

static int64_t overlap_start(const CenterSearch *search, int64_t m) {
    return max64(0, m - (search->width - 1));
}

static int64_t overlap_length(const CenterSearch *search, int64_t m) {
    return m + 1 - 2 * overlap_start(search, m);
}

static void take_view(const CenterSearch *search, const float *view, double complex *padded,
                      Sums *sums) {
    for (int64_t x = 0; x < search->fft.length; x++) {
        padded[x] = x < search->width ? view[x] : 0;
    }
    for (int64_t x = 0; x < search->width; x++) {
        const double value = view[x];
        sums[x + 1] = (Sums){sums[x].level + value, sums[x].moment + (double)x * value,
                             sums[x].energy + value * value};
    }
}

// The sums over the overlap, with the moment about the centre. The level and the moment are scaled
// so that their squares are their parts of the energy.
static Sums over_overlap(const CenterSearch *search, const Sums *running, int64_t m) {
    const double length = (double)overlap_length(search, m);
    const Sums *start = running + overlap_start(search, m);
    const Sums *end = start + overlap_length(search, m);
    const double level = end->level - start->level;
    const double moment = end->moment - start->moment - level * (double)m / 2;
    const double spread = length * (length * length - 1) / 12;
    return (Sums){level / sqrt(length),
                  spread > 0 && !search->keeps_slopes ? moment / sqrt(spread) : 0,
                  end->energy - start->energy};
}

// Each view's mean level is left out, since the beam may have faded.
static void add_pair(CenterSearch *search, const float *near, const float *far) {
    take_view(search, near, search->near, search->near_sums);
    take_view(search, far, search->far, search->far_sums);
    for (int64_t m = 0; m < search->count; m++) {
        const Sums a = over_overlap(search, search->near_sums, m);
        const Sums b = over_overlap(search, search->far_sums, m);
        search->scores[m] -= a.level * b.level - a.moment * b.moment;
        search->variance[m] += a.energy + b.energy - a.level * a.level - b.level * b.level -
                               a.moment * a.moment - b.moment * b.moment;
    }
    host_fft(&search->fft, search->near);
    host_fft(&search->fft, search->far);
    for (int64_t k = 0; k < search->fft.length; k++) {
        search->products[k] += conj(search->near[k] * search->far[k]); // to transform back
    }
}

// A score is 1 for a perfect match. A floor under the variances keeps empty air from scoring.
static void score_centers(CenterSearch *search, const SeamProfiles *profiles) {
    const Seams *seams = profiles->seams;
    const int64_t view_size = profiles->rows * profiles->width;
    for (int64_t seam = 0; seam < seams->count; seam++) {
        for (int64_t row = 0; row < profiles->rows; row++) {
            const float *near =
                profiles->values + 2 * seam * seams->side * view_size + row * profiles->width;
            add_pair(search, near, near + seams->side * view_size);
        }
    }
    host_fft(&search->fft, search->products);
    const double whole = search->variance[search->width - 1];
    const double energy =
        search->near_sums[search->width].energy + search->far_sums[search->width].energy;
    for (int64_t m = 0; m < search->count; m++) {
        double covariance =
            search->scores[m] + creal(search->products[m]) / (double)search->fft.length;
        bool counts =
            overlap_length(search, m) >= min64(max64(search->width / 25, 8), search->width) &&
            whole > 1e-10 * energy;
        search->scores[m] =
            counts ? 2 * covariance / (search->variance[m] + search->floor * whole) : 0;
    }
}

static double peak_confidence(const CenterSearch *search, int64_t best, double gap) {
    const double *scores = search->scores;
    const double peak = scores[best];
    int64_t left = best;
    int64_t right = best;
    while (left >= 0 && scores[left] > 0.3 * peak) {
        left--;
    }
    while (right < search->count && scores[right] > 0.3 * peak) {
        right++;
    }
    double rival = 0;
    for (int64_t m = 0; m < search->count; m++) {
        rival = m <= left || m >= right ? fmax(rival, scores[m]) : rival;
    }
    const double distinct = 1 - (1.01 - peak) / (1.01 - rival);
    const double opposed = 1 - (gap * 180 / M_PI - 5) / 20; // full to 5 degrees, none from 25
    // At the end of the range that is searched, the true peak may lie beyond.
    const bool is_cut =
        best == 0 || best == search->count - 1 || scores[best - 1] == 0 || scores[best + 1] == 0;
    return (is_cut ? 0.4 : 1) * fmax(peak, 0) * fmax(distinct, 0) * fmin(fmax(opposed, 0), 1);
}

typedef struct {
    int64_t twice_center; // twice the centre
    double confidence;
} Match;

// Replaces `match` if this search finds one with more confidence.
static bool search_detector(const SeamProfiles *profiles, double floor, bool keeps_slopes,
                            Match *match, Error *error) {
    CenterSearch search = {profiles->width, 2 * profiles->width - 1, .floor = floor,
                           .keeps_slopes = keeps_slopes};
    const int64_t length = power_of_two_above(search.count);
    search.near = allocate(3 * length, sizeof *search.near, error);
    search.scores = allocate(2 * search.count, sizeof(double), error);
    search.near_sums = allocate(2 * (search.width + 1), sizeof(Sums), error);
    bool ok = search.near && search.scores && search.near_sums &&
              host_fft_plan(&search.fft, length, error);
    if (ok) {
        search.far = search.near + length;
        search.products = search.far + length;
        search.variance = search.scores + search.count;
        search.far_sums = search.near_sums + search.width + 1;
        score_centers(&search, profiles);
        int64_t best = search.width - 1;
        for (int64_t m = 0; m < search.count; m++) {
            best = search.scores[m] > search.scores[best] ? m : best;
        }
        const double confidence = peak_confidence(&search, best, profiles->seams->gap);
        *match = confidence > match->confidence ? (Match){best, confidence} : *match;
    }
    host_fft_release(&search.fft);
    free(search.near_sums);
    free(search.scores);
    free(search.near);
    return ok;
}

// With the axis near an edge, the overlap holds a tiny share of the variance. A full turn has
// enough seams to trust such a small overlap, so it is searched with a lower floor. It is also
// searched in its moving part alone, which has no stripes. That search never keeps slopes, because
// a round sample's slopes match about any centre.
static bool search_full_turn(const SeamProfiles *profiles, const SeamProfiles *moving,
                             bool keeps_slopes, Match *match, Error *error) {
    return search_detector(profiles, LOW_FLOOR, keeps_slopes, match, error) &&
           (keeps_slopes || search_detector(moving, USUAL_FLOOR / 10, false, match, error));
}

// A half turn whose ends are the same picture, and not mirror images, has wrong angles: it was a
// full turn, or the stage went back for the last frame. The match is then the sample's own
// symmetry.
static bool ends_are_the_same(const SeamProfiles *profiles, int64_t twice_center) {
    const int64_t width = profiles->width;
    double straight = 0;
    double mirrored = 0;
    double steps = 0;
    for (int64_t row = 0; row < profiles->rows; row++) {
        const float *near = profiles->values + row * width;
        const float *far = near + profiles->seams->side * profiles->rows * width;
        for (int64_t x = max64(twice_center - width + 1, 1); x <= min64(twice_center, width - 1);
             x++) {
            straight += pow(near[x] - far[x], 2);
            mirrored += pow(near[x] - far[twice_center - x], 2);
            steps += pow(near[x] - near[x - 1], 2);
        }
    }
    return mirrored > 2 * (straight + steps);
}

static bool estimate_from(const SeamProfiles *profiles, const SeamProfiles *moving,
                          bool keeps_slopes, CenterEstimate *estimate, Error *error) {
    Match match = {.confidence = -1};
    Refinement refined;
    if (!search_detector(profiles, USUAL_FLOOR, keeps_slopes, &match, error) ||
        (profiles->seams->count >= SEAMS_OF_A_FULL_TURN &&
         !search_full_turn(profiles, moving, keeps_slopes, &match, error)) ||
        !center_refine(profiles, match.twice_center, &refined, error)) {
        return false;
    }
    const double doubt =
        fmax(refined.standard_error / DOUBTFUL_ERROR, LEAST_SIGNIFICANCE / refined.significance);
    const double sharpness = 1 / (1 + doubt * doubt);
    const bool is_misled = ends_are_the_same(profiles, match.twice_center);
    *estimate = (CenterEstimate){refined.center, is_misled ? 0 : fmin(match.confidence, sharpness),
                                 refined.significance < LEAST_SIGNIFICANCE};
    return true;
}

// A beam that drifts across the detector gives the views a slope, which would shift the match of a
// faint sample, so the first search removes slopes. In a narrow overlap, though, the sample's own
// slope may be most of the signal. A doubtful centre is therefore searched again with slopes. If
// the new centre differs, its confidence is squared.
static bool retry_with_slopes(const SeamProfiles *profiles, const SeamProfiles *moving,
                              CenterEstimate *estimate, Error *error) {
    CenterEstimate other;
    if (!estimate_from(profiles, moving, true, &other, error)) {
        return false;
    }
    if (other.confidence > estimate->confidence || estimate->may_be_chance) {
        const bool agrees = fabs(other.center - estimate->center) < 1;
        other.confidence *= agrees ? 1 : other.confidence;
        *estimate = other;
    }
    return true;
}

bool center_estimate(const SeamProfiles *profiles, CenterEstimate *estimate, Error *error) {
    const int64_t count = seams_view_count(profiles->seams) * profiles->rows * profiles->width;
    float *values = allocate(2 * count, sizeof *values, error);
    bool ok = values && center_clean(values, profiles, error);
    if (ok) {
        SeamProfiles cleaned = *profiles;
        SeamProfiles moving = *profiles;
        cleaned.values = values;
        moving.values = values + count;
        center_keep_moving(values + count, &cleaned);
        ok = estimate_from(&cleaned, &moving, false, estimate, error) &&
             (estimate->confidence >= DOUBTFUL_CONFIDENCE ||
              retry_with_slopes(&cleaned, &moving, estimate, error));
    }
    free(values);
    return ok;
}
