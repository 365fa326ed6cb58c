#include "server/engine/decompression.h"

#include "lib/base/digest.h"
#include "lib/base/system.h"
#include "lib/format/decompress.h"
#include "server/engine/intermediate.h"

#include <stdlib.h>
#include <string.h>

typedef struct DecompressedCopy {
    uint64_t origin; // A copy outlasts its reader if the op plans anew.
    Box box;
    Intermediate elements;
    struct DecompressedCopy *next;
} DecompressedCopy;

static uint64_t origin_of(const Reader *file) {
    const ReaderInfo *info = reader_info(file);
    const uint64_t of_files = stamps_digest(reader_files(file), DIGEST_START ^ info->view);
    return digest_bytes(of_files, info->dataset, strlen(info->dataset));
}

Source decompressed_source(const Call *call, const Source *source) {
    Source copied = *source;
    for (DecompressedCopy *copy = call->copies; copy; copy = copy->next) {
        Box within;
        if (source->file && copy->origin == origin_of(source->file) &&
            box_locate(&copy->box, &source->selection.box, &within)) {
            copied.selection.box = within;
            copied.file = NULL;
            copied.intermediate = &copy->elements;
            break;
        }
    }
    return copied;
}

static bool needs_copy(const Call *call, const Source *source) {
    if (!source->file || !reader_is_compressed(source->file) ||
        box_count(&source->selection.box) == 0 || !decompressed_source(call, source).file) {
        return false;
    }
    Box within;
    Array *cached = cache_find(call->engine.store, source->file, &source->selection.box, &within);
    store_release(call->engine.store, cached);
    return !cached;
}

// Gives no writer, and warns, if the disk has no room.
static bool begin_copy_on_disk(Call *call, const Source *source, Writer **writer, Error *error) {
    const Box *box = &source->selection.box;
    DecompressedCopy *copy = allocate(1, sizeof *copy, error);
    if (copy) {
        *copy = (DecompressedCopy){
            origin_of(source->file), *box, {source->dtype, .shape = box_shape(box)}, call->copies};
    }
    if (!copy || !intermediate_allocate_on_disk(call, &copy->elements, error)) {
        CALL_WARN(call,
                  "There is no room to keep the decompressed data, so each slab decompresses them "
                  "again, which is slow. %.300s",
                  error->message);
        free(copy);
        return error->code != ERROR_OUT_OF_MEMORY && error->code != ERROR_CANCELLED;
    }
    call->copies = copy;
    *writer = copy->elements.writer;
    return true;
}

bool decompress_source(Call *call, const Source *source, double share_of_progress, Error *error) {
    if (!needs_copy(call, source)) {
        return true;
    }
    const Engine *engine = &call->engine;
    const Box *box = &source->selection.box;
    const double start = system_seconds();
    Array *entry =
        cache_create(engine->store, source->file, box, store_ample_headroom(engine->store), true);
    Writer *writer = NULL;
    if (!entry && !begin_copy_on_disk(call, source, &writer, error)) {
        return false;
    }
    const Decompression request = {*box,
                                   entry ? array_tensor(entry).host : NULL,
                                   writer,
                                   clamp64(engine->host->limit / 4, 16 * MIB, GIB),
                                   engine->scratch_folder,
                                   call_take_progress(call, share_of_progress)};
    if (!entry && !request.writer) {
        return true;
    }
    const bool ok = reader_decompress(source->file, &request, error);
    if (entry) {
        if (ok) {
            cache_publish(engine->store, entry);
        }
        store_unpin(engine->store, entry);
        store_release(engine->store, entry);
    }
    tally_add(&call->tally,
              (Tally){.read_s = system_seconds() - start,
                      .bytes_read = reader_stored_bytes(source->file, box_count(box))});
    return ok || BLAME(error, source->field);
}

static bool is_read_from(const Pass *pass, uint64_t origin) {
    for (; pass; pass = pass->next) {
        for (int i = 0; i < pass_source_count(pass); i++) {
            if (pass->sources[i].file && origin_of(pass->sources[i].file) == origin) {
                return true;
            }
        }
    }
    return false;
}

void free_decompressed_copies(Call *call, const Pass *first) {
    for (DecompressedCopy **link = &call->copies; *link;) {
        if (is_read_from(first, (*link)->origin)) {
            link = &(*link)->next;
        } else {
            DecompressedCopy *copy = *link;
            *link = copy->next;
            intermediate_free(call, &copy->elements);
            free(copy);
        }
    }
}
