// The folders and files of a Zarr store. Only entries with a store's own names are touched, and no
// link is followed.
#pragma once

#include "lib/file/paths.h"

// Fails if the folder holds anything but the levels and the metadata of one image.
bool tree_check_replaceable(const Path *folder, Error *error);
// Opens a new file by its path from the open folder, and makes the folders on the way. Returns the
// descriptor, or -1 with the cause in errno.
int tree_create_file(int root, const char *path);
// Waits for the disk. Leaves the cause of a failure in errno.
bool tree_sync(int folder);
void tree_empty(int folder);
