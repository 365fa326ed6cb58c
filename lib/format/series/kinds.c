// Telling flats and darks from projections by the words in their names.

#include "lib/format/series/names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *const FIELD_WORDS[FRAME_KINDS] = {
    [FRAME_FLAT] = " flat flats flatfield flatfields ff white whites whitefield bright brights "
                   "brightfield ob obs open openbeam ref refs refhst reference bak i0 io ",
    [FRAME_DARK] = " dark darks darkfield darkfields darkcurrent darkend darkhst df dc di dk drk ",
};
// These may stand beside such a word.
static const char QUALIFIERS[] = " field fields beam current before after pre post start begin end "
                                 "initial final img image images im frame frames data avg average "
                                 "mean median ms s a b hst tif tiff fits fit fts fz edf mrc ";

typedef struct {
    char text[64]; // in lower case, with a space on both sides
    long number;   // that follows the word, or -1
    bool has_last_number;
} Word;

// A capital after a small letter starts a new word. Returns what follows the word, or NULL.
static const char *next_word(const char *at, Word *word) {
    while (*at && !isalpha((unsigned char)*at)) {
        at++;
    }
    if (!*at) {
        return NULL;
    }
    *word = (Word){" ", .number = -1};
    const bool is_i0 =
        tolower((unsigned char)at[0]) == 'i' && at[1] == '0' && !isdigit((unsigned char)at[2]);
    size_t length = 1;
    do {
        if (length < sizeof word->text - 2) {
            word->text[length++] = (char)tolower((unsigned char)*at);
        }
        at++;
    } while (is_i0 ? length < 3
                   : isalpha((unsigned char)*at) &&
                         !(isupper((unsigned char)*at) && islower((unsigned char)at[-1])));
    word->text[length] = ' ';
    const char *digits = at + strspn(at, "_- ");
    if (isdigit((unsigned char)*digits)) {
        char *end = NULL;
        word->number = strtol(digits, &end, 10);
        word->has_last_number = !strpbrk(end, "0123456789");
    }
    return at;
}

bool name_has_word(const char *name, const char *list) {
    Word word;
    while ((name = next_word(name, &word))) {
        if (strstr(list, word.text)) {
            return true;
        }
    }
    return false;
}

bool name_has_field_word(const char *name) {
    return name_has_word(name, FIELD_WORDS[FRAME_FLAT]) ||
           name_has_word(name, FIELD_WORDS[FRAME_DARK]);
}

static FrameKind word_kind(const char *word) {
    return strstr(FIELD_WORDS[FRAME_DARK], word)   ? FRAME_DARK
           : strstr(FIELD_WORDS[FRAME_FLAT], word) ? FRAME_FLAT
                                                   : FRAME_PROJECTION;
}

// "scan2_flat_1" has not the word of "scan1_001". In "testbak", the word is "bak".
static bool is_samples_word(Word *word, const char *sample) {
    Word own;
    Word rest = *word;
    while ((sample = next_word(sample, &own))) {
        const size_t length = strlen(own.text) - 1;
        if (strcmp(own.text, word->text) == 0) {
            return own.has_last_number || own.number < 0 || word->number < 0 ||
                   word->has_last_number || own.number == word->number;
        }
        const ShortText ending = strncmp(own.text, word->text, length) == 0
                                     ? short_text(" %s", word->text + length)
                                     : (ShortText){"?"};
        if (strlen(ending.text) > strlen(" ob ") && word_kind(ending.text) != FRAME_PROJECTION) {
            memcpy(rest.text, ending.text, sizeof rest.text);
        }
    }
    *word = rest;
    return false;
}

FrameKind name_kind(const char *name, const char *sample) {
    FrameKind kind = FRAME_PROJECTION;
    Word word;
    while ((name = next_word(name, &word))) {
        if (is_samples_word(&word, sample) || strstr(QUALIFIERS, word.text)) {
            continue;
        }
        const FrameKind own = word_kind(word.text);
        if (own == FRAME_PROJECTION) {
            return FRAME_PROJECTION;
        }
        kind = own > kind ? own : kind; // "dark_ref" is a dark
    }
    return kind;
}

// The sample may itself be called "white_oak".
const char *names_find_sample(const FrameFile *files, int count) {
    const char *sample = "";
    int fewest = 0;
    for (const FrameFile *file = files; file < files + count; file++) {
        if (!file->is_wanted || name_kind(file->name, "") != FRAME_PROJECTION) {
            continue;
        }
        int doubts = 0;
        Word word;
        for (const char *at = file->name; (at = next_word(at, &word));) {
            doubts += word_kind(word.text) != FRAME_PROJECTION;
        }
        if (!sample[0] || doubts < fewest ||
            (doubts == fewest && name_kind(sample, file->name) != FRAME_PROJECTION)) {
            sample = file->name;
            fewest = doubts;
        }
    }
    return sample;
}
