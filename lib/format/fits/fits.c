// FITS images, through CFITSIO. Plain pixels are read without it.

#include "lib/format/series/series.h"

#include "lib/base/heartbeat.h"
#include "lib/base/system.h"

#include <errno.h>
#include <fitsio.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_AXES 4
#define PLACES_IN_A_UNIT ((int64_t)1 << 31) // A page's place counts the units, and then the planes.
#define MOST_EXPANSION 100000 // of a compressed image, to bound what a header can claim

// These images go with another, and are no frames.
static const char COMPANIONS[] = " err error errors uncert variance var mask dq weight ";

// CFITSIO gets a map of the file, because it would take a name for a URL or a filter, and follow
// links.
typedef struct {
    fitsfile *handle;
    void *map;
    size_t bytes;
    const char *path;
} FitsFile;

static bool refuse(const FitsFile *file, int status, Error *error) {
    char cause[FLEN_STATUS] = "";
    fits_get_errstatus(status, cause);
    fits_clear_errmsg();
    return FAIL(error, ERROR_UNREADABLE_FILE,
                "%s is damaged, cut short or not FITS (CFITSIO: %s). Copy it again.", file->path,
                cause);
}

static void close_file(void *handle) {
    FitsFile *file = handle;
    if (file->handle) {
        fits_close_file(file->handle, &(int){0});
    }
    if (file->map != MAP_FAILED) {
        munmap(file->map, file->bytes);
    }
    free(file);
}

// Sets the handle, which must be closed, even if this fails.
static bool open_file(const Stamp *stamp, void **handle, Error *error) {
    const int descriptor = open_to_read(stamp->path, error);
    FitsFile *file = *handle = descriptor >= 0 ? allocate(1, sizeof *file, error) : NULL;
    bool ok = file != NULL;
    if (ok) {
        const size_t bytes = (size_t)stamp->status.st_size;
        int status = 0;
        *file = (FitsFile){NULL, mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, descriptor, 0), bytes,
                           stamp->path};
        ok = file->map == MAP_FAILED
                 ? (bytes ? FAIL_ERRNO(error, errno, "Cannot read %s", stamp->path)
                          : refuse(file, END_OF_FILE, error))
                 : fits_open_memfile(&file->handle, "frame", READONLY, &file->map, &file->bytes, 0,
                                     NULL, &status) == 0 ||
                       refuse(file, status, error);
    }
    if (descriptor >= 0) {
        close(descriptor);
    }
    return ok;
}

// The image in the current unit.
typedef struct {
    PageLayout layout;
    StatedStack stack; // without pages if the unit has no image of frames
    int64_t pixels;
} FitsImage;

static double number_of(fitsfile *handle, const char *key, double otherwise) {
    double value = otherwise;
    return fits_read_key(handle, TDOUBLE, key, &value, NULL, &(int){0}) == 0 ? value : otherwise;
}

// A BZERO of half the range only changes the sign of the type. Any other scale gives floats.
static void describe_pixels(fitsfile *handle, int bits, bool is_compressed, FitsImage *image) {
    const double zero = number_of(handle, "BZERO", 0);
    const bool is_biased = bits > 0 && zero == (bits == 8 ? -128 : ldexp(1, bits - 1));
    const bool is_scaled = number_of(handle, "BSCALE", 1) != 1 || (zero != 0 && !is_biased) ||
                           (!is_biased && bits > 0 && !isnan(number_of(handle, "BLANK", NAN)));
    StoredType *stored = &image->layout.stored;
    const char integer = (bits == 8) != is_biased ? 'u' : 'i';
    *stored = (StoredType){(char)(bits < 0 ? 'f' : integer), abs(bits) / 8, true, is_biased};
    if (is_scaled || is_compressed) {
        DType dtype = DTYPE_FLOAT32;
        stored_type_dtype(*stored, &dtype);
        *stored = stored_type_of(is_scaled ? DTYPE_FLOAT32 : dtype);
        image->layout.decoded_rows = image->layout.shape.dims[0];
        image->pixels = 0;
    }
}

static bool describe_image(const FitsFile *file, FitsImage *image, Error *error) {
    int status = 0;
    int kind = 0;
    int bits = 0;
    int ndim = 0;
    LONGLONG lengths[MOST_AXES] = {0};
    LONGLONG start = 0;
    char name[FLEN_VALUE] = "";
    *image = (FitsImage){0};
    fits_read_key(file->handle, TSTRING, "EXTNAME", name, NULL, &(int){0});
    if (fits_get_hdu_type(file->handle, &kind, &status) == 0 &&
        (kind != IMAGE_HDU || name_has_word(name, COMPANIONS))) {
        return true;
    }
    fits_get_img_paramll(file->handle, MOST_AXES, &bits, &ndim, lengths, &status);
    fits_get_hduaddrll(file->handle, NULL, &start, NULL, &status);
    const bool is_compressed = fits_is_compressed_image(file->handle, &status);
    if (status || ndim < 2) {
        return !status || refuse(file, status, error);
    }
    Shape whole = {ndim, {0}};
    double elements = 1;
    for (int axis = 0; axis < ndim && ndim <= MOST_AXES; axis++) {
        elements *= (double)(whole.dims[axis] = lengths[ndim - 1 - axis]);
    }
    if (ndim > MOST_AXES) {
        return FAIL(error, ERROR_UNSUPPORTED_TYPE,
                    "%s has an image of %d axes, and tomod reads 2 to %d.", file->path, ndim,
                    MOST_AXES);
    }
    if (!(elements >= 1 &&
          elements <= (double)file->bytes * (is_compressed ? MOST_EXPANSION : 1))) {
        return elements == 0 || refuse(file, END_OF_FILE, error);
    }
    image->layout.shape = (Shape){2, {lengths[1], lengths[0]}};
    whole.ndim -= 2;
    image->stack = (StatedStack){shape_count(&whole), whole, .keeps_axes = true};
    image->pixels = start;
    describe_pixels(file->handle, bits, is_compressed, image);
    return true;
}

// The values are taken from the cards as they stand, because some cameras quote them wrongly.
static void note_header(const FitsFile *file, PageSeries *series) {
    int count = 0;
    fits_get_hdrspace(file->handle, &count, NULL, &(int){0});
    for (int i = 1; i <= count; i++) {
        char card[FLEN_CARD] = "";
        fits_read_record(file->handle, i, card, &(int){0});
        char *value = strchr(card, '=');
        if (value) {
            const char *key =
                card + (text_starts_with(card, "HIERARCH ") ? strlen("HIERARCH ") : 0);
            char *remark = strstr(value, " /");
            for (char *end = value; end > key && end[-1] == ' ';) {
                *--end = '\0';
            }
            *value++ = '\0';
            if (remark) {
                *remark++ = '\0';
            }
            headers_note(&series->headers, series->count, key, value + strspn(value, " "),
                         remark ? remark : "");
        }
    }
}

static bool add_image(Reader *reader, SeriesFile *member, const FitsImage *image, int unit,
                      Error *error) {
    bool ok = true;
    const int64_t bytes = shape_count(&image->layout.shape) * image->layout.stored.size;
    for (int64_t plane = 0; ok && plane < image->stack.pages; plane++) {
        ok = series_add_page(reader, member, &image->layout,
                             (Page){member->index, true, unit * PLACES_IN_A_UNIT + plane,
                                    image->pixels ? image->pixels + plane * bytes : 0},
                             error);
    }
    member->stack = member->pages == image->stack.pages ? image->stack : (StatedStack){0};
    return ok;
}

// Later images are further frames if they have the shape of the first.
static bool add_units(Reader *reader, SeriesFile *member, const FitsFile *file, Error *error) {
    int status = 0;
    LONGLONG end = 0;
    for (int unit = 1; fits_movabs_hdu(file->handle, unit, NULL, &status) == 0; unit++) {
        FitsImage image;
        heartbeat();
        fits_get_hduaddrll(file->handle, NULL, NULL, &end, &status);
        if (!describe_image(file, &image, error)) {
            return false;
        }
        const bool is_frame =
            image.stack.pages > 0 &&
            (member->pages == 0 || shape_equal(&image.layout.shape, &reader->raw.shape));
        if (is_frame || unit == 1) {
            note_header(file, pages_of(reader));
        }
        if (is_frame && !add_image(reader, member, &image, unit, error)) {
            return false;
        }
    }
    const bool is_cut_in_header =
        end < (LONGLONG)file->bytes && end >= 0 && ((char *)file->map)[end] == 'X';
    if (is_cut_in_header) {
        return refuse(file, status, error);
    }
    fits_clear_errmsg();
    return member->pages > 0 ||
           FAIL(error, ERROR_UNREADABLE_FILE, "%s holds no image, or is cut short.", file->path);
}

static bool find_pages(Reader *reader, SeriesFile *member, Error *error) {
    void *file = NULL;
    const bool ok = open_file(&reader->stamps.items[member->index], &file, error) &&
                    add_units(reader, member, file, error);
    if (file) {
        close_file(file);
    }
    return ok;
}

static bool decode(const Reader *reader, const Page *page, const Box *area, void **handle,
                   Cursor *cursor, void *to, Error *error) {
    static const int TYPES[DTYPE_COUNT] = {
        [DTYPE_FLOAT32] = TFLOAT, [DTYPE_UINT8] = TBYTE,  [DTYPE_INT8] = TSBYTE,
        [DTYPE_UINT16] = TUSHORT, [DTYPE_INT16] = TSHORT, [DTYPE_UINT32] = TUINT,
        [DTYPE_INT32] = TINT};
    (void)cursor;
    if (!*handle && !open_file(&reader->stamps.items[page->file], handle, error)) {
        return false;
    }
    const FitsFile *file = *handle;
    int status = 0;
    long lengths[MOST_AXES] = {1, 1, 1, 1};
    fits_movabs_hdu(file->handle, (int)(page->place / PLACES_IN_A_UNIT), NULL, &status);
    fits_get_img_size(file->handle, MOST_AXES, lengths, &status);
    const long plane = page->place % PLACES_IN_A_UNIT;
    const long depth = max64(lengths[2], 1);
    const Range *ranges = area->ranges;
    long first[] = {ranges[1].start + 1, ranges[0].start + 1, plane % depth + 1, plane / depth + 1};
    long last[] = {range_last(ranges[1]) + 1, range_last(ranges[0]) + 1, first[2], first[3]};
    long steps[] = {ranges[1].step, ranges[0].step, 1, 1};
    const DType dtype = reader_stored_dtype(reader);
    return fits_read_subset(file->handle, TYPES[dtype], first, last, steps,
                            dtype == DTYPE_FLOAT32 ? &(float){NAN} : NULL, to, &(int){0},
                            &status) == 0 ||
           refuse(file, status, error);
}

const PageFormat FITS_PAGES = {
    "fits", {".fits", ".fit", ".fts", ".fz"}, true, find_pages, decode, close_file};

static bool recognises(const char *path, const char *head) {
    (void)path;
    return text_starts_with(head, "SIMPLE  =");
}

static bool open_fits(Reader *reader, const char *dataset, Error *error) {
    return series_open_stack(reader, &FITS_PAGES, dataset, error);
}

const Format FITS_FORMAT = {
    .name = "fits",
    .description = "a FITS file",
    .recognises = recognises,
    .open = open_fits,
    .close = series_close,
    .find_segments = series_segments,
    .catalog = &STACK_CATALOG,
};
