// What the daemon says of itself and of its data roots.

#include "lib/base/system.h"
#include "lib/base/version.h"
#include "lib/file/folder.h"
#include "server/http/route.h"

#include <string.h>

#define METRICS_BYTES 4096

static const Param PATH_QUERY[] = {
    {"path", &TEXT_TYPE, .fallback = "\"\"",
     .help = "A folder under a data root. Default: the first root."},
    {0},
};

static bool health(const Request *request, Reply *reply, Error *error) {
    if (!jobs_are_healthy(request->service->jobs, error)) {
        return false;
    }
    reply->json = cJSON_CreateObject();
    json_set_text(reply->json, "status", "ok");
    json_set_text(reply->json, "version", TOMOD_VERSION);
    json_set_integer(reply->json, "stalled_jobs", jobs_totals(request->service->jobs).stalled);
    json_set_integer(reply->json, "uptime_s",
                     (int64_t)(system_seconds() - request->service->started));
    return true;
}

static bool device(const Request *request, Reply *reply, Error *error) {
    (void)error;
    reply->json = service_describe(request->service);
    return true;
}

typedef struct {
    const char *label; // NULL where the metric has one value
    double value;
} Sample;

static void add_metric(char *text, const char *name, const char *help, const Sample *samples,
                       size_t count) {
    text_append(text, METRICS_BYTES, "# HELP tomod_%s %s\n# TYPE tomod_%s %s\n", name, help, name,
                text_ends_with(name, "_total") ? "counter" : "gauge");
    for (size_t i = 0; i < count; i++) {
        text_append(text, METRICS_BYTES, "tomod_%s%s %.15g\n", name,
                    samples[i].label ? samples[i].label : "", samples[i].value);
    }
}

#define METRIC(text, name, help, ...)                                                              \
    add_metric(text, name, help, (Sample[]){__VA_ARGS__}, COUNT_OF(((Sample[]){__VA_ARGS__})))

static bool metrics(const Request *request, Reply *reply, Error *error) {
    Service *service = request->service;
    const JobTotals jobs = jobs_totals(service->jobs);
    const StoreTotals store = store_totals(service->store);
    const MemoryUse on_device = service_device_memory(service);
    const MemoryUse on_host = service_host_memory(service);
    char *text = allocate(METRICS_BYTES, 1, error);
    if (!text) {
        return false;
    }
    METRIC(text, "jobs", "Jobs that have not ended.",
           {"{state=\"queued\"}", (double)jobs.counts[JOB_QUEUED]},
           {"{state=\"running\"}", (double)jobs.counts[JOB_RUNNING]});
    METRIC(text, "jobs_ended_total", "Jobs that have ended.",
           {"{state=\"done\"}", (double)jobs.counts[JOB_DONE]},
           {"{state=\"failed\"}", (double)jobs.counts[JOB_FAILED]},
           {"{state=\"cancelled\"}", (double)jobs.counts[JOB_CANCELLED]});
    METRIC(text, "stage_seconds_total", "Time that jobs spent in each stage.",
           {"{stage=\"read\"}", jobs.tally.read_s}, {"{stage=\"compute\"}", jobs.tally.compute_s},
           {"{stage=\"write\"}", jobs.tally.write_s});
    METRIC(text, "read_bytes_total", "Array data read from files.",
           {NULL, (double)jobs.tally.bytes_read});
    METRIC(text, "memory_budget_bytes", "The limit on memory.",
           {"{memory=\"device\"}", (double)on_device.budget},
           {"{memory=\"host\"}", (double)on_host.budget});
    METRIC(text, "memory_used_bytes", "Memory in use.",
           {"{memory=\"device\"}", (double)on_device.used},
           {"{memory=\"host\"}", (double)on_host.used});
    METRIC(text, "arrays", "Named arrays.", {NULL, (double)store.arrays});
    METRIC(text, "array_bytes", "Memory in named arrays.", {NULL, (double)store.array_bytes});
    METRIC(text, "cache_bytes", "Memory in the file cache.", {NULL, (double)store.cache_bytes});
    METRIC(text, "uptime_seconds", "Time since the start.",
           {NULL, system_seconds() - service->started});
    reply->bytes = text;
    reply->length = strlen(text);
    return true;
}

static void add_entry(void *list, const FolderEntry *entry) {
    cJSON *item = json_append_object(list);
    json_set_text(item, "name", entry->name);
    json_set_text(item, "type", entry->is_folder ? "folder" : "file");
    json_set_integer(item, "bytes", entry->is_folder ? 0 : entry->bytes);
    json_set_integer(item, "modified", entry->modified);
}

static bool list_files(const Request *request, Reply *reply, Error *error) {
    const DataRoots *roots = request->service->options.roots;
    Path folder;
    char *path = cJSON_GetStringValue(json_get(request->query, "path"));
    text_unescape_bytes(path);
    if (!path_resolve(roots, path, &folder, error)) {
        return BLAME(error, "path");
    }
    reply->json = cJSON_CreateObject();
    json_set_text(reply->json, "path", folder.text);
    json_set(reply->json, "roots",
             cJSON_CreateStringArray((const char *const *)roots->paths, roots->count));
    return folder_visit(roots, &folder, add_entry, cJSON_AddArrayToObject(reply->json, "entries"),
                        error) ||
           BLAME(error, "path");
}

const Route STATUS_ROUTES[] = {
    {"GET", "/v1/files", "List a folder under a data root.", list_files, .query = PATH_QUERY},
    {"GET", "/v1/health", "Say that the daemon and its device are alive.", health,
     .is_public = true},
    {"GET", "/v1/device", "Describe the device, the budgets and the memory in use.",
     .handle = device},
    {"GET", "/metrics", "Give metrics for Prometheus.", metrics,
     .content_type = "text/plain; version=0.0.4; charset=utf-8"},
    {"GET", "/openapi.json", "Give this description.", .handle = send_openapi},
    {0},
};
