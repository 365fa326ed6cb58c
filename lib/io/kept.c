#include "lib/io/kept.h"

#include "lib/base/system.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

Kept *kept_for_part(const FileArray *file, int64_t first, Kept *own) {
    return first == 0 && file->kept ? file->kept : own;
}

void *kept_room(Kept *kept, int64_t bytes, Error *error) {
    if (bytes > kept->room_bytes) {
        release_pages(kept->room, kept->room_bytes);
        kept->room = allocate_pages(bytes, error);
        kept->room_bytes = kept->room ? bytes : 0;
        madvise(kept->room, (size_t)kept->room_bytes, MADV_NOHUGEPAGE);
    }
    return kept->room;
}

const FileArray *kept_source(Kept *kept, const DataRoots *roots, const char *path,
                             const char *dataset, Error *error) {
    FileArray *source = kept->source;
    if (source && strcmp(source->path.text, path) == 0 &&
        strcmp(source->dataset + (dataset[0] != '/'), dataset) == 0) { // opening adds the slash
        return source;
    }
    if (!kept_conclude(kept, error)) {
        return NULL;
    }
    file_array_close(source);
    kept->of_source = kept->of_source ? kept->of_source : allocate(1, sizeof(Kept), error);
    kept->source = kept->of_source ? file_array_open(roots, path, dataset, error) : NULL;
    if (kept->source) {
        kept->source->kept = kept->of_source;
        kept->of_source->reads_bands = kept->reads_bands;
        kept->of_source->spill = kept->spill;
    }
    return kept->source;
}

bool kept_conclude(Kept *kept, Error *error) {
    const bool ok = (!kept->of_source || kept_conclude(kept->of_source, error)) &&
                    (!kept->conclude || kept->conclude(kept, error));
    kept->conclude = NULL;
    return ok;
}

void kept_clear(Kept *kept) {
    if (kept->of_source) {
        kept_clear(kept->of_source);
    }
    free(kept->of_source);
    file_array_close(kept->source);
    release_pages(kept->room, kept->room_bytes);
    *kept = (Kept){0};
}
