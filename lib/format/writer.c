#include "lib/format/writer.h"

#include "lib/base/system.h"
#include "lib/file/disk_space.h"
#include "lib/format/format.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const Format SCRATCH_FORMAT = {.name = "scratch"};

FormatTraits format_traits(const Format *format) {
    return format->traits;
}

// Overwriting is advised only for tomod's own outputs, which can be made again.
bool writer_check(const OutputPlace *place, Error *error) {
    const char *path = place->destination.path.text;
    struct stat status;
    if (place->dataset && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
        !remote_check_holds_only(place->parser, place->format, path, place->dataset, error)) {
        return false;
    }
    if (destination_check(&place->destination, error)) {
        return true;
    }
    Destination replacing = place->destination;
    replacing.overwrite = true;
    Error unused;
    return destination_check(&replacing, &unused) && place->format->is_tomods &&
           remote_is_tomods(place->parser, place->format, path) &&
           FAIL(error, ERROR_WOULD_OVERWRITE,
                "%s exists. Choose another name, or add \"overwrite\": true to the output.", path);
}

static bool begin(Writer *writer, const OutputContents *contents, Error *error) {
    const char *path = writer->place.destination.path.text;
    const int descriptor = writer->staged.descriptor;
    int64_t bytes = 0;
    for (int i = 0; i < contents->array_count; i++) {
        const OutputArray *array = &contents->arrays[i];
        writer->arrays[i] = (RawArray){path,         descriptor,    0, stored_type_of(array->dtype),
                                       array->shape, &writer->times};
        bytes += shape_count(&array->shape) * dtype_size(array->dtype);
    }
    if (contents->compression) {
        disk_await_space(descriptor, bytes); // The file may well fit in less.
    }
    bool ok = (contents->compression || contents->parts ||
               disk_check_space(descriptor, path, bytes, error)) &&
              writer->place.format->begin(writer, contents, error);
    for (int i = 0; ok && !writer->strips && !writer->place.destination.is_tree &&
                    !contents->parts && i < contents->array_count;
         i++) {
        ok = disk_reserve(&writer->arrays[i], error);
    }
    return ok;
}

Writer *writer_open(const OutputPlace *place, const OutputContents *contents, Error *error) {
    Writer *writer = writer_check(place, error) ? allocate(1, sizeof *writer, error) : NULL;
    if (!writer) {
        return NULL;
    }
    writer->place = *place;
    if (!staged_open(&writer->staged, &place->destination, error) ||
        !begin(writer, contents, error)) {
        writer_close(writer);
        return NULL;
    }
    return writer;
}

// The reader owns the descriptor.
Writer *writer_open_scratch(const char *folder, DType dtype, const Shape *shape, Reader **reader,
                            Error *error) {
    Reader *own = reader_new(&SCRATCH_FORMAT, error);
    if (!own) {
        return NULL;
    }
    text_append(own->info.path.text, PATH_MAX, "a scratch file in %s (--scratch-dir)", folder);
    own->info.dtype = dtype;
    own->info.shape = own->raw.shape = *shape;
    own->raw.stored = stored_type_of(dtype);
    Writer *writer =
        scratch_open(&own->raw, folder, error) ? allocate(1, sizeof *writer, error) : NULL;
    if (!writer) {
        reader_close(own);
        return NULL;
    }
    writer->place.format = &SCRATCH_FORMAT;
    writer->arrays[0] = own->raw;
    *reader = own;
    return writer;
}

bool writer_write(Writer *writer, int index, const Shape *shape, const Box *box, const void *dense,
                  Error *error) {
    if (writer->place.format->write) {
        return writer->place.format->write(writer, shape, box, dense, error);
    }
    if (writer->strips) {
        return strip_writer_append(writer->strips, dense, box_count(box), error);
    }
    RawArray array = writer->arrays[index];
    array.shape = *shape;
    return raw_array_write(&array, box, dense, error);
}

bool writer_append_notes(const Writer *writer, const OutputContents *contents, Error *error) {
    const RawArray *array = &writer->arrays[0];
    return !contents->needs_notes ||
           write_exactly(array, contents->notes, (int64_t)strlen(contents->notes),
                         array->offset + shape_count(&array->shape) * array->stored.size, error);
}

bool writer_finish(Writer *writer, const Provenance *provenance, Error *error) {
    return !writer->state || writer->place.format->finish(writer->state, provenance, error);
}

ShortText writer_identity(const Writer *writer) {
    return staged_identity(&writer->staged);
}

bool writer_commit(Writer *writer, Error *error) {
    return writer_check(&writer->place, error) && staged_commit(&writer->staged, error);
}

void writer_close(Writer *writer) {
    if (writer) {
        strip_writer_free(writer->strips);
        if (writer->state) {
            writer->place.format->release(writer->state);
        }
        staged_close(&writer->staged);
        free(writer);
    }
}
