// TIFF stacks, and folders of frames, which are written as TIFFs.

#include "lib/format/tiff/internal.h"

#include <string.h>

static bool has_magic(const char *path, const char *head) {
    (void)path;
    return memcmp(head, "II*\0", 4) == 0 || memcmp(head, "MM\0*", 4) == 0 ||
           memcmp(head, "II+\0", 4) == 0 || memcmp(head, "MM\0+", 4) == 0;
}

const PageFormat TIFF_PAGES = {"tiff",          {".tif", ".tiff"}, false,
                               tiff_find_pages, tiff_decode,       tiff_close_decoded};

static bool open_tiff(Reader *reader, const char *dataset, Error *error) {
    (void)dataset;
    return series_open(reader, &TIFF_PAGES, error);
}

static bool folder_is_tomods(const DataRoots *roots, const char *path) {
    return tiff_is_tomods(roots, path_join(path, slice_file_name(0).text).text);
}

#define TIFF_METHODS                                                                               \
    .name = "tiff", .close = series_close, .find_segments = series_segments,                       \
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

const Format FOLDER_FORMAT = {
    TIFF_METHODS,
    .description = "a series of frames",
    .traits = {.is_folder = true, .can_compress = true, .is_sequential = true},
    .open = series_open_folder,
    .catalog = &FOLDER_CATALOG,
    .endings = {"/"},
    .is_tomods = folder_is_tomods,
};
