// Describing a dataset, and choosing the fastest way to read it.

#include "lib/format/hdf5/internal.h"

#include "lib/base/heartbeat.h"
#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/format/growth.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool read_hyperslab(const Reader *file, const Box *box, void *stored, Error *error) {
    const Shape shape = box_shape(box);
    const Hdf5Dataset *hdf5 = hdf5_of(file);
    hid_t in_file = H5Dget_space(hdf5->dataset);
    hid_t in_memory = H5Screate_simple(shape.ndim, hdf5_dims(&shape).values, NULL);
    hdf5_select_box(in_file, box);
    const bool ok = hdf5_read_selection(file->roots, hdf5->dataset, hdf5->memory_type, in_memory,
                                        in_file, stored, error);
    hdf5_close(in_memory);
    hdf5_close(in_file);
    return ok;
}

static bool read_through_library(const Reader *file, Cursor *cursor, const Box *box, void *dense,
                                 Error *error) {
    (void)cursor;
    hdf5_quiet();
    const StoredType type = file->raw.stored;
    if (stored_type_is_native(type)) {
        return read_hyperslab(file, box, dense, error);
    }
    void *stored = allocate_pages(box_count(box) * type.size, error);
    bool ok = stored && read_hyperslab(file, box, stored, error) &&
              stored_type_convert(type, stored, 1, dense, box_count(box), error);
    free(stored);
    return ok;
}

static bool read_decoded(const Reader *file, Cursor *cursor, const Box *box, void *dense,
                         Error *error) {
    const bool is_band = file->banding != BANDS_NONE && cursor && cursor->reads_bands;
    return (is_band ? hdf5_bands_read : hdf5_chunks_read)(file, cursor, box, dense, error);
}

static bool refuse_damaged(const Reader *file, const char *cause, Error *error) {
    return FAIL(error, ERROR_UNREADABLE_FILE, "%s in %s is damaged: %s. Copy the file again.",
                file->info.dataset, file->info.path.text, cause);
}

// Lets pread stand in for HDF5.
static bool open_raw(Reader *file, Error *error) {
    const haddr_t offset = H5Dget_offset(hdf5_of(file)->dataset);
    if (offset > INT64_MAX / 2) {
        return refuse_damaged(file, "its values lie outside any file", error);
    }
    file->read = reader_read_raw;
    file->raw.path = hdf5_of(file)->holder.text;
    file->raw.offset = (int64_t)offset;
    file->raw.shape = file->info.shape;
    file->raw.descriptor = open_to_read(file->raw.path, error);
    return file->raw.descriptor >= 0;
}

// Without a filter, HDF5 would read on past the end of what is stored.
static bool check_storage(const Reader *file, double elements, Error *error) {
    hid_t type = H5Dget_type(hdf5_of(file)->dataset);
    const double bytes = elements * (double)H5Tget_size(type);
    hdf5_close(type);
    return (double)H5Dget_storage_size(hdf5_of(file)->dataset) >= bytes ||
           refuse_damaged(file, "it stores less than its shape needs", error);
}

static bool describe_chunks(Reader *file, hid_t creation, Error *error) {
    hsize_t chunk[MAX_DIMS];
    hsize_t written = 0;
    double chunks = 1;
    double elements = 1; // in each chunk
    for (int axis = H5Pget_chunk(creation, MAX_DIMS, chunk) - 1; axis >= 0; axis--) {
        chunks *= (double)divide_up(file->info.shape.dims[axis], (int64_t)chunk[axis]);
        elements *= (double)chunk[axis];
        file->chunk.dims[axis] = (int64_t)chunk[axis];
    }
    file->chunk.ndim = H5Pget_nfilters(creation) > 0 ? file->info.shape.ndim : 0;
    hid_t space = H5Dget_space(hdf5_of(file)->dataset);
    if (H5Dget_num_chunks(hdf5_of(file)->dataset, space, &written) >= 0) {
        file->info.unwritten = fmax(1 - (double)written / chunks, 0);
    }
    hdf5_close(space);
    return file->chunk.ndim > 0 || check_storage(file, (double)written * elements, error);
}

// HDF5 converts odd types, and does not notice if a decoded chunk is too short for them. A damaged
// size makes a type odd, so this decodes the first chunk as bytes, which checks its length.
static bool check_first_chunk(const Reader *file, Error *error) {
    Reader bytes = *file;
    hid_t type = H5Dget_type(hdf5_of(file)->dataset);
    bytes.chunk.dims[file->chunk.ndim - 1] *= (int64_t)H5Tget_size(type);
    hdf5_close(type);
    bytes.raw.stored = stored_type_of(DTYPE_UINT8);
    Box first = {.ndim = file->chunk.ndim};
    for (int axis = 0; axis < first.ndim; axis++) {
        first.ranges[axis] = range_of(0, 1);
    }
    heartbeat_add_bytes(reader_chunk_bytes(&bytes));
    const bool ok = hdf5_chunks_read(&bytes, NULL, &first, &(uint8_t){0}, error);
    heartbeat_add_bytes(-reader_chunk_bytes(&bytes));
    return ok;
}

// Bypasses the HDF5 library, and so its lock, wherever tomod can read the stored bytes itself.
static bool choose_reader(Reader *file, hid_t creation, bool has_usual_type, Error *error) {
    const H5D_layout_t layout = H5Pget_layout(creation);
    if (layout == H5D_VIRTUAL) {
        const bool ok = hdf5_virtual_describe(file, creation, error);
        file->read = hdf5_of(file)->blocks ? hdf5_virtual_read : file->read;
        return ok;
    }
    if (layout == H5D_CHUNKED) {
        if (!describe_chunks(file, creation, error)) {
            return false;
        }
        if (has_usual_type && file->info.unwritten == 0 && file->chunk.ndim == 0) {
            hdf5_of(file)->plain_chunk = file->chunk;
            hdf5_of(file)->plain_chunk.ndim = file->info.shape.ndim;
        }
        const bool can_decode =
            file->info.unwritten == 0 && hdf5_find_codecs(creation, &hdf5_of(file)->filters);
        if (can_decode && has_usual_type) {
            file->read = read_decoded;
            hdf5_bands_describe(file);
        }
        return !can_decode || has_usual_type || check_first_chunk(file, error);
    }
    file->info.unwritten = H5Dget_storage_size(hdf5_of(file)->dataset) == 0;
    return file->info.unwritten > 0 ||
           (check_storage(file, (double)shape_count(&file->info.shape), error) &&
            (layout != H5D_CONTIGUOUS || H5Pget_external_count(creation) > 0 || !has_usual_type ||
             open_raw(file, error)));
}

// Returns false unless the attribute exists and has exactly `count` numbers.
static bool read_numbers(hid_t object, const char *name, double *values, int count) {
    hid_t attribute = hdf5_attribute_open(object, name);
    if (attribute < 0) {
        return false;
    }
    hid_t space = H5Aget_space(attribute);
    const bool ok = H5Sget_simple_extent_npoints(space) == count &&
                    H5Aread(attribute, H5T_NATIVE_DOUBLE, values) >= 0;
    hdf5_close(space);
    hdf5_close(attribute);
    return ok;
}

static void read_notes(Reader *file) {
    hid_t dataset = hdf5_of(file)->dataset;
    if (!file->notes && H5Aexists(dataset, NOTES_ATTRIBUTE) > 0 &&
        (file->notes = malloc(LONGEST_NOTES))) {
        hdf5_text_attribute(dataset, NOTES_ATTRIBUTE, file->notes, LONGEST_NOTES);
        file->provenance = hdf5_read_provenance(hdf5_of(file)->file);
    }
}

static bool describe(Reader *file, Error *error) {
    Hdf5Dataset *hdf5 = hdf5_of(file);
    hid_t file_type = H5Dget_type(hdf5->dataset);
    hid_t creation = H5Dget_create_plist(hdf5->dataset);
    hdf5->holder = hdf5_file_of(hdf5->dataset);
    hdf5->had_writer |= parser_growth()->is_allowed && hdf5_has_swmr_writer(hdf5->holder.text);
    hdf5->memory_type = hdf5_type_to_read(file_type, &file->raw.stored);
    hdf5_text_attribute(hdf5->dataset, "units", file->info.units, sizeof file->info.units);
    if (!file->info.units[0]) { // as older ESRF files spell it
        hdf5_text_attribute(hdf5->dataset, "unit", file->info.units, sizeof file->info.units);
    }
    read_notes(file);
    double voxel[3];
    if (read_numbers(hdf5->dataset, "element_size_um", voxel, 3) && voxel[0] == voxel[1] &&
        voxel[0] == voxel[2] && voxel[0] > 0) {
        file->info.voxel_um = voxel[0];
    }
    // Other programs use the name "range" too, for other purposes.
    hid_t holder = H5Iget_file_id(hdf5->dataset);
    double range[2];
    if (read_numbers(hdf5->dataset, "range", range, 2) &&
        (H5Aexists(hdf5->dataset, "range_units") > 0 || hdf5_is_tomods(holder))) {
        hdf5_text_attribute(hdf5->dataset, "range_units", file->info.units,
                            sizeof file->info.units);
        file->calibration = calibration_of_range(reader_stored_dtype(file), range);
        memcpy(file->info.range, range, file->calibration.slope != 0 ? sizeof range : 0);
    }
    hdf5_close(holder);

    file->read = read_through_library;
    bool ok = ((hdf5->memory_type >= 0 && stored_type_dtype(file->raw.stored, &file->info.dtype)) ||
               FAIL(error, ERROR_UNSUPPORTED_TYPE, "%s in %s does not hold numbers.",
                    file->info.dataset, file->info.path.text)) &&
              hdf5_dataset_shape(hdf5->dataset, &file->info.shape, error) &&
              hdf5_check_filters(creation, file->info.dataset, file->info.path.text, error) &&
              hdf5_cut_to_whole_frames(file, creation, error) &&
              (shape_count(&file->info.shape) == 0 ||
               choose_reader(file, creation, H5Tequal(file_type, hdf5->memory_type) > 0, error));
    hdf5_close(creation);
    hdf5_close(file_type);
    return ok;
}

bool hdf5_dataset_open(Reader *file, Error *error) {
    Hdf5Dataset *hdf5 = hdf5_of(file);
    const Hdf5Traversal traversal = {file->roots, .stamps = &file->stamps};
    hdf5->dataset = hdf5_open_dataset(&traversal, hdf5->file, file->info.dataset, error);
    return hdf5->dataset >= 0 && describe(file, error);
}

void hdf5_dataset_close(void *state) {
    Hdf5Dataset *hdf5 = state;
    hdf5_als_free(hdf5->als);
    hdf5_virtual_free(hdf5->blocks);
    hdf5_close(hdf5->memory_type);
    hdf5_close(hdf5->dataset);
    hdf5_close(hdf5->file);
    free(hdf5);
}
