// Zeiss's .txrm files, as a catalog of projections, flats and angles.

#include "lib/format/format.h"

#include "lib/base/parallel.h"
#include "lib/base/system.h"
#include "lib/format/txrm/metadata.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// This dataset is the images without what the file states of them. It is not listed.
#define BARE_IMAGES "/all"

enum { TYPE_UINT16 = 5, TYPE_FLOAT32 = 10 };

typedef struct {
    OleFile *file;
    TxrmMetadata metadata;
    OleStream *images; // of the open dataset
    int64_t image_count;
} Txrm;

static Txrm *txrm_of(const Reader *reader) {
    return reader->state;
}

static void close_txrm(void *state) {
    Txrm *self = state;
    for (int64_t i = 0; i < self->image_count; i++) {
        free(self->images[i].extents);
    }
    free(self->images);
    scanner_record_release(&self->metadata.record);
    ole_close(self->file);
    free(self);
}

typedef struct {
    const Reader *reader;
    const Box *box;
    char *dense;
} Reading;

// `line` has room for a whole row.
static bool read_image(const Reading *reading, const OleStream *image, char *line, char *to,
                       Error *error) {
    const Txrm *self = txrm_of(reading->reader);
    const StoredType stored = reading->reader->raw.stored;
    const int64_t width = self->metadata.record.columns;
    const int64_t row_bytes = width * stored.size;
    const Range rows = reading->box->ranges[1];
    const Range columns = reading->box->ranges[2];
    if (rows.step == 1 && columns.count == width) {
        return ole_read(self->file, image, rows.start * row_bytes, rows.count * row_bytes, to,
                        error);
    }
    const int64_t span = (range_last(columns) - columns.start + 1) * stored.size;
    bool ok = true;
    for (int64_t i = 0; ok && i < rows.count; i++) {
        const int64_t start =
            (rows.start + i * rows.step) * row_bytes + columns.start * stored.size;
        ok = ole_read(self->file, image, start, span, line, error) &&
             stored_type_convert(stored, line, columns.step, to + i * columns.count * stored.size,
                                 columns.count, error);
    }
    return ok;
}

static bool read_some_images(void *context, int64_t first, int64_t end, Error *error) {
    const Reading *reading = context;
    const Txrm *self = txrm_of(reading->reader);
    const Range *ranges = reading->box->ranges;
    const int size = reading->reader->raw.stored.size;
    char *line = allocate(self->metadata.record.columns, size, error);
    bool ok = line != NULL;
    for (int64_t i = first; ok && i < end; i++) {
        ok = read_image(reading, &self->images[ranges[0].start + i * ranges[0].step], line,
                        reading->dense + i * ranges[1].count * ranges[2].count * size, error);
    }
    free(line);
    return ok;
}

static bool read_images(const Reader *reader, Cursor *cursor, const Box *box, void *dense,
                        Error *error) {
    (void)cursor;
    const int64_t bytes = box->ranges[1].count * box->ranges[2].count * reader->raw.stored.size;
    return parallel_for(box->ranges[0].count, divide_up(MIB, bytes), read_some_images,
                        &(Reading){reader, box, dense}, error);
}

// NULL if the name is not that of images.
static const TxrmImages *images_named(const Reader *reader, const char *name) {
    const TxrmMetadata *metadata = &txrm_of(reader)->metadata;
    if (strcmp(name, SCANNER_FLATS) == 0) {
        return metadata->flats.count > 0 ? &metadata->flats : NULL;
    }
    return strcmp(name, SCANNER_PROJECTIONS) == 0 || strcmp(name, BARE_IMAGES) == 0
               ? &metadata->views
               : NULL;
}

static CatalogEntry find(const Reader *reader, const char *name) {
    const ScannerRecord *record = &txrm_of(reader)->metadata.record;
    const bool has_angles = record->degrees != NULL;
    const TxrmImages *images = images_named(reader, name);
    if (!images) {
        return (CatalogEntry){name,
                              .is_known = has_angles && strcmp(name, SCANNER_ANGLES) == 0,
                              DTYPE_FLOAT32,
                              {1, {record->count}}};
    }
    return (CatalogEntry){name,
                          .is_known = true,
                          images->type == TYPE_UINT16 ? DTYPE_UINT16 : DTYPE_FLOAT32,
                          {3, {images->count, record->rows, record->columns}},
                          .identity = 1 + images->place};
}

static bool has(const Reader *reader, const char *name) {
    return find(reader, name).is_known;
}

static bool list(const Reader *reader, Listing listing, CatalogVisitor visit, void *context,
                 Error *error) {
    (void)listing, (void)error;
    static const char *const NAMES[] = {SCANNER_PROJECTIONS, SCANNER_FLATS, SCANNER_ANGLES};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        const CatalogEntry entry = find(reader, NAMES[i]);
        if (entry.is_known) {
            visit(context, &entry);
        }
    }
    return true;
}

static bool open_images(Reader *reader, const TxrmImages *images, Error *error) {
    Txrm *self = txrm_of(reader);
    const CatalogEntry entry = find(reader, reader->info.dataset);
    const char *path = reader->info.path.text;
    if (images->type != TYPE_UINT16 && images->type != TYPE_FLOAT32) {
        return FAIL(error, ERROR_UNSUPPORTED_TYPE,
                    "%s in %.300s has the DataType %" PRId64
                    ". Only 5 (uint16) and 10 (float32) are known.",
                    txrm_image_name(images, 0).text, path, images->type);
    }
    reader->read = read_images;
    reader->info.dtype = entry.dtype;
    reader->info.shape = entry.shape;
    reader->raw.stored = stored_type_of(entry.dtype);
    const int64_t bytes = entry.shape.dims[1] * entry.shape.dims[2] * dtype_size(entry.dtype);
    if (!(self->images = allocate(images->count, sizeof *self->images, error))) {
        return false;
    }
    while (self->image_count < images->count) {
        const ShortText name = txrm_image_name(images, self->image_count);
        OleStream *image = &self->images[self->image_count++];
        if (!ole_locate(self->file, name.text, image, error)) {
            return false;
        }
        if (image->bytes != bytes) {
            return FAIL(error, ERROR_UNREADABLE_FILE,
                        "%s in %.300s has %" PRId64 " bytes, and an image of the stated size has "
                        "%" PRId64 ".",
                        name.text, path, image->bytes, bytes);
        }
    }
    return true;
}

static bool open_dataset(Reader *reader, Error *error) {
    const TxrmMetadata *metadata = &txrm_of(reader)->metadata;
    const char *name = reader->info.dataset;
    if (!has(reader, name)) {
        return FAIL(error, ERROR_NO_SUCH_DATASET, "%.300s has no dataset \"%.100s\".",
                    reader->info.path.text, name + 1);
    }
    if (metadata->doubt.message[0] && strcmp(name, SCANNER_PROJECTIONS) == 0) {
        return FAIL(error, metadata->doubt.code,
                    "%.800s To read the bare images, set \"dataset\" to \"all\". A reconstruction "
                    "then needs \"angles\", \"flats\" and any \"cone\".",
                    metadata->doubt.message);
    }
    reader->scanner = strcmp(name, BARE_IMAGES) == 0 ? NULL : &metadata->record;
    const TxrmImages *images = images_named(reader, name);
    if (!images) {
        scanner_open_angles(reader);
    }
    return !images || open_images(reader, images, error);
}

static bool open_txrm(Reader *reader, const char *dataset, Error *error) {
    (void)dataset;
    const char *path = reader->info.path.text;
    Txrm *self = reader->state = allocate(1, sizeof *self, error);
    const Stamp *real = &reader->stamps.items[0];
    return self && (self->file = ole_open(real->path, real->status.st_size, error)) &&
           txrm_read_metadata(self->file, path, &self->metadata, error);
}

static bool has_signature(const char *path, const char *head) {
    (void)path;
    return memcmp(head, OLE_SIGNATURE, strlen(OLE_SIGNATURE)) == 0;
}

static const CatalogMethods CATALOG = {
    .list = list, .has = has, .find = find, .open = open_dataset};

const Format TXRM_FORMAT = {
    .name = "txrm",
    .description = "a Zeiss file",
    .recognises = has_signature,
    .open = open_txrm,
    .close = close_txrm,
    .catalog = &CATALOG,
};
