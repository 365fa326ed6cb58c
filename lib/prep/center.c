// The search over the whole detector: at each half column, how alike the two views nearest each
// seam are where they overlap, once one is mirrored about it.

#include "lib/prep/center.h"

#include "lib/base/host_fft.h"
#include "lib/base/numbers.h"
#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>

#define USUAL_FLOOR 3e-3
#define LOW_FLOOR 1e-7
#define SEAMS_OF_A_FULL_TURN 4
#define CLEAR_MATCH 0.3

// Index m stands for the centre m / 2, at which column x of one view meets m - x of the other.
typedef struct {
    int64_t width, count;
    double floor; // of the variances, as a share of the whole detector's
    HostFft fft;
    double complex *near, *far, *products;
    double *prefix;  // running sums of both views and of their squares
    double *shared;  // covariance over the overlap, summed over the pairs; at last the score
    double *variety; // likewise the two variances
} Search;

static int64_t overlap_start(const Search *search, int64_t m) {
    return max64(0, m - (search->width - 1));
}

static int64_t overlap_length(const Search *search, int64_t m) {
    return m + 1 - 2 * overlap_start(search, m);
}

static void add_pair(Search *search, const float *near, const float *far) {
    const int64_t width = search->width;
    double(*prefix)[3] = (double(*)[3])search->prefix;
    for (int64_t x = 0; x < search->fft.length; x++) {
        search->near[x] = x < width ? near[x] : 0;
        search->far[x] = x < width ? far[x] : 0;
    }
    for (int64_t x = 0; x < width; x++) {
        prefix[x + 1][0] = prefix[x][0] + near[x];
        prefix[x + 1][1] = prefix[x][1] + far[x];
        prefix[x + 1][2] = prefix[x][2] + (double)near[x] * near[x] + (double)far[x] * far[x];
    }
    for (int64_t m = 0; m < search->count; m++) {
        const double length = (double)overlap_length(search, m);
        const double *start = prefix[overlap_start(search, m)];
        const double *end = prefix[overlap_start(search, m) + overlap_length(search, m)];
        const double a = end[0] - start[0];
        const double b = end[1] - start[1];
        search->shared[m] -= a * b / length;
        search->variety[m] += end[2] - start[2] - (a * a + b * b) / length;
    }
    host_fft(&search->fft, search->near);
    host_fft(&search->fft, search->far);
    for (int64_t k = 0; k < search->fft.length; k++) {
        search->products[k] += conj(search->near[k] * search->far[k]); // to transform back
    }
}

// A score is 1 for a perfect match. A floor under the variances keeps empty air from scoring.
static void score_centers(Search *search, const SeamProfiles *profiles) {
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
    const double whole = search->variety[search->width - 1];
    const double energy = search->prefix[3 * search->width + 2];
    for (int64_t m = 0; m < search->count; m++) {
        double covariance =
            search->shared[m] + creal(search->products[m]) / (double)search->fft.length;
        bool counts =
            overlap_length(search, m) >= min64(max64(search->width / 25, 8), search->width) &&
            whole > 1e-10 * energy;
        search->shared[m] =
            counts ? 2 * covariance / (search->variety[m] + search->floor * whole) : 0;
    }
}

static double judge(const Search *search, int64_t best, double gap) {
    const double *scores = search->shared;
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
    int64_t doubled; // twice the centre
    double confidence;
} Match;

// Replaces `match` if it finds a surer one.
static bool search_detector(const SeamProfiles *profiles, double floor, Match *match,
                            Error *error) {
    Search search = {profiles->width, 2 * profiles->width - 1, .floor = floor};
    const int64_t length = power_of_two_above(search.count);
    search.near = allocate(3 * length, sizeof *search.near, error);
    search.shared = allocate(2 * search.count + 3 * (search.width + 1), sizeof(double), error);
    bool ok = search.near && search.shared && host_fft_plan(&search.fft, length, error);
    if (ok) {
        search.far = search.near + length;
        search.products = search.far + length;
        search.variety = search.shared + search.count;
        search.prefix = search.variety + search.count;
        score_centers(&search, profiles);
        int64_t best = search.width - 1;
        for (int64_t m = 0; m < search.count; m++) {
            best = search.shared[m] > search.shared[best] ? m : best;
        }
        const double confidence = judge(&search, best, profiles->seams->gap);
        *match = confidence > match->confidence ? (Match){best, confidence} : *match;
    }
    host_fft_release(&search.fft);
    free(search.shared);
    free(search.near);
    return ok;
}

// With the axis near an edge, the overlap holds a tiny share of the variance. A full turn has seams
// enough to trust that little; and it can be judged by what moves alone, which leaves out stripes.
static bool search_full_turn(const SeamProfiles *profiles, float *room, Match *match,
                             Error *error) {
    SeamProfiles moving = *profiles;
    moving.values = room;
    center_keep_moving(room, profiles);
    return search_detector(profiles, LOW_FLOOR, match, error) &&
           search_detector(&moving, USUAL_FLOOR / 10, match, error);
}

// A half turn whose ends are the same picture, and not mirror images, has wrong angles: it was a
// full turn, or the stage went back for the last frame. The match is then the sample's own
// symmetry.
static bool ends_are_the_same(const SeamProfiles *profiles, int64_t doubled) {
    const int64_t width = profiles->width;
    double straight = 0;
    double mirrored = 0;
    double steps = 0;
    for (int64_t row = 0; row < profiles->rows; row++) {
        const float *near = profiles->values + row * width;
        const float *far = near + profiles->seams->side * profiles->rows * width;
        for (int64_t x = max64(doubled - width + 1, 1); x <= min64(doubled, width - 1); x++) {
            straight += pow(near[x] - far[x], 2);
            mirrored += pow(near[x] - far[doubled - x], 2);
            steps += pow(near[x] - near[x - 1], 2);
        }
    }
    return mirrored > 2 * (straight + steps);
}

bool center_estimate(const SeamProfiles *profiles, CenterEstimate *estimate, Error *error) {
    const int64_t count = seams_view_count(profiles->seams) * profiles->rows * profiles->width;
    float *values = allocate(2 * count, sizeof *values, error);
    SeamProfiles cleaned = *profiles;
    SeamProfiles detail = *profiles;
    Match match = {.confidence = -1};
    Match of_detail = {.confidence = -1};
    cleaned.values = values;
    bool ok = values && center_clean(values, profiles, error) &&
              search_detector(&cleaned, USUAL_FLOOR, &match, error) &&
              (profiles->seams->count < SEAMS_OF_A_FULL_TURN ||
               search_full_turn(&cleaned, values + count, &match, error));
    if (ok) {
        detail.values = values + count;
        center_keep_detail(values + count, &cleaned);
        ok = search_detector(&detail, USUAL_FLOOR, &of_detail, error);
    }
    // A beam that drifts across the detector shifts the match of a faint sample, but not its
    // detail.
    const int64_t shift = llabs(of_detail.doubled - match.doubled);
    const bool uses_detail = of_detail.confidence > CLEAR_MATCH && shift < profiles->width / 8 &&
                             (double)shift > 3 + profiles->seams->gap * (double)profiles->width;
    match = uses_detail ? of_detail : match;
    estimate->confidence = ok && ends_are_the_same(&cleaned, match.doubled) ? 0 : match.confidence;
    ok = ok &&
         center_refine(uses_detail ? &detail : &cleaned, match.doubled, &estimate->center, error);
    free(values);
    return ok;
}
