#include "clients/common/terminal.h"

#include "lib/base/text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

// A file's name or its contents must not be able to steer the terminal. A control character becomes
// '?', or its escape in JSON. C1 controls are U+0080 to U+009F, or single bytes that are not UTF-8.
void put_printable(FILE *stream, const char *given, bool is_json) {
    char *text = is_json ? strdup(given) : text_escape_bytes(given);
    if (!text) {
        return;
    }

    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        const bool is_c1 = at[0] == 0xc2 && at[1] < 0xa0;
        at += is_c1;
        if (!is_c1 && *at != 0x7f && (*at >= ' ' || *at == '\n')) {
            fputc(*at, stream);
        } else if (is_json) {
            fprintf(stream, "\\u%04x", *at);
        } else {
            fputc('?', stream);
        }
    }
    free(text);
}

void put_text(FILE *stream, const char *text) {
    put_printable(stream, text, false);
}

void report_warning(const char *format, ...) {
    char sentence[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    fputs("tomo: warning: ", stderr);
    put_text(stderr, sentence);
    fputc('\n', stderr);
}
