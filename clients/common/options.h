// What the command line says to tomo itself, apart from what it says to an op.
#pragma once

#include "lib/base/error.h"

#include <stdint.h>

#define MOST_DAEMON_WORDS 32

typedef struct {
    char **items;
    int count;
} Words;

typedef struct {
    const char *server, *token_file, *ca_file; // or NULL
    const char *like, *summary;                // or NULL
    bool json, quiet, detach, skip_done, help, version;
    bool overwrites; // --overwrite, which is among the op's words and is known once they are read
    int64_t parts;   // for Slurm; else 0
    const char *daemon_words[MOST_DAEMON_WORDS]; // flags and values for a private daemon
    int daemon_word_count;
    Words words;  // the op or command, and all that is its own
    Words sbatch; // after --
} Options;

// Reorders `argv`, into which the options point.
bool options_read(Options *options, int argc, char **argv, Error *error);
// tomo's own flags, from 0; NULL past the last.
const char *options_flag_at(int index);
