// What ImageJ, tifffile, OME and tomod state in the description of a TIFF's page.

#include "lib/format/tiff/internal.h"

#include "lib/format/record.h"
#include "lib/json/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// The number after `key`, which may be in quotes.
static double number_after(const char *text, const char *key, double otherwise) {
    const char *at = strstr(text, key);
    at = at ? at + strlen(key) : NULL;
    return at ? strtod(at + strspn(at, "\"'"), NULL) : otherwise;
}

static void append_axis(StatedStack *stack, double length) {
    if (length > 1 && length * (double)stack->pages <= (double)MAX_ELEMENTS &&
        stack->axes.ndim < MAX_DIMS - 2) {
        stack->axes.dims[stack->axes.ndim++] = (int64_t)length;
        stack->pages *= (int64_t)length;
    }
}

static TiffDescription parse_imagej(const char *text, DType dtype) {
    const double channels = number_after(text, "\nchannels=", 1);
    StatedStack stack = {.pages = 1, .has_channels = channels > 1};
    append_axis(&stack, number_after(text, "\nframes=", 1));
    const int64_t frames = stack.pages;
    append_axis(&stack, number_after(text, "\nslices=", 1));
    // tomod's own time series keep their four axes, even with one slice or one volume.
    if (strstr(text, "\ntomod=") && strstr(text, "\nhyperstack=true")) {
        stack.axes = (Shape){2, {frames, stack.pages / frames}};
    }
    append_axis(&stack, channels);
    const double images =
        number_after(text, "\nimages=", strstr(text, "\ntomod=") ? (double)stack.pages : 1);
    if ((double)stack.pages != images) {
        stack.pages = 1;
        stack.axes.ndim = 0;
        append_axis(&stack, images);
    }
    // Function 0 is a straight line. ImageJ stores signed 16-bit values so, with an offset of
    // -32768.
    const double function = dtype_is_integer(dtype) ? number_after(text, "\ncf=", NAN) : NAN;
    TiffDescription found = {stack, .has_curve = function > 0 && strstr(text, "\nc0=")};
    if (function == 0) {
        found.calibration =
            (Calibration){number_after(text, "\nc0=", 0), number_after(text, "\nc1=", 1)};
    }
    return found;
}

// DimensionOrder lists the axes from the fastest to the slowest, as in "XYCZT".
static TiffDescription parse_ome(const char *text, int samples) {
    const char *order = strstr(text, "DimensionOrder=") + strlen("DimensionOrder=");
    StatedStack stack = {.pages = 1, .has_channels = number_after(text, " SizeC=", 1) > samples};
    for (size_t i = strnlen(order, strlen("'XYCZT")); i > strlen("'XY"); i--) {
        char key[] = " Size?=";
        *strchr(key, '?') = order[i - 1];
        append_axis(&stack, number_after(text, key, 1) / (order[i - 1] == 'C' ? samples : 1));
    }
    return (TiffDescription){.stack = stack};
}

// tifffile's "shape" ends with the axes of a page. tomod writes the same, and adds its "result".
static TiffDescription parse_json(const cJSON *json, const TiffImage *page, bool keeps_axes) {
    TiffDescription found = {{.pages = 1},
                             .is_truncated = cJSON_IsTrue(json_get(json, "truncated"))};
    StatedStack *stack = &found.stack;
    double elements = 1;
    JSON_EACH(length, json_get(json, "shape")) {
        elements *= cJSON_GetNumberValue(length);
    }
    const double pages = elements / (double)shape_count(&page->shape) / page->samples;
    JSON_EACH(length, json_get(json, "shape")) {
        append_axis(stack, (double)stack->pages < pages ? cJSON_GetNumberValue(length) : 1);
    }
    const cJSON *first = json_first(json_get(json, "shape"));
    if ((double)stack->pages !=
        pages) { // The description was copied from an image of another size.
        found = (TiffDescription){0};
    } else if (keeps_axes && cJSON_GetArraySize(json_get(json, "shape")) == 4 &&
               first->valuedouble >= 1 && first->valuedouble <= pages &&
               fmod(pages, first->valuedouble) == 0 &&
               first->valuedouble == floor(first->valuedouble)) {
        stack->axes =
            (Shape){2, {(int64_t)first->valuedouble, (int64_t)(pages / first->valuedouble)}};
    }
    const cJSON *range = json_get(json_get(json, "result"), "range");
    if (json_get(json, "op") && cJSON_GetArraySize(range) == 2) {
        const double ends[] = {range->child->valuedouble, range->child->next->valuedouble};
        found.calibration = calibration_of_range(page->dtype, ends);
    }
    return found;
}

static bool is_ome(const char *text) {
    return strstr(text, "<OME") && strstr(text, "DimensionOrder=");
}

// The JSON of tomod or tifffile in a description of any form, or NULL.
static cJSON *parse_record(const char *text) {
    const char *key = text_starts_with(text, "ImageJ=") ? IMAGEJ_RECORD
                      : is_ome(text)                    ? OME_RECORD
                                                        : "";
    const char *record = strstr(text, key);
    record = record ? record + strlen(key) : "";
    return record[0] == '{' ? json_parse(record, strcspn(record, key[0] ? "\n" : ""), &(Error){0})
                            : NULL;
}

TiffDescription tiff_description_parse(const char *text, const TiffImage *page) {
    if (!text || text_starts_with(text, "ImageJ=")) {
        return text ? parse_imagej(text, page->dtype) : (TiffDescription){0};
    }
    cJSON *json = parse_record(text);
    const TiffDescription found = json           ? parse_json(json, page, is_ome(text))
                                  : is_ome(text) ? parse_ome(text, page->samples)
                                                 : (TiffDescription){0};
    cJSON_Delete(json);
    return found;
}

void tiff_read_record(Reader *file, const char *text) {
    cJSON *json = text ? parse_record(text) : NULL;
    reader_take_record(file, json);
    cJSON_Delete(json);
}
