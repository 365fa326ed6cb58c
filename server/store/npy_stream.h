// Named arrays to and from streams of .npy bytes, a piece at a time, so that neither direction
// needs a second copy of the array.
#pragma once

#include "server/common/limits.h"
#include "server/store/store.h"

typedef struct NpyUpload NpyUpload;

// `length` is that of the whole stream, or negative if unknown.
NpyUpload *npy_upload_new(Store *store, const Limits *limits, int64_t length, Error *error);
bool npy_upload_feed(NpyUpload *upload, const char *bytes, int64_t count, Error *error);
// Names the array if it is complete.
bool npy_upload_finish(NpyUpload *upload, const char *name, ArrayInfo *info, Error *error);
void npy_upload_free(NpyUpload *upload);

typedef struct NpyDownload NpyDownload;

// `select` may be NULL.
NpyDownload *npy_download_new(Store *store, const Limits *limits, const char *name,
                              const char *select, Error *error);
int64_t npy_download_length(const NpyDownload *download);
// Returns the bytes put in `to`: at least 1 until the stream has ended, and negative on failure.
int64_t npy_download_read(NpyDownload *download, char *to, int64_t most, Error *error);
void npy_download_free(NpyDownload *download);
