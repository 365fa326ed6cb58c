// Other programs: found, started and heard. No shell ever sees their arguments.
#pragma once

#include "lib/base/error.h"
#include "lib/file/paths.h"

#include <sys/types.h>

// This program's own file.
Path process_self(void);
// The tomod beside it, or else that name alone, for the PATH.
Path process_tomod(void);

// Starts a program in a process group of its own, so that Ctrl-C reaches only us. It is told to
// stop when we end. The three descriptors become its standard ones; -1 stands for /dev/null.
pid_t process_start(const char *const *words, int input, int output, int messages, Error *error);
// Its exit status, or 128 and the signal that ended it.
int process_wait(pid_t process);
// Runs a program to its end, and gives what it printed; free() it. If it fails, the error quotes
// it.
char *process_output(const char *const *words, Error *error);

// A nameless file in memory; negative with an error.
int memory_file(Error *error);
// All of a regular file as a string; free() it.
char *read_whole(int descriptor, Error *error);

// From now on the first SIGINT or SIGTERM is only noted.
void interrupts_catch(void);
bool interrupted(void);
