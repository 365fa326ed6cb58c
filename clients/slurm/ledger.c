#include "clients/slurm/ledger.h"

#include "clients/common/process.h"
#include "clients/common/whole_file.h"
#include "lib/base/digest.h"
#include "lib/base/numbers.h"
#include "lib/base/version.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// The order of an object's members does not count, and nor does the leave to overwrite.
static uint64_t digest_of(const cJSON *value) {
    const char *text = cJSON_IsString(value) ? value->valuestring : "";
    const char *name = value->string ? value->string : "";
    if (strcmp(name, "overwrite") == 0) {
        return 0;
    }
    uint64_t children = 0;
    JSON_EACH(child, value) {
        const uint64_t own = digest_of(child);
        children = cJSON_IsArray(value) ? digest_bytes(children, &own, sizeof own) : children + own;
    }
    const double facts[] = {value->type & 0xff, cJSON_IsNumber(value) ? value->valuedouble : 0};
    uint64_t digest = digest_bytes(DIGEST_START, facts, sizeof facts);
    digest = digest_bytes(digest_bytes(digest, name, strlen(name) + 1), text, strlen(text));
    return digest_bytes(digest, &children, sizeof children);
}

void ledger_begin(Ledger *ledger, const char *op, const cJSON *body, int64_t parts) {
    *ledger = (Ledger){.order = cJSON_CreateObject()};
    cJSON *params = cJSON_Duplicate(body, true);
    json_set_text(ledger->order, "op", op);
    json_set(ledger->order, "output", cJSON_DetachItemFromObjectCaseSensitive(params, "output"));
    json_set(ledger->order, "params", params);
    json_set_integer(ledger->order, "parts", parts);
    json_set_text(ledger->order, "version", TOMOD_VERSION);
    text_append(ledger->folder.text, sizeof ledger->folder.text, "%s", ledger_output(ledger));
    path_drop_final_slashes(&ledger->folder);
    text_append(ledger->folder.text, sizeof ledger->folder.text, ".parts-%012" PRIx64,
                digest_of(ledger->order) >> 16);
}

bool ledger_open(Ledger *ledger, const char *folder, Error *error) {
    *ledger = (Ledger){0};
    text_append(ledger->folder.text, sizeof ledger->folder.text, "%s", folder);
    ledger->order = ledger_read(ledger, "order", RECORD);
    return ledger->order ||
           FAIL(error, ERROR_NO_SUCH_FILE,
                "There is no order in %s. Does this node see that folder?", folder);
}

void ledger_release(Ledger *ledger) {
    cJSON_Delete(ledger->order);
}

bool ledger_create(const Ledger *ledger, Error *error) {
    return ledger_write(ledger, "order", RECORD, ledger->order, error);
}

int64_t ledger_parts(const Ledger *ledger) {
    return (int64_t)json_number(ledger->order, "parts");
}

const char *ledger_output(const Ledger *ledger) {
    return json_text(json_get(ledger->order, "output"), "file");
}

ShortText part_name(int64_t part) {
    ShortText name = {""};
    text_append(name.text, sizeof name.text, "part_%" PRId64, part);
    return name;
}

Path ledger_path(const Ledger *ledger, const char *name, const char *ending) {
    Path path = ledger->folder;
    text_append(path.text, sizeof path.text, "/%s%s", name, ending);
    return path;
}

cJSON *ledger_read(const Ledger *ledger, const char *name, const char *ending) {
    Error unused;
    const int descriptor = open(ledger_path(ledger, name, ending).text, O_RDONLY | O_CLOEXEC);
    char *text = descriptor < 0 ? NULL : read_whole(descriptor, &unused);
    cJSON *value = text ? json_parse(text, strlen(text), &unused) : NULL;
    free(text);
    close(descriptor);
    return value;
}

bool ledger_write(const Ledger *ledger, const char *name, const char *ending, const cJSON *value,
                  Error *error) {
    WholeFile file;
    char *text = cJSON_Print(value);
    bool ok = (text || FAIL_ERRNO(error, ENOMEM, "Cannot write a record")) &&
              whole_file_open(&file, ledger_path(ledger, name, ending).text, true, error);
    if (ok) {
        fprintf(file.stream, "%s\n", text);
        ok = whole_file_close(&file, true, error);
    }
    free(text);
    return ok;
}

void stamp_file(cJSON *record, const char *path) {
    struct stat status = {0};
    stat(path, &status);
    json_set_integer(record, "file_bytes", status.st_size);
    json_set_integer(record, "file_modified", status.st_mtime);
}

bool is_as_stamped(const cJSON *record, const char *path) {
    struct stat status;
    return stat(path, &status) == 0 &&
           json_number(record, "file_bytes") == (double)status.st_size &&
           json_number(record, "file_modified") == (double)status.st_mtime;
}

bool part_is_whole(const Ledger *ledger, int64_t part) {
    cJSON *record = ledger_read(ledger, part_name(part).text, RECORD);
    const bool is_whole =
        json_get(record, "is_empty") ||
        is_as_stamped(record, ledger_path(ledger, part_name(part).text, ".h5").text);
    cJSON_Delete(record);
    return is_whole;
}

bool output_is_ours(const Ledger *ledger) {
    cJSON *record = ledger_read(ledger, "output", RECORD);
    const bool is_ours = is_as_stamped(record, ledger_output(ledger));
    cJSON_Delete(record);
    return is_ours;
}
