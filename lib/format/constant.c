#include "lib/format/constant.h"

#include "lib/base/system.h"
#include "lib/format/format.h"

#include <stdlib.h>

static const Format CONSTANT_FORMAT = {.name = "number", .description = "a number", .close = free};

static bool read_constant(const Reader *reader, Cursor *cursor, const Box *box, void *dense,
                          Error *error) {
    (void)cursor, (void)error;
    const float value = *(const float *)reader->state;
    const int64_t count = box_count(box);
    for (int64_t i = 0; i < count; i++) {
        ((float *)dense)[i] = value;
    }
    return true;
}

Reader *reader_of_constant(float value, const Shape *shape, Error *error) {
    Reader *reader = reader_new(&CONSTANT_FORMAT, error);
    if (!reader || !(reader->state = allocate(1, sizeof value, error))) {
        reader_close(reader);
        return NULL;
    }
    *(float *)reader->state = value;
    reader->read = read_constant;
    reader->info.dtype = DTYPE_FLOAT32;
    reader->info.shape = reader->raw.shape = *shape;
    reader->raw.stored = stored_type_of(DTYPE_FLOAT32);
    return reader;
}
