// The hidden files and folders that outputs are until they are whole. Their writer holds a lock on
// them, so what a killed process left can be told from what a live one is writing.
#pragma once

#include "lib/io/paths.h"

// Beside `target`. Returns a descriptor that holds the lock, or a negative number.
int temporary_create(const Path *target, bool is_folder, Path *temporary, Error *error);
// Of a folder it removes only frames, so that no other file can be lost.
void temporary_remove(const Path *temporary);
// Where the folder at `target` waits while `temporary` takes its place.
Path temporary_aside(const Path *temporary, const Path *target);

// Removes the leftovers in a folder, and puts back a folder that was left aside.
void temporaries_clear(const Path *folder);
// The same in the roots and the folders below them, as far as a moment's search goes.
void temporaries_clear_under(const DataRoots *roots);
