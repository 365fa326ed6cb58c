// Object headers of version 1, the usual ones, have no checksum, and HDF5 1.10 copies as many bytes
// as the sizes in them say. So tomod checks those sizes before HDF5 uses them.

#include "lib/format/hdf5/raw.h"

#include "lib/array/shape.h"
#include "lib/base/numbers.h"

#include <stdlib.h>
#include <string.h>

#define PREFIX_BYTES 16        // of an object header
#define MESSAGE_PREFIX_BYTES 8 // its type, size and flags
#define LARGEST_MESSAGE 65535
enum { TYPE_MESSAGE = 3, LAYOUT_MESSAGE = 8, ATTRIBUTE_MESSAGE = 12, CONTINUATION_MESSAGE = 16 };
enum { SHARED_MESSAGE = 2, SHARED_TYPE = 1, SHARED_SPACE = 2, HAS_LIMITS = 1, NULL_SPACE = 2 };

// Counts the elements of a stored dataspace. A damaged dataspace gives more than any message holds.
static int64_t count_elements(const Hdf5Raw *raw, const uint8_t *space, int64_t bytes) {
    if (bytes < 4) {
        return LARGEST_MESSAGE;
    }
    const int64_t first = space[0] == 1 ? 8 : 4;
    const int64_t rank = space[1];
    if (first + rank * raw->length_bytes * (space[2] & HAS_LIMITS ? 2 : 1) > bytes) {
        return LARGEST_MESSAGE;
    }
    int64_t count = space[0] == 1 || space[3] != NULL_SPACE;
    for (int64_t axis = 0; axis < rank; axis++) {
        const uint8_t *length = space + first + axis * raw->length_bytes;
        count *= min64(hdf5_raw_number(length, raw->length_bytes), LARGEST_MESSAGE);
        count = min64(count, LARGEST_MESSAGE);
    }
    return count;
}

// The message holds a version, flags, three sizes, and then the name, type, dataspace and values.
static bool is_sound_attribute(const Hdf5Raw *raw, const uint8_t *message, int64_t bytes) {
    if (bytes < 8) {
        return false;
    }
    const int version = message[0];
    const int flags = version == 1 ? 0 : message[1];
    const int64_t padding = version == 1 ? 8 : 1;
    const int64_t name_bytes = hdf5_raw_number(message + 2, 2);
    const int64_t type_bytes = hdf5_raw_number(message + 4, 2);
    const int64_t space_bytes = hdf5_raw_number(message + 6, 2);
    const int64_t name = version < 3 ? 8 : 9;
    const int64_t type = name + round_up(name_bytes, padding);
    const int64_t space = type + round_up(type_bytes, padding);
    const int64_t values = space + round_up(space_bytes, padding);
    if (values > bytes || !memchr(message + name, '\0', (size_t)name_bytes)) {
        return false;
    }
    if (flags & (SHARED_TYPE | SHARED_SPACE)) {
        return true; // described elsewhere
    }
    return type_bytes >= 8 && count_elements(raw, message + space, space_bytes) *
                                      hdf5_raw_number(message + type + 4, 4) <=
                                  bytes - values;
}

// A header is a chain of blocks, each named by a message in an earlier one.
typedef struct {
    Hdf5Raw raw;
    Range *blocks;
    int64_t block_count, most_blocks;
    int64_t type_bytes, chunk_element_bytes; // 0 if not seen
    uint8_t message[LARGEST_MESSAGE];
} Walk;

static bool take_message(Walk *walk, int64_t kind, int64_t bytes) {
    const Hdf5Raw *raw = &walk->raw;
    const uint8_t *message = walk->message;
    switch (kind) {
    case ATTRIBUTE_MESSAGE:
        return is_sound_attribute(raw, message, bytes);
    case CONTINUATION_MESSAGE:
        if (walk->block_count == walk->most_blocks) {
            return false;
        }
        walk->blocks[walk->block_count++] =
            range_of(hdf5_raw_number(message, raw->address_bytes),
                     hdf5_raw_number(message + raw->address_bytes, raw->length_bytes));
        return true;
    case TYPE_MESSAGE:
        walk->type_bytes = hdf5_raw_number(message + 4, 4);
        return true;
    case LAYOUT_MESSAGE: // version, class, rank, address and sizes; the last size is an element's
        if (message[0] == 3 && message[1] == H5D_CHUNKED && message[2] > 0) {
            const int64_t last = 3 + raw->address_bytes + 4 * (message[2] - 1);
            walk->chunk_element_bytes = hdf5_raw_number(message + last, 4);
        }
        return true;
    default:
        return true;
    }
}

static bool take_block(Walk *walk, Range block) {
    bool ok = true;
    for (int64_t at = block.start; ok && at + MESSAGE_PREFIX_BYTES <= block.start + block.count;) {
        uint8_t prefix[MESSAGE_PREFIX_BYTES] = {0};
        ok = hdf5_raw_read(&walk->raw, at, prefix, sizeof prefix);
        const int64_t bytes = hdf5_raw_number(prefix + 2, 2);
        at += MESSAGE_PREFIX_BYTES;
        ok = ok && (prefix[4] & SHARED_MESSAGE ||
                    (hdf5_raw_read(&walk->raw, at, walk->message, bytes) &&
                     take_message(walk, hdf5_raw_number(prefix, 2), bytes)));
        at += bytes;
    }
    return ok;
}

bool hdf5_header_is_sound(hid_t object) {
    const int64_t address = hdf5_address_of(object);
    Hdf5Raw raw;
    uint8_t prefix[PREFIX_BYTES];
    if (address < 0 || !hdf5_raw_of(object, &raw) ||
        !hdf5_raw_read(&raw, address, prefix, sizeof prefix) || prefix[0] != 1) {
        return true; // HDF5 has verified a later version's checksum
    }
    Walk walk = {raw, .most_blocks = hdf5_raw_number(prefix + 2, 2) + 1};
    walk.blocks = calloc((size_t)walk.most_blocks, sizeof *walk.blocks);
    bool ok = walk.blocks != NULL;
    if (ok) {
        walk.blocks[walk.block_count++] =
            range_of(address + PREFIX_BYTES, hdf5_raw_number(prefix + 8, 4));
    }
    for (int64_t block = 0; ok && block < walk.block_count; block++) {
        ok = take_block(&walk, walk.blocks[block]);
    }
    free(walk.blocks);
    return ok && (!walk.type_bytes || !walk.chunk_element_bytes ||
                  walk.type_bytes == walk.chunk_element_bytes);
}
