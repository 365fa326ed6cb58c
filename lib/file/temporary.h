// The hidden files and folders in which outputs are written until they are complete. The writer
// holds a lock on each, so that a killed process's leftovers can be told from files in use.
#pragma once

#include "lib/file/paths.h"

#include <sys/stat.h>

// Makes a hidden file, or a hidden folder if `mode` has S_IFDIR, in `folder`. Returns a descriptor
// that holds the lock, or a negative number with the cause in errno.
int temporary_create(const Path *folder, mode_t mode, Path *temporary);
// In a folder this removes only slices and the files of a store, so that no other file can be lost.
void temporary_remove(const Path *temporary);

// Replaces the slices in `folder` by those in the temporary folder, which must be complete. The
// folder never shows old and new slices together. If the process dies meanwhile, temporaries_clear
// finishes the exchange. Leaves the cause of a failure in errno.
bool temporary_exchange_slices(const Path *temporary, const Path *folder);
// Whether such an exchange has begun in the folder, which then shows only some of its slices.
bool temporaries_are_exchanging(const Path *folder);

// Removes the leftovers in a folder, and finishes an interrupted exchange of slices.
void temporaries_clear(const Path *folder);
// Like temporaries_clear, in the roots and their subfolders. The search has a short time limit.
void temporaries_clear_under(const DataRoots *roots);
