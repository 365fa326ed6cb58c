// Telling counts, transmission and line integrals apart.

#include "lib/scan/passes.h"

#include <math.h>

#define MOST_TRANSMISSION 2 // Air that is brighter than this is in counts.
#define LEAST_COUNTS 20     // No line integral is so large at an edge.
#define AIR_TOLERANCE 0.15  // Air that is so near 1 shows that the values are transmission.
#define DARK_EDGES 0.1      // of the line's mean

static bool refuse_dark_edges(const Scan *scan, const double *line, Error *error) {
    const int64_t width = scan->raw.preparation.width;
    const int64_t zone = width / 32;
    double mean = 0;
    double edges = 0;
    for (int64_t x = 0; x < width; x++) {
        mean += line[x] / (double)width;
        edges += x < zone || x >= width - zone ? line[x] / (double)(2 * zone) : 0;
    }
    return zone == 0 || edges >= DARK_EDGES * mean ||
           FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "minus_log",
                   "There are no flats, and the detector's edges are much darker than its middle. "
                   "For emission counts, set \"minus_log\" to false. For transmission behind "
                   "slits, give \"flats\", or cut the dark edges off with \"select\".");
}

// Floats without flats may be line integrals, transmission or counts. Only the last two are
// brightest at the edges, where there is air, and only counts have darks. The pass has read the
// scan's middle line, if that helps.
static bool judge_values(void *state, Pass *pass, Error *error) {
    Scan *scan = state;
    Correction *correction = &scan->raw.preparation.correction;
    const bool are_integers = dtype_is_integer(scan->raw.frames.dtype);
    const bool is_open = scan->spec.minus_log == NOT_GIVEN;
    const double edge =
        pass->numbers ? bright_edge_level(pass->numbers, scan->raw.preparation.width) : 0;
    if (is_open && are_integers && pass->numbers &&
        !refuse_dark_edges(scan, pass->numbers, error)) {
        return false;
    }
    if (is_open && !are_integers && (edge > 0 || correction->has_dark)) {
        if (!correction->has_dark && edge < LEAST_COUNTS && fabs(edge - 1) > AIR_TOLERANCE) {
            return FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "minus_log",
                           "The data are floats without flats, and are brightest at an edge, where "
                           "they are %.3g. They are probably transmission: set \"minus_log\" to "
                           "true. For line integrals set it to false.",
                           edge);
        }
        correction->minus_log = true;
        PLAN_WARN(
            scan->plan,
            "The data are floats without flats that look like counts or transmission, so their "
            "logarithm was taken. Set \"minus_log\" to false if they are line integrals.");
    }
    correction->normalize_by_air =
        correction->minus_log && (are_integers || edge > MOST_TRANSMISSION || correction->has_dark);
    if (correction->normalize_by_air) {
        PLAN_WARN(
            scan->plan,
            "There are no flats, so the counts were divided by those at the detector's edges, "
            "which must see air. Give \"flats\", or set \"minus_log\" to false if the data are "
            "line integrals.");
    }
    return true;
}

bool scan_plan_logarithm(Scan *scan, Error *error) {
    const Sinograms *raw = &scan->raw;
    const GivenFlag given = scan->spec.minus_log;
    const bool has_flats = scan->info.fields.flats.field != NULL;
    const bool are_counts = dtype_is_integer(raw->frames.dtype);
    scan->raw.preparation.correction.minus_log =
        given == NOT_GIVEN ? has_flats || are_counts : given == GIVEN_TRUE;
    Pass pass = {scan, .conclude = judge_values};
    if (!has_flats &&
        (given == NOT_GIVEN ? scan->spec.is_checked : given == GIVEN_TRUE && !are_counts)) {
        const Source view =
            source_narrow(&raw->frames, 0, range_of(raw->preparation.view_count / 2, 1));
        pass.sources[0] =
            source_narrow(&view, 1, range_narrow(raw->starts, range_of(raw->starts.count / 2, 1)));
        if (!(pass.numbers =
                  plan_allocate(scan->plan, raw->preparation.width, sizeof(double), error))) {
            return false;
        }
    }
    return has_flats || plan_add(scan->plan, &pass, error);
}
