// What reading and writing MRC share.
#pragma once

#include "lib/format/format.h"

#define MRC_LABELS 10
#define MRC_SOFTWARE "tomod "    // starts the first label
#define MRC_RANGE "tomod range " // starts a label with the values of 0 and of the largest integer
#define MRC_STACK_OF_VOLUMES 401 // as a space group
#define ANGSTROMS_PER_MICROMETRE 1e4

// The header of MRC2014. Axes count from the fastest.
typedef struct {
    int32_t lengths[3], mode, starts[3], samples[3];
    float cell_angstroms[3], cell_degrees[3];
    int32_t axes[3];
    float least, greatest, mean;
    int32_t space_group, extended_bytes;
    int32_t unused[3], version, more_unused[10], imod_stamp, imod_flags, yet_more_unused[9];
    float origin[3];
    char map[4];
    uint8_t machine[4];
    float deviation;
    int32_t label_count;
    char labels[MRC_LABELS][80];
} MrcHeader;

_Static_assert(sizeof(MrcHeader) == 1024 && offsetof(MrcHeader, map) == 208, "as it is stored");

// The type of a mode. Its size is 0 if there is no such mode.
StoredType mrc_type_of(int32_t mode);

// The methods of Format, in write.c.
bool mrc_write_begin(Writer *writer, const OutputContents *contents, Error *error);
bool mrc_write(Writer *writer, const Shape *shape, const Box *box, const void *dense, Error *error);
bool mrc_write_finish(void *state, const Provenance *provenance, Error *error);
