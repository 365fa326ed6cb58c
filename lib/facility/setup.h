// The pixel size, energy, distance and cone beam that a scan's file states.
//
// Facilities keep look-alikes, such as the storage ring's energy and the camera's pixel before
// magnification. So a value counts only if it is in a known place, has a unit and is plausible.
#pragma once

#include "lib/array/description.h"
#include "lib/facility/values.h"

typedef struct {
    // Each of these is NAN if the file does not state it.
    double pixel_size_um; // at the sample, along a row
    double energy_kev, distance_mm;
    double pixel_aspect; // A pixel's height over its width. This is 1 unless both are stated.
    Cone cone;         // It is in stored pixels, and all zeros unless the file states a cone beam.
    double center_row; // The stored row that the central ray hits, or NAN.
} ScanSetup;

ScanSetup scan_setup_read(const ScanFile *file);
