#include "lib/format/reader.h"

#include "lib/base/system.h"
#include "lib/file/disk_space.h"
#include "lib/format/format.h"

#include <stdlib.h>

Reader *reader_new(const Format *format, Error *error) {
    Reader *reader = allocate(1, sizeof *reader, error);
    if (reader) {
        reader->format = format;
        text_append(reader->info.format, sizeof reader->info.format, "%s", format->name);
        reader->info.has_datasets = format->catalog != NULL;
        reader->raw = (RawArray){.path = reader->info.path.text, .descriptor = -1};
        reader->read = reader_read_raw;
        for (int axis = 0; axis < MAX_DIMS; axis++) {
            reader->axes[axis] = axis;
        }
    }
    return reader;
}

// A symbolic link is stamped after its target, so that pointing it elsewhere is noticed too.
static bool stamp_file(Reader *reader, Error *error) {
    Path real;
    return path_resolve_file(reader->roots, reader->info.path.text, &real, error) &&
           stamps_add(&reader->stamps, real.text, error) &&
           stamps_add(&reader->stamps, reader->info.path.text, error);
}

Reader *reader_open_as(const Format *format, const DataRoots *roots, const Path *path,
                       const char *dataset, Error *error) {
    if (dataset && !format->catalog && !format->has_columns) {
        error_set(error, ERROR_NO_SUCH_DATASET, "",
                  "%s is %s, which has no datasets. Leave \"dataset\" out.", path->text,
                  format->description);
        return NULL;
    }
    Reader *reader = reader_new(format, error);
    if (!reader) {
        return NULL;
    }
    reader->roots = roots;
    reader->info.path = *path;
    if (!(format->traits.is_folder || format->traits.is_tree || stamp_file(reader, error)) ||
        !format->open(reader, dataset, error) ||
        (dataset && format->catalog && !catalog_open(reader, dataset, error))) {
        reader_close(reader);
        return NULL;
    }
    return reader;
}

const ReaderInfo *reader_info(const Reader *reader) {
    return &reader->info;
}

const Stamps *reader_files(const Reader *reader) {
    return &reader->stamps;
}

const char *reader_provenance(const Reader *reader) {
    return reader->provenance;
}

const char *reader_notes(const Reader *reader) {
    return reader->notes;
}

void reader_read_trailing_notes(Reader *reader, const RawArray *file, int64_t end) {
    Error unused;
    const int64_t length = reader->stamps.items[0].status.st_size - end;
    if (length > 0 && length < LONGEST_NOTES && (reader->notes = calloc((size_t)length + 1, 1)) &&
        !read_exactly(file, reader->notes, length, end, &unused)) {
        reader->notes[0] = '\0';
    }
}

const ScannerRecord *reader_scanner(const Reader *reader) {
    return reader->scanner;
}

bool reader_gives_packed(const Reader *reader) {
    return reader->calibration.slope != 0 && !reader->is_calibrated;
}

int64_t reader_stored_bytes(const Reader *reader, int64_t count) {
    return reader->stamps.count > 0 ? count * reader->raw.stored.size : 0;
}

int64_t reader_chunk_bytes(const Reader *reader) {
    return shape_count(&reader->chunk) * reader->raw.stored.size;
}

bool reader_read_raw(const Reader *reader, Cursor *cursor, const Box *box, void *dense,
                     Error *error) {
    (void)cursor;
    return raw_array_read(&reader->raw, box, dense, error);
}

Segments reader_segments(const Reader *reader) {
    const RawArray *raw = &reader->raw;
    const Shape *shape = raw->descriptor >= 0 ? &raw->shape : &reader->info.shape;
    const Segment whole = {raw->path, raw->offset, raw->stored, 0, shape->dims[0]};
    Segments segments = {0};
    if (shape->ndim == 0 || shape_count(shape) == 0 || reader->chunk.ndim > 0 ||
        !(raw->descriptor >= 0 ? segments_append(&segments, whole)
                               : reader->format->find_segments &&
                                     reader->format->find_segments(reader, &segments)) ||
        segments_length(&segments) != shape->dims[0]) {
        free(segments.items);
        return (Segments){0};
    }
    return segments;
}

void reader_close(Reader *reader) {
    if (!reader) {
        return;
    }
    if (reader->raw.descriptor >= 0) {
        disk_close(reader->raw.descriptor);
    }
    if (reader->state) {
        reader->format->close(reader->state);
    }
    free(reader->frames);
    free(reader->unmerged);
    free(reader->notes);
    free(reader->provenance);
    stamps_clear(&reader->stamps);
    free(reader);
}
