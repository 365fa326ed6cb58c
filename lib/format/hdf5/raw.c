#include "lib/format/hdf5/raw.h"

#include "lib/format/hdf5/common.h"

#include <unistd.h>

bool hdf5_raw_of(hid_t holder, Hdf5Raw *raw) {
    size_t address_bytes = 0;
    size_t length_bytes = 0;
    hsize_t base = 0;
    int *descriptor = NULL;
    hid_t file = H5Iget_file_id(holder);
    hid_t creation = H5Fget_create_plist(file);
    const bool ok = H5Pget_sizes(creation, &address_bytes, &length_bytes) >= 0 &&
                    H5Pget_userblock(creation, &base) >= 0 &&
                    H5Fget_vfd_handle(file, H5P_DEFAULT, (void **)&descriptor) >= 0 &&
                    address_bytes <= 8 && length_bytes <= 8;
    if (ok) {
        *raw = (Hdf5Raw){*descriptor, (int64_t)base, (int)address_bytes, (int)length_bytes};
    }
    hdf5_close(creation);
    hdf5_close(file);
    return ok;
}

int64_t hdf5_address_of(hid_t object) {
#if H5_VERSION_GE(1, 12, 0)
    H5O_info1_t info;
#else
    H5O_info_t info;
#endif
    return H5Oget_info2(object, &info, H5O_INFO_BASIC) >= 0 ? (int64_t)info.addr : -1;
}

bool hdf5_raw_read(const Hdf5Raw *raw, int64_t address, void *to, int64_t bytes) {
    return pread(raw->descriptor, to, (size_t)bytes, raw->base + address) == bytes;
}

int64_t hdf5_raw_number(const uint8_t *bytes, int count) {
    uint64_t number = 0;
    while (count-- > 0) {
        number = number << 8 | bytes[count];
    }
    return number < UINT64_C(1) << 60 ? (int64_t)number : INT64_C(1) << 60;
}
