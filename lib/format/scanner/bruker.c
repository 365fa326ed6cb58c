// The .log of a Bruker SkyScan. The log of a reconstruction repeats it, and adds sections.

#include "lib/format/scanner/vendor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SECTION "Acquisition"
#define PIXEL_ROUNDING_UM 0.005 // Older scanners write the image's pixel with two decimals.

ShortText bruker_prefix(const Header *header) {
    return header_text(header, SECTION, "Filename Prefix");
}

bool bruker_is_log(const Header *header) {
    return bruker_prefix(header).text[0] ||
           strncasecmp(header_text(header, "System", "Scanner").text, "SkyScan", 7) == 0;
}

// A scan's own log may have a section [Reconstruction] too.
bool bruker_is_reconstruction(const Header *header) {
    return text_ends_with(header->path, "_rec.log") ||
           header_text(header, "File name convention", "Filename Prefix").text[0];
}

static bool check_kind(const Header *header, Error *error) {
    static const char OFFSETS[] = "Number Of Horizontal Offset Positions";
    static const char OFFSET_SCAN[] = "a scan with several camera positions";
    if (bruker_is_reconstruction(header)) {
        return FAIL(error, ERROR_UNSUPPORTED_TYPE,
                    "%.300s is the log of a reconstruction. The scan's own log is %.100s.log.",
                    header->path, bruker_prefix(header).text);
    }
    if (!header_says(header, SECTION, "Scanning Trajectory", "ROUND") &&
        !header_says(header, SECTION, "Scanning Trajectory", "")) {
        return header_refuse_kind(header, SECTION, "Scanning Trajectory", "a helical scan", error);
    }
    if (header_number(header, SECTION, OFFSETS) > 1) {
        return header_refuse_kind(header, SECTION, OFFSETS, OFFSET_SCAN, error);
    }
    if (header_says(header, SECTION, "Camera Offset", "ON")) {
        return header_refuse_kind(header, SECTION, "Camera Offset", OFFSET_SCAN, error);
    }
    return !header_says(header, SECTION, "High Aspect Ratio", "YES") ||
           header_refuse_kind(header, SECTION, "High Aspect Ratio", "a scan in uneven steps",
                              error);
}

// Each part of an oversize scan is a circular scan, with a log and a prefix such as "bone~01".
static bool note_parts(const Header *header, ScannerRecord *record, Error *error) {
    static const char PARTS[] = "Number of connected scans";
    const double parts = header_number(header, SECTION, PARTS);
    if (!(parts > 1)) {
        return true;
    }
    const ShortText prefix = bruker_prefix(header);
    const char *mark = strrchr(prefix.text, '~');
    text_append(record->caution, sizeof record->caution,
                "%.100s is one of the %g parts of an oversize scan, and shows only its own part of "
                "the sample.",
                prefix.text, parts);
    return (mark && mark[1]) ||
           FAIL(error, ERROR_UNSUPPORTED_TYPE,
                "%.300s describes an oversize scan of %g parts. Name the log of one part, whose "
                "name ends like ~00.log.",
                header->path, parts);
}

// The image's pixel is the calibrated one, and on some models it differs from the camera's by
// several percent. The camera's only adds digits where the two agree.
static bool read_pixel(const Header *header, ScannerRecord *record, Error *error) {
    const double binning = strtod(header_text(header, SECTION, "Camera binning").text, NULL);
    const double by_camera = header_number(header, "System", "Camera Pixel Size (um)") * binning *
                             record->source_axis_mm / record->source_detector_mm;
    const bool has_own =
        header_positive(header, SECTION, "Image Pixel Size (um)", &record->pixel_um, error);
    if (by_camera > 0 && !(fabs(by_camera - record->pixel_um) > PIXEL_ROUNDING_UM)) {
        record->pixel_um = by_camera;
        return true;
    }
    return has_own;
}

// Some models count a last file that is no projection, and a full turn may end on its first view.
// So the last file is used only if it completes a turn.
static bool read_views(const Header *header, VendorScan *scan, Error *error) {
    int64_t files = 0;
    if (!header_count(header, SECTION, "Number Of Files", &files, error) ||
        !header_positive(header, SECTION, "Rotation Step (deg)", &scan->step_deg, error)) {
        return false;
    }
    const bool completes_turn = fabs((double)files * scan->step_deg - 360) < scan->step_deg / 2;
    scan->record.count = completes_turn || files == 1 ? files : files - 1;
    return true;
}

bool bruker_describe(const Header *header, VendorScan *scan, Error *error) {
    ScannerRecord *record = &scan->record;
    if (!check_kind(header, error) || !note_parts(header, record, error) ||
        !header_positive(header, SECTION, "Object to Source (mm)", &record->source_axis_mm,
                         error) ||
        !header_positive(header, SECTION, "Camera to Source (mm)", &record->source_detector_mm,
                         error) ||
        !header_count(header, SECTION, "Number Of Rows", &record->rows, error) ||
        !header_count(header, SECTION, "Number Of Columns", &record->columns, error) ||
        !read_pixel(header, record, error) || !read_views(header, scan, error)) {
        return false;
    }
    // Bruker's programs count lines from the bottom of the image.
    record->center_row =
        (double)(record->rows - 1) - header_number(header, SECTION, "Optical Axis (line)");
    if (!header_says(header, SECTION, "Flat Field Correction", "OFF")) {
        record->flat_level = header_number(header, SECTION, "Reference Intensity");
    }
    scan->name = bruker_prefix(header);
    return true;
}
