// The old layout of the ALS's beamline 8.3.2. A group at the top has the scan's settings as text
// attributes, and a dataset for each frame: NAME_0000_VIEW.tif, NAMEbak_NUMBER_VIEW.tif for the
// flats taken at that view, and NAMEdrk_NUMBER_VIEW.tif for the darks.

#include "lib/format/hdf5/internal.h"

#include "lib/base/heartbeat.h"
#include "lib/base/system.h"

#include <stdlib.h>
#include <string.h>

#define MOST_FRAMES 1000000

enum { PROJECTIONS, FLATS, DARKS, ANGLES, FLAT_ANGLES };
const char *const ALS_ARRAYS[] = {"projections", "flats", "darks", "angles", "flat_angles", NULL};

typedef struct {
    ShortText name;
    int64_t number, view;
} Frame;

struct AlsArray {
    hid_t group;
    int kind;
    int64_t count, capacity;
    Frame *frames; // NULL while they are only counted
    double step;   // degrees between views
};

static double attribute_number(hid_t group, const char *name) {
    char text[64];
    hdf5_text_attribute(group, name, text, sizeof text);
    return strtod(text, NULL);
}

// Negative unless the group is in this layout.
static hid_t open_group(const Reader *file, const char *name) {
    H5L_info_t link;
    const hid_t root = hdf5_of(file)->file;
    hid_t group = name[0] && name[1] && !strchr(name + 1, '/') &&
                          H5Lget_info(root, name, &link, H5P_DEFAULT) >= 0 &&
                          link.type == H5L_TYPE_HARD
                      ? H5Gopen2(root, name, H5P_DEFAULT)
                      : H5I_INVALID_HID;
    if (group >= 0 && attribute_number(group, "nangles") >= 1 &&
        attribute_number(group, "nangles") <= MOST_FRAMES && H5Aexists(group, "arange") > 0) {
        return group;
    }
    hdf5_close(group);
    return H5I_INVALID_HID;
}

// Takes "_NUMBER" from the end of the text. Returns -1 if there is none.
static int64_t cut_number(char *text) {
    char *mark = strrchr(text, '_');
    int64_t number = -1;
    if (!mark || !parse_integer(mark + 1, &number)) {
        return -1;
    }
    *mark = '\0';
    return number;
}

static herr_t note_frame(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    (void)group;
    AlsArray *array = context;
    Frame frame = {.name = short_text("%s", name)};
    ShortText stem = frame.name;
    if (link->type != H5L_TYPE_HARD || !text_ends_with(stem.text, ".tif")) {
        return 0;
    }
    stem.text[strlen(stem.text) - strlen(".tif")] = '\0';
    frame.view = cut_number(stem.text);
    frame.number = cut_number(stem.text);
    const int kind = text_ends_with(stem.text, "bak")   ? FLATS
                     : text_ends_with(stem.text, "drk") ? DARKS
                                                        : PROJECTIONS;
    if (frame.view < 0 || kind != array->kind) {
        return 0;
    }
    if (array->count < array->capacity) {
        array->frames[array->count] = frame;
    }
    return ++array->count == (array->frames ? array->capacity : MOST_FRAMES);
}

static void find_frames(AlsArray *array) {
    array->count = 0;
    H5Literate(array->group, H5_INDEX_NAME, H5_ITER_INC, NULL, note_frame, array);
}

static int array_named(const char *name) {
    int which = 0;
    while (ALS_ARRAYS[which] && strcmp(ALS_ARRAYS[which], path_name(name)) != 0) {
        which++;
    }
    return which;
}

// Counts the frames behind an array. Close its group.
static AlsArray count_frames(const Reader *file, const char *name) {
    const int which = array_named(name);
    AlsArray array = {ALS_ARRAYS[which] ? open_group(file, path_folder(name).text)
                                        : H5I_INVALID_HID,
                      .kind = which >= ANGLES ? which - ANGLES : which};
    if (array.group >= 0 && H5Lexists(array.group, ALS_ARRAYS[which], H5P_DEFAULT) == 0) {
        find_frames(&array);
    }
    return array;
}

bool hdf5_als_has(const Reader *file, const char *name) {
    const AlsArray array = count_frames(file, name);
    hdf5_close(array.group);
    return array.count > 0;
}

bool hdf5_als_is_group(const Reader *file, const char *group) {
    return hdf5_als_has(file, dataset_under(group, ALS_ARRAYS[PROJECTIONS]).text);
}

static int compare_frames(const void *first, const void *second) {
    const Frame *a = first;
    const Frame *b = second;
    return a->view != b->view ? (a->view > b->view) - (a->view < b->view)
                              : (a->number > b->number) - (a->number < b->number);
}

static bool read_angles(const Reader *file, Cursor *cursor, const Box *box, void *dense,
                        Error *error) {
    (void)cursor, (void)error;
    const AlsArray *array = hdf5_of(file)->als;
    for (int64_t i = 0; i < box->ranges[0].count; i++) {
        const Frame *frame = &array->frames[box->ranges[0].start + i * box->ranges[0].step];
        ((float *)dense)[i] = (float)((double)frame->view * array->step);
    }
    return true;
}

static bool read_frames(const Reader *file, Cursor *cursor, const Box *box, void *dense,
                        Error *error) {
    (void)cursor;
    hdf5_quiet();
    const Hdf5Dataset *hdf5 = hdf5_of(file);
    const Box area = {3, {range_of(0, 1), box->ranges[1], box->ranges[2]}};
    const Box flat_area = {2, {box->ranges[1], box->ranges[2]}};
    const hsize_t elements = (hsize_t)box_count(&area);
    hid_t in_memory = H5Screate_simple(1, &elements, NULL);
    bool ok = true;
    for (int64_t i = 0; ok && i < box->ranges[0].count; i++) {
        const Frame *frame = &hdf5->als->frames[box->ranges[0].start + i * box->ranges[0].step];
        hid_t dataset = H5Dopen2(hdf5->als->group, frame->name.text, H5P_DEFAULT);
        hid_t in_file = H5Dget_space(dataset);
        hdf5_select_box(in_file, H5Sget_simple_extent_ndims(in_file) == 2 ? &flat_area : &area);
        ok = hdf5_read_selection(file->roots, dataset, hdf5->memory_type, in_memory, in_file,
                                 (char *)dense + i * (int64_t)elements * file->raw.stored.size,
                                 error);
        hdf5_close(in_file);
        hdf5_close(dataset);
    }
    hdf5_close(in_memory);
    return ok;
}

// The first frame sets the shape and the type.
static bool check_frame(Reader *file, int64_t index, Error *error) {
    const AlsArray *array = hdf5_of(file)->als;
    const char *name = array->frames[index].name.text;
    heartbeat();
    hid_t dataset = hdf5_open_dataset(&(Hdf5Traversal){file->roots, .stamps = &file->stamps},
                                      array->group, name, error);
    if (dataset < 0) {
        return false;
    }
    hid_t stated = H5Dget_type(dataset);
    hid_t creation = H5Dget_create_plist(dataset);
    StoredType stored = {0};
    hid_t type = hdf5_type_to_read(stated, &stored);
    DType dtype = DTYPE_FLOAT32;
    Shape shape = {0};
    bool ok = type >= 0 && stored.size <= 4 && stored_type_dtype(stored, &dtype) &&
              hdf5_dataset_shape(dataset, &shape, error) &&
              (shape.ndim == 2 || (shape.ndim == 3 && shape.dims[0] == 1));
    const bool is_compressed = H5Pget_nfilters(creation) > 0;
    if (ok) {
        shape = (Shape){3, {array->count, shape.dims[shape.ndim - 2], shape.dims[shape.ndim - 1]}};
        file->info.shape = index == 0 ? shape : file->info.shape;
        file->info.dtype = index == 0 ? dtype : file->info.dtype;
        file->chunk = is_compressed ? (Shape){3, {1, shape.dims[1], shape.dims[2]}} : file->chunk;
        const int64_t least = is_compressed ? 1 : shape.dims[1] * shape.dims[2] * stored.size;
        ok = shape_equal(&shape, &file->info.shape) && dtype == file->info.dtype &&
             H5Dget_storage_size(dataset) >= (hsize_t)least;
    }
    ok = (ok ||
          FAIL(error, ERROR_UNREADABLE_FILE, "%s in %s is not one whole frame like the others.",
               name, file->info.path.text)) &&
         hdf5_check_filters(creation, name, file->info.path.text, error);
    hdf5_close(type);
    hdf5_close(creation);
    hdf5_close(stated);
    hdf5_close(dataset);
    return ok;
}

// The first view is at 0, and the last at "arange".
static bool open_angles(Reader *file, Error *error) {
    AlsArray *array = hdf5_of(file)->als;
    const double views = attribute_number(array->group, "nangles");
    array->step = views > 1 ? attribute_number(array->group, "arange") / (views - 1) : 0;
    file->read = read_angles;
    file->info.dtype = DTYPE_FLOAT32;
    file->info.shape = (Shape){1, {array->count}};
    text_append(file->info.units, sizeof file->info.units, "deg");
    return array->kind != PROJECTIONS || (double)array->count == views ||
           FAIL(error, ERROR_AMBIGUOUS_SCAN,
                "%s has %.0f projections and states %.0f, so the scan is not whole. Give "
                "\"angles\" for those that it has; the step is %.6g degrees.",
                file->info.path.text, (double)array->count, views, array->step);
}

bool hdf5_als_open(Reader *file, Error *error) {
    Hdf5Dataset *hdf5 = hdf5_of(file);
    AlsArray *array = hdf5->als = allocate(1, sizeof *array, error);
    if (!array) {
        return false;
    }
    *array = count_frames(file, file->info.dataset);
    if (!(array->frames = allocate(array->count, sizeof(Frame), error))) {
        return false;
    }
    array->capacity = array->count;
    find_frames(array);
    qsort(array->frames, (size_t)array->count, sizeof(Frame), compare_frames);
    hdf5->holder = hdf5_file_of(hdf5->file);
    const bool are_angles = array_named(file->info.dataset) >= ANGLES;
    file->read = read_frames;
    bool ok = !are_angles || open_angles(file, error);
    for (int64_t i = 0; ok && !are_angles && i < array->count; i++) {
        ok = check_frame(file, i, error);
    }
    file->raw.stored = stored_type_of(file->info.dtype);
    hdf5->memory_type = hdf5_type_of(file->raw.stored);
    return ok && shape_check(&file->info.shape, error);
}

void hdf5_als_free(AlsArray *array) {
    if (array) {
        hdf5_close(array->group);
        free(array->frames);
        free(array);
    }
}
