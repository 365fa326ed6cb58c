#include "server/common/log.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

void log_line(const char *format, ...) {
    char line[1400];
    struct tm now;
    size_t used = strftime(line, sizeof line, "%FT%TZ ", gmtime_r(&(time_t){time(NULL)}, &now));
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + used, sizeof line - used, format, arguments);
    va_end(arguments);
    for (char *at = line; *at; at++) {
        if (iscntrl((unsigned char)*at)) {
            *at = ' ';
        }
    }
    fprintf(stderr, "%s\n", line);
}
