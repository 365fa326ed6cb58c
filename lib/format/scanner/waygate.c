// The .pca of Waygate's (formerly GE's) phoenix scanners. The scanner has applied its own gain and
// offset images to the frames, and scaled the open beam to FreeRay.

#include "lib/format/scanner/vendor.h"

#include "lib/base/numbers.h"

#include <math.h>

// A scan is of such a kind if the value's magnitude is above `most`.
static const struct {
    const char *section, *key;
    double most;
    const char *kind;
} OTHER_KINDS[] = {
    {"Helixscan", "Active", 0, "a helical scan"},
    {"Trajectory", "Active", 0, "a scan along a free path"},
    {"CT", "NoRotation", 0, "a series without rotation"},
    {"VSensor", "NumTiles", 1, "a scan with several detector positions"},
    {"Geometry", "Tilt", SLIGHT_LEAN_DEG, "a laminography scan"},
};

static bool check_kind(const Header *header, Error *error) {
    for (size_t i = 0; i < COUNT_OF(OTHER_KINDS); i++) {
        const char *section = OTHER_KINDS[i].section;
        const char *key = OTHER_KINDS[i].key;
        if (fabs(header_number(header, section, key)) > OTHER_KINDS[i].most) {
            return header_refuse_kind(header, section, key, OTHER_KINDS[i].kind, error);
        }
    }
    return true;
}

// The voxel's size allows for any binning, which the detector's PixelsizeX does not.
bool waygate_describe(const Header *header, VendorScan *scan, Error *error) {
    ScannerRecord *record = &scan->record;
    double voxel_mm = 0;
    if (!check_kind(header, error) ||
        !header_positive(header, "Geometry", "FOD", &record->source_axis_mm, error) ||
        !header_positive(header, "Geometry", "FDD", &record->source_detector_mm, error) ||
        !header_positive(header, "Geometry", "VoxelSizeX", &voxel_mm, error) ||
        !header_count(header, "CT", "NumberImages", &record->count, error) ||
        !header_count(header, "Image", "DimX", &record->columns, error) ||
        !header_count(header, "Image", "DimY", &record->rows, error)) {
        return false;
    }
    const double height_mm = header_number(header, "Geometry", "VoxelSizeY");
    record->pixel_um = 1000 * voxel_mm;
    record->pixel_aspect = isnan(height_mm) ? 1 : height_mm / voxel_mm;
    record->center_row = header_number(header, "Geometry", "cy");
    record->flat_level = header_number(header, "Image", "FreeRay");
    if (header_number(header, "Multiscan", "Active") > 0) {
        text_append(record->caution, sizeof record->caution,
                    "%.100s is one part of a multiscan, and shows only its own part of the sample.",
                    path_name(header->path));
    }
    scan->step_deg = header_number(header, "CT", "RotationSector") / (double)record->count;
    scan->angle_lists[0] = ".pcp";
    scan->first_number = 1;
    return true;
}
