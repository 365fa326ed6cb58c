#include "lib/io/csr_group.h"

#include "lib/io/hdf5_contents.h"

#include <string.h>

typedef struct {
    const Path *wanted; // or NULL
    int count;
    Path *found;
} Search;

static void note_group(void *context, const Hdf5Entry *entry) {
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
    Path file;
    Search search = {name ? &wanted : NULL, 0, group};
    if (!path_resolve_file(roots, path, &file, error) ||
        !hdf5_visit_contents(&file, note_group, &search, error)) {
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
