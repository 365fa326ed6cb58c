// The input is an EDF or an MRC file. Whatever opens must also be readable.

#include "tests/fuzz/fuzz.h"

#include "lib/format/format.h"

extern const Format EDF_FORMAT, MRC_FORMAT;

static void read_as(const Format *format, const Path *path, const char *dataset) {
    Error error = {0};
    DataRoots roots = {1, {(char[]){"/"}}};
    Reader *reader = reader_new(format, &error);
    REQUIRE(reader && stamps_append_settled(&reader->stamps, path->text, &error));
    reader->roots = &roots;
    reader->info.path = *path;
    if (format->open(reader, dataset, &error) &&
        (!dataset || catalog_open(reader, dataset, &error))) {
        const Box all = box_all(&reader->info.shape);
        void *elements = calloc((size_t)box_count(&all), (size_t)dtype_size(reader->info.dtype));
        // A number may be too large for its type.
        REQUIRE(elements && (reader_read(reader, &all, elements, &error) ||
                             error.code == ERROR_UNSUPPORTED_TYPE));
        free(elements);
    } else {
        require_refusal(&error);
    }
    reader_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const Path path = file_of(data, size);
    const bool is_edf = size > 0 && data[0] == '{';
    read_as(is_edf ? &EDF_FORMAT : &MRC_FORMAT, &path, NULL);
    if (is_edf) {
        read_as(&EDF_FORMAT, &path, "angles");
    }
    unlink(path.text);
    return 0;
}
