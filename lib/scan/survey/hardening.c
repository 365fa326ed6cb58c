// The passes of "beam_hardening": "auto". They run on a plan that has all other findings.

#include "lib/band/hardening.h"
#include "lib/scan/passes.h"
#include "lib/scan/survey/band.h"

#include <stdlib.h>

#define PROJECTIONS 90
#define MOST_DOUBT 0.015 // Twice this is a cupping of about 1.5 %.

static const BandSize SIZE = {256, 6 * MIB, .copies = 10, .is_aligned = true};

static bool fit_band(void *state, Pass *pass, Error *error) {
    const ScanBand *band = state;
    const Scan *scan = band->scan;
    Findings *found = scan->info.found;
    const bool *crosses = found->extent.crosses;
    HardeningFit fit;
    if (band->band.is_truncated || found->laminography_deg != 0) {
        return FAIL_AT(
            error, ERROR_AMBIGUOUS_SCAN, "beam_hardening",
            "%s, which bends the slices as beam hardening does. Fit \"beam_hardening\" on "
            "a scan of a whole piece of the material, and give its numbers.",
            band->band.is_truncated ? "The sample reaches past the detector"
                                    : "Laminography lacks some directions");
    }
    if (!hardening_fit(scan->plan->device, &band->band, !crosses[0] && !crosses[1], &fit,
                       &pass->monitor, error)) {
        return false;
    }
    if (fit.doubt > MOST_DOUBT) {
        return FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "beam_hardening",
                       "The sample is too uneven or too noisy to show its beam hardening. Fit "
                       "\"beam_hardening\" on a scan of an even piece of the material and give its "
                       "numbers, or leave it out.");
    }
    for (int k = 0; k < FITTED_POWERS; k++) {
        found->hardening.coefficients[k] =
            strtod(short_text("%.4g", fit.coefficients[k] / pow(band->unit, k)).text, NULL);
        found->hardening.count = fit.coefficients[k] != 0 ? k + 1 : found->hardening.count;
    }
    pass->replans = true;
    return true;
}

bool scan_plan_hardening(Scan *scan, Error *error) {
    const Findings *found = scan->info.found;
    if (!scan->spec.fits_hardening || !found->is_surveyed || found->hardening.count > 0 ||
        (scan->spec.shifts.is_auto && !found->is_aligned)) {
        return true;
    }
    ScanBand *band = scan_plan_band(scan, SIZE, "beam_hardening", error);
    return band && plan_add(scan->plan,
                            &(Pass){band, .conclude = fit_band,
                                    .arithmetic = scan_band_cost(band, PROJECTIONS)},
                            error);
}
