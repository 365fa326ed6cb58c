#include "lib/format/hdf5/common.h"

#include <fenv.h>
#include <stdio.h>

void hdf5_quiet(void) {
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

static herr_t keep_first(unsigned depth, const H5E_error2_t *entry, void *context) {
    ShortText *cause = context;
    if (depth == 0 && entry->desc) {
        snprintf(cause->text, sizeof cause->text, "%s", entry->desc);
    }
    return 0;
}

ShortText hdf5_cause(void) {
    ShortText cause = {"no cause given"};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
    return cause;
}

void hdf5_close(hid_t id) {
    if (id >= 0) {
        H5Idec_ref(id);
    }
    // Any call may have searched HDF5's plugins, and merely loading one that was built with
    // -ffast-math makes this thread take tiny numbers for zero. Each use of HDF5 ends here.
    fesetenv(FE_DFL_ENV);
}

hid_t hdf5_dataset_access(void) {
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    // With a cache, HDF5 would fetch a whole chunk whenever a slab needs a few rows of the chunk.
    H5Pset_chunk_cache(access, 0, 0, 1);
    return access;
}

Hdf5Dims hdf5_dims(const Shape *shape) {
    Hdf5Dims dims = {0};
    for (int axis = 0; axis < shape->ndim; axis++) {
        dims.values[axis] = (hsize_t)shape->dims[axis];
    }
    return dims;
}

bool hdf5_select_box(hid_t space, const Box *box) {
    hsize_t starts[MAX_DIMS];
    hsize_t steps[MAX_DIMS];
    hsize_t counts[MAX_DIMS];
    for (int axis = 0; axis < box->ndim; axis++) {
        starts[axis] = (hsize_t)box->ranges[axis].start;
        steps[axis] = (hsize_t)box->ranges[axis].step;
        counts[axis] = (hsize_t)box->ranges[axis].count;
    }
    return box->ndim == 0 ||
           H5Sselect_hyperslab(space, H5S_SELECT_SET, starts, steps, counts, NULL) >= 0;
}

bool hdf5_dataset_shape(hid_t dataset, Shape *shape, Error *error) {
    hid_t space = H5Dget_space(dataset);
    hsize_t dims[H5S_MAX_RANK];
    int ndim = H5Sget_simple_extent_dims(space, dims, NULL);
    bool is_null = H5Sget_simple_extent_type(space) == H5S_NULL;
    hdf5_close(space);
    if (ndim < 0 || ndim > MAX_DIMS) {
        return FAIL(error, ERROR_TOO_LARGE, "An array can have at most %d axes.", MAX_DIMS);
    }
    *shape = (Shape){.ndim = is_null ? 1 : ndim};
    for (int axis = 0; axis < ndim; axis++) {
        shape->dims[axis] = (int64_t)dims[axis];
    }
    return shape_check(shape, error);
}

int64_t hdf5_address_of(hid_t object) {
#if H5_VERSION_GE(1, 12, 0)
    H5O_info1_t info;
#else
    H5O_info_t info;
#endif
    return H5Oget_info2(object, &info, H5O_INFO_BASIC) >= 0 ? (int64_t)info.addr : -1;
}

bool hdf5_is_unreadable(hid_t group, const char *name, hid_t access) {
    if (H5Oexists_by_name(group, name, access) <= 0) {
        return false;
    }
    hid_t object = H5Oopen(group, name, access);
    hdf5_close(object);
    return object < 0;
}

hid_t hdf5_attribute_open(hid_t object, const char *name) {
    return H5Aexists(object, name) > 0 ? H5Aopen(object, name, H5P_DEFAULT) : H5I_INVALID_HID;
}

static hid_t real_type_of(StoredType stored) {
    const hid_t integers[2][4] = {{H5T_STD_U8LE, H5T_STD_U16LE, H5T_STD_U32LE, H5T_STD_U64LE},
                                  {H5T_STD_I8LE, H5T_STD_I16LE, H5T_STD_I32LE, H5T_STD_I64LE}};
    const hid_t real = stored.size == 8 ? H5T_IEEE_F64LE : H5T_IEEE_F32LE;
    hid_t type = H5Tcopy(stored.kind == 'f'
                             ? real
                             : integers[stored.kind == 'i'][__builtin_ctz((unsigned)stored.size)]);
    H5Tset_order(type, stored.big_endian ? H5T_ORDER_BE : H5T_ORDER_LE);
    return type;
}

hid_t hdf5_type_of(StoredType stored) {
    if (stored.kind != 'c') {
        return real_type_of(stored);
    }
    hid_t part = real_type_of((StoredType){'f', stored.size / 2, .big_endian = stored.big_endian});
    hid_t type = H5Tcreate(H5T_COMPOUND, (size_t)stored.size);
    H5Tinsert(type, "r", 0, part);
    H5Tinsert(type, "i", (size_t)stored.size / 2, part);
    hdf5_close(part);
    return type;
}

static bool is_complex(hid_t type) {
    return H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, "r") >= 0 &&
           H5Tget_member_index(type, "i") >= 0;
}

// Odd types, such as 24-bit integers and long doubles, are left to HDF5 to convert.
hid_t hdf5_type_to_read(hid_t file_type, StoredType *stored) {
    const size_t size = H5Tget_size(file_type);
    const H5T_class_t class = H5Tget_class(file_type);
    const bool big_endian = H5Tget_order(file_type) == H5T_ORDER_BE;
    const bool usual_size = size == 1 || size == 2 || size == 4 || size == 8;
    if (size > 2 * sizeof(long double)) { // only damage makes such a number, and HDF5 crashes on it
        return H5I_INVALID_HID;
    }
    if (class == H5T_INTEGER || (class == H5T_ENUM && usual_size)) {
        bool is_boolean = class == H5T_ENUM && H5Tget_member_index(file_type, "TRUE") >= 0;
        char kind = H5Tget_sign(file_type) == H5T_SGN_2 && !is_boolean ? 'i' : 'u';
        *stored = (StoredType){kind, usual_size ? (int)size : 8, .big_endian = big_endian};
        return class == H5T_ENUM ? H5Tcopy(file_type) : hdf5_type_of(*stored);
    }
    if (class == H5T_FLOAT) {
        *stored = (StoredType){'f', size > 4 ? 8 : 4, .big_endian = big_endian};
    } else if (class == H5T_COMPOUND && is_complex(file_type)) {
        *stored = (StoredType){'c', size > 8 ? 16 : 8, .big_endian = big_endian};
    } else {
        return H5I_INVALID_HID;
    }
    return hdf5_type_of(*stored);
}
