#include "lib/format/catalog.h"

#include "lib/format/format.h"

#include <stdio.h>

DatasetName dataset_under(const char *group, const char *name) {
    DatasetName under = {""};
    text_append(under.text, sizeof under.text, "%s/%s", group, name);
    return under;
}

DatasetName dataset_beside(const char *dataset, const char *name) {
    DatasetName beside = {""};
    text_append(beside.text, sizeof beside.text, "%.*s%s", (int)(path_name(dataset) - dataset),
                dataset, name);
    return beside;
}

bool catalog_list(const Reader *reader, Listing listing, CatalogVisitor visit, void *context,
                  Error *error) {
    return !reader->format->catalog ||
           reader->format->catalog->list(reader, listing, visit, context, error);
}

bool catalog_has(const Reader *reader, const char *name) {
    return reader->format->catalog && reader->format->catalog->has(reader, name);
}

CatalogEntry catalog_find(const Reader *reader, const char *name) {
    return reader->format->catalog ? reader->format->catalog->find(reader, name)
                                   : (CatalogEntry){.name = name};
}

ShortText catalog_text(const Reader *reader, const char *name, const char *attribute) {
    const CatalogMethods *catalog = reader->format->catalog;
    return catalog && catalog->text ? catalog->text(reader, name, attribute) : (ShortText){""};
}

bool catalog_open(Reader *reader, const char *name, Error *error) {
    if (snprintf(reader->info.dataset, LONGEST_DATASET_NAME, "%s%s", name[0] == '/' ? "" : "/",
                 name) >= LONGEST_DATASET_NAME) {
        return FAIL(error, ERROR_TOO_LARGE, "A dataset's name can have at most %d bytes.",
                    LONGEST_DATASET_NAME - 1);
    }
    return reader->format->catalog->open(reader, error);
}
