// The input is a text file of angles.

#include "tests/fuzz/fuzz.h"

#include "lib/format/format.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

extern const Format TEXT_FORMAT;

typedef struct {
    Shape shape;
    char dataset[LONGEST_DATASET_NAME];
    float *table;
} Numbers;

// free() the table, whether or not it opens.
static bool open_bytes(Numbers *numbers, const void *bytes, size_t size, const char *column) {
    Stamp stamp = {.status.st_size = (off_t)size};
    Reader reader = {.info.path = file_of(bytes, size), .stamps = {.count = 1, .items = &stamp}};
    Error error = {0};
    const bool opened = TEXT_FORMAT.open(&reader, column, &error);
    if (!opened) {
        require_refusal(&error);
    }
    *numbers = (Numbers){reader.info.shape, .table = reader.state};
    memcpy(numbers->dataset, reader.info.dataset, sizeof numbers->dataset);
    unlink(reader.info.path.text);
    return opened;
}

static void require_same_numbers(const Numbers *file, const void *bytes, size_t size,
                                 const char *column) {
    Numbers other;
    REQUIRE(open_bytes(&other, bytes, size, column));
    REQUIRE(shape_count(&other.shape) == shape_count(&file->shape));
    for (int64_t i = 0; i < shape_count(&file->shape); i++) {
        REQUIRE(other.table[i] == file->table[i] ||
                (isnan(other.table[i]) && isnan(file->table[i])));
    }
    free(other.table);
}

static void check_written_plainly(const Numbers *file) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    REQUIRE(stream);
    for (int64_t i = 0; i < shape_count(&file->shape); i++) {
        fprintf(stream, "%.9g\n", file->table[i]);
    }
    fclose(stream);
    require_same_numbers(file, text, size, NULL);
    free(text);
}

static void check_as_utf16(const Numbers *file, const uint8_t *data, size_t size) {
    uint16_t *wide = calloc(size + 1, sizeof *wide);
    REQUIRE(wide);
    wide[0] = 0xFEFF;
    bool is_ascii = true;
    for (size_t i = 0; i < size; i++) {
        wide[i + 1] = data[i];
        is_ascii = is_ascii && data[i] < 0x80;
    }
    if (is_ascii) {
        require_same_numbers(file, wide, (size + 1) * sizeof *wide, NULL);
    }
    free(wide);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Numbers file;
    if (open_bytes(&file, data, size, NULL)) {
        REQUIRE(file.shape.ndim == 1 || file.shape.ndim == 2);
        REQUIRE(shape_count(&file.shape) >= 1 && shape_count(&file.shape) <= (int64_t)size);
        check_written_plainly(&file);
        check_as_utf16(&file, data, size);
        if (file.dataset[0]) {
            require_same_numbers(&file, data, size, file.dataset);
        }
    }
    free(file.table);
    return 0;
}
