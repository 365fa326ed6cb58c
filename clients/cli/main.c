#include "clients/cli/commands.h"
#include "clients/cli/help.h"
#include "clients/cli/run_op.h"
#include "clients/common/catalogue.h"
#include "clients/common/process.h"
#include "clients/common/report.h"
#include "clients/slurm/slurm.h"
#include "lib/base/version.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static bool refuse_op(const cJSON *ops, const char *name, Error *error) {
    NearestName nearest = {.typed = name};
    JSON_EACH(op, ops) {
        nearest_name_offer(&nearest, json_text(op, "name"));
    }
    for (int i = 0; command_at(i); i++) {
        nearest_name_offer(&nearest, command_at(i)->name);
    }
    return FAIL(
        error, ERROR_NO_SUCH_OP,
        "There is no op or command \"%.100s\". Did you mean \"%s\"? tomo ops lists the ops.", name,
        nearest.best);
}

static bool run_with_ops(const Options *options, const char *name, Words rest, Error *error) {
    cJSON *ops = catalogue_load(options, error);
    if (!ops) {
        return false;
    }
    const cJSON *op = catalogue_find(ops, name);
    bool ok = true;
    if (strcmp(name, "--complete") == 0) {
        help_completions(ops, rest);
    } else if (strcmp(name, "ops") == 0) {
        (options->json ? report_json : help_ops)(ops);
    } else if (op && options->help) {
        (options->json ? report_json : help_op)(op);
    } else {
        ok = op ? run_op(options, op, rest, error) : refuse_op(ops, name, error);
    }
    cJSON_Delete(ops);
    return ok;
}

static bool run(const Options *options, Error *error) {
    const char *name = options->words.count ? options->words.items[0] : NULL;
    const Command *command = name ? command_find(name) : NULL;
    if (options->version) {
        puts("tomo " TOMOD_VERSION);
        return true;
    }
    if (!name || strcmp(name, "help") == 0 || (options->help && command)) {
        help_general();
        return name || options->help ||
               FAIL(error, ERROR_MISSING_PARAMETER, "Name an op or a command.");
    }
    const Words rest = {options->words.items + 1, options->words.count - 1};
    interrupts_catch();
    if (strcmp(name, SLURM_STEP_FLAG) == 0) {
        return slurm_step(options, rest, error);
    }
    return command ? command_run(command, options, rest, error)
                   : run_with_ops(options, name, rest, error);
}

// A closed one would be taken by the next file that is opened.
static void open_standard_descriptors(void) {
    int descriptor = 0;
    do {
        descriptor = open("/dev/null", O_RDWR);
    } while (descriptor >= 0 && descriptor <= STDERR_FILENO);
    close(descriptor);
}

int main(int argc, char **argv) {
    Options options;
    Error error;
    open_standard_descriptors();
    if (argc > 1 && strcmp(argv[1], "--complete") == 0) { // the words after it are not for us
        const bool ok = options_read(&options, 1, argv, &error) &&
                        run_with_ops(&options, argv[1], (Words){argv + 2, argc - 2}, &error);
        return !ok;
    }
    if (options_read(&options, argc, argv, &error) && run(&options, &error) &&
        (fflush(stdout) == 0 || FAIL_ERRNO(&error, errno, "Cannot write the standard output"))) {
        return 0;
    }
    fflush(stdout);
    report_error(&options, &error);
    return exit_status_of(error.code);
}
