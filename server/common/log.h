// The daemon's log, on stderr.
#pragma once

#include "lib/base/error.h"

// One line, after the time. Control characters become spaces, so that no input can forge a line.
void log_line(const char *format, ...) PRINTF_LIKE(1);
