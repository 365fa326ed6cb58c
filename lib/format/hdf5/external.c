// Datasets whose elements lie in plain files of their own, which HDF5 calls external storage. HDF5
// would open those files by name, past its driver. So tomod opens them, and has HDF5 read a twin of
// the dataset, in memory, whose files are tomod's descriptors.

#include "lib/format/hdf5/internal.h"

#include "lib/base/system.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct {
    Path real;
    off_t offset;
    hsize_t size;
} ExternalFile;

static bool find_file(const Hdf5Traversal *traversal, hid_t dataset, hid_t creation, int index,
                      ExternalFile *file, Error *error) {
    Path name = {""};
    *file = (ExternalFile){0};
    H5Pget_external(creation, (unsigned)index, sizeof name.text - 1, name.text, &file->offset,
                    &file->size);
    return hdf5_find_external_file(traversal, dataset, name.text, &file->real, error);
}

// HDF5 reads what is past the end of an external file as zeros.
bool hdf5_check_external(const Hdf5Traversal *traversal, hid_t dataset, hid_t creation,
                         Error *error) {
    hsize_t remaining = H5Pget_external_count(creation) > 0 ? H5Dget_storage_size(dataset) : 0;
    for (int i = 0; i < H5Pget_external_count(creation); i++) {
        ExternalFile file;
        struct stat status;
        if (!find_file(traversal, dataset, creation, i, &file, error)) {
            return false;
        }
        const hsize_t size = file.size < remaining ? file.size : remaining;
        remaining -= size;
        if (stat(file.real.text, &status) != 0 || file.offset < 0 || status.st_size < file.offset ||
            (hsize_t)(status.st_size - file.offset) < size) {
            return FAIL(error, ERROR_UNREADABLE_FILE,
                        "%s, which holds the data of %s, is cut short. Copy it again.",
                        file.real.text, hdf5_file_of(dataset).text);
        }
    }
    return true;
}

static hid_t create_twin(hid_t dataset, hid_t creation) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_core(access, 4 * KIB, false);
    // The name only has to differ from those of other open files.
    hid_t file = H5Fcreate(short_text("/dev/null/%lld", (long long)creation).text, H5F_ACC_TRUNC,
                           H5P_DEFAULT, access);
    hid_t stated = H5Dget_type(dataset);
    hid_t type = H5Tcopy(stated);
    hid_t space = H5Dget_space(dataset);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    hid_t twin = H5Dcreate2(file, "twin", type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    hdf5_close(space);
    hdf5_close(type);
    hdf5_close(stated);
    hdf5_close(file);
    hdf5_close(access);
    return twin;
}

bool hdf5_external_open(const DataRoots *roots, hid_t dataset, hid_t creation, ExternalTwin *twin,
                        Error *error) {
    const int count = H5Pget_external_count(creation);
    *twin = (ExternalTwin){H5I_INVALID_HID, .descriptors = allocate(count, sizeof(int), error)};
    hid_t own = H5Pcreate(H5P_DATASET_CREATE);
    bool ok = twin->descriptors != NULL;
    while (ok && twin->count < count) {
        ExternalFile file;
        const int descriptor = find_file(&(Hdf5Traversal){.roots = roots}, dataset, creation,
                                         twin->count, &file, error)
                                   ? open_to_read(file.real.text, error)
                                   : -1;
        if ((ok = descriptor >= 0)) {
            twin->descriptors[twin->count++] = descriptor;
            H5Pset_external(own, short_text("/proc/self/fd/%d", descriptor).text, file.offset,
                            file.size);
        }
    }
    ok = ok && ((H5Pget_external_count(own) == count &&
                 (twin->dataset = create_twin(dataset, own)) >= 0) ||
                FAIL(error, ERROR_UNREADABLE_FILE,
                     "The list of external files in %s is damaged. Copy the file again.",
                     hdf5_file_of(dataset).text));
    hdf5_close(own);
    return ok;
}

void hdf5_external_close(ExternalTwin *twin) {
    hdf5_close(twin->dataset);
    while (twin->count > 0) {
        close(twin->descriptors[--twin->count]);
    }
    free(twin->descriptors);
}
