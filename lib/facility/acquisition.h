// What the APS's tomoscan, NXtomo's writers and laboratory scanners record of how a scan was taken.
#pragma once

#include "lib/facility/values.h"

// The level that stands in for frames that were not taken, or NAN.
double stated_flat_level(const ScanFile *file);
double stated_dark_level(const ScanFile *file);

// The rotation that was asked of the stage. All are NAN unless a start and a step are stated.
typedef struct {
    double start, step; // in degrees
    double count;       // This may be NAN by itself.
} StatedRotation;

StatedRotation stated_rotation(const ScanFile *file);

// In seconds. There is one value, or one for each frame.
StatedList stated_exposures(const ScanFile *file);
// The ring's current in amperes, which sets `is_current`, or any other monitor as it is stored.
StatedList stated_monitor(const ScanFile *file, bool *is_current);

// Which axes of the frames are stored backwards.
typedef struct {
    bool is_stated;
    bool rows, columns;
    double turn_deg; // a rotation of the detector that no flip undoes, or 0
} Flips;

Flips stated_flips(const ScanFile *file);

// The sample's place in micrometres: upwards, or towards higher columns of a frame that is not
// flipped.
StatedList stated_translations(const ScanFile *file, bool is_upwards);

// The stored pixels by which the sample stands displaced, towards higher rows or higher columns.
StatedList stated_shifts(const ScanFile *file, bool counts_rows);

typedef enum { VIEW_NOT_STATED, VIEW_FULL, VIEW_HALF } FieldOfView;

FieldOfView stated_field_of_view(const ScanFile *file);
