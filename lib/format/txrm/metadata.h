// What a Zeiss .txrm file states beside its images.
#pragma once

#include "lib/format/scanner/record.h"
#include "lib/format/txrm/ole.h"

// Images of the record's size, each in a stream of its own.
typedef struct {
    int64_t count;
    int64_t type; // in Zeiss's numbers
    enum { TXRM_VIEWS, TXRM_ONE_REFERENCE, TXRM_REFERENCES } place;
} TxrmImages;

typedef struct {
    ScannerRecord record;
    TxrmImages views, flats;
    Error
        doubt; // If this has a message, it says why the views are no scan that tomod can describe.
} TxrmMetadata;

// Release the record whether or not this succeeds.
bool txrm_read_metadata(const OleFile *file, const char *path, TxrmMetadata *metadata,
                        Error *error);
// The stream of an image, counted from 0.
ShortText txrm_image_name(const TxrmImages *images, int64_t index);
