#include "lib/format/hdf5/write_driver.h"

#include "lib/base/numbers.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    Hdf5Disk *disk;
} DriverInfo;

typedef struct {
    H5FD_t common;
    Hdf5Disk *disk;
    int64_t allocated, length;
} OpenFile;

static H5FD_t *open_file(const char *name, unsigned flags, hid_t access, haddr_t most) {
    (void)name, (void)flags, (void)most;
    OpenFile *self = calloc(1, sizeof *self);
    if (self) {
        self->disk = ((const DriverInfo *)H5Pget_driver_info(access))->disk;
    }
    return (H5FD_t *)self;
}

static herr_t close_file(H5FD_t *file) {
    free(file);
    return 0;
}

static herr_t query(const H5FD_t *file, unsigned long *features) {
    (void)file;
    *features = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_ACCUMULATE_METADATA |
                H5FD_FEAT_DATA_SIEVE | H5FD_FEAT_AGGREGATE_SMALLDATA;
    return 0;
}

static haddr_t get_allocated(const H5FD_t *file, H5FD_mem_t type) {
    (void)type;
    return (haddr_t)((const OpenFile *)file)->allocated;
}

static herr_t set_allocated(H5FD_t *file, H5FD_mem_t type, haddr_t end) {
    (void)type;
    ((OpenFile *)file)->allocated = (int64_t)end;
    return 0;
}

static haddr_t get_length(const H5FD_t *file, H5FD_mem_t type) {
    (void)type;
    return (haddr_t)((const OpenFile *)file)->length;
}

static herr_t read_bytes(H5FD_t *file, H5FD_mem_t type, hid_t transfer, haddr_t at, size_t size,
                         void *to) {
    (void)type, (void)transfer;
    const OpenFile *self = (OpenFile *)file;
    const int64_t present = clamp64(self->length - (int64_t)at, 0, (int64_t)size);
    memset((char *)to + present, 0, size - (size_t)present);
    Error unused;
    return read_exactly(&self->disk->file, to, present, (int64_t)at, &unused) ? 0 : -1;
}

static herr_t write_bytes(H5FD_t *file, H5FD_mem_t type, hid_t transfer, haddr_t at, size_t size,
                          const void *from) {
    (void)type, (void)transfer;
    OpenFile *self = (OpenFile *)file;
    Hdf5Disk *disk = self->disk;
    disk->has_failed = disk->has_failed || !write_exactly(&disk->file, from, (int64_t)size,
                                                          (int64_t)at, &disk->failure);
    if (!disk->has_failed) {
        self->length = max64(self->length, (int64_t)(at + size));
    }
    return 0;
}

static herr_t fit_length(H5FD_t *file, hid_t transfer, hbool_t is_closing) {
    (void)transfer, (void)is_closing;
    OpenFile *self = (OpenFile *)file;
    Hdf5Disk *disk = self->disk;
    if (disk->has_failed || self->length == self->allocated) {
        return 0;
    }
    if (ftruncate(disk->file.descriptor, self->allocated) == 0) {
        self->length = self->allocated;
    } else {
        disk->has_failed = true;
        error_set_errno(&disk->failure, errno, "Cannot write %s", disk->file.path);
    }
    return 0;
}

static hid_t driver;

static void register_driver(void) {
    driver = H5FDregister(&(H5FD_class_t){
#ifdef H5FD_CLASS_VERSION
        .version = H5FD_CLASS_VERSION,
        .value = H5_VFD_RESERVED, // the first that is free to use
#endif
        .name = "tomod",
        .maxaddr = INT64_MAX,
        .fc_degree = H5F_CLOSE_WEAK,
        .fapl_size = sizeof(DriverInfo),
        .open = open_file,
        .close = close_file,
        .query = query,
        .get_eoa = get_allocated,
        .set_eoa = set_allocated,
        .get_eof = get_length,
        .read = read_bytes,
        .write = write_bytes,
        .truncate = fit_length,
        .fl_map = H5FD_FLMAP_DICHOTOMY});
}

hid_t hdf5_disk_access(Hdf5Disk *disk) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_driver);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_driver(access, driver, &(DriverInfo){disk});
    return access;
}
