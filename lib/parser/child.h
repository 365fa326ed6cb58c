// What runs in a parser process: a thread for each connection, which answers its requests in turn.
#pragma once

#include "lib/file/paths.h"
#include "lib/parser/message.h"

typedef struct {
    const DataRoots *roots;
    Message request, reply;
    int descriptor; // one that came with the request, which the program then owns; or -1
    char *window;   // the connection's shared memory, or NULL
} ParserCall;

typedef struct {
    // Runs once, in the zygote. Adds the folders from which `answer` may load code.
    void (*prepare)(DataRoots *libraries);
    void (*answer)(ParserCall *call);
} ParserProgram;

// Serves the connections that are offered on `control`, until the daemon lets go of that.
_Noreturn void child_serve(int control, const ParserProgram *program, const DataRoots *roots);
