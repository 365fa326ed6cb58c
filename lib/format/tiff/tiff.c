// TIFF stacks, and folders of TIFF files.

#include "lib/format/tiff/internal.h"

#include <string.h>

static bool has_magic(const char *path, const char *head) {
    (void)path;
    return memcmp(head, "II*\0", 4) == 0 || memcmp(head, "MM\0*", 4) == 0 ||
           memcmp(head, "II+\0", 4) == 0 || memcmp(head, "MM\0+", 4) == 0;
}

static bool open_tiff(Reader *reader, const char *dataset, Error *error) {
    (void)dataset;
    reader->read = tiff_series_read;
    return tiff_series_open(reader, error);
}

static bool folder_is_tomods(const DataRoots *roots, const char *path) {
    return tiff_is_tomods(roots, path_join(path, slice_file_name(0).text).text);
}

#define TIFF_METHODS                                                                               \
    .name = "tiff", .close = tiff_series_close, .find_segments = tiff_series_segments,             \
    .begin = tiff_write_begin, .finish = tiff_write_finish, .release = tiff_write_release

const Format TIFF_FORMAT = {
    TIFF_METHODS,
    .description = "a TIFF",
    .traits = {.can_compress = true, .is_sequential = true},
    .open = open_tiff,
    .recognises = has_magic,
    .endings = {".tif", ".tiff"},
    .is_tomods = tiff_is_tomods,
};

const Format TIFF_FOLDER_FORMAT = {
    TIFF_METHODS,
    .description = "a series of TIFFs",
    .traits = {.is_folder = true, .can_compress = true, .is_sequential = true},
    .open = tiff_folder_open,
    .catalog = &TIFF_FOLDER_CATALOG,
    .endings = {"/"},
    .is_tomods = folder_is_tomods,
};
