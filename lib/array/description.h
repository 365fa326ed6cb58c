// What is known of an array beyond its elements. All zeros mean that nothing is known.
#pragma once

#include "lib/array/selection.h"

// Stored numbers that lie `step` apart, and that count from `origin` in steps of `unit`. So a
// selection needs no copy of them.
typedef struct {
    const double *values;
    int64_t step, count;
    double origin, unit;
} Series;

typedef enum { VALUES_UNKNOWN, VALUES_RAW, VALUES_TRANSMISSION, VALUES_LINE_INTEGRALS } ValueKind;

// What a scan once had and its array has lost. No default may silently stand in for these. The
// alignment is the flips of the detector and the moves of the sample that a file states.
enum {
    LOST_FLATS = 1,
    LOST_DARKS = 2,
    LOST_ANGLES = 4,
    LOST_CENTER = 8,
    LOST_ALIGNMENT = 16,
    LOST_BEAM = 32
};

// Where the source and the detector of a cone beam stand. All are 0 for a parallel beam.
typedef struct {
    double source_axis_mm, source_detector_mm;
    double pixel_mm; // from one column to the next, on the detector
    double rise_mm;  // the source's travel along the axis in a turn
} Cone;

static inline bool is_cone(Cone cone) {
    return cone.source_axis_mm != 0;
}

// What is known of a beam beyond its angles and its centre. All zeros are a plain parallel beam.
typedef struct {
    Cone cone;
    bool has_center_row;
    double center_row, tilt_deg, laminography_deg;
    int direction; // 0 if it is unknown
} BeamFacts;

// What is known of projections, which are (view, row, column) or (view, column).
typedef struct {
    bool is_known;   // The array is such projections. Otherwise all members are zero.
    bool is_of_file; // They were made of a file's scan.
    bool is_whole;   // They are no half acquisition, or its halves are joined already.
    bool is_per_cm;  // Their slices were asked for per centimetre.
    ValueKind values;
    unsigned lost;
    double binning; // Slices are per so small a part of a column. 0 counts as 1.
    Series angles;  // One for each view, in radians. A flat or a dark among the views has NAN.
    Series centers; // One, or one for each row, in the array's own columns.
    BeamFacts beam;
} ScanFacts;

// This is a plain value. The plan owns what it refers to.
typedef struct {
    Shape shape;
    const char *units;
    // Along the last three axes, or 0 if unknown. An image's first is the thickness of its slice.
    double spacing_um[3];
    ScanFacts scan;
} Description;

static inline Series series_of(const double *values, int64_t count) {
    return (Series){values, 1, values ? count : 0, 0, 1};
}

static inline double series_at(Series series, int64_t index) {
    return (series.values[index * series.step] - series.origin) / series.unit;
}

bool series_is_finite(Series series);
// A single number stands for all, if they are the same.
Series series_collapsed(Series series);

// Describes the selected elements. Axes that the selection adds are left out.
Description description_narrow(const Description *whole, const Selection *selection);
// For a result whose values are another quantity than those described.
void description_forget_values(Description *description);
// For a result whose features may have moved along the rows.
void description_forget_center(Description *description);
// For a result whose elements no longer lie where the views and columns did.
void description_forget_geometry(Description *description);
// Leaves what holds for an elementwise mixture of both arrays, which have one shape.
void description_merge(Description *description, const Description *other);
