#include "server/settings.h"

#include "lib/base/numbers.h"
#include "lib/base/text.h"
#include "server/settings_file.h"

#include <getopt.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#define HELP_INDENT 20

typedef enum { TEXT, FOLDERS, BYTES, BYTES_OR_AUTO, COUNT, CHOICE, BOOLEAN } SettingKind;

typedef struct {
    const char *name;
    SettingKind kind;
    size_t offset;
    const char *argument; // for --help; the choices, between bars, of a CHOICE or a BOOLEAN
    const char *fallback;
    const char *help;
} Setting;

#define AT(member) offsetof(Settings, member)

static const Setting SETTINGS[] = {
    {"listen", TEXT, AT(listen), "HOST:PORT", "127.0.0.1:8470",
     "Port 0 picks a free one. Beyond loopback it needs --token-file."},
    {"data-root", FOLDERS, AT(roots), "DIR", "",
     "A folder that jobs may read and write; repeatable. Default: the working directory."},
    {"device", TEXT, AT(device), "WHICH", "auto",
     "An index, gpu, cpu or part of a name; auto is the best GPU, else the CPU."},
    {"device-memory", BYTES_OR_AUTO, AT(device_memory), "SIZE", "auto",
     "As 512M or 8G; auto is 85 % of a GPU's memory, or 40 % of the machine's for a CPU."},
    {"host-memory", BYTES_OR_AUTO, AT(host_memory), "SIZE", "auto",
     "For arrays and cached files that the device cannot hold; auto is a third."},
    {"scratch-dir", TEXT, AT(scratch_dir), "DIR", "auto",
     "For a job's own data that fit neither memory; auto is TMPDIR, else /var/tmp."},
    {"state-dir", TEXT, AT(state_dir), "DIR", "",
     "Keep a journal of the jobs here, so that they outlast a restart."},
    {"token-file", TEXT, AT(token_file), "FILE", "",
     "Demand the bearer token that this file holds, which must be closed to others."},
    {"local-users", CHOICE, AT(local_users), "owner|all", "owner",
     "Whom to serve without a token: the daemon's own user and root, or every user."},
    {"tls-certificate", TEXT, AT(tls_certificate), "FILE", "",
     "Serve HTTPS with this PEM certificate, followed by its chain."},
    {"tls-key", TEXT, AT(tls_key), "FILE", "", "Its private key, in PEM and without a passphrase."},
    {"fft", CHOICE, AT(fft), "auto|clfft|vkfft", "auto",
     "auto is VkFFT on a GPU or Intel's runtime, else clFFT; and a kernel of our own to filter "
     "views."},
    {"kernels", CHOICE, AT(kernels), "auto|cpu|gpu", "auto",
     "The variant of the kernels. Forcing one is for testing."},
    {"sync-outputs", BOOLEAN, AT(sync_outputs), "false|true", "true",
     "Wait for the disk before a new file gets its name, so that it outlasts a power cut. The bare "
     "flag means true."},
    {"stop-with-parent", BOOLEAN, AT(stops_with_parent), "false|true", "false",
     "Stop when the program that started the daemon has ended, even if that was killed."},
    {"max-body", BYTES, AT(limits.body), "SIZE", "16M", "The largest JSON request."},
    {"max-upload", BYTES_OR_AUTO, AT(limits.upload), "SIZE", "auto",
     "The largest upload; auto is whatever the memory budgets hold."},
    {"max-json-depth", COUNT, AT(limits.json_depth), "N", "32",
     "How deep a request's JSON may nest."},
    {"max-json-values", COUNT, AT(limits.json_values), "N", "1000000",
     "The most values in a request's JSON."},
    {"max-axes", COUNT, AT(limits.axes), "N", "8", "The most axes of an array; never over 8."},
    {"max-array", BYTES, AT(limits.array), "SIZE", "16T",
     "The largest array that is read, written or uploaded."},
    {"max-unwritten", BYTES, AT(limits.unwritten), "SIZE", "64G",
     "How much an all but empty HDF5 dataset may declare."},
    {"max-expression", COUNT, AT(limits.expression), "N", "32768",
     "The most characters in an expression."},
    {"max-parser-seconds", COUNT, AT(limits.parser_seconds), "N", "10",
     "The processor time that parsing a job's files may take without progress."},
    {"max-parser-memory", BYTES, AT(limits.parser_memory), "SIZE", "2G",
     "The memory that parsing a job's files may take, beyond that for decoding."},
    {"max-queue", COUNT, AT(limits.queue), "N", "1000", "The most jobs that may wait."},
    {"max-history", COUNT, AT(limits.history), "N", "1000",
     "How many finished jobs can still be read."},
    {"max-connections", COUNT, AT(limits.connections), "N", "256", "The most clients at once."},
    {"idle-seconds", COUNT, AT(limits.idle_seconds), "N", "300",
     "How long a connection may be silent. Waiting for a job does not count."},
    {"lag-seconds", COUNT, AT(limits.lag_seconds), "N", "10",
     "How far an upload or a download may lag before others can take its memory."},
    {"stall-seconds", COUNT, AT(limits.stall_seconds), "N", "60",
     "How long the device may be held without progress before the daemon is unhealthy."},
};

// getopt_long gives a setting's flag as FIRST_SETTING plus its index, and a command as itself.
enum { FLAG_CONFIG = 256, FIRST_SETTING };
static const struct option OTHER_FLAGS[] = {
    {"help", no_argument, NULL, COMMAND_HELP},
    {"version", no_argument, NULL, COMMAND_VERSION},
    {"list-ops", no_argument, NULL, COMMAND_LIST_OPS},
    {"list-devices", no_argument, NULL, COMMAND_LIST_DEVICES},
    {"config", required_argument, NULL, FLAG_CONFIG},
    {0}};

static bool refuse_name(const char *name, Error *error) {
    NearestName nearest = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
        nearest_name_offer(&nearest, SETTINGS[i].name);
    }
    return FAIL(error, ERROR_UNKNOWN_PARAMETER,
                "There is no setting \"%s\". Did you mean \"%s\"? --help lists them.", name,
                nearest.best);
}

// A file may have underscores for dashes.
static const Setting *find_setting(const char *name, Error *error) {
    ShortText dashed = {""};
    text_append(dashed.text, sizeof dashed.text, "%s", name);
    for (char *at = dashed.text; (at = strchr(at, '_'));) {
        *at = '-';
    }
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
        if (strcmp(SETTINGS[i].name, dashed.text) == 0) {
            return &SETTINGS[i];
        }
    }
    refuse_name(name, error);
    return NULL;
}

static bool parse_choice(const char *choices, const char *text, int *index) {
    for (*index = 0; *choices; ++*index) {
        const size_t length = strcspn(choices, "|");
        if (length == strlen(text) && strncasecmp(choices, text, length) == 0) {
            return true;
        }
        choices += length + (choices[length] == '|');
    }
    return false;
}

static bool apply(Settings *settings, const Setting *setting, const char *text, Error *error) {
    if (!text[0]) { // An unset shell variable must not switch the token or TLS off.
        return FAIL(error, ERROR_MISSING_PARAMETER,
                    "%s needs a value. Give one, or leave the setting out.", setting->name);
    }
    void *value = (char *)settings + setting->offset;
    int64_t *number = value;
    const char *wanted = setting->argument;
    bool ok = true;
    switch (setting->kind) {
    case TEXT:
        ok = snprintf(((Path *)value)->text, PATH_MAX, "%s", text) < PATH_MAX;
        wanted = "under 4096 characters";
        break;
    case FOLDERS:
        return data_roots_add(value, text, error);
    case BYTES_OR_AUTO:
    case BYTES:
        *number = 0;
        ok = (setting->kind == BYTES_OR_AUTO && strcasecmp(text, "auto") == 0) ||
             (parse_bytes(text, number) && *number >= (setting->kind == BYTES ? KIB : 64 * KIB));
        wanted = setting->kind == BYTES ? "a size of at least 1K"
                                        : "a size of at least 64K, as 512M or 8G";
        break;
    case COUNT:
        ok = parse_integer(text, number) && *number >= 1 && *number <= 1000000000;
        wanted = "a whole number from 1 to 1000000000";
        break;
    case CHOICE:
    case BOOLEAN:
        ok = parse_choice(setting->argument, text, value);
        break;
    }
    return ok || FAIL(error, ERROR_INVALID_VALUE, "%s must be %s, not \"%.200s\".", setting->name,
                      wanted, text);
}

typedef struct {
    Settings *settings;
    bool is_set[COUNT_OF(SETTINGS)];
} FileReading;

static bool apply_line(void *context, const char *name, const char *text, Error *error) {
    FileReading *reading = context;
    const Setting *setting = find_setting(name, error);
    if (!setting) {
        return false;
    }
    if (reading->is_set[setting - SETTINGS] && setting->kind != FOLDERS) {
        return FAIL(error, ERROR_REPEATED_PARAMETER, "%s is set twice. Keep one of the lines.",
                    setting->name);
    }
    reading->is_set[setting - SETTINGS] = true;
    return apply(reading->settings, setting, text, error);
}

static bool refuse_flag(int flag, const char *word, Error *error) {
    if (flag == ':') {
        return FAIL(error, ERROR_MISSING_PARAMETER, "%s needs a value.", word);
    }
    if (!text_starts_with(word, "--")) {
        return FAIL(error, ERROR_INVALID_VALUE, "\"%s\" is not a flag. --help lists them.", word);
    }
    ShortText name = {""};
    text_append(name.text, sizeof name.text, "%.*s", (int)strcspn(word + 2, "="), word + 2);
    return refuse_name(name.text, error);
}

// The first pass takes only --config, and the second takes all else.
static bool read_flags(Settings *settings, Command *command, int argc, char **argv, bool config,
                       Error *error) {
    struct option flags[COUNT_OF(SETTINGS) + COUNT_OF(OTHER_FLAGS)];
    for (int i = 0; i < (int)COUNT_OF(SETTINGS); i++) {
        flags[i] = (struct option){
            SETTINGS[i].name, SETTINGS[i].kind == BOOLEAN ? optional_argument : required_argument,
            NULL, FIRST_SETTING + i};
    }
    memcpy(flags + COUNT_OF(SETTINGS), OTHER_FLAGS, sizeof OTHER_FLAGS);
    bool has_roots = false;
    bool ok = true;
    for (optind = 0; ok && max64(optind, 1) < argc;) {
        const char *word = argv[max64(optind, 1)];
        const int flag = getopt_long(argc, argv, "+:h", flags, NULL);
        if (flag >= FIRST_SETTING) {
            const Setting *setting = &SETTINGS[flag - FIRST_SETTING];
            const char *value = optarg                                    ? optarg
                                : optind < argc && argv[optind][0] != '-' ? argv[optind++]
                                                                          : "true";
            // Flags replace the file's roots.
            if (!config && setting->kind == FOLDERS && !has_roots) {
                data_roots_clear(&settings->roots);
                has_roots = true;
            }
            ok = config || apply(settings, setting, value, error);
        } else if (flag == FLAG_CONFIG) {
            ok = !config || settings_file_read(optarg, apply_line,
                                               &(FileReading){.settings = settings}, error);
        } else if (flag == -1 || flag == ':' || flag == '?') {
            ok = refuse_flag(flag, word, error);
        } else {
            *command = flag == 'h' ? COMMAND_HELP : (Command)flag;
        }
    }
    return ok;
}

bool settings_read(Settings *settings, Command *command, int argc, char **argv, Error *error) {
    *settings = (Settings){0};
    *command = COMMAND_SERVE;
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
        if (SETTINGS[i].fallback[0] &&
            !apply(settings, &SETTINGS[i], SETTINGS[i].fallback, error)) {
            return false;
        }
    }
    return read_flags(settings, command, argc, argv, true, error) &&
           read_flags(settings, command, argc, argv, false, error) &&
           (settings->roots.count > 0 || data_roots_add(&settings->roots, ".", error));
}

// Prints two columns, which help2man turns into the man page.
static void print_entry(const char *flag, const char *argument, const char *help,
                        const char *fallback) {
    printf("  --%s%s%s\n%*s%s%s%s%s\n", flag, argument[0] ? " " : "", argument, HELP_INDENT, "",
           help, fallback[0] ? " Default: " : "", fallback, fallback[0] ? "." : "");
}

void settings_print_help(void) {
    fputs("Usage: tomod [--setting value]...\n"
          "Serves tomographic reconstruction over HTTP, on one OpenCL device.\n\nOptions:\n",
          stdout);
    print_entry("config", "FILE",
                "Read settings from a file of name = value lines. Flags override it.", "");
    for (const Setting *setting = SETTINGS; setting < SETTINGS + COUNT_OF(SETTINGS); setting++) {
        print_entry(setting->name, setting->argument, setting->help, setting->fallback);
    }
    print_entry("list-ops", "", "Print what GET /v1/ops would, and exit. It needs no device.", "");
    print_entry("list-devices, --version, --help", "", "Print that and exit.", "");
}
