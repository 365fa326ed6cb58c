// A tomod that lives as long as one command. It may read and write whatever its user may, so it
// answers only to a token that nobody else sees.
#pragma once

#include "clients/common/options.h"
#include "lib/base/text.h"

#include <sys/types.h>

typedef struct {
    pid_t process; // 0 if none was started
    int log;
    ShortText url, token;
} PrivateDaemon;

// Stop it whether or not this succeeds.
bool private_daemon_start(PrivateDaemon *daemon, const Options *options, Error *error);
void private_daemon_stop(PrivateDaemon *daemon);
// After it failed to answer: ends it, and says what became of it. Always false.
bool private_daemon_explain(PrivateDaemon *daemon, Error *error);
