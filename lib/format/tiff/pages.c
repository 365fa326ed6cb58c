// Finding the pages of a TIFF file.

#include "lib/format/tiff/internal.h"

#include "lib/base/heartbeat.h"
#include "lib/base/numbers.h"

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
    const bool is_packed = bits > 8 && bits < 16 && format == SAMPLEFORMAT_UINT && samples == 1;
    const bool is_colour = (samples == 3 || samples == 4) &&
                           short_field(handle, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_RGB;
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
         is_packed ? 2 : bits / 8, .big_endian = false},
        .is_compressed = compression != COMPRESSION_NONE || is_packed || is_colour,
        .bits = bits,
        .samples = samples,
        .is_planar = short_field(handle, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE};
    if ((samples != 1 && !is_colour) || (bits % 8 != 0 && !is_packed) ||
        !stored_type_dtype(image->stored, &image->dtype)) {
        return FAIL(
            error, ERROR_UNSUPPORTED_TYPE,
            "%s has %d-bit pixels in %d %s. Save it as grey values of 8 to 16, 32 or 64 bits.",
            path, bits, samples, samples == 1 ? "channel" : "channels");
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
    if (pages_of(file)->count == 0) {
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

typedef struct {
    SeriesFile *file;
    bool takes_thumbnails;
    TiffDescription first;
} PageSearch;

// ImageJ past 4 GiB, and tifffile on request, write only the first directory, before the pixels of
// all pages. A page that was split from a stack keeps the description too, but has nothing after
// its pixels, or only its directory.
static bool starts_bare_pages(const Page *page, int64_t page_bytes, int64_t file_bytes) {
    const int64_t padding = min64(16, page_bytes);
    return page->pixels > page->place && file_bytes - page->pixels >= page_bytes + padding;
}

static bool add_directory(Reader *file, PageSearch *search, TIFF *handle, Error *error) {
    SeriesFile *member = search->file;
    const Stamp *stamp = &file->stamps.items[member->index];
    TiffImage image;
    if (!tiff_describe(handle, stamp->path, &image, error)) {
        return false;
    }
    const char *text = NULL;
    TIFFGetField(handle, TIFFTAG_IMAGEDESCRIPTION, &text);
    const TiffDescription stated = tiff_description_parse(text, &image);
    if (pages_of(file)->count == 0 && !file->notes) {
        tiff_read_record(file, text);
    }
    search->first = member->pages == 0 ? stated : search->first;
    if (!check_interpretation(file, handle, &search->first, stamp->path, error)) {
        return false;
    }
    const Page page = {member->index, TIFFIsBigEndian(handle),
                       (int64_t)TIFFCurrentDirOffset(handle), find_plain_pixels(handle, &image)};
    const int64_t bytes = shape_count(&image.shape) * image.stored.size;
    const bool is_alone = member->pages == 0 && TIFFLastDirectory(handle);
    const bool has_bare_pages =
        stated.is_truncated ? page.pixels > page.place
                            : is_alone && starts_bare_pages(&page, bytes, stamp->status.st_size);
    member->stack = is_alone && !has_bare_pages && !stated.stack.keeps_axes ? (StatedStack){0}
                                                                            : search->first.stack;
    const PageLayout layout = {image.shape, image.stored,
                               image.is_compressed ? min64(image.tile.dims[0], image.shape.dims[0])
                                                   : 0};
    return series_add_stack(file, member, &layout, page,
                            has_bare_pages ? max64(stated.stack.pages, 1) : 1, error);
}

static bool add_directories(Reader *file, PageSearch *search, Error *error) {
    const char *path = file->stamps.items[search->file->index].path;
    TiffFile tiff;
    bool ok = tiff_open_to_read(&tiff, path, error);
    while (ok) {
        uint16_t count = 0;
        const uint64_t *offsets = NULL;
        heartbeat();
        if (!(long_field(tiff.handle, TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE)) {
            ok = add_directory(file, search, tiff.handle, error);
        } else if (search->takes_thumbnails) {
            ok = TIFFGetField(tiff.handle, TIFFTAG_SUBIFD, &count, &offsets)
                     ? FAIL(error, ERROR_UNSUPPORTED_TYPE,
                            "%s keeps its image behind a thumbnail. Save it as a plain TIFF.", path)
                     : add_directory(file, search, tiff.handle, error);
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
bool tiff_find_pages(Reader *file, SeriesFile *member, Error *error) {
    return add_directories(file, &(PageSearch){.file = member}, error) &&
           (member->pages > 0 ||
            add_directories(file, &(PageSearch){member, .takes_thumbnails = true}, error));
}
