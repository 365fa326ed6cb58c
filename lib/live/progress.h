// How far a scan has come that is still being taken.
#pragma once

#include "lib/pipeline/plan.h"
#include "lib/scan/spec.h"

typedef struct {
    bool is_growing; // The writer has not closed the file. A folder always grows.
    bool is_folder;
    bool has_keys;
    bool has_angles; // They are given or stated. A range counts only with its count.
    bool has_flats;
    int64_t stored;                        // whole frames
    int64_t frames;                        // of those, the ones whose angles and keys have come too
    int64_t views;                         // of those, the projections
    int64_t planned_frames, planned_views; // or 0
} ScanProgress;

bool scan_progress(Plan *plan, const ScanSpec *spec, ScanProgress *progress, Error *error);
// Whether all that was planned has come, if so many more frames are whole.
bool scan_is_complete(const ScanProgress *progress, int64_t more);
// Makes the spec and the plan take only the cut's frames.
void scan_apply_cut(Plan *plan, ScanSpec *spec, ScanCut cut);
