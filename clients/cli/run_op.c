#include "clients/cli/run_op.h"

#include "clients/batch/batch.h"
#include "clients/batch/like.h"
#include "clients/batch/places.h"
#include "clients/cli/parameters.h"
#include "clients/common/catalogue.h"
#include "clients/common/job.h"
#include "clients/common/report.h"
#include "clients/slurm/slurm.h"

#include <string.h>

// The first array that the value names, or NULL.
static const char *named_array(const cJSON *value, const cJSON *schema) {
    if (schema_is_place(schema) && !schema_has_word(schema, cJSON_GetStringValue(value))) {
        return cJSON_IsString(value) ? value->valuestring : json_text(value, "array");
    }
    JSON_EACH(child, value) {
        const char *name = named_array(child, child->string ? schema_member(schema, child->string)
                                                            : schema_items(schema));
        if (name) {
            return name;
        }
    }
    return NULL;
}

// A private daemon's arrays end with it, so all must come from files and go to files.
static bool check_self_contained(const Options *options, const cJSON *op, const cJSON *body,
                                 Error *error) {
    const char *missing = NULL;
    bool has_sink = false;
    JSON_EACH(param, json_get(op, "params")) {
        const char *name = json_text(param, "name");
        const char *array = named_array(json_get(body, name), json_get(param, "schema"));
        if (array) {
            return FAIL_AT(error, ERROR_MALFORMED_VALUE, name,
                           "Only a running daemon keeps arrays such as @%.200s. Name a file%s.",
                           array, options->parts ? "" : ", or a --server");
        }
        if (json_is_text(param, "type", "sink")) {
            has_sink = has_sink || json_get(body, name);
            missing = missing ? missing : name;
        }
    }
    if (missing && !has_sink && !cJSON_IsTrue(json_get(body, "dry_run"))) {
        return FAIL(error, ERROR_MISSING_PARAMETER,
                    "Name a file for the result, as in %s%s result.h5.",
                    strcmp(missing, "output") == 0 ? "-o" : "--",
                    strcmp(missing, "output") == 0 ? "" : missing);
    }
    return !options->detach || options->parts ||
           FAIL(error, ERROR_MALFORMED_VALUE,
                "--detach needs a --server or --slurm to keep the job.");
}

static void warn_of_lost_outputs(const cJSON *op, const cJSON *job) {
    JSON_EACH(param, json_get(op, "params")) {
        const char *name = json_text(param, "name");
        if (json_is_text(param, "type", "sink") && json_text(json_get(job, "result"), name)) {
            report_warning("\"%s\" was not kept. Name a file for it with --%s.", name, name);
        }
    }
}

static void report_time(Connection *connection, const cJSON *job) {
    Error unused;
    cJSON *device = connection_ask(connection, "GET", "/v1/device", NULL, &unused);
    if (device) {
        printf("time: %.3g s on %s\n", json_number(json_get(job, "timing"), "total_s"),
               json_text(device, "name"));
    }
    cJSON_Delete(device);
}

static bool report_submission(const Options *options, const cJSON *job, Error *error) {
    if (job && options->json) {
        report_json(job);
    } else if (job) {
        puts(json_text(job, "id"));
    }
    return job && (!json_get(job, "error") || error_from_json(job, error));
}

static bool run_job(Connection *connection, const Options *options, const cJSON *op,
                    const cJSON *body, Error *error) {
    cJSON *job = job_submit(connection, json_text(op, "name"), body, error);
    Progress progress = progress_begin(options->quiet);
    job = options->detach ? job : job_follow(connection, job, &progress, true, error);
    const bool ok = (options->detach ? report_submission : report_job)(options, job, error);
    if (ok && !options->server) {
        warn_of_lost_outputs(op, job);
    }
    if (ok && !options->json && !options->quiet && !options->detach) {
        report_time(connection, job);
    }
    cJSON_Delete(job);
    return ok;
}

static bool run_on_daemon(const Options *options, const cJSON *op, cJSON *bodies, bool is_batch,
                          Error *error) {
    Connection *connection = connection_open(options, error);
    const bool ok = connection &&
                    (!options->like || like_apply(connection, options, op, bodies, error)) &&
                    (is_batch ? batch_run(&connection, options, op, bodies, error)
                              : run_job(connection, options, op, bodies->child, error));
    connection_close(connection);
    return ok;
}

// A second input is often an output without its -o, or the frames of one scan.
static bool check_several(const cJSON *op, const cJSON *bodies, bool has_pattern, Error *error) {
    const cJSON *second = cJSON_GetArrayItem(bodies, 1);
    if (!second || !catalogue_find(json_get(op, "params"), "output") ||
        (json_get(second, "output") ? has_pattern : cJSON_IsTrue(json_get(second, "dry_run")))) {
        return true;
    }
    return FAIL(error, ERROR_REPEATED_PARAMETER,
                "\"%.200s\" would be a second input. For a batch, give each input an output, as in "
                "-o 'rec/{name}.h5'. For one scan, name the output with -o, and put a pattern "
                "such as 'tomo_*.tif' in quotes.",
                place_text(json_get(second, "input")));
}

static bool run_bodies(const Options *options, const cJSON *op, cJSON *bodies, Error *error) {
    bool has_pattern = false;
    for (cJSON *body = bodies->child; body; body = body->next) {
        has_pattern = places_fill_in(op, body) || has_pattern;
    }
    const bool is_batch =
        cJSON_GetArraySize(bodies) > 1 || has_pattern || options->skip_done || options->summary;
    if (!check_several(op, bodies, has_pattern, error) ||
        (is_batch && !batch_check(options, op, bodies, error))) {
        return false;
    }
    JSON_EACH(body, options->server ? NULL : bodies) {
        if (!check_self_contained(options, op, body, error)) {
            return false;
        }
    }
    if (options->parts && options->like) {
        return FAIL(error, ERROR_MALFORMED_VALUE,
                    "--like needs a daemon to read its file, and --slurm starts none here. Give "
                    "the settings as flags. tomo inspect shows them as the file's request.");
    }
    return options->parts ? slurm_run(options, op, bodies->child, error)
                          : run_on_daemon(options, op, bodies, is_batch, error);
}

bool run_op(const Options *given, const cJSON *op, Words words, Error *error) {
    Options options = *given;
    cJSON *bodies = parameters_read(op, words, &options, error);
    const bool ok = bodies && run_bodies(&options, op, bodies, error);
    cJSON_Delete(bodies);
    return ok;
}
