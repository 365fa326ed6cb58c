#include "clients/slurm/outcome.h"

#include "clients/common/connection.h"

#include <dirent.h>
#include <inttypes.h>
#include <string.h>

void outcome_forget(const Ledger *ledger) {
    remove(ledger_path(ledger, "plan", FAULT).text);
    remove(ledger_path(ledger, "join", FAULT).text);
    remove(ledger_path(ledger, "join", RECORD).text);
    for (int64_t part = 0; part < ledger_parts(ledger); part++) {
        remove(ledger_path(ledger, part_name(part).text, FAULT).text);
        remove(ledger_path(ledger, part_name(part).text, PROGRESS).text);
    }
}

// A step that was told to stop says only that, which is no reason.
static bool read_fault(const Ledger *ledger, const char *step, Error *error) {
    cJSON *fault = ledger_read(ledger, step, FAULT);
    if (fault) {
        error_from_json(fault, error);
    }
    cJSON_Delete(fault);
    return fault && error->code != ERROR_CANCELLED;
}

static void explain_failure(const Ledger *ledger, Error *error) {
    if (read_fault(ledger, "plan", error) || read_fault(ledger, "join", error)) {
        return;
    }
    ShortText missing = {""};
    Error cause = {.code = ERROR_IO};
    int64_t count = 0;
    for (int64_t part = 0; part < ledger_parts(ledger); part++) {
        if (!part_is_whole(ledger, part)) {
            text_append(missing.text, sizeof missing.text, "%s%" PRId64, count++ ? ", " : "", part);
            if (!cause.message[0] && read_fault(ledger, part_name(part).text, error)) {
                cause = *error;
            }
        }
    }
    error_set(error, cause.code, cause.field,
              "%" PRId64 " of %" PRId64
              " parts are missing (%s), and there is no output. %s The logs are in %s. "
              "The same command redoes only what is missing.",
              count, ledger_parts(ledger), count ? missing.text : "none",
              cause.message[0] ? cause.message : "A job was cancelled, killed or out of time.",
              ledger->folder.text);
}

static bool has_warning(const cJSON *warnings, const char *sentence) {
    JSON_EACH(warning, warnings) {
        if (strcmp(warning->valuestring, sentence) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_clipped(const Ledger *ledger) {
    bool is_any = false;
    for (int64_t part = 0; part < ledger_parts(ledger); part++) {
        cJSON *record = ledger_read(ledger, part_name(part).text, RECORD);
        is_any = is_any || cJSON_IsTrue(json_get(json_get(record, "result"), "clipped"));
        cJSON_Delete(record);
    }
    return is_any;
}

cJSON *outcome_warnings(const Ledger *ledger, const cJSON *plan) {
    cJSON *warnings = cJSON_Duplicate(json_get(plan, "warnings"), true);
    for (int64_t part = 0; part < ledger_parts(ledger); part++) {
        cJSON *record = ledger_read(ledger, part_name(part).text, RECORD);
        JSON_EACH(warning, json_get(record, "warnings")) {
            char sentence[1024] = "";
            text_append(sentence, sizeof sentence, "Part %" PRId64 ": %s", part,
                        warning->valuestring);
            if (!has_warning(warnings, warning->valuestring)) {
                cJSON_AddItemToArray(warnings, cJSON_CreateString(sentence));
            }
        }
        cJSON_Delete(record);
    }
    if (!json_get(json_get(ledger->order, "output"), "range") && is_clipped(ledger)) {
        cJSON_AddItemToArray(
            warnings,
            cJSON_CreateString(
                "The range came from a sample of the slices, and others have values beyond it, "
                "which were clipped. Give a wider --range, or write float32."));
    }
    return warnings;
}

// They are never deleted, since a copy of an earlier output may still show them.
static void warn_of_other_parts(const Ledger *ledger, cJSON *warnings) {
    const char *own = path_name(ledger->folder.text);
    const size_t shared = (size_t)(strrchr(own, '-') - own) + 1;
    DIR *folder = opendir(path_folder(ledger->folder.text).text);
    for (const struct dirent *entry = NULL; folder && (entry = readdir(folder));) {
        if (strncmp(entry->d_name, own, shared) == 0 && strcmp(entry->d_name, own) != 0) {
            char sentence[1024] = "";
            text_append(sentence, sizeof sentence,
                        "%s is from another request, and this output does not need it.",
                        entry->d_name);
            cJSON_AddItemToArray(warnings, cJSON_CreateString(sentence));
        }
    }
    if (folder) {
        closedir(folder);
    }
}

static void complete_job(const Ledger *ledger, cJSON *job, const cJSON *plan) {
    cJSON *result = cJSON_GetObjectItemCaseSensitive(job, "result");
    cJSON *warnings = outcome_warnings(ledger, plan);
    JSON_EACH(member, json_get(plan, "result")) {
        if (strcmp(member->string, "halo") != 0 && strcmp(member->string, "fingerprint") != 0) {
            json_set(result, member->string, cJSON_Duplicate(member, true));
        }
    }

    if (json_get(plan, "range")) {
        json_set(result, "range", cJSON_Duplicate(json_get(plan, "range"), true));
        json_set(result, "clipped", cJSON_CreateBool(is_clipped(ledger)));
    }
    warn_of_other_parts(ledger, warnings);
    json_set_text(result, "parts", ledger->folder.text);
    json_set_text(job, "op", json_text(ledger->order, "op"));
    json_set(job, "params", cJSON_Duplicate(json_get(plan, "params"), true));
    json_set(job, "warnings", warnings);
    cJSON_DeleteItemFromObjectCaseSensitive(job, "timing"); // both are only the join's
    cJSON_DeleteItemFromObjectCaseSensitive(job, "bytes_read");
}

cJSON *outcome_read(const Ledger *ledger, Error *error) {
    DIR *folder = opendir(ledger->folder.text); // makes NFS forget which files it found missing
    if (folder) {
        closedir(folder);
    }
    cJSON *job = ledger_read(ledger, "join", RECORD);
    cJSON *plan = ledger_read(ledger, "plan", RECORD);
    if (job) {
        complete_job(ledger, job, plan);
    } else {
        explain_failure(ledger, error);
    }
    cJSON_Delete(plan);
    return job;
}
