// The daemon's log, on stderr.
#pragma once

#include "lib/base/error.h"

// One line, after the time. Control characters become spaces, and bytes that are not UTF-8 become
// '?', so that no input can forge a line or steer a terminal.
void log_line(const char *format, ...) PRINTF_LIKE(1);
