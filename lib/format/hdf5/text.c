// Strings of variable length lie in heaps that have no checksum, and HDF5 trusts the heaps: one
// wrong byte makes HDF5 crash or loop for ever. So tomod asks HDF5 only where a string is, and
// reads the string itself.

#include "lib/format/hdf5/raw.h"

#include "lib/base/numbers.h"
#include "lib/format/hdf5/common.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A reference is the string's length, its heap's address, and its index there.
#define REFERENCE_BYTES 16
#define HEADER_BYTES 16 // of a heap, and of each object in it

static bool read_whole(hid_t holder, hid_t type, void *value) {
    return (H5Iget_type(holder) == H5I_ATTR
                ? H5Aread(holder, type, value)
                : H5Dread(holder, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, value)) >= 0;
}

static herr_t leave_as_stored(hid_t from, hid_t to, H5T_cdata_t *data, size_t count, size_t stride,
                              size_t other_stride, void *values, void *others, hid_t transfer) {
    (void)from, (void)to, (void)count, (void)stride, (void)other_stride, (void)values, (void)others,
        (void)transfer;
    data->need_bkg = H5T_BKG_NO;
    return 0;
}

static hid_t reference_type;

static void register_references(void) {
    reference_type = H5Tcreate(H5T_OPAQUE, REFERENCE_BYTES);
    hid_t variable = H5Tvlen_create(H5T_NATIVE_CHAR);
    H5Tregister(H5T_PERS_SOFT, "reference", variable, reference_type, leave_as_stored);
    hdf5_close(variable);
}

static void fetch(const Hdf5Raw *raw, const uint8_t *reference, char *text, size_t size) {
    const int64_t length = hdf5_raw_number(reference, 4);
    const int64_t heap = hdf5_raw_number(reference + 4, raw->address_bytes);
    const int64_t wanted = hdf5_raw_number(reference + 4 + raw->address_bytes, 4);
    uint8_t header[HEADER_BYTES];
    if (!hdf5_raw_read(raw, heap, header, sizeof header) || memcmp(header, "GCOL", 4) != 0) {
        return;
    }
    const int64_t end = heap + hdf5_raw_number(header + 8, raw->length_bytes);
    for (int64_t at = heap + HEADER_BYTES;
         at < end && hdf5_raw_read(raw, at, header, sizeof header);) {
        const int64_t index = hdf5_raw_number(header, 2); // 0 is the free space, which comes last
        const int64_t stored = hdf5_raw_number(header + 8, raw->length_bytes);
        at += HEADER_BYTES;
        if (index == wanted && index != 0 && stored == length) {
            const int64_t taken = min64(length, (int64_t)size - 1);
            text[hdf5_raw_read(raw, at, text, taken) ? taken : 0] = '\0';
        }
        at = index == wanted || index == 0 ? end : at + round_up(stored, 8);
    }
}

static void read_variable(hid_t holder, char *text, size_t size) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_references);
    uint8_t reference[REFERENCE_BYTES] = {0};
    Hdf5Raw raw;
    if (hdf5_raw_of(holder, &raw) && read_whole(holder, reference_type, reference)) {
        fetch(&raw, reference, text, size);
    }
}

static void read_fixed(hid_t holder, hid_t type, char *text, size_t size) {
    char *value = calloc(H5Tget_size(type) + 1, 1);
    if (value && read_whole(holder, type, value)) {
        snprintf(text, size, "%s", value);
    }
    free(value);
}

// `holder` is an attribute or a dataset. Closes `type` and `space`.
static void read_text(hid_t holder, hid_t type, hid_t space, char *text, size_t size) {
    text[0] = '\0';
    if (H5Tget_class(type) == H5T_STRING && H5Sget_simple_extent_npoints(space) == 1) {
        if (H5Tis_variable_str(type) > 0) {
            read_variable(holder, text, size);
        } else {
            read_fixed(holder, type, text, size);
        }
    }
    for (size_t end = strlen(text); end > 0 && text[end - 1] == ' '; end--) {
        text[end - 1] = '\0';
    }
    hdf5_close(space);
    hdf5_close(type);
}

void hdf5_text_attribute(hid_t object, const char *name, char *text, size_t size) {
    text[0] = '\0';
    hid_t attribute = hdf5_attribute_open(object, name);
    if (attribute >= 0) {
        read_text(attribute, H5Aget_type(attribute), H5Aget_space(attribute), text, size);
        hdf5_close(attribute);
    }
}

void hdf5_text_dataset(hid_t dataset, char *text, size_t size) {
    read_text(dataset, H5Dget_type(dataset), H5Dget_space(dataset), text, size);
}
