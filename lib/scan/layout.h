// Where facilities keep the flats, darks and angles of a scan.
#pragma once

#include "lib/facility/values.h"

#define MOST_PLACES 5

// Datasets to try, the best first. A place that starts with "/" is absolute, one that starts with
// "./" is beside the frames, and any other is under the frames' NeXus entry.
typedef const char *Places[MOST_PLACES];

typedef struct {
    const char *name;         // as inspect reports it
    const char *root;         // Any dataset whose path starts so counts as this layout.
    const char *usual_frames; // This dataset is read if the user names none. It may be NULL.
    const char *frames_name;  // If this is set, the layout applies only to frames of that name.
    Places flats, darks, angles;
    Places flat_angles;  // These angles say when each flat was taken.
    Places image_key;    // The key sorts the frames, if there are no datasets of flats or darks.
    Places keyed_angles; // These count only if there is a key.
} FacilityLayout;

// This ends with a zeroed row.
extern const FacilityLayout FACILITY_LAYOUTS[];

// The values of an image_key. Frames with any other value are skipped.
typedef enum { KEY_PROJECTION, KEY_FLAT, KEY_DARK } FrameKey;

// The parts that one file has. A name is empty if there is no such part.
typedef struct {
    const char *name; // This is a row's name, or "plain".
    DatasetName flats, darks, angles, flat_angles, image_key;
    bool angles_are_guessed; // by their name and length
} ScanParts;

ScanParts scan_parts_find(const Reader *frames);
// Where the file states the rest of what it knows of these frames.
ScanFile scan_file_of(const Reader *frames, const ScanParts *parts, Parser *parser);
// Whether the guessed angles are in one NXdata group with the frames, as their axis would be.
bool angles_go_with_frames(const Reader *frames, const ScanParts *parts);
// Whether the file says that the dataset is (row, frame, column).
bool stores_rows_first(const Reader *frames);
// The dataset at a place, for frames or a key at `dataset`.
DatasetName place_from(const char *dataset, const char *place);
