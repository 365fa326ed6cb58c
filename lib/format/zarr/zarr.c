// Opening a Zarr array, or the finest level of an OME-Zarr image.

#include "lib/format/zarr/internal.h"

#include "lib/base/heartbeat.h"
#include "lib/base/system.h"
#include "lib/format/record.h"
#include "lib/format/text/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool holds(const char *folder, const char *name) {
    return access(path_join(folder, name).text, F_OK) == 0;
}

static bool recognises(const char *path, const char *head) {
    (void)head;
    return holds(path, "zarr.json") || holds(path, ".zarray") || holds(path, ".zgroup");
}

// `json` stays NULL if there is no such file.
static bool read_json(const DataRoots *roots, const Path *folder, const char *name, Stamps *stamps,
                      cJSON **json, Error *error) {
    Path real;
    char *text = NULL;
    if (!holds(folder->text, name)) {
        return true;
    }
    const bool ok =
        path_resolve_file(roots, path_join(folder->text, name).text, &real, error) &&
        stamps_append(stamps, real.text, error) &&
        text_file_read(real.text, stamps->items[stamps->count - 1].status.st_size, &text, error) &&
        ((text && (*json = json_parse(text, strlen(text), error))) ||
         FAIL(error, ERROR_UNREADABLE_FILE, "%s is damaged or cut short: it is not JSON.",
              real.text));
    free(text);
    return ok;
}

// The metadata of a group or an array, with its attributes as version 3 has them. Delete it
// whether or not this succeeds.
static bool read_node(const DataRoots *roots, const Path *folder, Stamps *stamps, cJSON **node,
                      Error *error) {
    static const char *const NAMES[] = {"zarr.json", ".zarray", ".zgroup"};
    cJSON *attributes = NULL;
    bool ok = true;
    for (size_t i = 0; ok && !*node && i < COUNT_OF(NAMES); i++) {
        ok = read_json(roots, folder, NAMES[i], stamps, node, error);
    }
    ok = ok &&
         (cJSON_IsObject(*node) ||
          FAIL(error, ERROR_UNREADABLE_FILE, "%s lacks its Zarr metadata. Copy it again.",
               folder->text)) &&
         read_json(roots, folder, ".zattrs", stamps, &attributes, error);
    if (attributes) {
        json_set(*node, "attributes", attributes);
    }
    return ok;
}

static const cJSON *image_of(const cJSON *group) {
    const cJSON *attributes = json_get(group, "attributes");
    const cJSON *ome = json_get(attributes, "ome");
    return json_first(json_get(ome ? ome : attributes, "multiscales"));
}

static double scale_along(const cJSON *holder, int axis) {
    const cJSON *scale =
        json_get(json_first(json_get(holder, "coordinateTransformations")), "scale");
    return scale ? cJSON_GetNumberValue(cJSON_GetArrayItem(scale, axis)) : 1;
}

// This is 0 unless the voxels are cubes of a known size.
static double voxel_of(const cJSON *image) {
    double side = NAN;
    int index = 0;
    JSON_EACH(axis, json_get(image, "axes")) {
        const double unit = json_is_text(axis, "unit", "micrometer")   ? 1
                            : json_is_text(axis, "unit", "nanometer")  ? 1e-3
                            : json_is_text(axis, "unit", "millimeter") ? 1e3
                                                                       : 0;
        const double own = unit * scale_along(image, index) *
                           scale_along(json_first(json_get(image, "datasets")), index);
        if (json_is_text(axis, "type", "space")) {
            side = isnan(side) || side == own ? own : 0;
        }
        index++;
    }
    return side > 0 && isfinite(side) ? side : 0;
}

// Other programs leave out chunks that hold only the fill value, but tomod writes them all.
static bool find_files(Reader *reader, const Path *folder, bool is_tomods, Error *error) {
    ZarrInput *self = reader->state;
    const Shape grid = zarr_grid(&self->array.shape, &self->array.shard);
    const int64_t count = shape_count(&grid);
    int64_t absent = 0;
    bool ok = (self->stamps = allocate(count, sizeof *self->stamps, error));
    for (int64_t i = 0; ok && i < count; i++) {
        const Shape cell = zarr_cell(&grid, i);
        const Path named = path_join(folder->text, zarr_file_name(&self->array, &cell).text);
        Path real;
        heartbeat();
        if (path_resolve_file(reader->roots, named.text, &real, error)) {
            self->stamps[i] = reader->stamps.count;
            ok = stamps_append(&reader->stamps, real.text, error);
        } else {
            absent++;
            ok = error->code == ERROR_NO_SUCH_FILE &&
                 (!is_tomods || FAIL(error, ERROR_UNREADABLE_FILE,
                                     "%s is missing. Copy the store again.", named.text));
        }
    }
    reader->info.unwritten = (double)absent / (double)max64(count, 1);
    return ok;
}

static bool open_array(Reader *reader, const Path *folder, const cJSON *node, Error *error) {
    ZarrInput *self = reader->state = allocate(1, sizeof *self, error);
    if (!self || !zarr_array_parse(node, folder->text, &self->array, error)) {
        return false;
    }
    const cJSON *values = json_get(json_get(node, "attributes"), "tomod");
    const cJSON *range = json_get(values, "range");
    const char *units = json_text(values, "units");
    ReaderInfo *info = &reader->info;
    reader->read = zarr_read;
    reader->raw.stored = self->array.stored;
    reader->raw.shape = info->shape = self->array.shape;
    reader->chunk = self->array.chunk;
    info->dtype = reader_stored_dtype(reader);
    text_append(info->units, sizeof info->units, "%s", units ? units : "");
    if (cJSON_GetArraySize(range) == 2) {
        info->range[0] = range->child->valuedouble;
        info->range[1] = range->child->next->valuedouble;
        reader->calibration = calibration_of_range(info->dtype, info->range);
    }
    return find_files(reader, folder, values != NULL, error);
}

static bool open_image(Reader *reader, const cJSON *group, Error *error) {
    const Path *root = &reader->info.path;
    const char *name = json_text(json_first(json_get(image_of(group), "datasets")), "path");
    Path folder;
    cJSON *node = NULL;
    if (!name) {
        return FAIL(
            error, ERROR_NO_SUCH_DATASET,
            "%s is a Zarr group without an image. Set \"file\" to an array or an image in it.",
            root->text);
    }
    reader_take_record(reader, json_get(json_get(group, "attributes"), "tomod"));
    reader->info.voxel_um = voxel_of(image_of(group));
    const bool ok = path_resolve(reader->roots, path_join(root->text, name).text, &folder, error) &&
                    read_node(reader->roots, &folder, &reader->stamps, &node, error) &&
                    open_array(reader, &folder, node, error);
    cJSON_Delete(node);
    return ok;
}

static bool open_zarr(Reader *reader, const char *dataset, Error *error) {
    (void)dataset;
    cJSON *node = NULL;
    path_drop_final_slashes(&reader->info.path);
    const bool ok = read_node(reader->roots, &reader->info.path, &reader->stamps, &node, error) &&
                    (json_get(node, "shape") ? open_array(reader, &reader->info.path, node, error)
                                             : open_image(reader, node, error));
    cJSON_Delete(node);
    return ok;
}

static void close_zarr(void *state) {
    free(((ZarrInput *)state)->stamps);
    free(state);
}

static bool is_tomods(const DataRoots *roots, const char *path) {
    Path folder = {""};
    Stamps stamps = {0};
    cJSON *node = NULL;
    text_append(folder.text, sizeof folder.text, "%s", path);
    const bool is_own = read_node(roots, &folder, &stamps, &node, &(Error){0}) &&
                        json_get(json_get(node, "attributes"), "tomod");
    cJSON_Delete(node);
    stamps_clear(&stamps);
    return is_own;
}

const Format ZARR_FORMAT = {
    .name = "zarr",
    .description = "a Zarr store",
    .traits = {.is_tree = true, .can_compress = true, .is_sequential = true},
    .recognises = recognises,
    .open = open_zarr,
    .close = close_zarr,
    .endings = {".zarr", ".zarr/"},
    .begin = zarr_write_begin,
    .write = zarr_write,
    .finish = zarr_write_finish,
    .release = zarr_write_release,
    .is_tomods = is_tomods,
};
