// The frames of a scan that is followed. Each is read once, when it has come, and is kept on the
// device or the host for the rest of the job. Frames that fit neither are read when they are
// needed.
#pragma once

#include "server/engine/call.h"

typedef struct Followed {
    struct KeptFrames *kept;
    bool may_grow; // The files may change while they are read.
    // How the scan has ended.
    ScanCut cut;
    bool has_ended, is_doubtful;
} Followed;

// Reads the frames of the source's file that are not kept yet.
bool followed_keep(Call *call, const Source *source, Error *error);
// The same elements among the kept frames, if they are there. Otherwise it gives the source.
Source followed_source(const Call *call, const Source *source);
// Accepts NULL.
void followed_free(Call *call, Followed *followed);

// Copies a dense array on the device into the store, under a name.
bool followed_publish(Call *call, const Tensor *values, const char *name, Error *error);
