#include "lib/io/output_file.h"

#include "lib/base/numbers.h"
#include "lib/io/disk_space.h"
#include "lib/io/hdf5_provenance.h"
#include "lib/io/hdf5_write.h"
#include "lib/io/npy.h"
#include "lib/io/tiff_write.h"

#include <sys/stat.h>

bool output_format(const char *path, FileFormat *format, Error *error) {
    static const struct {
        const char *ending;
        FileFormat format;
    } ENDINGS[] = {{".h5", FORMAT_HDF5},     {".hdf5", FORMAT_HDF5}, {".nxs", FORMAT_HDF5},
                   {".npy", FORMAT_NPY},     {".tif", FORMAT_TIFF},  {".tiff", FORMAT_TIFF},
                   {"/", FORMAT_TIFF_FOLDER}};
    for (size_t i = 0; i < COUNT_OF(ENDINGS); i++) {
        if (text_ends_with(path, ENDINGS[i].ending)) {
            *format = ENDINGS[i].format;
            return true;
        }
    }
    return FAIL(error, ERROR_INVALID_VALUE,
                "The ending of \"%.300s\" names no format that tomod writes. Use .h5, .hdf5, .nxs, "
                ".npy, .tif, .tiff, or / for a folder of TIFFs.",
                path);
}

bool output_is_sequential(FileFormat format, bool compressed) {
    return compressed || format == FORMAT_TIFF || format == FORMAT_TIFF_FOLDER;
}

// A .npy file does not say who wrote it.
static bool is_tomods(const OutputPlace *place) {
    const char *path = place->destination.path.text;
    return place->format == FORMAT_HDF5 ? hdf5_file_is_tomods(path)
           : place->format == FORMAT_TIFF_FOLDER
               ? tiff_is_tomods(path_join(path, slice_file_name(0).text).text)
               : place->format == FORMAT_TIFF && tiff_is_tomods(path);
}

// Overwriting is advised only for tomod's own outputs, which can be made again.
bool output_file_check(const OutputPlace *place, Error *error) {
    const char *path = place->destination.path.text;
    struct stat status;
    if (place->dataset && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
        !hdf5_check_holds_only(path, place->dataset, error)) {
        return false;
    }
    if (destination_check(&place->destination, error)) {
        return true;
    }
    Destination replacing = place->destination;
    replacing.overwrite = true;
    Error unused;
    return destination_check(&replacing, &unused) && is_tomods(place) &&
           FAIL(error, ERROR_WOULD_OVERWRITE,
                "%s exists. Choose another name, or add \"overwrite\": true to the output.", path);
}

static bool write_npy_header(RawArray *array, DType dtype, Error *error) {
    char header[NPY_LONGEST_HEADER];
    array->offset = npy_header_write(header, dtype, &array->shape);
    return write_exactly(array, header, array->offset, 0, error);
}

static bool write_skeleton(OutputFile *file, const OutputContents *contents, Error *error) {
    switch (file->place.format) {
    case FORMAT_HDF5:
        return hdf5_write_skeleton(file, contents, error);
    case FORMAT_NPY:
        return write_npy_header(&file->arrays[0], contents->arrays[0].dtype, error);
    default:
        return tiff_write_begin(file, contents, error);
    }
}

bool output_file_create(OutputFile *file, const OutputPlace *place, const OutputContents *contents,
                        Error *error) {
    *file = (OutputFile){.place = *place};
    if (!output_file_check(place, error) ||
        !staged_open(&file->staged, &place->destination, error)) {
        return false;
    }
    const char *path = file->place.destination.path.text;
    const int descriptor = file->staged.descriptor;
    int64_t bytes = 0;
    for (int i = 0; i < contents->array_count; i++) {
        const OutputArray *array = &contents->arrays[i];
        file->arrays[i] = (RawArray){
            path, descriptor, 0, stored_type_of(array->dtype), array->shape, .race = &file->race};
        bytes += shape_count(&array->shape) * dtype_size(array->dtype);
    }
    if (contents->compressed) {
        disk_await_space(descriptor, bytes); // it may well fit in less
    }
    bool ok = (contents->compressed || contents->parts ||
               disk_check_space(descriptor, path, bytes, error)) &&
              write_skeleton(file, contents, error);
    for (int i = 0; ok && !file->strips && !contents->parts && i < contents->array_count; i++) {
        ok = disk_reserve(&file->arrays[i], error);
    }
    return ok;
}

bool output_file_commit(OutputFile *file, const Provenance *provenance, Error *error) {
    return (!file->finish || file->finish(file->state, provenance, error)) &&
           output_file_check(&file->place, error) && staged_commit(&file->staged, error);
}

void output_file_close(OutputFile *file) {
    strip_writer_free(file->strips);
    if (file->release) {
        file->release(file->state);
    }
    staged_close(&file->staged);
    *file = (OutputFile){0};
}
