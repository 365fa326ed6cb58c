// The zygote is a small process from which the parsers are forked. The daemon cannot fork them
// itself: it has threads, a driver's state and secrets. The zygote and its parsers die with the
// daemon, even after kill -9. A process has at most one zygote.
#pragma once

#include "lib/parser/supervisor.h"

// Call this before any thread starts, and before any secret is read.
bool zygote_start(const ParserOptions *options, Error *error);
// Also kills the parsers that are left. Does nothing if there is no zygote.
void zygote_stop(void);
// Fails if the zygote has been killed, since no file can be read without it.
bool zygote_check(Error *error);
const ParserOptions *zygote_options(void);
// Asks for a parser, without waiting for it. Returns its socket, or -1 with the cause in errno.
int zygote_fork(void);
