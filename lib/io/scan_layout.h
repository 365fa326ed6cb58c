// Where a file keeps the flats, darks and angles that belong to its frames, and what it says of
// the set-up.
#pragma once

#include "lib/io/file_array.h"

// The values of an image_key. Frames with any other are skipped.
typedef enum { KEY_PROJECTION, KEY_FLAT, KEY_DARK } FrameKey;

typedef struct {
    const char *name; // "data_exchange", "nexus" or "plain"
    // Datasets in the same file; empty where there is none.
    char flats[LONGEST_DATASET_NAME];
    char darks[LONGEST_DATASET_NAME];
    char angles[LONGEST_DATASET_NAME];
    char flat_angles[LONGEST_DATASET_NAME]; // where in the scan each flat was taken
    char image_key[LONGEST_DATASET_NAME];
    bool angles_are_guessed; // by their name and length
} ScanLayout;

void scan_layout_find(const FileArray *frames, const DataRoots *roots, ScanLayout *layout);
// Whether the file says that the dataset is (row, frame, column).
bool stores_rows_first(const FileArray *frames);

// Each is NAN unless the file has it, with a unit and within reason.
typedef struct {
    double pixel_size_um; // at the sample
    double energy_kev, distance_mm;
} ScanSetup;

ScanSetup scan_setup_read(const FileArray *frames, const ScanLayout *layout,
                          const DataRoots *roots);
