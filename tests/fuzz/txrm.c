// The input is a Zeiss file. Whatever opens must also be readable.

#include "tests/fuzz/fuzz.h"

#include "lib/format/format.h"

extern const Format TXRM_FORMAT;

static void read_dataset(const char *path, const char *dataset, size_t size) {
    Error error = {0};
    Reader *reader = reader_new(&TXRM_FORMAT, &error);
    Stamp *stamp = malloc(sizeof *stamp);
    REQUIRE(reader && stamp);
    *stamp = (Stamp){strdup(path), .status.st_size = (off_t)size};
    reader->stamps = (Stamps){1, 1, .items = stamp};
    text_append(reader->info.path.text, PATH_MAX, "%s", path);
    if (TXRM_FORMAT.open(reader, NULL, &error) && catalog_open(reader, dataset, &error)) {
        const Box all = box_all(&reader->info.shape);
        void *elements = calloc((size_t)box_count(&all), (size_t)dtype_size(reader->info.dtype));
        REQUIRE(elements && reader_read(reader, &all, elements, &error));
        free(elements);
    } else {
        require_refusal(&error);
    }
    reader_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const Path path = file_of(data, size);
    read_dataset(path.text, "projections", size);
    read_dataset(path.text, "flats", size);
    read_dataset(path.text, "angles", size);
    unlink(path.text);
    return 0;
}
