// Nikon's .xtekct. The scanner has corrected the frames and scaled the open beam to WhiteLevel.

#include "lib/format/scanner/vendor.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define SECTION "XTekCT"

// The region is the part of the detector that Nikon's program reconstructs from.
static bool read_side(const Header *header, char axis, int64_t *pixels, Error *error) {
    const double region = header_number(header, SECTION, short_text("RegionPixels%c", axis).text);
    return header_count(header, SECTION, short_text("DetectorPixels%c", axis).text, pixels,
                        error) &&
           (!(region > (double)*pixels) ||
            FAIL(error, ERROR_SHAPE_MISMATCH,
                 "The sizes in %.300s disagree: DetectorPixels%c is %" PRId64
                 ", and RegionPixels%c is %g.",
                 header->path, axis, *pixels, axis, region));
}

// The signs of the lean and of the detector's height are not known.
static bool check_kind(const Header *header, double pixel_height_mm, Error *error) {
    if (fabs(header_number(header, SECTION, "ObjectTilt")) > SLIGHT_LEAN_DEG) {
        return header_refuse_kind(header, SECTION, "ObjectTilt", "a laminography scan", error);
    }
    if (fabs(header_number(header, SECTION, "DetectorOffsetY")) > pixel_height_mm) {
        return header_refuse_kind(header, SECTION, "DetectorOffsetY",
                                  "a scan with a raised or lowered detector", error);
    }
    return header_says(header, SECTION, "Units", "mm") ||
           header_says(header, SECTION, "Units", "") ||
           header_refuse_kind(header, SECTION, "Units", "a scan in another unit than mm", error);
}

static void name_files(const Header *header, VendorScan *scan) {
    scan->name = header_text(header, SECTION, "InputName");
    scan->name = scan->name.text[0] ? scan->name : header_text(header, SECTION, "Name");
    scan->separator = header_text(header, SECTION, "InputSeparator");
    scan->separator = scan->separator.text[0] ? scan->separator : short_text("_");
    // A path on the scanner's computer means nothing here.
    const ShortText folder = header_text(header, SECTION, "InputFolderName");
    scan->subfolder = strpbrk(folder.text, ":\\") ? (ShortText){""} : folder;
    scan->first_number = 1;
    scan->angle_lists[0] = ".ang";
    scan->angle_lists[1] = "_ctdata.txt";
}

bool nikon_describe(const Header *header, VendorScan *scan, Error *error) {
    ScannerRecord *record = &scan->record;
    double width_mm = 0;
    double height_mm = 0;
    if (!header_positive(header, SECTION, "SrcToObject", &record->source_axis_mm, error) ||
        !header_positive(header, SECTION, "SrcToDetector", &record->source_detector_mm, error) ||
        !header_positive(header, SECTION, "DetectorPixelSizeX", &width_mm, error) ||
        !header_positive(header, SECTION, "DetectorPixelSizeY", &height_mm, error) ||
        !header_count(header, SECTION, "Projections", &record->count, error) ||
        !read_side(header, 'X', &record->columns, error) ||
        !read_side(header, 'Y', &record->rows, error) || !check_kind(header, height_mm, error)) {
        return false;
    }
    record->pixel_um = 1000 * width_mm * record->source_axis_mm / record->source_detector_mm;
    record->pixel_aspect = height_mm / width_mm;
    record->center_row = (double)(record->rows - 1) / 2;
    record->flat_level = header_number(header, SECTION, "WhiteLevel");
    const double start = header_number(header, SECTION, "InitialAngle");
    scan->start_deg = isnan(start) ? 0 : start;
    scan->step_deg = header_number(header, SECTION, "AngularStep");
    name_files(header, scan);
    return true;
}

bool nikon_refuse_helix(const Header *header, VendorScan *scan, Error *error) {
    (void)scan;
    return FAIL(error, ERROR_UNSUPPORTED_TYPE,
                "%.300s describes a helical scan, whose geometry tomod cannot take from the "
                "header.",
                header->path);
}
