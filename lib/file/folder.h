// Listing a folder under a data root.
#pragma once

#include "lib/file/paths.h"

#include <dirent.h>
#include <stdint.h>

typedef struct {
    int count;
    struct dirent **entries;
} FolderListing;

// Lists the entries that are not hidden, in natural order, so that 2 comes before 10.
bool folder_list(const Path *folder, FolderListing *listing, Error *error);
void folder_listing_release(FolderListing *listing);

typedef struct {
    const char *name;
    bool is_folder;
    int64_t bytes;
    int64_t modified; // seconds since 1970
} FolderEntry;

typedef void (*FolderVisitor)(void *context, const FolderEntry *entry);

// Visits the files and folders of a resolved path in natural order. Leaves out special files, and
// links that lead out of the roots.
bool folder_visit(const DataRoots *roots, const Path *folder, FolderVisitor visit, void *context,
                  Error *error);
