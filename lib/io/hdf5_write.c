#include "lib/io/hdf5_write.h"

#include "lib/base/system.h"
#include "lib/base/version.h"
#include "lib/io/hdf5_common.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static hid_t text_type(void) {
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

static bool set_attribute(hid_t file, const char *object, const char *name, const char *text) {
    hid_t type = text_type();
    hid_t space = H5Screate(H5S_SCALAR);
    hid_t target = H5Oopen(file, object, H5P_DEFAULT);
    hid_t attribute = H5Acreate2(target, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    bool ok = H5Awrite(attribute, type, &text) >= 0;
    hdf5_close(attribute);
    hdf5_close(target);
    hdf5_close(space);
    hdf5_close(type);
    return ok;
}

// Allocated now and never filled. Closes `type`.
static hid_t create_dataset(hid_t file, const char *name, hid_t type, const Shape *shape) {
    hsize_t dims[MAX_DIMS];
    for (int axis = 0; axis < shape->ndim; axis++) {
        dims[axis] = (hsize_t)shape->dims[axis];
    }
    hid_t space = H5Screate_simple(shape->ndim, dims, NULL);
    hid_t links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(links, true);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    if (H5Tget_class(type) != H5T_STRING) {
        H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
        H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    }
    hid_t dataset = H5Dcreate2(file, name, type, space, links, creation, H5P_DEFAULT);
    hdf5_close(creation);
    hdf5_close(links);
    hdf5_close(space);
    hdf5_close(type);
    return dataset;
}

static bool write_small(hid_t file, const char *name, hid_t type, Shape shape, const void *values) {
    hid_t dataset = create_dataset(file, name, H5Tcopy(type), &shape);
    bool ok = H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0;
    hdf5_close(dataset);
    return ok;
}

static bool write_text(hid_t file, const char *name, const char *text) {
    hid_t type = text_type();
    bool ok = write_small(file, name, type, (Shape){0}, &text);
    hdf5_close(type);
    return ok;
}

static bool write_angles(hid_t file, const OutputContents *contents) {
    Error unused;
    double *degrees = allocate(contents->angle_count, sizeof *degrees, &unused);
    for (int64_t i = 0; degrees && i < contents->angle_count; i++) {
        degrees[i] = contents->angles[i] * 180 / M_PI;
    }
    bool ok = degrees &&
              write_small(file, contents->angles_dataset, H5T_NATIVE_DOUBLE,
                          (Shape){1, {contents->angle_count}}, degrees) &&
              set_attribute(file, contents->angles_dataset, "units", "degrees");
    free(degrees);
    return ok;
}

static bool write_process(hid_t file, const OutputContents *contents) {
    char date[32];
    struct tm now;
    strftime(date, sizeof date, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &now));
    return write_text(file, "/entry/process/program", "tomod") &&
           write_text(file, "/entry/process/version", TOMOD_VERSION) &&
           write_text(file, "/entry/process/date", date) &&
           write_text(file, "/entry/process/op", contents->op) &&
           write_text(file, "/entry/process/parameters", contents->parameters) &&
           write_text(file, "/entry/process/result", contents->result) &&
           set_attribute(file, "/entry/process", "NX_class", "NXprocess") &&
           set_attribute(file, "/entry", "NX_class", "NXentry");
}

// Makes the first array the one that NeXus viewers show.
static bool mark_default_plot(hid_t file, const char *dataset) {
    if (strcmp(path_folder(dataset).text, "/entry/data") != 0) {
        return true;
    }
    return set_attribute(file, "/", "default", "entry") &&
           set_attribute(file, "/entry", "default", "data") &&
           set_attribute(file, "/entry/data", "NX_class", "NXdata") &&
           set_attribute(file, "/entry/data", "signal", path_name(dataset));
}

static bool create_arrays(hid_t id, OutputFile *file, const OutputContents *contents,
                          Error *error) {
    for (int i = 0; i < contents->array_count; i++) {
        RawArray *array = &file->arrays[i];
        const char *name = contents->arrays[i].dataset;
        hid_t dataset = create_dataset(id, name, hdf5_type_of(array->stored), &array->shape);
        if (dataset < 0) {
            return FAIL(error, ERROR_INVALID_VALUE,
                        "\"%.300s\" cannot be the name of the dataset. Use a path such as /volume.",
                        name);
        }
        array->offset = (int64_t)H5Dget_offset(dataset);
        hdf5_close(dataset);
    }
    return true;
}

static bool cannot_write(const OutputFile *file, Error *error) {
    return FAIL(error, ERROR_DISK_FULL, "Cannot write %s. Is its disk or quota full?",
                file->path.text);
}

bool hdf5_write_skeleton(OutputFile *file, const OutputContents *contents, Error *error) {
    hdf5_quiet();
    hid_t access = hdf5_lockless_access();
    H5Pset_alignment(access, 65536, 4096); // whole pages are written without being read first
    hid_t id = H5Fcreate(file->temporary.text, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hdf5_close(access);
    if (id < 0) {
        return cannot_write(file, error);
    }
    bool ok = ((write_process(id, contents) &&
                (!contents->angles_dataset || write_angles(id, contents))) ||
               cannot_write(file, error)) &&
              create_arrays(id, file, contents, error) &&
              (mark_default_plot(id, contents->arrays[0].dataset) || cannot_write(file, error));
    return H5Fclose(id) >= 0 ? ok : cannot_write(file, error);
}
