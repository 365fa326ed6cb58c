// Writing a NeXus file.

#include "lib/format/hdf5/internal.h"

#include "lib/base/system.h"
#include "lib/base/version.h"
#include "lib/format/hdf5/write_driver.h"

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

bool hdf5_set_text_attribute(hid_t file, const char *object, const char *name, const char *text) {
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

static bool set_numbers(hid_t dataset, const char *name, const double *values, hsize_t count) {
    hid_t space = H5Screate_simple(1, &count, NULL);
    hid_t attribute = H5Acreate2(dataset, name, H5T_IEEE_F64LE, space, H5P_DEFAULT, H5P_DEFAULT);
    bool ok = H5Awrite(attribute, H5T_NATIVE_DOUBLE, values) >= 0;
    hdf5_close(attribute);
    hdf5_close(space);
    return ok;
}

// A percent sign would start a pattern.
static Path escaped(const char *name) {
    Path text = {""};
    for (; *name; name++) {
        text_append(text.text, sizeof text.text, *name == '%' ? "%c%%" : "%c", *name);
    }
    return text;
}

// Maps the parts of a virtual dataset one after the other along the first axis of `space`. Their
// files are named relative to `path`, so that all the files can be moved together.
static bool map_parts(hid_t creation, hid_t space, const Path *path,
                      const OutputContents *contents) {
    bool ok = true;
    for (int64_t i = 0, first = 0; ok && i < contents->part_count; i++) {
        const JoinedPart *part = &contents->parts[i];
        const Shape shape = box_shape(&part->box);
        Box target = box_all(&shape);
        target.ranges[0].start = first;
        first += shape.dims[0];
        hid_t source = H5Screate_simple(part->whole.ndim, hdf5_dims(&part->whole).values, NULL);
        ok = hdf5_select_box(source, &part->box) && hdf5_select_box(space, &target) &&
             H5Pset_virtual(creation, space, escaped(path_from(path->text, part->path).text).text,
                            escaped(part->dataset).text, source) >= 0;
        hdf5_close(source);
    }
    return ok && H5Sselect_all(space) >= 0;
}

// Links to the provenance of the first part, if that part has any.
static bool link_part_provenance(hid_t file, const Path *path, const JoinedPart *first) {
    return !first->has_provenance ||
           H5Lcreate_external(path_from(path->text, first->path).text, PROVENANCE_GROUP, file,
                              PART_PROVENANCE_LINK, H5P_DEFAULT, H5P_DEFAULT) >= 0;
}

// How a dataset is stored. If this is zeroed, the dataset is contiguous, and is allocated at once
// but not filled.
typedef struct {
    int64_t strip_rows;           // the rows in a compressed chunk
    const OutputContents *joined; // has the parts of a virtual dataset
    const Path *path;             // the path of the file, for a virtual dataset
} Storage;

// Closes `type`.
static hid_t create_dataset(hid_t file, const char *name, hid_t type, const Shape *shape,
                            Storage storage) {
    hid_t space = H5Screate_simple(shape->ndim, hdf5_dims(shape).values, NULL);
    hid_t links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(links, true);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    bool ok = true;
    if (storage.joined) {
        ok = map_parts(creation, space, storage.path, storage.joined);
        if (H5Tget_class(type) == H5T_FLOAT) { // so that a lost part reads as NaN
            H5Pset_fill_value(creation, H5T_NATIVE_FLOAT, &(float){NAN});
        }
    } else if (storage.strip_rows > 0) {
        Hdf5Dims chunk = hdf5_dims(shape);
        for (int axis = 0; axis < shape->ndim - 1; axis++) {
            chunk.values[axis] = axis == shape->ndim - 2 ? (hsize_t)storage.strip_rows : 1;
        }
        H5Pset_chunk(creation, shape->ndim, chunk.values);
        H5Pset_shuffle(creation);
        H5Pset_deflate(creation, 1);
    } else if (H5Tget_class(type) != H5T_STRING) {
        H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
        H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    }
    hid_t dataset =
        ok ? H5Dcreate2(file, name, type, space, links, creation, H5P_DEFAULT) : H5I_INVALID_HID;
    hdf5_close(creation);
    hdf5_close(links);
    hdf5_close(space);
    hdf5_close(type);
    return dataset;
}

static bool write_small(hid_t file, const char *name, hid_t type, Shape shape, const void *values) {
    hid_t dataset = create_dataset(file, name, H5Tcopy(type), &shape, (Storage){0});
    bool ok = H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0;
    hdf5_close(dataset);
    return ok;
}

static bool write_text(hid_t file, const char *name, const char *text) {
    hid_t type = text_type();
    hid_t old = H5Dopen2(file, name, H5P_DEFAULT);
    const bool ok = old >= 0 ? H5Dwrite(old, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, &text) >= 0
                             : write_small(file, name, type, (Shape){0}, &text);
    hdf5_close(old);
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
              hdf5_set_text_attribute(file, contents->angles_dataset, "units", "degrees");
    free(degrees);
    return ok;
}

static bool write_provenance(hid_t file, const Provenance *provenance) {
    char date[32];
    struct tm now;
    strftime(date, sizeof date, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &now));
    return write_text(file, PROVENANCE_GROUP "/program", "tomod") &&
           write_text(file, PROVENANCE_GROUP "/version", TOMOD_VERSION) &&
           write_text(file, PROVENANCE_GROUP "/date", date) &&
           write_text(file, PROVENANCE_GROUP "/op", provenance->op) &&
           write_text(file, PROVENANCE_GROUP "/parameters", provenance->parameters) &&
           write_text(file, PROVENANCE_GROUP "/result", provenance->result) &&
           write_text(file, PROVENANCE_GROUP "/warnings", provenance->warnings) &&
           write_text(file, PROVENANCE_GROUP "/request", provenance->request);
}

static bool mark_classes(hid_t file) {
    return hdf5_set_text_attribute(file, PROVENANCE_GROUP, "NX_class", "NXprocess") &&
           hdf5_set_text_attribute(file, "/entry", "NX_class", "NXentry");
}

// Makes the first array the one that NeXus viewers show.
static bool mark_default_plot(hid_t file, const char *dataset) {
    if (strcmp(path_folder(dataset).text, "/entry/data") != 0) {
        return true;
    }
    return hdf5_set_text_attribute(file, "/", "default", "entry") &&
           hdf5_set_text_attribute(file, "/entry", "default", "data") &&
           hdf5_set_text_attribute(file, "/entry/data", "NX_class", "NXdata") &&
           hdf5_set_text_attribute(file, "/entry/data", "signal", path_name(dataset));
}

// Fiji's HDF5 reader takes its scale from element_size_um.
static bool describe_values(hid_t dataset, const OutputContents *contents) {
    const double *voxel = contents->spacing_um;
    return (!contents->range || set_numbers(dataset, "range", contents->range, 2)) &&
           (!contents->units ||
            hdf5_set_text_attribute(dataset, ".", contents->range ? "range_units" : "units",
                                    contents->units)) &&
           (!contents->notes ||
            hdf5_set_text_attribute(dataset, ".", NOTES_ATTRIBUTE, contents->notes)) &&
           (voxel[0] * voxel[1] * voxel[2] == 0 ||
            set_numbers(dataset, "element_size_um", voxel, 3));
}

typedef struct {
    const Writer *file;
    hid_t id, first; // the file and its first array
    Hdf5Disk disk;
} Hdf5Output;

static bool check_written(const Hdf5Output *self, bool has_succeeded, Error *error) {
    if (self->disk.has_failed) {
        *error = self->disk.failure;
        return false;
    }
    return has_succeeded || FAIL(error, ERROR_IO, "HDF5 cannot write %s.", self->disk.file.path);
}

static bool create_arrays(Hdf5Output *self, Writer *file, const OutputContents *contents,
                          int64_t strip_rows, Error *error) {
    const Storage storage = {strip_rows, contents->parts ? contents : NULL,
                             &file->place.destination.path};
    for (int i = 0; i < contents->array_count; i++) {
        RawArray *array = &file->arrays[i];
        const char *name = contents->arrays[i].dataset;
        hid_t dataset =
            create_dataset(self->id, name, hdf5_type_of(array->stored), &array->shape, storage);
        if (dataset < 0) {
            return FAIL(error, ERROR_INVALID_VALUE,
                        "\"%.300s\" cannot be the name of the dataset. Use a path such as /volume.",
                        name);
        }
        array->offset = strip_rows || contents->parts ? 0 : (int64_t)H5Dget_offset(dataset);
        if (i == 0) {
            self->first = dataset;
        } else {
            hdf5_close(dataset);
        }
    }
    return true;
}

static bool store_chunk(void *state, const Strip *strip, Error *error) {
    const Hdf5Output *self = state;
    const Shape *shape = &self->file->arrays[0].shape;
    hsize_t origin[MAX_DIMS] = {0};
    int64_t rest = strip->frame;
    for (int axis = shape->ndim - 3; axis >= 0; axis--) {
        origin[axis] = (hsize_t)(rest % shape->dims[axis]);
        rest /= shape->dims[axis];
    }
    origin[shape->ndim > 1 ? shape->ndim - 2 : 0] = (hsize_t)strip->row;
    hdf5_quiet();
    const herr_t status =
        H5Dwrite_chunk(self->first, H5P_DEFAULT, 0, origin, (size_t)strip->length, strip->bytes);
    return check_written(self, status >= 0, error);
}

static bool close_file(Hdf5Output *self, Error *error) {
    const bool closed = self->first < 0 || H5Dclose(self->first) >= 0;
    const bool ok = (self->id < 0 || H5Fclose(self->id) >= 0) && closed;
    self->first = self->id = H5I_INVALID_HID;
    return check_written(self, ok, error);
}

bool hdf5_write_finish(void *state, const Provenance *provenance, Error *error) {
    Hdf5Output *self = state;
    hdf5_quiet();
    return check_written(self, write_provenance(self->id, provenance), error) &&
           close_file(self, error);
}

void hdf5_write_release(void *state) {
    Error unused;
    close_file(state, &unused);
    free(state);
}

bool hdf5_write_begin(Writer *file, const OutputContents *contents, Error *error) {
    const OutputArray *first = &contents->arrays[0];
    StripLayout layout = {0};
    Hdf5Output *self = NULL;
    if ((contents->compression && first->shape.ndim > 0 && shape_count(&first->shape) > 0 &&
         !strip_layout_of(first->dtype, &first->shape, &layout, error)) ||
        !(self = allocate(1, sizeof *self, error))) {
        return false;
    }
    hdf5_quiet();
    *self = (Hdf5Output){file, .first = H5I_INVALID_HID, .disk.file = file->arrays[0]};
    file->state = self;

    hid_t access = hdf5_disk_access(&self->disk);
    if (!layout.rows) {
        H5Pset_alignment(access, 65536, 4096); // whole pages are written without being read first
    }
    const hid_t id = self->id =
        H5Fcreate(file->staged.temporary.text, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hdf5_close(access);
    bool ok = id >= 0 && write_provenance(id, &contents->provenance) && mark_classes(id) &&
              (!contents->parts ||
               link_part_provenance(id, &file->place.destination.path, contents->parts)) &&
              (!contents->angles_dataset || write_angles(id, contents));
    ok = check_written(self, ok, error) &&
         create_arrays(self, file, contents, layout.rows, error) &&
         check_written(
             self, describe_values(self->first, contents) && mark_default_plot(id, first->dataset),
             error);
    if (ok && layout.rows) {
        file->strips = strip_writer_new(layout, STRIPS_AS_CHUNKS, store_chunk, self, error);
        return file->strips != NULL;
    }
    return ok;
}
