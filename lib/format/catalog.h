// Looking through a file that holds named datasets. In any other file, nothing is found.
#pragma once

#include "lib/format/reader.h"

// An absolute path within a file.
typedef struct {
    char text[LONGEST_DATASET_NAME];
} DatasetName;

DatasetName dataset_under(const char *group, const char *name);
// The path of `name` in the group that holds `dataset`.
DatasetName dataset_beside(const char *dataset, const char *name);

typedef struct {
    const char *name;
    bool is_link;
    bool is_known; // whether the members below are set
    DType dtype;
    Shape shape;
    uint64_t identity; // equal for two names of one dataset
} CatalogEntry;

typedef enum {
    LIST_TOP_NAMES,
    LIST_ALL_NAMES,
    // The datasets of numbers, and whatever else may be one: links, virtual and unreadable
    // datasets.
    LIST_ARRAYS,
} Listing;

typedef void (*CatalogVisitor)(void *context, const CatalogEntry *entry);

// Follows no links, except that LIST_ARRAYS enters groups that lie in other files.
bool catalog_list(const Reader *reader, Listing listing, CatalogVisitor visit, void *context,
                  Error *error);
// Whether the name exists, even if it is a link that leads nowhere.
bool catalog_has(const Reader *reader, const char *name);
// Follows links. The entry is not known if the name leads to no dataset.
CatalogEntry catalog_find(const Reader *reader, const char *name);
// The string in a dataset, or in its attribute if that is not NULL. It is empty if there is none.
// An attribute may also be a group's, and may be up to three numbers, which are given with spaces.
ShortText catalog_text(const Reader *reader, const char *name, const char *attribute);

// Opens a dataset, in a reader that was opened without one.
bool catalog_open(Reader *reader, const char *name, Error *error);
