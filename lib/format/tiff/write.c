// Writing one stack, or a file for each slice.

#include "lib/format/tiff/internal.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/base/version.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SOFTWARE "tomod "
#define PAGE_OVERHEAD (4 * KIB)

typedef struct {
    const Writer *file;
    StripLayout layout;
    DType dtype;
    bool compressed, is_big;
    double height_um, width_um; // of a pixel
    TiffWrapping wrapping;      // zeroed if the description is the record alone
    char *notes;
    int first_axis;        // the first axis that a file's description lists
    char *descriptions[2]; // for the first page, and for the other slices in a folder
    TiffFile tiff;
} TiffOutput;

static bool cannot_write(const TiffOutput *self, Error *error) {
    return FAIL_ERRNO(error, errno ? errno : EIO, "Cannot write %s (libtiff: %s)",
                      self->file->place.destination.path.text, self->tiff.cause.text);
}

// `mode` is as for TIFFOpen.
static bool open_file(TiffOutput *self, int64_t frame, const char *mode) {
    const StagedFile *staged = &self->file->staged;
    const int descriptor = staged->destination.is_folder
                               ? openat(staged->descriptor, slice_file_name(frame).text,
                                        O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, DEFFILEMODE)
                               : dup(staged->descriptor);
    lseek(descriptor, 0, SEEK_SET);
    return tiff_file_open(&self->tiff, descriptor, staged->destination.path.text, mode);
}

static bool begin_page(TiffOutput *self, int64_t frame) {
    const bool is_first = !self->tiff.handle;
    if (is_first && !open_file(self, frame, self->is_big ? "w8" : "w")) {
        return false;
    }
    TIFF *handle = self->tiff.handle;
    const char kind = dtype_kind(self->dtype);
    TIFFSetField(handle, TIFFTAG_IMAGEWIDTH, (uint32_t)self->layout.width);
    TIFFSetField(handle, TIFFTAG_IMAGELENGTH, (uint32_t)self->layout.height);
    TIFFSetField(handle, TIFFTAG_ROWSPERSTRIP, (uint32_t)self->layout.rows);
    TIFFSetField(handle, TIFFTAG_SAMPLESPERPIXEL, 1);
    TIFFSetField(handle, TIFFTAG_BITSPERSAMPLE, (int)(8 * self->layout.element_size));
    TIFFSetField(handle, TIFFTAG_SAMPLEFORMAT,
                 kind == 'u'   ? SAMPLEFORMAT_UINT
                 : kind == 'i' ? SAMPLEFORMAT_INT
                 : kind == 'f' ? SAMPLEFORMAT_IEEEFP
                               : SAMPLEFORMAT_COMPLEXIEEEFP);
    TIFFSetField(handle, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    TIFFSetField(handle, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    if (self->height_um > 0 && self->width_um > 0) {
        TIFFSetField(handle, TIFFTAG_XRESOLUTION, 1e4 / self->width_um);
        TIFFSetField(handle, TIFFTAG_YRESOLUTION, 1e4 / self->height_um);
        TIFFSetField(handle, TIFFTAG_RESOLUTIONUNIT, RESUNIT_CENTIMETER);
    }
    if (is_first) {
        TIFFSetField(handle, TIFFTAG_SOFTWARE, SOFTWARE TOMOD_VERSION);
        TIFFSetField(handle, TIFFTAG_IMAGEDESCRIPTION, self->descriptions[frame > 0]);
    }
    return TIFFSetField(handle, TIFFTAG_COMPRESSION,
                        self->compressed ? COMPRESSION_ADOBE_DEFLATE : COMPRESSION_NONE);
}

static bool end_page(TiffOutput *self) {
    if (!TIFFWriteDirectory(self->tiff.handle)) {
        return false;
    }
    if (!self->file->place.destination.is_folder) {
        return true;
    }
    const bool ok = staged_end_slice(&self->file->staged, TIFFFileno(self->tiff.handle));
    tiff_file_close(&self->tiff);
    return ok;
}

static bool store(void *state, const Strip *strip, Error *error) {
    TiffOutput *self = state;
    errno = 0;
    return ((strip->row > 0 || begin_page(self, strip->frame)) &&
            TIFFWriteRawStrip(self->tiff.handle, (uint32_t)(strip->row / self->layout.rows),
                              strip->bytes, strip->length) == strip->length &&
            (strip->row + self->layout.rows < self->layout.height || end_page(self))) ||
           cannot_write(self, error);
}

// Several threads may call this at once, so it keeps its open file in a copy of the state.
static bool store_slice(void *state, int64_t frame, const void *elements, Error *error) {
    TiffOutput own = *(const TiffOutput *)state;
    const StripLayout *layout = &own.layout;
    const int64_t row_bytes = layout->width * layout->element_size;
    bool ok = true;
    for (int64_t row = 0; ok && row < layout->height; row += layout->rows) {
        const int64_t length = min64(layout->rows, layout->height - row) * row_bytes;
        ok = store(&own, &(Strip){frame, row, (char *)elements + row * row_bytes, length}, error);
    }
    tiff_file_close(&own.tiff);
    return ok;
}

void tiff_write_release(void *state) {
    TiffOutput *self = state;
    tiff_file_close(&self->tiff);
    free(self->wrapping.before);
    free(self->notes);
    free(self->descriptions[0]);
    free(self->descriptions[1]);
    free(self);
}

// The reserved characters can only be within JSON strings, where they can be escaped.
static char *wrap_record(const TiffWrapping *wrapping, const char *record) {
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (!stream) {
        return NULL;
    }
    fputs(wrapping->before, stream);
    for (; *record; record++) {
        if (strchr(wrapping->reserved, *record)) {
            fprintf(stream, "\\u%04x", (unsigned)*record);
        } else {
            fputc(*record, stream);
        }
    }
    fputs(wrapping->after, stream);
    if (fclose(stream) != 0) {
        free(text);
        return NULL;
    }
    return text;
}

// The record in the description is JSON. It starts with "shape", so tifffile gives the pages that
// shape.
static char *describe(const TiffOutput *self, const Provenance *provenance, bool with_parameters) {
    const Shape *shape = &self->file->arrays[0].shape;
    ShortText lengths = {""};
    for (int axis = self->first_axis; axis < shape->ndim; axis++) {
        text_append(lengths.text, sizeof lengths.text, "%s%" PRId64,
                    axis > self->first_axis ? ", " : "", shape->dims[axis]);
    }
    char *more = NULL;
    if (with_parameters &&
        asprintf(
            &more, ", \"parameters\": %s, \"warnings\": %s, \"request\": %s, \"description\": %s",
            provenance->parameters, provenance->warnings, provenance->request, self->notes) < 0) {
        return NULL;
    }
    char *record = NULL;
    const int length = asprintf(&record, "{\"shape\": [%s], \"op\": \"%s\", \"result\": %s%s}",
                                lengths.text, provenance->op, provenance->result, more ? more : "");
    free(more);
    if (length < 0 || !self->wrapping.before) {
        return length < 0 ? NULL : record;
    }
    char *text = wrap_record(&self->wrapping, record);
    free(record);
    return text;
}

// If the job has learnt more since the first page was written, that page gets a new description.
bool tiff_write_finish(void *state, const Provenance *provenance, Error *error) {
    TiffOutput *self = state;
    tiff_file_close(&self->tiff);
    errno = 0;
    char *description = describe(self, provenance, true);
    const bool ok =
        description && (strcmp(description, self->descriptions[0]) == 0 ||
                        (open_file(self, 0, "r+mc") &&
                         TIFFSetField(self->tiff.handle, TIFFTAG_IMAGEDESCRIPTION, description) &&
                         TIFFRewriteDirectory(self->tiff.handle)));
    if (!ok) {
        cannot_write(self, error);
    }
    free(description);
    tiff_file_close(&self->tiff);
    return ok;
}

bool tiff_is_tomods(const DataRoots *roots, const char *path) {
    (void)roots;
    TiffFile tiff;
    const char *software = NULL;
    Error unused;
    const bool is_tomods = tiff_open_to_read(&tiff, path, &unused) &&
                           TIFFGetField(tiff.handle, TIFFTAG_SOFTWARE, &software) &&
                           text_starts_with(software, SOFTWARE);
    tiff_file_close(&tiff);
    return is_tomods;
}

// Only ImageJ's form of description can give Fiji the spacing in z, or the axes of a time series.
// A reconstruction always has units.
static bool is_scaled_stack(const OutputContents *contents) {
    const OutputArray *array = &contents->arrays[0];
    const double *spacing = contents->spacing_um;
    const bool is_time_series = array->shape.ndim == 4 && contents->units;
    return (spacing[0] * spacing[1] * spacing[2] > 0 || is_time_series) && array->shape.ndim <= 4 &&
           array->dtype != DTYPE_COMPLEX64;
}

bool tiff_write_begin(Writer *file, const OutputContents *contents, Error *error) {
    const OutputArray *array = &contents->arrays[0];
    if (array->shape.ndim < 2 || shape_count(&array->shape) == 0) {
        return FAIL(error, ERROR_SHAPE_MISMATCH,
                    "A TIFF holds pictures, and the shape %s has none. Write HDF5 or .npy.",
                    shape_text(&array->shape).text);
    }
    const char *path = file->place.destination.path.text;
    const bool is_ome = !file->place.destination.is_folder &&
                        (text_ends_with(path, ".ome.tif") || text_ends_with(path, ".ome.tiff"));
    if (is_ome && array->shape.ndim > 4) {
        return FAIL(error, ERROR_SHAPE_MISMATCH,
                    "An OME-TIFF is written as (t, z, y, x), and the shape %s has more axes.",
                    shape_text(&array->shape).text);
    }
    StripLayout layout;
    TiffOutput *self = strip_layout_of(array->dtype, &array->shape, &layout, error)
                           ? allocate(1, sizeof *self, error)
                           : NULL;
    if (!self) {
        return false;
    }
    const bool is_folder = file->place.destination.is_folder;
    // libtiff cuts a lone strip up when the first page gets a new description, and tifffile refuses
    // a stack whose pages differ in their strips.
    if (!is_folder && layout.frames > 1 && layout.rows >= layout.height) {
        layout.rows = divide_up(layout.height, 2);
    }
    *self = (TiffOutput){file,
                         layout,
                         array->dtype,
                         contents->compression,
                         .height_um = contents->spacing_um[1],
                         .width_um = contents->spacing_um[2],
                         .first_axis = is_folder ? array->shape.ndim - 2 : 0};
    file->state = self;

    const bool is_scaled = is_ome || (is_scaled_stack(contents) && layout.frames > 1);
    if (is_scaled) {
        self->wrapping =
            is_ome ? tiff_ome_wrapping(contents) : tiff_imagej_wrapping(contents, is_folder);
    }
    self->notes = strdup(contents->notes ? contents->notes : "null");
    if (!self->notes || (is_scaled && !self->wrapping.before)) {
        return FAIL_ERRNO(error, ENOMEM, "Cannot write %s", file->place.destination.path.text);
    }
    self->descriptions[0] = describe(self, &contents->provenance, true);
    self->descriptions[1] = describe(self, &contents->provenance, false);
    if (!self->descriptions[0] || !self->descriptions[1]) {
        return FAIL_ERRNO(error, ENOMEM, "Cannot write %s", file->place.destination.path.text);
    }
    // Fiji needs a plugin for BigTIFF, so use BigTIFF only if plain TIFF may be too small.
    const int64_t page = layout.height * layout.width * layout.element_size;
    const int64_t bytes = (is_folder ? 1 : layout.frames) * (page + page / 100 + PAGE_OVERHEAD);
    self->is_big = bytes + (int64_t)strlen(self->descriptions[0]) >= 4 * GIB;
    // Compress pages that are small beside their description, or tifffile would take them for one
    // block and misread them. With ImageJ's description, it does so to any two pages.
    self->compressed =
        self->compressed || (!is_folder && layout.frames > 1 &&
                             (layout.frames - (is_scaled ? 2 : 1)) * page <
                                 (int64_t)strlen(self->descriptions[0]) + PAGE_OVERHEAD);
    file->strips = strip_writer_new(layout, self->compressed ? STRIPS_DEFLATED : STRIPS_PLAIN,
                                    store, self, error);
    if (file->strips && is_folder && !self->compressed) {
        strip_writer_store_frames(file->strips, store_slice);
    }
    return file->strips != NULL;
}
