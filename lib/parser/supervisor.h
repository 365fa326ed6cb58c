// What runs in the zygote. It forks a parser for each socket that the daemon offers, and kills one
// that exceeds its limits or whose socket the daemon has shut.
#pragma once

#include "lib/parser/child.h"

typedef struct {
    const ParserProgram *program;
    const DataRoots *roots;
    // The processor time that a parser may take between two heartbeats, and its resident memory.
    // Both grow with the bytes that it has in hand.
    int64_t seconds, memory;
} ParserOptions;

typedef enum { END_BY_SIGNAL, END_BY_ERRNO, END_BY_TIME, END_BY_MEMORY } EndCause;

// The zygote sends this on a parser's socket when the parser has ended.
typedef struct {
    int cause;  // an EndCause
    int number; // of the signal, or the errno
} ParserEnd;

_Noreturn void supervisor_run(int daemon, const ParserOptions *options);
