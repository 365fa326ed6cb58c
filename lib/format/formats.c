#include "lib/format/formats.h"

#include "lib/base/numbers.h"
#include "lib/format/format.h"

#include <errno.h>
#include <unistd.h>

extern const Format NPY_FORMAT, TIFF_FORMAT, ZARR_FORMAT, FOLDER_FORMAT, HDF5_FORMAT, TXRM_FORMAT,
    FITS_FORMAT, EDF_FORMAT, MRC_FORMAT, SCANNER_FORMAT, TEXT_FORMAT;

// The first format that recognises a file reads it. Text accepts any file, so it comes last.
static const Format *const TABLE[] = {&NPY_FORMAT,  &TIFF_FORMAT,    &ZARR_FORMAT, &FOLDER_FORMAT,
                                      &HDF5_FORMAT, &TXRM_FORMAT,    &FITS_FORMAT, &EDF_FORMAT,
                                      &MRC_FORMAT,  &SCANNER_FORMAT, &TEXT_FORMAT};

static bool read_head(const Path *path, char head[HEAD_BYTES], Error *error) {
    const int descriptor = open_to_read(path->text, error);
    const bool ok = descriptor >= 0 && (read(descriptor, head, HEAD_BYTES) >= 0 ||
                                        FAIL_ERRNO(error, errno, "Cannot read %s", path->text));
    if (descriptor >= 0) {
        close(descriptor);
    }
    return ok;
}

Reader *reader_open_here(const DataRoots *roots, const char *path, const char *dataset,
                         Error *error) {
    Path real;
    char head[HEAD_BYTES + 1] = "";
    if (!path_resolve(roots, path, &real, error)) {
        return NULL;
    }
    const bool is_series = path_is_series(&real);
    if (!is_series &&
        !(path_resolve_file(roots, path, &real, error) && read_head(&real, head, error))) {
        return NULL;
    }
    const Format *const *format = TABLE;
    while (((*format)->traits.is_folder || (*format)->traits.is_tree) != is_series ||
           ((*format)->recognises && !(*format)->recognises(real.text, head))) {
        format++;
    }
    // The files that a catalog refers to may lie beside a symbolic link to it, as in git-annex.
    const Path named =
        (*format)->catalog && !is_series ? path_keeping_link(roots, path, &real) : real;
    return reader_open_as(*format, roots, &named, dataset, error);
}

void formats_prepare(DataRoots *libraries) {
    for (size_t i = 0; i < COUNT_OF(TABLE); i++) {
        if (TABLE[i]->prepare) {
            TABLE[i]->prepare(libraries);
        }
    }
}

const Format *format_to_write(const char *path, Error *error) {
    for (size_t i = 0; i < COUNT_OF(TABLE); i++) {
        for (const char *const *ending = TABLE[i]->endings; *ending; ending++) {
            if (text_ends_with(path, *ending)) {
                return TABLE[i];
            }
        }
    }
    error_set(error, ERROR_INVALID_VALUE, "",
              "The ending of \"%.300s\" names no format that tomod writes. Use .h5, .hdf5, .nxs, "
              ".npy, .tif, .ome.tif, .ome.zarr, .mrc, or / for a folder of TIFFs.",
              path);
    return NULL;
}
