// Whether a job may run early, in a pause of a longer one. It may if it works on a slice or a few,
// writes no file, and if its result is what it would be in its turn. Each check passes for a job in
// its turn.
#pragma once

#include "server/ops/call.h"

#define BRIEF_SLICES 4 // a vector field on one slice has up to so many

// Fills in what the order reads and writes, from its parameters.
void early_list_claims(const Call *call, JobOrder *order);

// Unless `holds`, fails and sends the job back to the queue.
bool early_require(const Call *call, bool holds, Error *error);
// For an array that the job reads or makes.
bool early_check_shape(const Call *call, const Shape *shape, Error *error);
// Links and virtual sources can lead to files that no parameter names.
bool early_check_file(const Call *call, const Reader *file, Error *error);
// After a failure: an earlier job may yet make or replace the file at fault.
void early_note_failure(const Call *call, const Error *error);
