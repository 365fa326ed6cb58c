#include "server/ops/csr_group.h"

#include "lib/format/catalog.h"
#include "lib/format/formats.h"

#include <string.h>

typedef struct {
    const Path *wanted; // or NULL
    int count;
    Path *found;
} Search;

static void note_group(void *context, const CatalogEntry *entry) {
    Search *search = context;
    Path group = {""};
    text_append(group.text, sizeof group.text, "%.*s",
                (int)(path_name(entry->name) - entry->name) - 1, entry->name);
    if (strcmp(path_name(entry->name), "indptr") == 0 &&
        (!search->wanted || strcmp(search->wanted->text, group.text) == 0)) {
        *search->found = group;
        search->count++;
    }
}

bool csr_group_find(const DataRoots *roots, const char *path, const char *name, Path *group,
                    Error *error) {
    Path wanted = {""};
    if (name) {
        text_append(wanted.text, sizeof wanted.text, "/%s", name + (name[0] == '/'));
        if (text_ends_with(wanted.text, "/")) {
            wanted.text[strlen(wanted.text) - 1] = '\0';
        }
    }
    Search search = {name ? &wanted : NULL, 0, group};
    Reader *reader = reader_open(roots, path, NULL, error);
    const Path file = reader ? reader_info(reader)->path : wanted;
    const bool ok = reader &&
                    (reader_info(reader)->has_datasets ||
                     FAIL(error, ERROR_UNREADABLE_FILE, "%s is not an HDF5 file.", file.text)) &&
                    catalog_list(reader, LIST_ARRAYS, note_group, &search, error);
    reader_close(reader);
    if (!ok) {
        return false;
    }
    if (search.count > 1) {
        return FAIL(error, ERROR_AMBIGUOUS_DATASET,
                    "%s holds several CSR matrices. Set \"dataset\" to a group, such as %.300s.",
                    file.text, group->text);
    }
    return search.count == 1 ||
           FAIL(error, ERROR_NO_SUCH_DATASET,
                "%s has no group %.300s%swith data, indices, indptr and shape in it.", file.text,
                wanted.text, wanted.text[0] ? " " : "");
}
