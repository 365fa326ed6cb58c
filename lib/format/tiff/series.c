// Finding the pages of one TIFF file or of many, and checking that the pages are alike.

#include "lib/format/tiff/internal.h"

#include "lib/base/heartbeat.h"
#include "lib/base/numbers.h"
#include "lib/base/system.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#define LARGEST_TILE (4 * GIB)

bool tiff_refuse_damaged(const TiffFile *tiff, const char *path, Error *error) {
    return FAIL(error, ERROR_UNREADABLE_FILE,
                "%s is damaged, cut short or not a TIFF (libtiff: %s). Copy it again.", path,
                tiff->cause.text[0] ? tiff->cause.text : "no cause given");
}

bool tiff_open_to_read(TiffFile *tiff, const char *path, Error *error) {
    *tiff = (TiffFile){0};
    const int descriptor = open_to_read(path, error);
    // No memory map, which would crash if the file shrank; and no cutting up of large strips.
    return descriptor >= 0 && (tiff_file_open(tiff, descriptor, path, "rmc") ||
                               tiff_refuse_damaged(tiff, path, error));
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
        .is_compressed = compression != COMPRESSION_NONE};
    if (samples != 1 || bits % 8 != 0 || !stored_type_dtype(image->stored, &image->dtype)) {
        return FAIL(
            error, ERROR_UNSUPPORTED_TYPE,
            "%s has %d-bit pixels in %d %s. Save it as grey values of 8, 16, 32 or 64 bits.", path,
            bits, samples, samples == 1 ? "channel" : "channels");
    }
    if (long_field(handle, TIFFTAG_IMAGEDEPTH) > 1) {
        return FAIL(error, ERROR_UNSUPPORTED_TYPE,
                    "%s keeps a volume in one page. Save it with a page for each slice.", path);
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

static bool check_alike(Reader *file, const TiffImage *image, const char *path, Error *error) {
    if (tiff_of(file)->count == 0) {
        file->raw.stored = image->stored;
        file->raw.shape = image->shape;
        file->info.dtype = image->dtype;
    }
    if (image->is_compressed) {
        const int64_t rows = min64(image->tile.dims[0], image->shape.dims[0]);
        file->chunk = (Shape){3, {1, max64(file->chunk.dims[1], rows), image->shape.dims[1]}};
    }
    return (shape_equal(&image->shape, &file->raw.shape) && image->dtype == file->info.dtype &&
            image->stored.size == file->raw.stored.size) ||
           FAIL(error, ERROR_SHAPE_MISMATCH,
                "%s has a page of %s %s, and the first of %.200s is %s %s. All frames must be "
                "alike.",
                path, dtype_name(image->dtype), shape_text(&image->shape).text,
                path_name(file->stamps.items[0].path), dtype_name(file->info.dtype),
                shape_text(&file->raw.shape).text);
}

static bool has_plain_grey_palette(TIFF *handle) {
    const uint16_t *colours[3] = {0};
    const int bits = short_field(handle, TIFFTAG_BITSPERSAMPLE);
    bool is_plain =
        bits == 8 && TIFFGetField(handle, TIFFTAG_COLORMAP, &colours[0], &colours[1], &colours[2]);
    for (int i = 0; is_plain && i < 3 * 256; i++) {
        is_plain = colours[i % 3][i / 3] >> 8 == i / 3;
    }
    return is_plain;
}

// An inverted or coloured display can hide either counts as stored or the displayed brightness.
static const char *ambiguity_of(TIFF *handle, const TiffDescription *description) {
    uint16_t photometric = PHOTOMETRIC_MINISBLACK;
    TIFFGetField(handle, TIFFTAG_PHOTOMETRIC, &photometric);
    return photometric == PHOTOMETRIC_MINISWHITE ? "shows 0 as white"
           : photometric == PHOTOMETRIC_PALETTE && !has_plain_grey_palette(handle)
               ? "shows its pixels through a palette"
           : description->has_curve ? "has one of ImageJ's calibration curves"
                                    : NULL;
}

// A file's first description holds for all of its pages.
static bool check_interpretation(Reader *file, TIFF *handle, const TiffDescription *description,
                                 const char *path, Error *error) {
    const int orientation = short_field(handle, TIFFTAG_ORIENTATION);
    const Calibration own = description->calibration;
    file->ambiguity = file->ambiguity ? file->ambiguity : ambiguity_of(handle, description);
    if (tiff_of(file)->count == 0) {
        file->orientation = orientation;
        file->calibration = own;
    }
    const bool is_turned = orientation != file->orientation;
    if (is_turned || own.offset != file->calibration.offset ||
        own.slope != file->calibration.slope) {
        return FAIL(
            error, ERROR_SHAPE_MISMATCH,
            "A page of %s differs from the first of %.200s in %s. All frames must be alike.", path,
            path_name(file->stamps.items[0].path),
            is_turned ? "its orientation" : "the values that its integers stand for");
    }
    return true;
}

// What has been found in one file of the series.
typedef struct {
    int index;
    bool takes_thumbnails;
    int64_t pages;
    TiffDescription first;
} SeriesFile;

// ImageJ past 4 GiB, and tifffile on request, write only the first directory, before the pixels of
// all pages. A page that was split from a stack keeps the description too, but has nothing after
// its pixels, or only its directory.
static bool starts_bare_pages(const TiffPage *page, int64_t page_bytes, int64_t file_bytes) {
    const int64_t padding = min64(16, page_bytes);
    return page->pixels > page->directory && file_bytes - page->pixels >= page_bytes + padding;
}

static bool add_directory(Reader *file, SeriesFile *member, TIFF *handle, Error *error) {
    const Stamp *stamp = &file->stamps.items[member->index];
    TiffImage image;
    if (!tiff_describe(handle, stamp->path, &image, error) ||
        !check_alike(file, &image, stamp->path, error)) {
        return false;
    }
    const char *text = NULL;
    TIFFGetField(handle, TIFFTAG_IMAGEDESCRIPTION, &text);
    const TiffDescription stated = tiff_description_parse(text, &image.shape, file->info.dtype);
    if (tiff_of(file)->count == 0 && !file->notes) {
        tiff_read_record(file, text);
    }
    member->first = member->pages == 0 ? stated : member->first;
    if (!check_interpretation(file, handle, &member->first, stamp->path, error)) {
        return false;
    }
    TiffPage page = {member->index, TIFFIsBigEndian(handle), (int64_t)TIFFCurrentDirOffset(handle),
                     find_plain_pixels(handle, &image)};
    const int64_t bytes = shape_count(&image.shape) * image.stored.size;
    const bool is_alone = member->pages == 0 && TIFFLastDirectory(handle);
    const bool has_bare_pages =
        stated.is_truncated ? page.pixels > page.directory
                            : is_alone && starts_bare_pages(&page, bytes, stamp->status.st_size);
    if (is_alone && !has_bare_pages) {
        member->first = (TiffDescription){0};
    }
    for (int64_t more = has_bare_pages ? max64(stated.pages, 1) : 1; more > 0; more--) {
        if (page.pixels && page.pixels + bytes > stamp->status.st_size) {
            return FAIL(error, ERROR_UNREADABLE_FILE, "%s is cut short. Copy it again.",
                        stamp->path);
        }
        if (!append_page(tiff_of(file), page, error)) {
            return false;
        }
        page.pixels += bytes;
        member->pages++;
    }
    return true;
}

static bool add_directories(Reader *file, SeriesFile *member, Error *error) {
    const char *path = file->stamps.items[member->index].path;
    TiffFile tiff;
    bool ok = tiff_open_to_read(&tiff, path, error);
    while (ok) {
        uint16_t count = 0;
        const uint64_t *offsets = NULL;
        heartbeat();
        if (!(long_field(tiff.handle, TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE)) {
            ok = add_directory(file, member, tiff.handle, error);
        } else if (member->takes_thumbnails) {
            ok = TIFFGetField(tiff.handle, TIFFTAG_SUBIFD, &count, &offsets)
                     ? FAIL(error, ERROR_UNSUPPORTED_TYPE,
                            "%s keeps its image behind a thumbnail. Save it as a plain TIFF.", path)
                     : add_directory(file, member, tiff.handle, error);
        }
        if (!ok || TIFFLastDirectory(tiff.handle)) {
            break;
        }
        ok = TIFFReadDirectory(tiff.handle) || tiff_refuse_damaged(&tiff, path, error);
    }
    tiff_file_close(&tiff);
    return ok;
}

// A file that has only reduced images is a reduced copy, and the reduced images are its pages.
static bool add_file(Reader *file, SeriesFile *member, Error *error) {
    const bool ok = add_directories(file, member, error);
    member->takes_thumbnails = member->pages == 0;
    return ok && (member->pages > 0 || add_directories(file, member, error));
}

// The files of a series may each describe the whole series, as OME's do.
static bool arrange_pages(Reader *file, const SeriesFile *members, Error *error) {
    TiffSeries *series = tiff_of(file);
    series->axes = (Shape){series->count > 1 || file->format->traits.is_folder, {series->count}};
    for (const SeriesFile *member = members; member < members + file->stamps.count; member++) {
        const TiffDescription *stated = &member->first;
        const char *path = file->stamps.items[member->index].path;
        if (stated->pages == series->count) {
            series->axes = stated->axes.ndim > 1 ? stated->axes : series->axes;
        } else if (stated->pages > member->pages) {
            return FAIL(error, ERROR_UNREADABLE_FILE,
                        "%s has %" PRId64 " pages, and its description says %" PRId64
                        ". It is cut short or ends in zeros; copy it again.",
                        path, member->pages, stated->pages);
        } else if (stated->has_channels || stated->axes.ndim > 1) {
            return FAIL(
                error, ERROR_UNSUPPORTED_TYPE,
                "The pages of %s are channels or a hyperstack, and would be mixed with other "
                "pages as frames. Save each channel as a stack of its own.",
                path);
        }
    }
    return true;
}

bool tiff_series_open(Reader *file, Error *error) {
    SeriesFile *members = allocate(file->stamps.count, sizeof *members, error);
    bool ok = members && (file->state || (file->state = allocate(1, sizeof(TiffSeries), error)));
    for (int index = 0; ok && index < file->stamps.count; index++) {
        members[index].index = index;
        const bool is_known = index > 0 && index < tiff_of(file)->known && members->pages == 1;
        ok = is_known ? append_page(tiff_of(file), (TiffPage){.file = index}, error)
                      : add_file(file, &members[index], error);
    }
    ok = ok && arrange_pages(file, members, error);
    free(members);
    if (!ok) {
        return false;
    }
    const int64_t strip_rows = file->chunk.ndim > 0 ? file->chunk.dims[1] : 0;
    const int rows = tiff_of(file)->axes.ndim; // the axis of the rows
    file->info.shape = tiff_of(file)->axes;
    file->info.shape.ndim += 2;
    file->chunk.ndim = strip_rows > 0 ? file->info.shape.ndim : 0;
    for (int axis = 0; axis < rows; axis++) {
        file->chunk.dims[axis] = 1;
    }
    file->info.shape.dims[rows] = file->raw.shape.dims[0];
    file->chunk.dims[rows] = strip_rows;
    file->info.shape.dims[rows + 1] = file->chunk.dims[rows + 1] = file->raw.shape.dims[1];
    return shape_check(&file->info.shape, error);
}

void tiff_series_close(void *state) {
    TiffSeries *series = state;
    for (int i = 0; i < series->file_count; i++) {
        free(series->files[i].path);
    }
    free(series->files);
    free(series->places);
    free(series->pages);
    free(state);
}
