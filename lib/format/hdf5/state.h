// What a reader of HDF5 holds.
#pragma once

#include "lib/codec/codecs.h"
#include "lib/format/format.h"

#include <hdf5.h>

#define MOST_FILTERS 6

// They are in the order in which the writer applied them.
typedef struct {
    int count;
    const Codec *codecs[MOST_FILTERS];
    unsigned settings[MOST_FILTERS][MOST_CODEC_SETTINGS];
} Filters;

typedef struct {
    hid_t file, dataset, memory_type;
    Path holder;                  // This is the file that the dataset is really in.
    struct VirtualBlocks *blocks; // See virtual.h.
    Filters filters;              // These are set if tomod decodes the chunks itself.
    int descriptor;               // This is HDF5's own, if the chunks can be read in bands.
} Hdf5Dataset;

static inline Hdf5Dataset *hdf5_of(const Reader *reader) {
    return reader->state;
}
