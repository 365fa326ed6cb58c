// The driver through which HDF5 reads. HDF5 hands it on to the files that it opens by itself,
// behind external links and virtual datasets. So every HDF5 file that is read is a regular file
// under a data root, whatever happens to the links on its path after they were checked.

#include "lib/format/hdf5/internal.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const DataRoots *roots;
} DriverInfo;

typedef struct {
    H5FD_t common;
    DriverInfo info;
    int descriptor;
    struct stat status;
    haddr_t allocated;
} OpenFile;

// With a relative name, HDF5 is searching the working directory, where no file belongs.
static H5FD_t *open_file(const char *name, unsigned flags, hid_t access, haddr_t most) {
    (void)flags, (void)most;
    const DriverInfo *info = H5Pget_driver_info(access);
    Path real;
    Error unused;
    OpenFile file = {.descriptor = name[0] == '/' && path_resolve(info->roots, name, &real, &unused)
                                       ? open_to_read(real.text, &unused)
                                       : -1,
                     .info = *info};
    OpenFile *self = fstat(file.descriptor, &file.status) == 0 ? malloc(sizeof *self) : NULL;
    if (self) {
        *self = file;
    } else if (file.descriptor >= 0) {
        close(file.descriptor);
    }
    return (H5FD_t *)self;
}

static herr_t close_file(H5FD_t *file) {
    close(((OpenFile *)file)->descriptor);
    free(file);
    return 0;
}

static void *copy_info(H5FD_t *file) {
    DriverInfo *copy = H5allocate_memory(sizeof *copy, false);
    if (copy) {
        *copy = ((OpenFile *)file)->info;
    }
    return copy;
}

static int compare(const H5FD_t *first, const H5FD_t *second) {
    const struct stat *a = &((const OpenFile *)first)->status;
    const struct stat *b = &((const OpenFile *)second)->status;
    return a->st_dev != b->st_dev ? (a->st_dev > b->st_dev) - (a->st_dev < b->st_dev)
                                  : (a->st_ino > b->st_ino) - (a->st_ino < b->st_ino);
}

// With a POSIX handle, HDF5 also looks for linked files beside a symbolic link's target.
static herr_t query(const H5FD_t *file, unsigned long *features) {
    (void)file;
    *features = H5FD_FEAT_ACCUMULATE_METADATA | H5FD_FEAT_DATA_SIEVE |
                H5FD_FEAT_POSIX_COMPAT_HANDLE | H5FD_FEAT_SUPPORTS_SWMR_IO;
    return 0;
}

static haddr_t get_allocated(const H5FD_t *file, H5FD_mem_t type) {
    (void)type;
    return ((const OpenFile *)file)->allocated;
}

static herr_t set_allocated(H5FD_t *file, H5FD_mem_t type, haddr_t end) {
    (void)type;
    ((OpenFile *)file)->allocated = end;
    return 0;
}

static haddr_t get_length(const H5FD_t *file, H5FD_mem_t type) {
    (void)type;
    return (haddr_t)((const OpenFile *)file)->status.st_size;
}

static herr_t get_descriptor(H5FD_t *file, hid_t access, void **handle) {
    (void)access;
    *handle = &((OpenFile *)file)->descriptor;
    return 0;
}

// While a thread locates a chunk, a read into this room only notes its position.
static _Thread_local struct {
    void *room;
    int64_t position;
} probe;

// HDF5's own function for this walks the whole index each time, and its versions disagree.
int64_t hdf5_locate_chunk(hid_t dataset, const Shape *origin, void *room) {
    uint32_t skipped = 0;
    probe.room = room;
    probe.position = -1;
    const herr_t status =
        H5Dread_chunk(dataset, H5P_DEFAULT, hdf5_dims(origin).values, &skipped, room);
    probe.room = NULL;
    return status >= 0 ? probe.position : -1;
}

// HDF5 reads ahead of its records, and expects zeros past the end of the file.
static herr_t read_bytes(H5FD_t *file, H5FD_mem_t type, hid_t transfer, haddr_t at, size_t size,
                         void *to) {
    (void)type, (void)transfer;
    if (to == probe.room) {
        probe.position = (int64_t)at;
        return 0;
    }
    for (size_t done = 0; done < size;) {
        const ssize_t count = pread(((OpenFile *)file)->descriptor, (char *)to + done, size - done,
                                    (off_t)(at + done));
        if (count == 0) {
            memset((char *)to + done, 0, size - done);
            break;
        }
        if (count < 0 && errno != EINTR) {
            H5Epush2(H5E_DEFAULT, __FILE__, __func__, __LINE__, H5E_ERR_CLS, H5E_IO, H5E_READERROR,
                     "%s", strerror(errno));
            return -1;
        }
        done += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

static herr_t refuse_to_write(H5FD_t *file, H5FD_mem_t type, hid_t transfer, haddr_t at,
                              size_t size, const void *from) {
    (void)file, (void)type, (void)transfer, (void)at, (void)size, (void)from;
    return -1;
}

static hid_t driver;

static void register_driver(void) {
    driver = H5FDregister(&(H5FD_class_t){
#ifdef H5FD_CLASS_VERSION
        .version = H5FD_CLASS_VERSION,
        .value = H5_VFD_RESERVED + 1, // the one after the write driver's
#endif
        .name = "tomod-read",
        .maxaddr = INT64_MAX,
        .fc_degree = H5F_CLOSE_WEAK,
        .fapl_size = sizeof(DriverInfo),
        .fapl_get = copy_info,
        .open = open_file,
        .close = close_file,
        .cmp = compare,
        .query = query,
        .get_eoa = get_allocated,
        .set_eoa = set_allocated,
        .get_eof = get_length,
        .get_handle = get_descriptor,
        .read = read_bytes,
        .write = refuse_to_write,
        .fl_map = H5FD_FLMAP_DICHOTOMY});
}

hid_t hdf5_read_access(const DataRoots *roots) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_driver);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_driver(access, driver, &(DriverInfo){roots});
    return access;
}
