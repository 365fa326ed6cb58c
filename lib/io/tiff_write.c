#include "lib/io/tiff_write.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/base/version.h"
#include "lib/io/tiff_common.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PAGE_OVERHEAD (4 * KIB)

typedef struct {
    const OutputFile *file;
    Striping striping;
    DType dtype;
    bool compressed, is_big;
    double voxel_um;
    char *descriptions[2]; // of the first page, and of the others in a folder
    TiffFile tiff;
} TiffOutput;

static bool cannot_write(const TiffOutput *self, Error *error) {
    return FAIL_ERRNO(error, errno ? errno : EIO, "Cannot write %s (libtiff: %s)",
                      self->file->path.text, self->tiff.cause.text);
}

static bool open_file(TiffOutput *self, int64_t frame) {
    const OutputFile *file = self->file;
    char name[40];
    snprintf(name, sizeof name, "slice_%05" PRId64 ".tif", frame);
    const int descriptor =
        file->format == FORMAT_TIFF_FOLDER
            ? openat(file->descriptor, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)
            : dup(file->descriptor);
    return tiff_file_open(&self->tiff, descriptor, file->path.text, self->is_big ? "w8" : "w");
}

static bool begin_page(TiffOutput *self, int64_t frame) {
    const bool is_first = !self->tiff.handle;
    if (is_first && !open_file(self, frame)) {
        return false;
    }
    TIFF *handle = self->tiff.handle;
    const char kind = dtype_kind(self->dtype);
    TIFFSetField(handle, TIFFTAG_IMAGEWIDTH, (uint32_t)self->striping.width);
    TIFFSetField(handle, TIFFTAG_IMAGELENGTH, (uint32_t)self->striping.height);
    TIFFSetField(handle, TIFFTAG_ROWSPERSTRIP, (uint32_t)self->striping.rows);
    TIFFSetField(handle, TIFFTAG_SAMPLESPERPIXEL, 1);
    TIFFSetField(handle, TIFFTAG_BITSPERSAMPLE, (int)(8 * self->striping.element_size));
    TIFFSetField(handle, TIFFTAG_SAMPLEFORMAT,
                 kind == 'u'   ? SAMPLEFORMAT_UINT
                 : kind == 'i' ? SAMPLEFORMAT_INT
                 : kind == 'f' ? SAMPLEFORMAT_IEEEFP
                               : SAMPLEFORMAT_COMPLEXIEEEFP);
    TIFFSetField(handle, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    TIFFSetField(handle, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    if (self->voxel_um > 0) {
        TIFFSetField(handle, TIFFTAG_XRESOLUTION, 1e4 / self->voxel_um);
        TIFFSetField(handle, TIFFTAG_YRESOLUTION, 1e4 / self->voxel_um);
        TIFFSetField(handle, TIFFTAG_RESOLUTIONUNIT, RESUNIT_CENTIMETER);
    }
    if (is_first) {
        TIFFSetField(handle, TIFFTAG_SOFTWARE, "tomod " TOMOD_VERSION);
        TIFFSetField(handle, TIFFTAG_IMAGEDESCRIPTION, self->descriptions[frame > 0]);
    }
    return TIFFSetField(handle, TIFFTAG_COMPRESSION,
                        self->compressed ? COMPRESSION_ADOBE_DEFLATE : COMPRESSION_NONE);
}

static bool end_page(TiffOutput *self) {
    if (!TIFFWriteDirectory(self->tiff.handle)) {
        return false;
    }
    if (self->file->format != FORMAT_TIFF_FOLDER) {
        return true;
    }
    const bool ok = descriptor_was_written(TIFFFileno(self->tiff.handle));
    tiff_file_close(&self->tiff);
    return ok;
}

static bool store(void *state, const Strip *strip, Error *error) {
    TiffOutput *self = state;
    errno = 0;
    return ((strip->row > 0 || begin_page(self, strip->frame)) &&
            TIFFWriteRawStrip(self->tiff.handle, (uint32_t)(strip->row / self->striping.rows),
                              strip->bytes, strip->length) == strip->length &&
            (strip->row + self->striping.rows < self->striping.height || end_page(self))) ||
           cannot_write(self, error);
}

static bool finish(void *state, Error *error) {
    (void)error;
    tiff_file_close(&((TiffOutput *)state)->tiff);
    return true;
}

static void release(void *state) {
    TiffOutput *self = state;
    tiff_file_close(&self->tiff);
    free(self->descriptions[0]);
    free(self->descriptions[1]);
    free(self);
}

// JSON. Where it starts with "shape", tifffile gives the pages that shape.
static char *describe(const OutputContents *contents, int first_axis, bool with_parameters) {
    const Shape *shape = &contents->arrays[0].shape;
    ShortText lengths = {""};
    for (int axis = first_axis; axis < shape->ndim; axis++) {
        text_append(lengths.text, sizeof lengths.text, "%s%" PRId64, axis > first_axis ? ", " : "",
                    shape->dims[axis]);
    }
    char *text = NULL;
    return asprintf(&text, "{\"shape\": [%s], \"op\": \"%s\", \"result\": %s%s%s}", lengths.text,
                    contents->op, contents->result, with_parameters ? ", \"parameters\": " : "",
                    with_parameters ? contents->parameters : "") < 0
               ? NULL
               : text;
}

bool tiff_write_begin(OutputFile *file, const OutputContents *contents, Error *error) {
    const OutputArray *array = &contents->arrays[0];
    if (array->shape.ndim < 2 || shape_count(&array->shape) == 0) {
        return FAIL(error, ERROR_SHAPE_MISMATCH,
                    "A TIFF holds pictures, and the shape %s has none. Write HDF5 or .npy.",
                    shape_text(&array->shape).text);
    }
    Striping striping;
    TiffOutput *self = striping_of(array->dtype, &array->shape, &striping, error)
                           ? allocate(1, sizeof *self, error)
                           : NULL;
    if (!self) {
        return false;
    }
    const bool is_folder = file->format == FORMAT_TIFF_FOLDER;
    const int first_axis = is_folder ? array->shape.ndim - 2 : 0;
    *self = (TiffOutput){file,
                         striping,
                         array->dtype,
                         contents->compressed,
                         .voxel_um = contents->voxel_um,
                         .descriptions = {describe(contents, first_axis, true),
                                          describe(contents, first_axis, false)}};
    if (!self->descriptions[0] || !self->descriptions[1]) {
        release(self);
        return FAIL_ERRNO(error, ENOMEM, "Cannot write %s", file->path.text);
    }
    // Fiji needs a plugin for BigTIFF, so that is only for what the plain format may not hold.
    const int64_t page = striping.height * striping.width * striping.element_size;
    const int64_t bytes = (is_folder ? 1 : striping.frames) * (page + page / 100 + PAGE_OVERHEAD);
    self->is_big = bytes + (int64_t)strlen(self->descriptions[0]) >= 4 * GIB;
    // tifffile would take pages so small beside their description for one block, and misread them.
    self->compressed =
        self->compressed ||
        (!is_folder && striping.frames > 1 &&
         (striping.frames - 1) * page < (int64_t)strlen(self->descriptions[0]) + PAGE_OVERHEAD);
    file->strips = strip_writer_new(striping, self->compressed ? STRIPS_DEFLATED : STRIPS_PLAIN,
                                    (StripTarget){self, store, finish, release}, error);
    return file->strips != NULL;
}
