// What the user asks of a scan. A scan works on its own copy; scan.h has what is found.
#pragma once

#include "lib/facility/angle_units.h"
#include "lib/pipeline/source.h"
#include "lib/prep/paganin.h"
#include "lib/prep/stripes.h"
#include "lib/survey/findings.h"

typedef enum { NOT_GIVEN, GIVEN_FALSE, GIVEN_TRUE, GIVEN_AUTO } GivenFlag;

// Even steps. A NAN `stop` is half a turn after the start, and a `count` of 0 is one for each view.
typedef struct {
    double start, stop;
    int64_t count;
    bool endpoint;
    bool is_full_by_default; // A NAN `stop` is a full turn after the start.
} AngleRange;

typedef struct {
    enum { ANGLES_NOT_GIVEN, ANGLES_AS_RANGE, ANGLES_TYPED, ANGLES_STORED } kind;
    AngleUnit unit;
    AngleRange range;     // If no angles are given, this is the range that is assumed.
    const double *values; // These are typed or stored.
    int64_t count;
    const char *stored_unit; // as their file names it, or NULL
} AngleSpec;

typedef struct {
    enum { CENTER_NOT_GIVEN, CENTER_AUTO, CENTER_NUMBER, CENTER_LIST } kind;
    const double *values;
    int64_t count;
} CenterSpec;

// One row is reconstructed at each of several centres: from `first` to `last` if `has_ends`, and
// otherwise up to `reach` to each side of the scan's centre.
typedef struct {
    double step; // This is 0 if there is no sweep.
    bool has_ends;
    double first, last, reach;
    const char *row; // This is an index as text, or NULL for the middle one of the rows.
} SweepSpec;

// From FLUX_AIR on, the methods look at the data.
typedef enum { FLUX_NONE, FLUX_MONITOR, FLUX_AIR, FLUX_AUTO, FLUX_PATCH } FluxMethod;

typedef struct {
    bool is_given;        // Otherwise the file's are used,
    bool is_auto;         // and with this they are the start of a search.
    bool aligns_rows;     // That search moves the views along the axis too.
    const double *values; // (rows, columns) for each view, or NULL for none
    int64_t count;        // of the numbers
} ShiftSpec;

typedef enum { FLATS_AS_TIMED, FLATS_MEAN, FLATS_AT_ENDS, FLATS_EIGEN } FlatTiming;

// Flats or darks. Without a source's field or a level, those in the scan's own file are used.
typedef struct {
    Source source;
    bool names_dataset;
    bool has_level;
    double level; // of every pixel
} FieldSpec;

#define DIRECTION_AUTO 2

// What the user gives of a beam, or the frames remember. NAN leaves a number to the file.
typedef struct {
    bool is_parallel; // The file's cone does not count.
    bool has_cone;
    Cone cone;
    double center_row;
    bool has_tilt;
    double tilt_deg;
    double laminography_deg; // NAN has it searched for.
    int direction;           // 1, -1, DIRECTION_AUTO, or 0 if it is not given
    double voxel_um;         // or 0
    int64_t depth;           // or 0
    const double *vectors;   // or NULL
    int64_t vector_count;
    // A scan with rays reads only the rows that its volume needs, so it must know these.
    bool makes_volume, masks;
    Shape size; // of a slice, or without axes
} BeamSpec;

// A scan that makes several volumes. All are 0 for one volume.
typedef struct {
    int64_t views, step;  // in a volume, and from one volume to the next; 0 if they are not given
    int64_t stored_views; // the length of the second axis, if the input had four
} SeriesSpec;

static inline bool is_time_series(const SeriesSpec *series) {
    return series->views > 0 || series->stored_views > 0;
}

typedef struct {
    Source frames;
    SeriesSpec series;
    // If the frames are the first two of four axes, the length of the second. The angles may then
    // be those of one volume, or a table.
    int64_t angle_period;
    bool has_selection; // The user picked some of the frames.
    bool has_matrix;    // A matrix or vectors are the whole geometry, so there are no angles or
                        // centres.
    // The frames are a file's, or were made of a file's. They are checked, and refused if the
    // result would be wrong.
    bool is_checked;
    bool only_warns;    // The op serves to mend a scan, so it warns where others refuse.
    bool needs_axis;    // The op uses the angles and the centre.
    bool keeps_to_rows; // The centre is that of `rows`, and nothing is reconstructed.
    bool is_for_solver;
    bool center_is_optional;  // It is not searched for if the views cover under half a turn.
    bool angles_are_recalled; // They came with the array, and count as a file's.
    bool skips_bad_views;
    bool retrieves_phase;
    bool is_per_cm; // The user gave a pixel size, or asked for the file's.
    AngleSpec angles;
    CenterSpec center;
    BeamSpec beam;
    double tilt_deg; // NAN has it searched for.
    ShiftSpec shifts;
    const char *views; // This is a slice of the projections, or NULL for all.
    const double *skipped_views;
    int64_t skip_count;
    const char *flux_patch; // "rows,columns" of air
    FieldSpec flats, darks;
    FlatTiming flat_timing;
    FluxMethod flux;
    const char *rows, *slices; // These are in NumPy's slice syntax. `slices` may be NULL.
    int64_t binning;
    GivenFlag minus_log, half_acquisition;
    double zingers; // as in Binning
    Stripes stripes;
    Hardening hardening;
    bool fits_hardening;
    PhaseContrast phase;  // A NAN member is taken from the file.
    double pixel_size_um; // This is NAN for the file's.
    // The frames may remember these two. Otherwise they are 0.
    double row_pitch;       // from one selected row to the next, in selected columns
    double earlier_binning; // Values per pixel are per so small a part of a column.
    SweepSpec sweep;
    // Whether the survey may serve later jobs. Specs with the same key differ only in the centre,
    // the tilt and the slices that they give.
    bool keeps_survey;
    uint64_t survey_key;
} ScanSpec;

// Whether a correction is fitted on reconstructions, after the survey.
static inline bool spec_needs_band(const ScanSpec *spec) {
    return spec->shifts.is_auto || spec->fits_hardening;
}
