// Where a file keeps the flats, darks and angles that belong to its projections.
#pragma once

#include "lib/io/file_array.h"

typedef struct {
    const char *name; // "data_exchange", "nexus" or "plain"
    // Datasets in the same file; empty where there is none.
    char flats[LONGEST_DATASET_NAME];
    char darks[LONGEST_DATASET_NAME];
    char angles[LONGEST_DATASET_NAME];
    // Set where the frames need sorting that this layout does not do: a sentence that says so.
    char obstacle[400];
    bool has_image_key; // the obstacle is one that selecting the projections overcomes
} ScanLayout;

bool scan_layout_find(const FileArray *projections, const DataRoots *roots, ScanLayout *layout,
                      Error *error);
