// The input is the metadata of a Zarr array, a NUL, and the bytes of each of its files.

#include "tests/fuzz/fuzz.h"

#include "lib/format/zarr/internal.h"

#define MOST_ELEMENTS_READ 4096

static void read_array(const ZarrArray *array, const uint8_t *bytes, size_t size) {
    static int stamps[MOST_ELEMENTS_READ];
    static uint64_t elements[MOST_ELEMENTS_READ];
    Path path = file_of(bytes, size);
    const Stamp stamp = {path.text, .status.st_size = (off_t)size};
    for (int i = 0; i < MOST_ELEMENTS_READ; i++) {
        stamps[i] = i % 3 != 1;
    }
    const Reader reader = {.stamps = {2, 2, .items = (Stamp[]){stamp, stamp}},
                           .state = &(ZarrInput){*array, stamps},
                           .raw.stored = array->stored,
                           .chunk = array->chunk};
    const Box all = box_all(&array->shape);
    Error error = {0};
    if (!zarr_read(&reader, NULL, &all, elements, &error)) {
        require_refusal(&error);
    }
    unlink(path.text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const size_t length = strnlen((const char *)data, size);
    const size_t start = length < size ? length + 1 : size;
    Error error = {0};
    cJSON *metadata = json_parse((const char *)data, length, &error);
    ZarrArray array;
    if (!metadata || !zarr_array_parse(metadata, "the input", &array, &error)) {
        require_refusal(&error);
    } else if (shape_count(&array.shape) > 0 && shape_count(&array.shape) <= MOST_ELEMENTS_READ &&
               shape_count(&array.chunk) <= MOST_ELEMENTS_READ) {
        read_array(&array, data + start, size - start);
    }
    cJSON_Delete(metadata);
    return 0;
}
