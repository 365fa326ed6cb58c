// What tomo does besides ops: jobs, arrays and the device of a running daemon.
#pragma once

#include "clients/common/connection.h"

typedef struct {
    const char *name, *arguments, *help;
    int fewest, most; // arguments
    bool (*run)(Connection *connection, const Options *options, Words arguments, Error *error);
    bool works_alone; // it has a meaning for a private daemon
} Command;

// From 0; NULL past the last.
const Command *command_at(int index);
const Command *command_find(const char *name);
bool command_run(const Command *command, const Options *options, Words arguments, Error *error);

// In transfers.c.
bool put_array(Connection *connection, const Options *options, Words arguments, Error *error);
bool get_array(Connection *connection, const Options *options, Words arguments, Error *error);
// An array's address. The name may have the @ that it needs as an op's input.
Address array_address(const char *name);
