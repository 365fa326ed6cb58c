// Reading strings, of fixed or variable length.

#include "lib/format/hdf5/internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool read_whole(hid_t holder, hid_t type, void *value) {
    return (H5Iget_type(holder) == H5I_ATTR
                ? H5Aread(holder, type, value)
                : H5Dread(holder, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, value)) >= 0;
}

static void read_variable(hid_t holder, hid_t type, char *text, size_t size) {
    char *value = NULL;
    if (read_whole(holder, type, (void *)&value) && value) {
        snprintf(text, size, "%s", value);
        H5free_memory(value);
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
            read_variable(holder, type, text, size);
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

// A string that is stored in another file does not count, because that file is not checked.
void hdf5_text_dataset(hid_t dataset, char *text, size_t size) {
    hid_t creation = H5Dget_create_plist(dataset);
    text[0] = '\0';
    if (H5Pget_external_count(creation) == 0 && H5Pget_layout(creation) != H5D_VIRTUAL) {
        read_text(dataset, H5Dget_type(dataset), H5Dget_space(dataset), text, size);
    }
    hdf5_close(creation);
}
