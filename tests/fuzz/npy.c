// The input is the start of a .npy file. Spaces stand for what it lacks of its header's length.

#include "tests/fuzz/fuzz.h"

#include "lib/base/numbers.h"
#include "lib/format/npy/header.h"

static void check_round_trip(const NpyHeader *header) {
    char bytes[NPY_LONGEST_HEADER];
    const int64_t written = npy_header_write(bytes, header->dtype, &header->shape);
    int64_t length = 0;
    NpyHeader again;
    Error error;
    REQUIRE(npy_header_length(bytes, &length, &error) && length == written && length % 64 == 0);
    REQUIRE(npy_header_parse(bytes, length, &again, &error));
    REQUIRE(again.dtype == header->dtype && shape_equal(&again.shape, &header->shape));
    REQUIRE(stored_type_is_native(again.stored) && !again.fortran_order);
}

// In blocks of just the sizes that the header promises.
static void check_conversion(const NpyHeader *header) {
    void *stored = calloc(1, (size_t)header->stored.size);
    void *element = malloc((size_t)dtype_size(header->dtype));
    Error error;
    REQUIRE(stored && element);
    REQUIRE(stored_type_convert(header->stored, stored, 1, element, 1, &error));
    REQUIRE(dtype_value(header->dtype, element, 0) == 0);
    free(stored);
    free(element);
}

static void check_header(const char *bytes, int64_t length) {
    NpyHeader header;
    Error error = {0};
    if (!npy_header_parse(bytes, length, &header, &error)) {
        require_refusal(&error);
        return;
    }
    REQUIRE(header.length == length && header.shape.ndim <= MAX_DIMS);
    REQUIRE(shape_count(&header.shape) >= 0 && shape_count(&header.shape) <= MAX_ELEMENTS);
    check_round_trip(&header);
    check_conversion(&header);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < NPY_PREFIX_BYTES) {
        return 0;
    }
    int64_t length = 0;
    Error error = {0};
    if (!npy_header_length((const char *)data, &length, &error)) {
        require_refusal(&error);
        return 0;
    }
    REQUIRE(length > NPY_PREFIX_BYTES && length <= NPY_LONGEST_HEADER);
    char *bytes = malloc((size_t)length);
    REQUIRE(bytes);
    memset(bytes, ' ', (size_t)length);
    memcpy(bytes, data, (size_t)min64(length, (int64_t)size));
    check_header(bytes, length);
    free(bytes);
    return 0;
}
