#include "lib/array/description.h"

#include "lib/base/numbers.h"

#include <math.h>
#include <stdlib.h>

#define ROUNDING 1e-9 // Numbers that went through a file may differ by so much.

bool series_is_finite(Series series) {
    for (int64_t i = 0; i < series.count; i++) {
        if (!isfinite(series_at(series, i))) {
            return false;
        }
    }
    return true;
}

Series series_collapsed(Series series) {
    for (int64_t i = 1; i < series.count; i++) {
        if (series_at(series, i) != series_at(series, 0)) {
            return series;
        }
    }
    series.count = series.count > 0;
    return series;
}

static Series series_narrow(Series series, Range range) {
    if (series.count == 0 || range.count == 0) {
        return (Series){0};
    }
    return (Series){series.values + range.start * series.step, series.step * range.step,
                    range.count, series.origin, series.unit};
}

static bool series_differ(Series a, Series b) {
    bool differ = a.count != b.count;
    for (int64_t i = 0; !differ && i < a.count; i++) {
        differ = fabs(series_at(a, i) - series_at(b, i)) > ROUNDING;
    }
    return differ;
}

static bool keeps_axis(const Selection *selection, int axis) {
    for (int k = 0; k < selection->ndim; k++) {
        if (selection->axes[k] == axis) {
            return true;
        }
    }
    return false;
}

// The axes that are kept come last, and those that an index dropped before them.
static void narrow_spacing(const Description *whole, const Selection *selection, double *spacing) {
    const int first = selection->box.ndim - 3;
    int place = 3;
    for (int kept = 1; kept >= 0; kept--) {
        for (int i = 2; i >= 0; i--) {
            const int axis = first + i;
            if ((axis >= 0 && keeps_axis(selection, axis)) == kept) {
                const int64_t step = axis >= 0 ? llabs(selection->box.ranges[axis].step) : 1;
                spacing[--place] = whole->spacing_um[i] * (double)step;
            }
        }
    }
}

static bool is_plain(const BeamFacts *beam) {
    return !is_cone(beam->cone) && beam->tilt_deg == 0 && beam->laminography_deg == 0;
}

static void forget_beam(ScanFacts *scan) {
    scan->lost |= is_plain(&scan->beam) ? 0 : LOST_BEAM;
    scan->beam = (BeamFacts){.direction = scan->beam.direction};
}

// Flipped frames have another geometry, and so have turned ones whose pixels are no longer square.
static void narrow_beam(ScanFacts *scan, Range rows, Range columns) {
    BeamFacts *beam = &scan->beam;
    if (rows.step < 0 || columns.step < 0 ||
        (rows.count > 1 && rows.step != columns.step && !is_cone(beam->cone))) {
        forget_beam(scan);
    }
    beam->cone.pixel_mm *= (double)columns.step;
    beam->center_row = (beam->center_row - (double)rows.start) / (double)rows.step;
}

static ScanFacts narrow_scan(const Description *whole, const Selection *selection) {
    const Box *box = &selection->box;
    ScanFacts scan = whole->scan;
    if (!scan.is_known || !keeps_axis(selection, 0) || !keeps_axis(selection, box->ndim - 1)) {
        return (ScanFacts){0};
    }
    const Range columns = box->ranges[box->ndim - 1];
    scan.is_whole = scan.is_whole && columns.count == whole->shape.dims[box->ndim - 1];
    scan.angles = series_narrow(scan.angles, box->ranges[0]);
    if (scan.centers.count > 1) {
        scan.centers = series_narrow(scan.centers, box->ranges[1]);
    }
    narrow_beam(&scan, box->ndim == 3 ? box->ranges[1] : range_of(0, 1), columns);
    scan.centers.origin += scan.centers.unit * (double)columns.start;
    scan.centers.unit *= (double)columns.step;
    return scan;
}

Description description_narrow(const Description *whole, const Selection *selection) {
    Description part = {.units = whole->units, .scan = narrow_scan(whole, selection)};
    for (int k = 0; k < selection->ndim; k++) {
        if (selection->axes[k] != NEW_AXIS) {
            part.shape.dims[part.shape.ndim++] = selection->box.ranges[selection->axes[k]].count;
        }
    }
    narrow_spacing(whole, selection, part.spacing_um);
    return part;
}

// Raw frames still need their flats, whatever filter they went through.
void description_forget_values(Description *description) {
    ScanFacts *scan = &description->scan;
    description->units = NULL;
    scan->values = scan->values == VALUES_RAW ? VALUES_RAW : VALUES_UNKNOWN;
}

// A centre in the middle is what an array without a description gets too.
void description_forget_center(Description *description) {
    ScanFacts *scan = &description->scan;
    const Shape *shape = &description->shape;
    if (scan->centers.count > 1 ||
        (scan->centers.count == 1 &&
         series_at(scan->centers, 0) != (double)(shape->dims[shape->ndim - 1] - 1) / 2)) {
        scan->lost |= LOST_CENTER;
    }
    scan->centers = (Series){0};
}

void description_forget_geometry(Description *description) {
    ScanFacts *scan = &description->scan;
    description_forget_center(description);
    scan->lost |= scan->angles.count > 0 ? LOST_ANGLES : 0;
    scan->angles = (Series){0};
    scan->is_whole = false;
    forget_beam(scan);
    for (int axis = 0; axis < 3; axis++) {
        description->spacing_um[axis] = 0;
    }
}

static bool beams_differ(const BeamFacts *a, const BeamFacts *b) {
    const double differences[] = {a->cone.source_axis_mm - b->cone.source_axis_mm,
                                  a->cone.source_detector_mm - b->cone.source_detector_mm,
                                  a->cone.pixel_mm - b->cone.pixel_mm,
                                  a->cone.rise_mm - b->cone.rise_mm,
                                  a->center_row - b->center_row,
                                  a->tilt_deg - b->tilt_deg,
                                  a->laminography_deg - b->laminography_deg};
    bool differ = a->direction * b->direction < 0;
    for (size_t i = 0; i < COUNT_OF(differences); i++) {
        differ = differ || fabs(differences[i]) > ROUNDING;
    }
    return differ;
}

static void merge_scans(ScanFacts *scan, const ScanFacts *other) {
    if (is_plain(&scan->beam) && !is_plain(&other->beam)) {
        scan->beam = other->beam;
    } else if (!is_plain(&other->beam) && beams_differ(&scan->beam, &other->beam)) {
        forget_beam(scan);
    }
    scan->is_of_file = scan->is_of_file || other->is_of_file;
    scan->is_whole = scan->is_whole && other->is_whole;
    scan->values = scan->values == other->values ? scan->values : VALUES_UNKNOWN;
    scan->lost |= other->lost;
    if (scan->angles.count > 0 && other->angles.count > 0 &&
        series_differ(scan->angles, other->angles)) {
        scan->lost |= LOST_ANGLES;
    }
    if (scan->centers.count > 0 && other->centers.count > 0 &&
        series_differ(scan->centers, other->centers)) {
        scan->lost |= LOST_CENTER;
    }
    scan->angles = scan->lost & LOST_ANGLES ? (Series){0}
                   : scan->angles.count > 0 ? scan->angles
                                            : other->angles;
    scan->centers = scan->lost & LOST_CENTER  ? (Series){0}
                    : scan->centers.count > 0 ? scan->centers
                                              : other->centers;
}

void description_merge(Description *description, const Description *other) {
    if (description->scan.is_known && other->scan.is_known) {
        merge_scans(&description->scan, &other->scan);
    } else if (other->scan.is_known) {
        description->scan = other->scan;
    }
    for (int axis = 0; axis < 3; axis++) { // A disagreement stays NAN through further merges.
        double *own = &description->spacing_um[axis];
        const double theirs = other->spacing_um[axis];
        *own = *own == 0 ? theirs : theirs == 0 || fabs(*own - theirs) < ROUNDING ? *own : NAN;
    }
}
