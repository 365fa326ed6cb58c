#include "clients/cli/commands.h"

#include "clients/common/job.h"
#include "clients/common/report.h"
#include "lib/base/numbers.h"

#include <limits.h>
#include <string.h>

typedef void (*Printer)(const cJSON *reply);

static bool show(const Options *options, cJSON *reply, Printer print) {
    if (reply && options->json) {
        report_json(reply);
    } else if (reply && print && !options->quiet) {
        print(reply);
    }
    cJSON_Delete(reply);
    return reply != NULL;
}

static void print_job(const cJSON *job) {
    printf("%-10s  %-16s  %-9s  %3.0f%%  %9.2f s  ", json_text(job, "id"), json_text(job, "op"),
           json_text(job, "state"), 100 * json_number(job, "progress"),
           json_number(json_get(job, "timing"), "total_s"));
    const cJSON *reason = json_get(json_get(job, "error"), "message");
    const cJSON *output = json_get(json_get(job, "params"), "output");
    if (reason || output) {
        report_value(reason ? reason : output);
    }
    putchar('\n');
}

static void print_jobs(const cJSON *reply) {
    JSON_EACH(job, json_get(reply, "jobs")) {
        print_job(job);
    }
}

static void print_arrays(const cJSON *reply) {
    JSON_EACH(array, json_get(reply, "arrays")) {
        printf("%-24s  %-5s  %-9s  %-6s  %10s  ", json_text(array, "name"),
               json_text(array, "kind"), json_text(array, "dtype"), json_text(array, "location"),
               format_bytes((int64_t)json_number(array, "bytes")).text);
        report_value(json_get(array, "shape"));
        putchar('\n');
    }
}

static bool list_jobs(Connection *connection, const Options *options, Words arguments,
                      Error *error) {
    const Address address =
        arguments.count ? address_of("/v1/jobs/", arguments.items[0]) : (Address){"/v1/jobs"};
    return show(options, connection_ask(connection, "GET", address.text, NULL, error),
                arguments.count ? print_job : print_jobs);
}

static bool await_job(Connection *connection, const Options *options, Words arguments,
                      Error *error) {
    cJSON *job = connection_ask(connection, "GET", address_of("/v1/jobs/", arguments.items[0]).text,
                                NULL, error);
    Progress progress = progress_begin(options->quiet);
    job = job_follow(connection, job, &progress, false, error);
    const bool ok = report_job(options, job, error);
    cJSON_Delete(job);
    return ok;
}

static bool cancel_jobs(Connection *connection, const Options *options, Words ids, Error *error) {
    bool ok = true;
    for (int i = 0; ok && i < ids.count; i++) {
        Address address = address_of("/v1/jobs/", ids.items[i]);
        address_append(&address, "?wait=10", "");
        ok = show(options, connection_ask(connection, "DELETE", address.text, NULL, error),
                  print_job);
    }
    return ok;
}

static bool list_arrays(Connection *connection, const Options *options, Words none, Error *error) {
    (void)none;
    return show(options, connection_ask(connection, "GET", "/v1/arrays", NULL, error),
                print_arrays);
}

static bool free_arrays(Connection *connection, const Options *options, Words names, Error *error) {
    bool ok = true;
    for (int i = 0; ok && i < names.count; i++) {
        ok = show(
            options,
            connection_ask(connection, "DELETE", array_address(names.items[i]).text, NULL, error),
            NULL);
    }
    return ok;
}

static bool describe_device(Connection *connection, const Options *options, Words none,
                            Error *error) {
    (void)none;
    return show(options, connection_ask(connection, "GET", "/v1/device", NULL, error),
                report_members);
}

static const Command COMMANDS[] = {
    {"jobs", "[ID]", "List the jobs, oldest first, or show one.", 0, 1, .run = list_jobs},
    {"wait", "ID", "Follow a job to its end. Ctrl-C leaves it running.", 1, 1, .run = await_job},
    {"cancel", "ID...", "Cancel jobs.", 1, INT_MAX, .run = cancel_jobs},
    {"arrays", "", "List the named arrays.", 0, 0, .run = list_arrays},
    {"put", "NAME FILE", "Upload a .npy file, or - for standard input.", 2, 2, .run = put_array},
    {"get", "NAME -o FILE",
     "Download a .npy file, with --select; or a .png of one slice, with --axis, --index, --min, "
     "--max and --size. The FILE - is standard output.",
     1, INT_MAX, .run = get_array},
    {"free", "NAME...", "Free arrays.", 1, INT_MAX, .run = free_arrays},
    {"device", "", "Describe the device and its memory.", 0, 0, describe_device,
     .works_alone = true},
};

const Command *command_at(int index) {
    return (size_t)index < COUNT_OF(COMMANDS) ? &COMMANDS[index] : NULL;
}

const Command *command_find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
        if (strcmp(COMMANDS[i].name, name) == 0) {
            return &COMMANDS[i];
        }
    }
    return NULL;
}

bool command_run(const Command *command, const Options *options, Words arguments, Error *error) {
    if (arguments.count < command->fewest || arguments.count > command->most || options->parts ||
        options->like || options->skip_done || options->summary) {
        return FAIL(error, ERROR_MALFORMED_VALUE, "Write: tomo %s %s", command->name,
                    command->arguments);
    }
    if (!options->server && !command->works_alone) {
        return FAIL(error, ERROR_MISSING_PARAMETER,
                    "\"%s\" is for a running daemon. Name it with --server or TOMOD_URL, such as "
                    "http://127.0.0.1:8470.",
                    command->name);
    }
    Connection *connection = connection_open(options, error);
    const bool ok = connection && command->run(connection, options, arguments, error);
    connection_close(connection);
    return ok;
}
