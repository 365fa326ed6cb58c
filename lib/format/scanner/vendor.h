// Turning each vendor's header into a description of its scan. Nothing here touches a file.
#pragma once

#include "lib/format/scanner/header.h"
#include "lib/format/scanner/record.h"

#define MOST_ANGLE_LISTS 2
#define SLIGHT_LEAN_DEG 0.5 // Calibrations leave smaller leans of the axis in upright scans.

// A scan as a header describes it. Its TIFFs are named by a prefix and a number.
typedef struct {
    ScannerRecord record; // The angles are not filled in yet.
    double start_deg, step_deg;
    // The endings of the files that may list the measured angles, the best first.
    const char *angle_lists[MOST_ANGLE_LISTS];
    ShortText name; // The prefix is the name and the separator.
    ShortText separator;
    ShortText subfolder; // that holds the TIFFs, or empty
    int first_number;
} VendorScan;

// Each is given a scan with an empty record.
bool nikon_describe(const Header *header, VendorScan *scan, Error *error);
bool nikon_refuse_helix(const Header *header, VendorScan *scan, Error *error);
bool bruker_describe(const Header *header, VendorScan *scan, Error *error);
bool waygate_describe(const Header *header, VendorScan *scan, Error *error);

// Many programs write files that end in .log. Bruker's own are those of scans and reconstructions.
bool bruker_is_log(const Header *header);
bool bruker_is_reconstruction(const Header *header);
// The start of the names of the scan's TIFFs.
ShortText bruker_prefix(const Header *header);
