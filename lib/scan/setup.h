// The pixel size, energy and distance that a scan's file states.
//
// Facilities leave placeholders such as NaN, 0 or a unit of "undefined". They also keep
// look-alikes, such as the storage ring's energy and the camera's pixel before magnification. So a
// value counts only if it is in a known place, has a unit and is plausible.
#pragma once

#include "lib/scan/layout.h"

// Each is NAN if the file does not state it.
typedef struct {
    double pixel_size_um; // at the sample
    double energy_kev, distance_mm;
} ScanSetup;

// `frames` may be NULL.
ScanSetup scan_setup_read(const Reader *frames, const ScanParts *parts, const DataRoots *roots);
