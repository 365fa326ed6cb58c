// Finding the pages of a series, and checking that they are alike.

#include "lib/io/tiff_series.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST_TILE (4 * GIB)

bool tiff_has_magic(const char bytes[4]) {
    return memcmp(bytes, "II*\0", 4) == 0 || memcmp(bytes, "MM\0*", 4) == 0 ||
           memcmp(bytes, "II+\0", 4) == 0 || memcmp(bytes, "MM\0+", 4) == 0;
}

bool tiff_refuse_damaged(const TiffFile *tiff, const char *path, Error *error) {
    return FAIL(error, ERROR_UNREADABLE_FILE,
                "%s is damaged, cut short or not a TIFF (libtiff: %s). Copy it again.", path,
                tiff->cause.text[0] ? tiff->cause.text : "no cause given");
}

bool tiff_open_to_read(TiffFile *tiff, const char *path, Error *error) {
    *tiff = (TiffFile){0};
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return FAIL_ERRNO(error, errno, "Cannot open %s", path);
    }
    // No memory map, which would crash us if the file shrank; and no cutting up of large strips.
    return tiff_file_open(tiff, descriptor, path, "rmc") || tiff_refuse_damaged(tiff, path, error);
}

static uint16_t short_field(TIFF *handle, uint32_t tag) {
    uint16_t value = 0;
    TIFFGetFieldDefaulted(handle, tag, &value);
    return value;
}

static int64_t long_field(TIFF *handle, uint32_t tag) {
    uint32_t value = 0;
    TIFFGetFieldDefaulted(handle, tag, &value);
    return value;
}

bool tiff_describe(TIFF *handle, const char *path, TiffImage *image, Error *error) {
    const int bits = short_field(handle, TIFFTAG_BITSPERSAMPLE);
    const int samples = short_field(handle, TIFFTAG_SAMPLESPERPIXEL);
    const int format = short_field(handle, TIFFTAG_SAMPLEFORMAT);
    const uint16_t compression = short_field(handle, TIFFTAG_COMPRESSION);
    const int64_t height = long_field(handle, TIFFTAG_IMAGELENGTH);
    const int64_t width = long_field(handle, TIFFTAG_IMAGEWIDTH);
    *image = (TiffImage){
        {2, {height, width}},
        TIFFIsTiled(handle)
            ? (Shape){2,
                      {long_field(handle, TIFFTAG_TILELENGTH),
                       long_field(handle, TIFFTAG_TILEWIDTH)}}
            : (Shape){2, {min64(long_field(handle, TIFFTAG_ROWSPERSTRIP), height), width}},
        {(char)(format >= SAMPLEFORMAT_UINT && format <= SAMPLEFORMAT_COMPLEXIEEEFP
                    ? "uifu?c"[format - 1]
                    : '?'),
         bits / 8, false},
        compression != COMPRESSION_NONE};
    DType dtype = DTYPE_FLOAT32;
    if (samples != 1 || bits % 8 != 0 || !stored_type_dtype(image->stored, &dtype)) {
        return FAIL(
            error, ERROR_UNSUPPORTED_TYPE,
            "%s has %d-bit pixels in %d %s. Save it as grey values of 8, 16, 32 or 64 bits.", path,
            bits, samples, samples == 1 ? "channel" : "channels");
    }
    if (!TIFFIsCODECConfigured(compression)) {
        return FAIL(error, ERROR_UNREADABLE_FILE,
                    "%s has TIFF compression %d, which libtiff cannot undo. Save it with none, "
                    "Deflate, LZW or Zstandard.",
                    path, compression);
    }
    return shape_check(&image->shape, error) && shape_check(&image->tile, error) &&
           ((shape_count(&image->shape) > 0 && shape_count(&image->tile) > 0 &&
             (!image->is_compressed || shape_count(&image->tile) <= LARGEST_TILE)) ||
            FAIL(error, ERROR_UNREADABLE_FILE, "%s has a page of %s in parts of %s.", path,
                 shape_text(&image->shape).text, shape_text(&image->tile).text));
}

static int64_t find_plain_pixels(TIFF *handle, const TiffImage *image) {
    if (image->is_compressed || TIFFIsTiled(handle) ||
        short_field(handle, TIFFTAG_FILLORDER) != FILLORDER_MSB2LSB) {
        return 0;
    }
    const uint64_t first = TIFFGetStrileOffset(handle, 0);
    const uint64_t strip_bytes = (uint64_t)(shape_count(&image->tile) * image->stored.size);
    for (uint32_t strip = 1; strip < TIFFNumberOfStrips(handle); strip++) {
        if (TIFFGetStrileOffset(handle, strip) != first + strip * strip_bytes) {
            return 0;
        }
    }
    return first < (uint64_t)MAX_ELEMENTS ? (int64_t)first : 0;
}

static bool append_page(TiffSeries *series, TiffPage page, Error *error) {
    if (series->count == series->capacity) {
        TiffPage *pages =
            reallocarray(series->pages, (size_t)(2 * series->capacity + 16), sizeof *pages);
        if (!pages) {
            return FAIL_ERRNO(error, ENOMEM, "Cannot list the pages");
        }
        series->pages = pages;
        series->capacity = 2 * series->capacity + 16;
    }
    series->pages[series->count++] = page;
    return true;
}

static bool check_alike(FileArray *file, const TiffImage *image, const char *path, Error *error) {
    if (file->tiff->count == 0) {
        file->raw.stored = image->stored;
        file->raw.shape = image->shape;
        stored_type_dtype(image->stored, &file->dtype);
    }
    if (image->is_compressed) {
        const int64_t rows = min64(image->tile.dims[0], image->shape.dims[0]);
        file->grain = (Shape){3, {1, max64(file->grain.dims[1], rows), image->shape.dims[1]}};
    }
    DType dtype = DTYPE_FLOAT32;
    stored_type_dtype(image->stored, &dtype);
    return (shape_equal(&image->shape, &file->raw.shape) && dtype == file->dtype &&
            image->stored.size == file->raw.stored.size) ||
           FAIL(error, ERROR_SHAPE_MISMATCH,
                "%s has a page of %s %s, and the first of %.200s is %s %s. All frames must be "
                "alike.",
                path, dtype_name(dtype), shape_text(&image->shape).text,
                path_name(file->stamps.items[0].path), dtype_name(file->dtype),
                shape_text(&file->raw.shape).text);
}

// Past 4 GiB, ImageJ writes one directory only, and says in it how many pages follow the first.
static int64_t imagej_pages(TIFF *handle) {
    const char *description = NULL;
    const char *count = TIFFGetField(handle, TIFFTAG_IMAGEDESCRIPTION, &description) &&
                                text_starts_with(description, "ImageJ=")
                            ? strstr(description, "\nimages=")
                            : NULL;
    return count && TIFFLastDirectory(handle) ? strtoll(count + strlen("\nimages="), NULL, 10) : 1;
}

// In the `result` of our own description, which comes before its `parameters`.
static void read_recorded_range(FileArray *file, TIFF *handle) {
    static const char KEY[] = "\"range\":[";
    const char *description = NULL;
    const bool is_ours = TIFFGetField(handle, TIFFTAG_IMAGEDESCRIPTION, &description) &&
                         text_starts_with(description, "{\"shape\"");
    const char *range = is_ours ? strstr(description, KEY) : NULL;
    const char *parameters = range ? strstr(description, "\"parameters\"") : NULL;
    if (range && (!parameters || range < parameters)) {
        char *comma = NULL;
        file->range[0] = strtod(range + strlen(KEY), &comma);
        file->range[1] = *comma == ',' ? strtod(comma + 1, NULL) : 0;
    }
}

static bool add_directory(FileArray *file, int index, TIFF *handle, Error *error) {
    const Stamp *stamp = &file->stamps.items[index];
    TiffImage image;
    if (!tiff_describe(handle, stamp->path, &image, error) ||
        !check_alike(file, &image, stamp->path, error)) {
        return false;
    }
    if (file->tiff->count == 0) {
        read_recorded_range(file, handle);
    }
    TiffPage page = {index, TIFFIsBigEndian(handle), (int64_t)TIFFCurrentDirOffset(handle),
                     find_plain_pixels(handle, &image)};
    const int64_t bytes = shape_count(&image.shape) * image.stored.size;
    for (int64_t more = page.pixels ? max64(imagej_pages(handle), 1) : 1; more > 0; more--) {
        if (page.pixels && page.pixels + bytes > stamp->status.st_size) {
            return FAIL(error, ERROR_UNREADABLE_FILE, "%s is cut short. Copy it again.",
                        stamp->path);
        }
        if (!append_page(file->tiff, page, error)) {
            return false;
        }
        page.pixels += bytes;
    }
    return true;
}

static bool add_file(FileArray *file, int index, Error *error) {
    const char *path = file->stamps.items[index].path;
    TiffFile tiff;
    bool ok = tiff_open_to_read(&tiff, path, error);
    for (bool first = true; ok; first = false) {
        const bool is_thumbnail =
            !first && long_field(tiff.handle, TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE;
        ok = is_thumbnail || add_directory(file, index, tiff.handle, error);
        if (!ok || TIFFLastDirectory(tiff.handle)) {
            break;
        }
        ok = TIFFReadDirectory(tiff.handle) || tiff_refuse_damaged(&tiff, path, error);
    }
    tiff_file_close(&tiff);
    return ok;
}

bool tiff_series_open(FileArray *file, Error *error) {
    file->format = "tiff";
    file->read = tiff_series_read;
    bool ok = (file->tiff = allocate(1, sizeof *file->tiff, error)) != NULL;
    for (int index = 0; ok && index < file->stamps.count; index++) {
        ok = add_file(file, index, error);
    }
    if (!ok) {
        return false;
    }
    const Shape page = file->raw.shape;
    const bool is_image = file->tiff->count == 1 && !tiff_is_series(&file->path);
    file->shape = is_image ? page : (Shape){3, {file->tiff->count, page.dims[0], page.dims[1]}};
    if (is_image && file->grain.ndim > 0) {
        file->grain = (Shape){2, {file->grain.dims[1], file->grain.dims[2]}};
    }
    return shape_check(&file->shape, error);
}

void tiff_series_close(TiffSeries *series) {
    if (series) {
        free(series->pages);
        free(series);
    }
}
