#include "lib/format/live_writer.h"

#include "lib/base/system.h"
#include "lib/file/disk_space.h"
#include "lib/file/temporary.h"
#include "lib/format/hdf5/internal.h"

#include <math.h>
#include <stdlib.h>

struct LiveWriter {
    const OutputContents *contents;
    StagedFile staged;
    bool is_in_place;
    hid_t file, angles, arrays[MAX_OUTPUT_ARRAYS];
    int64_t counts[MAX_OUTPUT_ARRAYS];
};

// A chunk is a frame.
static hid_t create_growing(hid_t file, const char *name, hid_t type, const Shape *whole) {
    Hdf5Dims start = hdf5_dims(whole);
    Hdf5Dims chunk = start;
    start.values[0] = 0;
    chunk.values[0] = 1;
    hid_t space = H5Screate_simple(whole->ndim, start.values, hdf5_dims(whole).values);
    hid_t links = H5Pcreate(H5P_LINK_CREATE);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_create_intermediate_group(links, true);
    H5Pset_chunk(creation, whole->ndim, chunk.values);
    hid_t dataset = H5Dcreate2(file, name, type, space, links, creation, H5P_DEFAULT);
    hdf5_close(creation);
    hdf5_close(links);
    hdf5_close(space);
    return dataset;
}

static bool lay_out(LiveWriter *self) {
    const OutputContents *contents = self->contents;
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
    H5Pset_file_locking(access, false, true); // The staged file has a lock of its own.
    self->file = H5Fcreate(short_text("/proc/self/fd/%d", self->staged.descriptor).text,
                           H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hdf5_close(access);
    self->angles = create_growing(self->file, contents->angles_dataset, H5T_NATIVE_DOUBLE,
                                  &(Shape){1, {contents->angle_count}});
    bool ok = self->angles >= 0 && hdf5_set_text_attribute(self->angles, ".", "units", "degrees");
    for (int i = 0; ok && i < contents->array_count; i++) {
        hid_t type = hdf5_type_of(stored_type_of(contents->arrays[i].dtype));
        self->arrays[i] = create_growing(self->file, contents->arrays[i].dataset, type,
                                         &contents->arrays[i].shape);
        hdf5_close(type);
        ok = self->arrays[i] >= 0;
    }
    return ok && H5Fstart_swmr_write(self->file) >= 0;
}

static bool refuse(const LiveWriter *self, Error *error) {
    return FAIL(error, ERROR_IO, "HDF5 cannot write %s.", self->staged.destination.path.text);
}

LiveWriter *live_writer_open(const OutputPlace *place, const OutputContents *contents,
                             Error *error) {
    LiveWriter *self = allocate(1, sizeof *self, error);
    if (!self) {
        return NULL;
    }
    *self = (LiveWriter){contents, .file = H5I_INVALID_HID, .angles = H5I_INVALID_HID};
    int64_t bytes = 0;
    for (int i = 0; i < contents->array_count; i++) {
        self->arrays[i] = H5I_INVALID_HID;
        bytes += shape_count(&contents->arrays[i].shape) * dtype_size(contents->arrays[i].dtype);
    }
    hdf5_quiet();
    self->is_in_place =
        staged_open(&self->staged, &place->destination, error) &&
        disk_check_space(self->staged.descriptor, place->destination.path.text, bytes, error) &&
        (lay_out(self) || refuse(self, error)) && staged_commit(&self->staged, error);
    if (!self->is_in_place) {
        live_writer_close(self, false, error);
        return NULL;
    }
    return self;
}

static bool append(hid_t dataset, Shape shape, int64_t index, const void *elements, int64_t size) {
    const int64_t bytes = shape_count(&shape) / shape.dims[0] * size;
    const hsize_t origin[MAX_DIMS] = {(hsize_t)index};
    shape.dims[0] = index + 1;
    return H5Dset_extent(dataset, hdf5_dims(&shape).values) >= 0 &&
           H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, origin, (size_t)bytes, elements) >= 0 &&
           H5Dflush(dataset) >= 0;
}

bool live_writer_append(LiveWriter *writer, int index, const void *frame, Error *error) {
    const OutputContents *contents = writer->contents;
    const OutputArray *array = &contents->arrays[index];
    const int64_t count = writer->counts[index]++;
    return (append(writer->arrays[index], array->shape, count, frame, dtype_size(array->dtype)) &&
            (index > 0 ||
             append(writer->angles, (Shape){1, {contents->angle_count}}, count,
                    &(double){contents->angles[count] * 180 / M_PI}, sizeof(double)))) ||
           refuse(writer, error);
}

bool live_writer_close(LiveWriter *writer, bool ok, Error *error) {
    if (!writer) {
        return ok;
    }
    for (int i = 0; i < writer->contents->array_count; i++) {
        hdf5_close(writer->arrays[i]);
    }
    hdf5_close(writer->angles);
    const bool is_closed = writer->file < 0 || H5Fclose(writer->file) >= 0;
    ok = ok && (is_closed || refuse(writer, error));
    if (!ok && writer->is_in_place) {
        temporary_remove(&writer->staged.destination.path);
    }
    staged_close(&writer->staged);
    free(writer);
    return ok;
}
