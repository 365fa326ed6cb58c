// The description by which ImageJ and Fiji scale a stack, and tomod's own notes within it.

#include "lib/format/tiff/internal.h"

#include "lib/json/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RECORD_KEY "\ntomod="

// "images" is left out: ImageJ would then take the pages for one block, and misread all but the
// first. The unit must be spelt "um", for ImageJ to convert the resolution from centimetres.
char *tiff_imagej_header(const OutputContents *contents, bool is_folder) {
    const Shape *shape = &contents->arrays[0].shape;
    char text[600] = "ImageJ=1.11a";
    if (shape->ndim == 4 && !is_folder) {
        text_append(text, sizeof text, "\nframes=%" PRId64 "\nhyperstack=true", shape->dims[0]);
    }
    // In a folder, ImageJ takes a spacing of exactly 1 for none, and uses the pixel's width.
    const double spacing = contents->spacing_um[0];
    text_append(text, sizeof text, "\nslices=%" PRId64,
                is_folder ? 1 : shape->dims[shape->ndim - 3]);
    if (spacing > 0) {
        text_append(text, sizeof text, "\nunit=um\nspacing=%.15g",
                    is_folder && spacing == 1 ? 1 + 1e-12 : spacing);
    }
    text_append(text, sizeof text, "\nloop=false");
    const Calibration line = contents->range
                                 ? calibration_of_range(contents->arrays[0].dtype, contents->range)
                                 : (Calibration){0};
    if (line.slope != 0) {
        text_append(text, sizeof text, "\ncf=0\nc0=%.17g\nc1=%.17g", line.offset, line.slope);
    }
    if (contents->units && !strpbrk(contents->units, "\r\n=\\")) {
        text_append(text, sizeof text, "\nvunit=%.63s", contents->units);
    }
    return strdup(text);
}

// An equals sign can only be within a JSON string. It is escaped, so that no reader finds a key
// there.
char *tiff_imagej_description(const char *header, const char *record) {
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (!stream) {
        return NULL;
    }
    fprintf(stream, "%s" RECORD_KEY, header);
    while (*record) {
        const int plain = (int)strcspn(record, "=");
        fprintf(stream, "%.*s%s", plain, record, record[plain] ? "\\u003d" : "");
        record += plain + (record[plain] != '\0');
    }
    fputc('\n', stream);
    if (fclose(stream) != 0) {
        free(text);
        return NULL;
    }
    return text;
}

void tiff_read_record(Reader *file, const char *text) {
    const char *line = text && text_starts_with(text, "ImageJ=") ? strstr(text, RECORD_KEY) : NULL;
    const char *record = line ? line + strlen(RECORD_KEY) : text;
    Error unused;
    cJSON *json =
        record && record[0] == '{' ? json_parse(record, strcspn(record, "\n"), &unused) : NULL;
    const cJSON *notes = json_get(json, "op") ? json_get(json, "description") : NULL;
    if (notes) {
        file->notes = json_print(notes);
        cJSON_DeleteItemFromObjectCaseSensitive(json, "description");
        cJSON_DeleteItemFromObjectCaseSensitive(json, "parameters");
        file->provenance = json_print(json);
    }
    cJSON_Delete(json);
}
