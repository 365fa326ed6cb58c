// A scan that makes a volume of each window of its views. The flats, the survey and the centre are
// the whole scan's. Each volume then has the passes of a scan with just its views.
#pragma once

#include "lib/recon/reconstruction.h"

// Adds the passes that make one volume. For the trial, these are a dry run that finds what all
// volumes share, such as lambda.
typedef struct {
    void *state;
    bool (*plan)(void *state, Volume *volume, bool is_trial, Error *error);
} VolumeMaker;

// The scan's centres must be planned, but not its line integrals. `summary` stands for all volumes:
// it has the whole scan and the product of four axes, and is final after the trial.
bool time_series_plan(Scan *scan, const VolumeSpec *spec, VolumeMaker maker, Volume *summary,
                      Error *error);
