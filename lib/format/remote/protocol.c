#include "lib/format/remote/protocol.h"

#include <stdlib.h>
#include <string.h>

#define LARGEST_OFFSET (INT64_MAX / 2)
#define LEAST_ITEM_BYTES 8 // No item of a list takes less of a message.

#define WIRE_INTEGER(message, place, low, high)                                                    \
    ((place) = (__typeof__(place))message_integer(message, (int64_t)(place), low, high))
#define WIRE_FLAG(message, place) ((place) = message_flag(message, place))
#define WIRE_TEXT(message, buffer) message_text(message, buffer, sizeof(buffer))
#define WIRE_PLAIN(message, place) message_bytes(message, &(place), sizeof(place))

// Only the daemon writes requests, so they need no checks.
void wire_request(Message *message, Request *request) {
    WIRE_PLAIN(message, request->kind);
    WIRE_PLAIN(message, request->handle);
    request->path = message_string(message, request->path, LONGEST_MESSAGE);
    request->name = message_string(message, request->name, LONGEST_MESSAGE);
    request->attribute = message_string(message, request->attribute, LONGEST_MESSAGE);
    WIRE_PLAIN(message, request->listing);
    WIRE_INTEGER(message, request->box.ndim, 0, MAX_DIMS);
    message_bytes(message, request->box.ranges, request->box.ndim * (int64_t)sizeof(Range));
    WIRE_PLAIN(message, request->window_offset);
    WIRE_PLAIN(message, request->known_frames);
    WIRE_FLAG(message, request->has_cursor);
    WIRE_FLAG(message, request->reads_bands);
}

// A parser cannot say that the job was cancelled, or that the device or the daemon has failed.
void wire_error(Message *message, Error *error) {
    WIRE_INTEGER(message, error->code, 0, ERROR_IO);
    WIRE_TEXT(message, error->message);
    WIRE_TEXT(message, error->field);
    message_require(message, error->code != ERROR_CANCELLED);
}

static void wire_shape(Message *message, Shape *shape, int64_t shortest) {
    WIRE_INTEGER(message, shape->ndim, 0, MAX_DIMS);
    for (int axis = 0; axis < shape->ndim; axis++) {
        WIRE_INTEGER(message, shape->dims[axis], shortest, MAX_ELEMENTS);
    }
    Error unused;
    if (!message_require(message, shape_check(shape, &unused))) {
        *shape = (Shape){0};
    }
}

void wire_entry(Message *message, CatalogEntry *entry) {
    entry->name = message_string(message, entry->name, PATH_MAX);
    message_require(message, entry->name != NULL);
    WIRE_FLAG(message, entry->is_link);
    if (WIRE_FLAG(message, entry->is_known)) {
        WIRE_INTEGER(message, entry->dtype, 0, DTYPE_COUNT - 1);
        wire_shape(message, &entry->shape, 0);
    }
    WIRE_PLAIN(message, entry->identity);
}

static void wire_stored_type(Message *message, StoredType *stored, DType dtype) {
    WIRE_INTEGER(message, stored->kind, 'a', 'z');
    WIRE_INTEGER(message, stored->size, 1, 16);
    WIRE_FLAG(message, stored->big_endian);
    WIRE_FLAG(message, stored->is_biased);
    DType found = DTYPE_COUNT;
    message_require(message, stored_type_dtype(*stored, &found) && found == dtype);
}

// Gives a received list its memory. The count is 0 if the message has failed.
static void *wire_count(Message *message, int64_t *count, void *items, size_t size) {
    WIRE_INTEGER(message, *count, 0, (message->length - message->position) / LEAST_ITEM_BYTES);
    if (message->is_received && *count > 0) {
        items = calloc((size_t)*count, size);
        *count = message_require(message, items != NULL) ? *count : 0;
    }
    return items;
}

static void wire_info(Message *message, ReaderInfo *info) {
    WIRE_TEXT(message, info->format);
    WIRE_FLAG(message, info->is_series);
    WIRE_FLAG(message, info->has_datasets);
    WIRE_TEXT(message, info->path.text);
    message_require(message, info->path.text[0] == '/');
    WIRE_TEXT(message, info->dataset);
    WIRE_INTEGER(message, info->dtype, 0, DTYPE_COUNT - 1);
    wire_shape(message, &info->shape, 0);
    WIRE_TEXT(message, info->units);
    WIRE_PLAIN(message, info->voxel_um);
    WIRE_PLAIN(message, info->range);
    WIRE_PLAIN(message, info->unwritten);
    message_require(message, info->unwritten >= 0 && info->unwritten <= 1);
    WIRE_TEXT(message, info->caution);
    WIRE_FLAG(message, info->is_growing);
    WIRE_INTEGER(message, info->planned, 0, MAX_ELEMENTS);
    WIRE_FLAG(message, info->is_named_as_sinograms);
    WIRE_PLAIN(message, info->named_angles);
    WIRE_TEXT(message, info->unevenness);
    WIRE_TEXT(message, info->unread_header.text);
}

static void wire_places(Message *message, ReaderInfo *info, ReaderExtras *extras) {
    const int64_t count = info->shape.ndim > 0 ? info->shape.dims[0] : 0;
    int64_t *places = message_list(message, (int64_t *)info->places, count, sizeof *places);
    if (places && message->is_received) {
        info->places = extras->places = places;
        message_require(message, count > 0 && places[0] >= 0 && places[count - 1] < LARGEST_OFFSET);
        for (int64_t i = 1; i < count; i++) {
            message_require(message, places[i] >= places[i - 1]);
        }
    }
}

static void wire_stamps(Message *message, Stamps *stamps) {
    int64_t count = stamps->count;
    stamps->items = wire_count(message, &count, stamps->items, sizeof(Stamp));
    WIRE_FLAG(message, stamps->too_fresh);
    for (int i = 0; i < count && !message->has_failed; i++) {
        Stamp *stamp = &stamps->items[i];
        const char *path = message_string(message, stamp->path, PATH_MAX - 1);
        if (message->is_received) {
            stamp->path = path && path[0] == '/' ? strdup(path) : NULL;
            stamps->count = stamps->capacity = i + message_require(message, stamp->path != NULL);
        }
        WIRE_PLAIN(message, stamp->status);
    }
}

// The stored shape is not sent. It follows from the array's shape and the order of its axes.
static void wire_storage(Message *message, Reader *reader) {
    const Shape *shape = &reader->info.shape;
    unsigned seen = 0;
    Shape stored = {.ndim = shape->ndim};
    for (int axis = 0; axis < shape->ndim; axis++) {
        seen |= 1U << WIRE_INTEGER(message, reader->axes[axis], 0, shape->ndim - 1);
        stored.dims[reader->axes[axis]] = shape->dims[axis];
    }
    message_require(message, seen == (1U << shape->ndim) - 1);
    StoredType type =
        reader->raw.stored.size > 0 ? reader->raw.stored : stored_type_of(reader->info.dtype);
    wire_stored_type(message, &type, reader->info.dtype);
    if (message->is_received) {
        reader->raw.shape = stored;
        reader->raw.stored = type;
    }
    wire_shape(message, &reader->chunk, 1);
    message_require(message, reader->chunk.ndim == 0 || reader->chunk.ndim == shape->ndim);
    WIRE_INTEGER(message, reader->banding, BANDS_NONE, BANDS_FREELY);
    WIRE_PLAIN(message, reader->calibration);
    WIRE_INTEGER(message, reader->orientation, 0, shape->ndim >= 2 ? 8 : 1);
    reader->ambiguity = message_string(message, reader->ambiguity, sizeof(ShortText));
}

// The daemon opens these paths without following links, so they need only start with a root.
static void wire_segments(Message *message, const DataRoots *roots, const Reader *reader,
                          Segments *segments) {
    const Shape *shape = &reader->raw.shape;
    const int64_t length = shape->ndim > 0 ? shape->dims[0] : 0;
    segments->items = wire_count(message, &segments->count, segments->items, sizeof(Segment));
    int64_t reached = 0;
    for (int64_t i = 0; i < segments->count && !message->has_failed; i++) {
        Segment *segment = &segments->items[i];
        segment->path = message_string(message, segment->path, PATH_MAX - 1);
        message_require(message, segment->path && data_roots_hold(roots, segment->path));
        WIRE_INTEGER(message, segment->offset, 0, LARGEST_OFFSET);
        wire_stored_type(message, &segment->stored, reader->info.dtype);
        segment->first = reached;
        reached += WIRE_INTEGER(message, segment->count, 1, length - reached);
    }
    message_require(message, segments->count == 0 || reached == length);
}

static void wire_scanner(Message *message, ScannerRecord *record) {
    WIRE_INTEGER(message, record->count, 0, MOST_SCANNER_VIEWS);
    WIRE_INTEGER(message, record->rows, 0, MAX_ELEMENTS);
    WIRE_INTEGER(message, record->columns, 0, MAX_ELEMENTS);
    double *const numbers[] = {&record->source_axis_mm, &record->source_detector_mm,
                               &record->pixel_aspect,   &record->pixel_um,
                               &record->center_row,     &record->flat_level,
                               &record->flat_seconds};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        WIRE_PLAIN(message, *numbers[i]);
    }
    double **const lists[] = {&record->degrees, &record->seconds, &record->doses,
                              &record->row_shifts, &record->column_shifts};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        *lists[i] = message_list(message, *lists[i], record->count, sizeof(double));
    }
    WIRE_FLAG(message, record->is_of_headers);
    WIRE_FLAG(message, record->has_currents);
    WIRE_TEXT(message, record->caution);
}

static void wire_owned_text(Message *message, char **owned) {
    const char *text = message_string(message, *owned, LONGEST_MESSAGE);
    if (text && message->is_received) {
        *owned = strdup(text);
        message_require(message, *owned != NULL);
    }
}

void wire_reader(Message *message, const DataRoots *roots, Reader *reader, ReaderExtras *extras) {
    WIRE_PLAIN(message, extras->handle);
    WIRE_FLAG(message, extras->has_catalog);
    wire_info(message, &reader->info);
    wire_places(message, &reader->info, extras);
    wire_stamps(message, &reader->stamps);
    wire_storage(message, reader);
    wire_segments(message, roots, reader, &extras->segments);
    wire_owned_text(message, &reader->notes);
    wire_owned_text(message, &reader->provenance);
    if (reader->scanner) {
        extras->scanner = *reader->scanner;
    }
    if (message_flag(message, reader->scanner != NULL)) {
        wire_scanner(message, &extras->scanner);
        reader->scanner = message->is_received ? &extras->scanner : reader->scanner;
    }
}

void reader_extras_release(ReaderExtras *extras) {
    free(extras->segments.items);
    free(extras->places);
    scanner_record_release(&extras->scanner);
    *extras = (ReaderExtras){0};
}
