#include "lib/format/format.h"
#include "lib/format/npy/header.h"

static bool recognises(const char *path, const char *head) {
    (void)path;
    return npy_has_magic(head);
}

static bool open_npy(Reader *reader, const char *dataset, Error *error) {
    (void)dataset;
    RawArray *raw = &reader->raw;
    char bytes[NPY_LONGEST_HEADER];
    NpyHeader header;
    if ((raw->descriptor = open_to_read(raw->path, error)) < 0) {
        return false;
    }
    if (!read_exactly(raw, bytes, NPY_PREFIX_BYTES, 0, error) ||
        !npy_header_length(bytes, &raw->offset, error) ||
        !read_exactly(raw, bytes, raw->offset, 0, error) ||
        !npy_header_parse(bytes, raw->offset, &header, error)) {
        // ERROR_MALFORMED_NPY would blame the request, but the fault is in the file.
        return FAIL(error, error->code == ERROR_MALFORMED_NPY ? ERROR_UNREADABLE_FILE : error->code,
                    "%s: %s", raw->path, error->message);
    }
    reader->info.dtype = header.dtype;
    reader->info.shape = header.shape;
    for (int axis = 0; header.fortran_order && axis < header.shape.ndim; axis++) {
        reader->axes[axis] = header.shape.ndim - 1 - axis;
    }
    raw->stored = header.stored;
    raw->shape = header.fortran_order ? shape_reversed(&header.shape) : header.shape;
    const int64_t end = raw->offset + shape_count(&header.shape) * header.stored.size;
    reader_read_trailing_notes(reader, raw, end);
    return read_exactly(raw, bytes, 1, end - 1, error);
}

static bool begin(Writer *writer, const OutputContents *contents, Error *error) {
    char header[NPY_LONGEST_HEADER];
    RawArray *array = &writer->arrays[0];
    array->offset = npy_header_write(header, contents->arrays[0].dtype, &array->shape);
    return write_exactly(array, header, array->offset, 0, error) &&
           writer_append_notes(writer, contents, error);
}

const Format NPY_FORMAT = {
    .name = "npy",
    .description = "a .npy file",
    .recognises = recognises,
    .open = open_npy,
    .endings = {".npy"},
    .begin = begin,
};
