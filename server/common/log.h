// The daemon's log, on stderr.
#pragma once

#include "lib/base/error.h"

// Prints the time and one line. Control characters become spaces, and bytes that are not UTF-8 are
// escaped, so that no input can forge a line or steer a terminal.
void log_line(const char *format, ...) PRINTF_LIKE(1);
