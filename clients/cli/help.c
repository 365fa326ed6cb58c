#include "clients/cli/help.h"

#include "clients/cli/commands.h"
#include "clients/cli/parameters.h"
#include "clients/common/catalogue.h"

#include <stdlib.h>
#include <string.h>

#define LINE_LENGTH 80
#define SECOND_COLUMN 26

static void print_wrapped(const char *text, int column, int indent) {
    for (bool is_first = true; *text; is_first = false) {
        const int length = (int)strcspn(text, " ");
        if (!is_first && column + 1 + length > LINE_LENGTH) {
            putchar('\n');
            column = 0;
        }
        column +=
            printf("%*s%.*s", column < indent ? indent - column : column > 0, "", length, text);
        text += length + strspn(text + length, " ");
    }
    putchar('\n');
}

static void print_entry(const char *term, const char *meaning) {
    int column = printf("  %s", term);
    if (column > SECOND_COLUMN - 2) {
        putchar('\n');
        column = 0;
    }
    print_wrapped(meaning, column, SECOND_COLUMN);
}

void help_general(void) {
    puts("Usage: tomo OP [INPUT]... [-o OUTPUT] [--PARAMETER VALUE]... [OPTION]...\n"
         "  or:  tomo COMMAND [ARGUMENT]... [OPTION]...\n"
         "Reconstruct and denoise tomographic scans with tomod. Unless a server is named,\n"
         "tomo starts a private daemon for the job, and stops it after.\n\n"
         "Examples:\n"
         "  $ tomo fbp scan.h5 -o volume.h5\n"
         "  $ tomo fbp scanner_folder/ -o volume.h5\n"
         "  $ tomo tv scan.h5 -o slices/ --rows 100:110 --stripes all --dtype uint16\n"
         "  $ tomo fbp scans/*.h5 -o 'rec/{name}.h5' --like tuned.h5 --summary night.csv\n"
         "  $ tomo fbp scan.h5 -o volume.h5 --slurm 8 -- --partition gpu --gpus 1\n\n"
         "Commands:");
    print_entry("ops", "List the ops. tomo OP --help gives each one's parameters.");
    for (int i = 0; command_at(i); i++) {
        ShortText term = {""};
        text_append(term.text, sizeof term.text, "%s %s", command_at(i)->name,
                    command_at(i)->arguments);
        print_entry(term.text, command_at(i)->help);
    }
    puts("\nOptions:");
    print_entry("--server URL", "The daemon to use. Default: TOMOD_URL.");
    print_entry("--token-file FILE",
                "Its token. Default: TOMOD_TOKEN, or the file TOMOD_TOKEN_FILE.");
    print_entry("--ca-file FILE",
                "The certificate to trust for https. Default: TOMOD_CA_FILE, else the system's.");
    print_entry("--json", "Print the job, the reply or the error as one line of JSON.");
    print_entry("--quiet", "Print only warnings and errors.");
    print_entry("--detach",
                "Submit the job to the server or to Slurm, print its id, and do not wait.");
    print_entry("--like FILE", "Take the settings of this earlier output, but not what belonged to "
                               "its scan alone. Flags override them, and null drops one.");
    print_entry(
        "--skip-done",
        "Pass over each input whose output is whole, up to date and made by the same request.");
    print_entry("--summary FILE.csv",
                "Write each scan's centre, confidence, corrections and warnings to this file.");
    print_entry("--slurm N", "Reconstruct in N parts under Slurm. What follows -- goes to sbatch.");
    print_entry("--device WHICH", "For a private daemon, as for tomod. So are --device-memory, "
                                  "--host-memory, --scratch-dir and --sync-outputs.");
    print_entry("--help, --version", "Print that and exit.");
    puts("\nExit status, which in a batch is that of the first scan that fails:");
    static const char *const STATUSES[][2] = {
        {"0", "Done, perhaps with warnings on standard error."},
        {"1", "A fault of the device, a disk or Slurm."},
        {"2", "The command line is wrong."},
        {"3", "No such file, dataset, array or job."},
        {"4", "A value or the data cannot be used."},
        {"5", "The output exists."},
        {"6", "Not allowed: the token, the user, the data roots or a file's rights."},
        {"7", "Past a limit, or out of memory or disk."},
        {"8", "No daemon answers."},
        {"130", "Cancelled, as by Ctrl-C."},
    };
    for (size_t i = 0; i < sizeof STATUSES / sizeof *STATUSES; i++) {
        print_entry(STATUSES[i][0], STATUSES[i][1]);
    }
}

void help_ops(const cJSON *ops) {
    JSON_EACH(op, ops) {
        print_entry(json_text(op, "name"), json_text(op, "summary"));
    }
}

static void append_form(ShortText *term, const char *form) {
    text_append(term->text, sizeof term->text, "%s%s", strchr(term->text, ' ') ? "|" : " ", form);
}

// A choice is a word or a number, such as the -1 of "direction".
static ShortText choice_text(const cJSON *choice) {
    return cJSON_IsString(choice) ? short_text("%s", choice->valuestring)
                                  : short_text("%g", cJSON_GetNumberValue(choice));
}

static void append_forms(ShortText *term, const cJSON *schema) {
    JSON_EACH(option, json_get(schema, "anyOf")) {
        append_forms(term, option);
    }
    JSON_EACH(choice, json_get(schema, "enum")) {
        append_form(term, choice_text(choice).text);
    }
    if (json_text(schema, "const")) {
        append_form(term, json_text(schema, "const"));
    }
    static const char *const FORMS[][2] = {{"integer", "N"},   {"number", "X"},
                                           {"string", "TEXT"}, {"array", "LIST"},
                                           {"object", "JSON"}, {"boolean", "true|false"}};
    for (size_t i = 0; !json_get(schema, "enum") && i < sizeof FORMS / sizeof *FORMS; i++) {
        if (json_is_text(schema, "type", FORMS[i][0])) {
            append_form(term, FORMS[i][1]);
        }
    }
}

static void print_flag(const char *parent, const char *name, const cJSON *schema, const char *help,
                       const cJSON *fallback, bool is_required) {
    ShortText term = {""};
    text_append(term.text, sizeof term.text, "--%s%s%s", parent, parent[0] ? "." : "", name);
    if (schema_is_place(schema)) {
        JSON_EACH(word, json_get(schema_as(schema, "string"), "enum")) {
            append_form(&term, word->valuestring);
        }
        append_form(&term, schema_as(schema, "array")    ? "FILE|@ARRAY|LIST"
                           : schema_as(schema, "number") ? "FILE|@ARRAY|X"
                                                         : "FILE|@ARRAY");
    } else if (schema_is_place(schema_items(schema))) {
        append_form(&term, "FILE");
    } else {
        append_forms(&term, schema);
    }
    char *shown = fallback && !cJSON_IsString(fallback) ? json_print(fallback) : NULL;
    char meaning[2048] = "";
    text_append(meaning, sizeof meaning, "%s%s", help ? help : "", is_required ? " Required." : "");
    if (fallback) {
        text_append(meaning, sizeof meaning, " Default: %s.",
                    shown ? shown : fallback->valuestring);
    }
    free(shown);
    print_entry(term.text, meaning);
}

// Every source and sink has the same members, so those are shown once, as shorthands.
static bool is_member_of_places(const char *name) {
    bool is_common = strcmp(name, "file") == 0 || strcmp(name, "array") == 0;
    for (const Shorthand *each = SHORTHANDS; each->name; each++) {
        is_common = is_common || strcmp(each->name, name) == 0;
    }
    return is_common;
}

static void print_member(const cJSON *member, void *parent) {
    if (!is_member_of_places(member->string)) {
        print_flag(parent, member->string, member, json_text(member, "description"),
                   json_get(member, "default"), false);
    }
}

static void print_shorthands(const cJSON *params) {
    for (const Shorthand *each = SHORTHANDS; each->name; each++) {
        const cJSON *parent = json_get(catalogue_find(params, each->parent), "schema");
        const cJSON *member = schema_member(parent, each->name);
        char help[1024] = "";
        if (member) {
            text_append(help, sizeof help, "Of the %s. %s", each->parent,
                        json_text(member, "description"));
            print_flag(catalogue_find(params, each->name) ? each->parent : "", each->name, member,
                       help, NULL, false);
        }
    }
}

void help_op(const cJSON *op) {
    const cJSON *params = json_get(op, "params");
    const char *positional = parameters_positional(op);
    const bool has_input = positional && strcmp(positional, "input") == 0;
    printf("Usage: tomo %s%s%s [--PARAMETER VALUE]... [OPTION]...\n", json_text(op, "name"),
           has_input    ? " INPUT..."
           : positional ? " FILE..."
                        : "",
           catalogue_find(params, "output") ? " -o OUTPUT" : "");
    print_wrapped(json_text(op, "summary"), 0, 0);
    puts("\nGives:");
    print_wrapped(json_text(op, "gives"), 0, 2);
    puts("\nParameters:");
    JSON_EACH(param, params) {
        const char *name = json_text(param, "name");
        if (strcmp(name, "input") != 0 && strcmp(name, "output") != 0) {
            print_flag("", name, json_get(param, "schema"), json_text(param, "help"),
                       json_get(param, "default"), cJSON_IsTrue(json_get(param, "required")));
            schema_each_member(json_get(param, "schema"), print_member, (char *)name);
        }
    }
    print_shorthands(params);
    putchar('\n');
    print_wrapped(
        "INPUT and OUTPUT are paths from the working directory, or @NAME for an array that "
        "a server keeps. Each INPUT gets a job, and {name} or {folder} in another path stands for "
        "its name or its folder's. A LIST is 1,2,3 or JSON. --NAME and --no-NAME stand for true "
        "and "
        "false. A dot reaches into a parameter, as in --flats.dataset. tomo --help lists "
        "the options.",
        0, 0);
}

static void complete_member(const cJSON *member, void *parent) {
    if (strcmp(member->string, "file") != 0 && strcmp(member->string, "array") != 0) {
        printf("--%s.%s\n", (const char *)parent, member->string);
    }
}

static void complete_flags(const cJSON *op) {
    const cJSON *params = json_get(op, "params");
    JSON_EACH(param, params) {
        printf("--%s\n", json_text(param, "name"));
        schema_each_member(json_get(param, "schema"), complete_member,
                           (char *)json_text(param, "name"));
    }
    for (const Shorthand *each = SHORTHANDS; each->name; each++) {
        if (catalogue_find(params, each->parent)) {
            printf("--%s\n", each->name);
        }
    }
    for (int i = 0; options_flag_at(i); i++) {
        puts(options_flag_at(i));
    }
}

static void complete_choices(const cJSON *schema) {
    JSON_EACH(option, json_get(schema, "anyOf")) {
        complete_choices(option);
    }
    JSON_EACH(choice, json_get(schema, "enum")) {
        puts(choice_text(choice).text);
    }
    if (json_text(schema, "const")) {
        puts(json_text(schema, "const"));
    }
}

void help_completions(const cJSON *ops, Words words) {
    const cJSON *op = words.count ? catalogue_find(ops, words.items[0]) : NULL;
    if (words.count == 0) {
        puts("ops");
        for (int i = 0; command_at(i); i++) {
            puts(command_at(i)->name);
        }
        JSON_EACH(each, ops) {
            puts(json_text(each, "name"));
        }
    } else if (words.count == 1) {
        complete_flags(op);
    } else {
        cJSON *schema = catalogue_schema(op);
        complete_choices(parameters_flag_schema(op, schema, words.items[1]));
        cJSON_Delete(schema);
    }
}
