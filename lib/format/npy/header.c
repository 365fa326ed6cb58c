#include "lib/format/npy/header.h"

#include "lib/base/numbers.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"

bool npy_has_magic(const char prefix[NPY_PREFIX_BYTES]) {
    return memcmp(prefix, MAGIC, strlen(MAGIC)) == 0;
}

static int64_t text_start(const char *bytes) {
    return bytes[6] == 1 ? 10 : 12;
}

bool npy_header_length(const char prefix[NPY_PREFIX_BYTES], int64_t *length, Error *error) {
    if (!npy_has_magic(prefix) || prefix[6] < 1 || prefix[6] > 3) {
        return FAIL(error, ERROR_MALFORMED_NPY,
                    "This is not a .npy file of version 1 to 3. Write it with numpy.save and "
                    "send it unchanged, as curl -T does.");
    }
    uint32_t text_length = 0;
    memcpy(&text_length, prefix + 8, (size_t)text_start(prefix) - 8);
    *length = text_start(prefix) + text_length;
    return (*length > NPY_PREFIX_BYTES && *length <= NPY_LONGEST_HEADER) ||
           FAIL(error, ERROR_MALFORMED_NPY,
                "The .npy header claims %u bytes, which no plain array of numbers has.",
                text_length);
}

// What follows `key` and its colon in the header's dictionary, or an empty string.
static const char *value_of(const char *text, const char *key) {
    const char *at = strstr(text, key);
    if (!at) {
        return "";
    }
    at += strlen(key);
    return at + strspn(at, "'\": ");
}

static bool parse_type(const char *at, NpyHeader *header, Error *error) {
    char *end = NULL;
    if (at[0] && strchr("<>|=", at[0]) && at[1] && isdigit((unsigned char)at[2])) {
        header->stored = (StoredType){at[1], (int)min64(strtol(at + 2, &end, 10), 99),
                                      .big_endian = at[0] == '>'};
    }
    return (end && (*end == '\'' || *end == '"') &&
            stored_type_dtype(header->stored, &header->dtype)) ||
           FAIL(error, ERROR_UNSUPPORTED_TYPE,
                "The .npy type \"%.*s\" is not a plain number. Convert the array with astype.",
                (int)min64((int64_t)strcspn(at, "'\""), 40), at);
}

static bool ends_value(const char *at) {
    at += strspn(at, " \t\r\n");
    return *at == ',' || *at == '}';
}

static bool parse_shape(const char *at, Shape *shape, Error *error) {
    bool opened = *at == '(';
    at += opened;
    at += strspn(at, " ");
    while (opened && isdigit((unsigned char)*at)) {
        if (shape->ndim == MAX_DIMS) {
            return FAIL(error, ERROR_TOO_LARGE, "An array can have at most %d axes.", MAX_DIMS);
        }
        char *end = NULL;
        shape->dims[shape->ndim++] = strtoll(at, &end, 10);
        at = end + strspn(end, "L, ");
    }
    if (!opened || *at != ')' || !ends_value(at + 1)) {
        return FAIL(error, ERROR_MALFORMED_NPY, "The .npy header has no valid shape.");
    }
    return shape_check(shape, error);
}

bool npy_header_parse(const char *bytes, int64_t length, NpyHeader *header, Error *error) {
    char text[NPY_LONGEST_HEADER + 1] = "";
    memcpy(text, bytes + text_start(bytes), (size_t)(length - text_start(bytes)));
    const char *order = value_of(text, "fortran_order");
    const char *type = value_of(text, "descr");
    *header = (NpyHeader){.length = length, .fortran_order = text_starts_with(order, "True")};
    if (!*type || (!header->fortran_order && !text_starts_with(order, "False"))) {
        return FAIL(error, ERROR_MALFORMED_NPY, "The .npy header lacks its type or its order.");
    }
    return parse_type(type, header, error) &&
           parse_shape(value_of(text, "shape"), &header->shape, error);
}

int64_t npy_header_write(char bytes[NPY_LONGEST_HEADER], DType dtype, const Shape *shape) {
    enum { START = 10, ALIGNMENT = 64 };
    int end = START + snprintf(bytes + START, NPY_LONGEST_HEADER - START,
                               "{'descr': '%c%c%d', 'fortran_order': False, 'shape': %s, }",
                               dtype_size(dtype) == 1 ? '|' : '<', dtype_kind(dtype),
                               (int)dtype_size(dtype), shape_text(shape).text);
    int64_t length = round_up(end + 1, ALIGNMENT);
    memset(bytes + end, ' ', (size_t)(length - end));
    bytes[length - 1] = '\n';
    static const char VERSION_1[8] = MAGIC "\x01";
    uint16_t text_length = (uint16_t)(length - START);
    memcpy(bytes, VERSION_1, sizeof VERSION_1);
    memcpy(bytes + sizeof VERSION_1, &text_length, sizeof text_length);
    return length;
}
