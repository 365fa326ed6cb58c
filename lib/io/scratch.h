// The nameless files under a RawArray that lasts only as long as a job.
#pragma once

#include "lib/io/raw_array.h"

#define BAND_BYTES (256 * KIB) // a band is as many rows of a frame as fit in this

// Makes and reserves the files, for an array that has its path, type and shape: strata of whole
// bands, or a plain file where there would be only one. After a failure too, `raw` has what is
// open.
bool scratch_open(RawArray *raw, const char *folder, int most_strata, Error *error);
// Frees the strata that lie before or after the box. Nothing may be reading meanwhile.
void scratch_keep_only(const RawArray *raw, const Box *box);
// Whether none of the box has been freed.
bool scratch_holds(const RawArray *raw, const Box *box);
// Takes NULL.
void strata_free(Strata *strata);
