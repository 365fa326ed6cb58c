// The metadata of an OME-Zarr image: version 0.5 in Zarr 3, or version 0.4 in Zarr 2.

#include "lib/format/zarr/internal.h"

#include "lib/base/version.h"
#include "lib/file/tree.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LITTLE_ENDIAN_CODEC "{\"name\": \"bytes\", \"configuration\": {\"endian\": \"little\"}}"

static const char *const AXES[] = {"t", "z", "y", "x"};

// Deletes the JSON.
static bool write_json(const ZarrOutput *output, const char *name, cJSON *json, Error *error) {
    char *text = json_print(json);
    cJSON_Delete(json);
    errno = ENOMEM;
    const RawArray file = {
        output->writer->place.destination.path.text,
        .descriptor = text ? tree_create_file(output->writer->staged.descriptor, name) : -1};
    const bool ok = text && file.descriptor >= 0
                        ? write_exactly(&file, text, (int64_t)strlen(text), 0, error) &&
                              (staged_end_slice(&output->writer->staged, file.descriptor) ||
                               zarr_cannot_write(output, error))
                        : zarr_cannot_write(output, error);
    if (file.descriptor >= 0) {
        close(file.descriptor);
    }
    free(text);
    return ok;
}

static cJSON *object_with(const char *name, cJSON *value) {
    cJSON *object = cJSON_CreateObject();
    json_set(object, name, value);
    return object;
}

static cJSON *list_with(cJSON *value) {
    cJSON *list = cJSON_CreateArray();
    cJSON_AddItemToArray(list, value);
    return list;
}

static cJSON *named(const char *name, cJSON *configuration) {
    cJSON *object = object_with("configuration", configuration);
    json_set_text(object, "name", name);
    return object;
}

static cJSON *json_of_axes(const ZarrOutput *output, const Shape *all) {
    const Shape shape = own_axes(output, all);
    return json_shape(&shape);
}

static cJSON *array_in_version_3(const ZarrOutput *output, const ZarrArray *array) {
    static const char *const CODECS[] = {
        [COMPRESS_NONE] = "[" LITTLE_ENDIAN_CODEC "]",
        [COMPRESS_GZIP] =
            "[" LITTLE_ENDIAN_CODEC ", {\"name\": \"gzip\", \"configuration\": {\"level\": 1}}]",
        [COMPRESS_ZSTD] =
            "[" LITTLE_ENDIAN_CODEC
            ", {\"name\": \"zstd\", \"configuration\": {\"level\": 1, \"checksum\": true}}]"};
    cJSON *sharding =
        cJSON_Parse("{\"index_location\": \"end\", \"index_codecs\": [" LITTLE_ENDIAN_CODEC
                    ", {\"name\": \"crc32c\"}]}");
    json_set(sharding, "chunk_shape", json_of_axes(output, &array->chunk));
    json_set(sharding, "codecs", cJSON_Parse(CODECS[output->compression]));
    cJSON *node = cJSON_Parse("{\"zarr_format\": 3, \"node_type\": \"array\", \"fill_value\": 0}");
    json_set_text(node, "data_type", dtype_name(output->dtype));
    json_set(node, "chunk_grid",
             named("regular", object_with("chunk_shape", json_of_axes(output, &array->shard))));
    json_set(node, "chunk_key_encoding",
             named("default", object_with("separator", cJSON_CreateString("/"))));
    json_set(node, "codecs", list_with(named("sharding_indexed", sharding)));
    json_set(node, "dimension_names",
             cJSON_CreateStringArray(AXES + 4 - output->ndim, output->ndim));
    return node;
}

static cJSON *array_in_version_2(const ZarrOutput *output, const ZarrArray *array) {
    static const char *const CODECS[] = {
        [COMPRESS_NONE] = "null",
        [COMPRESS_GZIP] = "{\"id\": \"gzip\", \"level\": 1}",
        [COMPRESS_ZSTD] =
            "{\"id\":\"blosc\",\"cname\":\"zstd\",\"clevel\":1,\"shuffle\":1,\"blocksize\":0}"};
    const int size = (int)dtype_size(output->dtype);
    cJSON *node = cJSON_Parse("{\"zarr_format\": 2, \"fill_value\": 0, \"order\": \"C\", "
                              "\"filters\": null, \"dimension_separator\": \"/\"}");
    json_set_text(node, "dtype",
                  short_text("%c%c%d", size > 1 ? '<' : '|', dtype_kind(output->dtype), size).text);
    json_set(node, "chunks", json_of_axes(output, &array->chunk));
    json_set(node, "compressor", cJSON_Parse(CODECS[output->compression]));
    return node;
}

// Takes over both trees. `folder` is empty or ends in a slash.
static bool write_node(const ZarrOutput *output, const char *folder, cJSON *node, cJSON *attributes,
                       Error *error) {
    if (output->version == 3) {
        json_set(node, "attributes", attributes);
        return write_json(output, short_text("%szarr.json", folder).text, node, error);
    }
    const bool ok = write_json(output, short_text("%s.zattrs", folder).text, attributes, error);
    return write_json(output, short_text("%s.z%s", folder, folder[0] ? "array" : "group").text,
                      node, ok ? error : &(Error){0}) &&
           ok;
}

// A coarse voxel's middle lies between those of the fine voxels that it is made of.
static cJSON *describe_level(const ZarrOutput *output, int number) {
    const int first = 4 - output->ndim;
    double scales[4] = {1};
    double shifts[4] = {0};
    for (int axis = 1; axis < 4; axis++) {
        const double side = output->spacing_um[axis - 1] > 0 ? output->spacing_um[axis - 1] : 1;
        scales[axis] = side * (double)output->levels[number].scales[axis - 1];
        shifts[axis] = (scales[axis] - side) / 2;
    }
    cJSON *level = object_with("path", cJSON_CreateString(short_text("%d", number).text));
    cJSON *steps = cJSON_AddArrayToObject(level, "coordinateTransformations");
    for (int i = 0; i < 2; i++) {
        cJSON *step = json_append_object(steps);
        json_set_text(step, "type", i ? "translation" : "scale");
        json_set(step, i ? "translation" : "scale",
                 cJSON_CreateDoubleArray((i ? shifts : scales) + first, output->ndim));
    }
    return level;
}

static cJSON *describe_image(const ZarrOutput *output) {
    const bool has_labels = dtype_is_integer(output->dtype) && dtype_size(output->dtype) == 4;
    cJSON *image = object_with(
        "name", cJSON_CreateString(path_name(output->writer->place.destination.path.text)));
    json_set_text(image, "type", has_labels ? "nearest" : "mean");
    cJSON *axes = cJSON_AddArrayToObject(image, "axes");
    cJSON *levels = cJSON_AddArrayToObject(image, "datasets");
    for (int i = 4 - output->ndim; i < 4; i++) {
        cJSON *axis = json_append_object(axes);
        json_set_text(axis, "name", AXES[i]);
        json_set_text(axis, "type", i > 0 ? "space" : "time");
        if (i > 0 && output->spacing_um[i - 1] > 0) {
            json_set_text(axis, "unit", "micrometer");
        }
    }
    for (int i = 0; i < output->level_count; i++) {
        cJSON_AddItemToArray(levels, describe_level(output, i));
    }
    return image;
}

static cJSON *describe_job(const ZarrOutput *output, const Provenance *provenance) {
    cJSON *record = object_with("version", cJSON_CreateString(TOMOD_VERSION));
    json_set_text(record, "op", provenance->op);
    json_set(record, "request", cJSON_CreateRaw(provenance->request));
    json_set(record, "parameters", cJSON_CreateRaw(provenance->parameters));
    json_set(record, "result", cJSON_CreateRaw(provenance->result));
    json_set(record, "warnings", cJSON_CreateRaw(provenance->warnings));
    json_set(record, "description", cJSON_Duplicate(output->notes, true));
    return record;
}

bool zarr_write_finish(void *state, const Provenance *provenance, Error *error) {
    const ZarrOutput *output = state;
    const bool is_new = output->version == 3;
    for (int i = 0; i < output->level_count; i++) {
        const ZarrArray *array = &output->levels[i].array;
        cJSON *node = (is_new ? array_in_version_3 : array_in_version_2)(output, array);
        json_set(node, "shape", json_of_axes(output, &array->shape));
        if (!write_node(output, short_text("%d/", i).text, node,
                        object_with("tomod", cJSON_Duplicate(output->values, true)), error)) {
            return false;
        }
    }
    cJSON *image = describe_image(output);
    cJSON *ome = object_with("multiscales", list_with(image));
    json_set_text(is_new ? ome : image, "version", is_new ? "0.5" : "0.4");
    cJSON *attributes = is_new ? object_with("ome", ome) : ome;
    json_set(attributes, "tomod", describe_job(output, provenance));
    return write_node(output, "",
                      cJSON_Parse(is_new ? "{\"zarr_format\": 3, \"node_type\": \"group\"}"
                                         : "{\"zarr_format\": 2}"),
                      attributes, error);
}
