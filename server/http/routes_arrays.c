// Named arrays.

#include "lib/base/system.h"
#include "lib/format/png/preview.h"
#include "server/http/route.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST_PICTURE 16384

static const Param SELECT_QUERY[] = {
    {"select", &TEXT_TYPE, .help = "The part to send, in NumPy's slice syntax."},
    {0},
};

static const Param PREVIEW_QUERY[] = {
    {"axis", &INTEGER_TYPE, .fallback = "0", .least = 0, .most = 2,
     .help = "The axis of a volume across which to slice."},
    {"index", &INTEGER_TYPE, .least = -1e12, .most = 1e12,
     .help = "The slice along that axis. Default: the middle one."},
    {"min", &NUMBER_TYPE, .help = "The value shown as black. Default: the 0.5th percentile."},
    {"max", &NUMBER_TYPE, .help = "The value shown as white. Default: the 99.5th percentile."},
    {"size", &INTEGER_TYPE, .least = 1, .most = LARGEST_PICTURE,
     .help = "Pixels along the picture's longer side. Default: as the slice."},
    {0},
};

static cJSON *array_json(const ArrayInfo *info) {
    cJSON *json = cJSON_CreateObject();
    json_set_text(json, "name", info->name);
    json_set_text(json, "kind", info->is_csr ? "csr" : "dense");
    json_set(json, "shape", json_shape(&info->shape));
    json_set_text(json, "dtype", dtype_name(info->dtype));
    json_set_integer(json, "bytes", info->bytes);
    if (info->is_csr) {
        json_set_integer(json, "nnz", info->nnz);
    }
    json_set_text(json, "location", info->on_device ? "device" : "host");
    return json;
}

static bool list_arrays(const Request *request, Reply *reply, Error *error) {
    int64_t count = 0;
    ArrayInfo *infos = store_list(request->service->store, &count, error);
    if (!infos) {
        return false;
    }
    reply->json = cJSON_CreateObject();
    cJSON *list = cJSON_AddArrayToObject(reply->json, "arrays");
    for (int64_t i = 0; i < count; i++) {
        cJSON_AddItemToArray(list, array_json(&infos[i]));
    }
    free(infos);
    return true;
}

static bool describe_array(const Request *request, Reply *reply, Error *error) {
    Store *store = request->service->store;
    Array *array = store_find(store, request->name, error);
    if (array) {
        const ArrayInfo info = store_describe(store, array);
        reply->json = array_json(&info);
        const char *notes = array_notes(array);
        cJSON *description = notes ? json_parse(notes, strlen(notes), &(Error){0}) : NULL;
        if (description) {
            json_set(reply->json, "description", description);
        }
        store_release(store, array);
    }
    return array != NULL;
}

static bool put_array(const Request *request, Reply *reply, Error *error) {
    ArrayInfo info;
    if (!npy_upload_finish(request->upload, request->name, &info, error)) {
        return false;
    }
    reply->json = array_json(&info);
    return true;
}

static bool delete_array(const Request *request, Reply *reply, Error *error) {
    ArrayInfo info;
    if (!store_delete(request->service->store, request->name, &info, error)) {
        return false;
    }
    reply->json = array_json(&info);
    return true;
}

static bool download_array(const Request *request, Reply *reply, Error *error) {
    reply->download = npy_download_new(request->service->store, &request->service->options.limits,
                                       request->name, json_text(request->query, "select"), error);
    return reply->download != NULL;
}

static bool choose_slice(const cJSON *query, const Shape *shape, Selection *slice, Error *error) {
    if (shape->ndim < 2 || shape->ndim > 3 || shape_count(shape) == 0) {
        return FAIL(error, ERROR_SHAPE_MISMATCH,
                    "An array of shape %s has no picture. Copy two or three axes of it first.",
                    shape_text(shape).text);
    }
    // An image is a volume of one slice.
    const int64_t axis = param_integer(query, "axis", 0);
    *slice = selection_all(shape);
    if (shape->ndim == 2) {
        selection_insert_axis(slice, 0);
    }
    const int64_t length = selection_shape(slice).dims[axis];
    const int64_t index = param_integer(query, "index", length / 2);
    if (index < -length || index >= length) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "index",
                       "There is no slice %lld across axis %lld of the shape %s.", (long long)index,
                       (long long)axis, shape_text(shape).text);
    }
    selection_narrow(slice, (int)axis, range_of(index < 0 ? index + length : index, 1));
    return true;
}

static bool draw_slice(const Request *request, Array *array, Reply *reply, Error *error) {
    const ArrayInfo info = store_describe(request->service->store, array);
    Selection slice;
    if (!array_check_dense(&info, error) ||
        !choose_slice(request->query, &info.shape, &slice, error)) {
        return false;
    }
    const int64_t axis = param_integer(request->query, "axis", 0);
    const Shape shape = selection_shape(&slice);
    GreyImage image = {info.dtype, shape.dims[axis == 0 ? 1 : 0], shape.dims[axis == 2 ? 1 : 2],
                       NULL};
    PreviewOptions options = {
        param_number(request->query, "min", NAN), param_number(request->query, "max", NAN),
        param_integer(request->query, "size",
                      min64(max64(image.height, image.width), LARGEST_PICTURE))};
    void *pixels = allocate_pages(shape_count(&shape) * dtype_size(info.dtype), error);
    image.pixels = pixels;
    if (pixels && store_read(request->service->store, array, &slice.box, pixels, error)) {
        reply->bytes = preview_png(&image, &options, &reply->length, error);
        snprintf(reply->window, sizeof reply->window, "%.9g,%.9g", options.black, options.white);
    }
    free(pixels);
    return reply->bytes != NULL;
}

static bool preview_array(const Request *request, Reply *reply, Error *error) {
    Array *array = store_find(request->service->store, request->name, error);
    const bool ok = array && draw_slice(request, array, reply, error);
    store_release(request->service->store, array);
    return ok;
}

const Route ARRAY_ROUTES[] = {
    {"GET", "/v1/arrays", "List the named arrays.", .handle = list_arrays},
    {"GET", "/v1/arrays/{name}", "Describe an array.", .handle = describe_array},
    {"PUT", "/v1/arrays/{name}", "Upload a .npy file as an array.", put_array, .body = BODY_NPY},
    {"DELETE", "/v1/arrays/{name}", "Free an array.", .handle = delete_array},
    {"GET", "/v1/arrays/{name}/data", "Download an array as a .npy file.", download_array,
     SELECT_QUERY, .content_type = "application/octet-stream"},
    {"GET", "/v1/arrays/{name}/preview.png", "Draw one slice of an array.", preview_array,
     PREVIEW_QUERY, .content_type = "image/png"},
    {0},
};
