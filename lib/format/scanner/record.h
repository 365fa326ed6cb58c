// What a laboratory scanner, or the headers of the frames, state of a scan, in terms that are the
// same for every vendor.
#pragma once

#include "lib/format/catalog.h"

#define MOST_SCANNER_VIEWS 1000000

// The names under which a scanner's arrays appear.
#define SCANNER_PROJECTIONS "/projections"
#define SCANNER_FLATS "/flats"
#define SCANNER_ANGLES "/angles"

struct ScannerRecord {
    int64_t count, rows, columns;              // of the projections
    double source_axis_mm, source_detector_mm; // Both are 0 for a parallel beam.
    double pixel_aspect;                       // a pixel's height over its width
    // Each of these is NAN if it is not stated.
    double pixel_um;   // at the sample, along a row
    double center_row; // the stored row that the central ray hits
    double flat_level; // the open beam in frames that the scanner has corrected
    double flat_seconds;
    // These lists have a value for each projection. Each may be NULL.
    double *degrees;
    double *seconds, *doses;
    double *row_shifts, *column_shifts; // the pixels by which the sample stands displaced
    bool is_of_headers;    // The lists are those of the reader's own frames, which may be flats.
    bool has_currents;     // The doses are rates. Otherwise they may count over each exposure.
    bool lacks_angle_unit; // The "degrees" may be radians.
    char caution[300];     // a sentence for whoever reconstructs the scan, or empty
};

// A record that states nothing yet.
ScannerRecord scanner_record_empty(void);
void scanner_record_release(ScannerRecord *record);
// Fails unless the distances and the pixel size are those of a possible cone beam.
bool scanner_check_cone(const ScannerRecord *record, const char *path, Error *error);
// Makes the angles of the reader's record its array.
void scanner_open_angles(Reader *reader);
// The methods of a catalog of projections and angles. The type of the projections is known only if
// they are the reader's own array.
CatalogEntry scanner_find(const Reader *reader, const char *name);
bool scanner_list(const Reader *reader, Listing listing, CatalogVisitor visit, void *context,
                  Error *error);
