// A scanner's header: lines of "key=value" under lines of "[section]". The case of sections and
// keys does not matter, and numbers may have decimal commas.
#pragma once

#include "lib/base/text.h"

typedef struct {
    const char *path; // for messages
    const char *text;
} Header;

// The value without the spaces around it. It is empty if the key is absent.
ShortText header_text(const Header *header, const char *section, const char *key);
// Whether the value is this word, in any case.
bool header_says(const Header *header, const char *section, const char *key, const char *word);
// NAN unless the value is a number.
double header_number(const Header *header, const char *section, const char *key);
// These two fail unless the value is above 0. A count must also be whole.
bool header_positive(const Header *header, const char *section, const char *key, double *value,
                     Error *error);
bool header_count(const Header *header, const char *section, const char *key, int64_t *count,
                  Error *error);
// Refuses a scan that the key shows to be of this kind, such as "a helical scan". Returns false.
bool header_refuse_kind(const Header *header, const char *section, const char *key,
                        const char *kind, Error *error);

// NAN unless the text is a finite number, with a decimal point or a decimal comma.
double number_with_any_mark(ShortText text);
