#include "clients/common/options.h"

#include "lib/base/numbers.h"
#include "lib/base/text.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define MOST_PARTS 1000 // the size of an array job that Slurm allows by default

typedef enum { SWITCH, TEXT, PARTS, FOR_DAEMON, DAEMON_BOOLEAN } OptionKind;

typedef struct {
    const char *flag;
    OptionKind kind;
    size_t offset;
} Option;

#define AT(member) offsetof(Options, member)

static const Option OPTIONS[] = {
    {"--server", TEXT, AT(server)},
    {"--token-file", TEXT, AT(token_file)},
    {"--ca-file", TEXT, AT(ca_file)},
    {"--json", SWITCH, AT(json)},
    {"--quiet", SWITCH, AT(quiet)},
    {"--detach", SWITCH, AT(detach)},
    {"--like", TEXT, AT(like)},
    {"--skip-done", SWITCH, AT(skip_done)},
    {"--summary", TEXT, AT(summary)},
    {"--help", SWITCH, AT(help)},
    {"-h", SWITCH, AT(help)},
    {"--version", SWITCH, AT(version)},
    {"--slurm", PARTS, 0},
    {"--device", FOR_DAEMON, 0},
    {"--device-memory", FOR_DAEMON, 0},
    {"--host-memory", FOR_DAEMON, 0},
    {"--scratch-dir", FOR_DAEMON, 0},
    {"--sync-outputs", DAEMON_BOOLEAN, 0},
};

const char *options_flag_at(int index) {
    return (size_t)index < COUNT_OF(OPTIONS) ? OPTIONS[index].flag : NULL;
}

static const Option *find_option(const char *word) {
    const size_t length = strcspn(word, "=");
    for (size_t i = 0; i < COUNT_OF(OPTIONS); i++) {
        if (strlen(OPTIONS[i].flag) == length && strncmp(OPTIONS[i].flag, word, length) == 0) {
            return &OPTIONS[i];
        }
    }
    return NULL;
}

static bool apply(Options *options, const Option *option, const char *value, Error *error) {
    void *member = (char *)options + option->offset;
    if (option->kind == SWITCH) {
        *(bool *)member = true;
        return !value || FAIL(error, ERROR_MALFORMED_VALUE, "%s takes no value.", option->flag);
    }
    if (!value || !value[0]) {
        return FAIL(error, ERROR_MISSING_PARAMETER, "%s needs a value.", option->flag);
    }
    if (option->kind == TEXT) {
        *(const char **)member = value;
        return true;
    }
    if (option->kind == PARTS) {
        return (parse_integer(value, &options->parts) && options->parts >= 1 &&
                options->parts <= MOST_PARTS) ||
               FAIL(error, ERROR_MALFORMED_VALUE,
                    "--slurm takes the number of parts, from 1 to %d, not \"%.100s\".", MOST_PARTS,
                    value);
    }
    if (options->daemon_word_count == MOST_DAEMON_WORDS) {
        return FAIL(error, ERROR_REPEATED_PARAMETER, "%s is given too often.", option->flag);
    }
    options->daemon_words[options->daemon_word_count++] = option->flag;
    options->daemon_words[options->daemon_word_count++] = value;
    return true;
}

static const char *unless_given(const char *given, const char *variable) {
    const char *value = given ? given : getenv(variable);
    return value && value[0] ? value : NULL;
}

static bool settle(Options *options, Error *error) {
    if (options->parts && options->server) {
        return FAIL(error, ERROR_MALFORMED_VALUE,
                    "With --slurm each part has a daemon of its own. Leave --server out.");
    }
    if (options->sbatch.count && !options->parts) {
        return FAIL(error, ERROR_MALFORMED_VALUE,
                    "What follows -- is for sbatch, and needs --slurm.");
    }
    options->server = options->parts ? NULL : unless_given(options->server, "TOMOD_URL");
    options->ca_file = unless_given(options->ca_file, "TOMOD_CA_FILE");
    if (!unless_given(NULL, "TOMOD_TOKEN")) {
        options->token_file = unless_given(options->token_file, "TOMOD_TOKEN_FILE");
    }
    return !options->server || options->daemon_word_count == 0 ||
           FAIL(error, ERROR_MALFORMED_VALUE,
                "%s is for a private daemon, and %.300s runs already. Leave out one of them, or "
                "unset TOMOD_URL.",
                options->daemon_words[0], options->server);
}

// Moves `index` past the next word if that is the value. A bare boolean may stand before a file.
static const char *take_value(const Option *option, int argc, char **argv, int *index) {
    const char *sign = strchr(argv[*index], '=');
    const char *next = *index + 1 < argc ? argv[*index + 1] : NULL;
    if (sign) {
        return sign + 1;
    }
    if (option->kind == DAEMON_BOOLEAN &&
        !(next && (strcasecmp(next, "true") == 0 || strcasecmp(next, "false") == 0))) {
        return "true";
    }
    return option->kind != SWITCH && next ? argv[++*index] : NULL;
}

bool options_read(Options *options, int argc, char **argv, Error *error) {
    *options = (Options){.words = {argv + 1, 0}};
    bool ok = true;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--") == 0) {
            options->sbatch = (Words){argv + i + 1, argc - i - 1};
            break;
        }
        const Option *option = find_option(argv[i]);
        if (!option) {
            options->words.items[options->words.count++] = argv[i];
            continue;
        }
        const char *value = take_value(option, argc, argv, &i);
        Error later; // --json must be seen even after a fault
        ok = apply(options, option, value, ok ? error : &later) && ok;
    }
    return ok && settle(options, error);
}
