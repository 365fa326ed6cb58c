// Taking from a parser process the rights that it does not need.
#pragma once

#include "lib/file/paths.h"

// A sanitizer must read /proc and write its reports, so such a build confines nothing.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define IS_SANITIZED true
#else
#define IS_SANITIZED false
#endif

// Whether this kernel has Landlock, and lets the process use it.
bool can_confine(void);
// Adds the folders in which the dynamic linker finds libraries.
void add_library_folders(DataRoots *folders);
// From now on the process can only read, and only under the roots and the library folders. Newer
// kernels also deny it TCP, and signals to other processes. Does nothing unless can_confine.
bool confine(const DataRoots *roots, const DataRoots *libraries);
