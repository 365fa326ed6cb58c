#include "server/common/log.h"

#include "lib/base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void log_line(const char *format, ...) {
    char line[1400];
    struct tm now;
    size_t used = strftime(line, sizeof line, "%FT%TZ ", gmtime_r(&(time_t){time(NULL)}, &now));
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + used, sizeof line - used, format, arguments);
    va_end(arguments);
    char *text = text_escape_bytes(line); // This also removes C1 controls that are single bytes.
    for (unsigned char *at = (unsigned char *)text; at && *at; at++) {
        if (at[0] == 0xc2 && at[1] < 0xa0) { // U+0080 to U+009F
            at[0] = at[1] = ' ';
        } else if (*at < ' ' || *at == 0x7f) {
            *at = ' ';
        }
    }
    fprintf(stderr, "%s\n", text ? text : "(no memory for a line)");
    free(text);
}
