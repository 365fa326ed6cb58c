#include "server/jobs/service.h"

#include "lib/base/system.h"
#include "lib/device/fft.h"

#include <stdlib.h>

#define MOST_JOB_BYTES (256 * MIB)

static bool probe(void *service, Error *error) {
    return device_probe(((Service *)service)->pipeline.device, error);
}

Service *service_open(const ServiceOptions *options, Error *error) {
    Service *service = allocate(1, sizeof *service, error);
    if (!service) {
        return NULL;
    }
    service->options = *options;
    service->host.name = "host";
    service->host.limit = options->host_memory ? options->host_memory : system_memory_bytes() / 3;
    service->started = system_seconds();
    pthread_mutex_init(&service->submitting, NULL);
    Pipeline *pipeline = &service->pipeline;
    const Limits *limits = &options->limits;
    if ((options->state_folder[0] &&
         !(service->journal = journal_open(options->state_folder, error))) ||
        !(pipeline->device = device_open(&options->device, error)) ||
        !(pipeline->device->host_budget = &service->host) ||
        !(pipeline->up = channel_open(pipeline->device, &service->host, CHANNEL_WIDE, error)) ||
        !(pipeline->down = channel_open(pipeline->device, &service->host, CHANNEL_WIDE, error)) ||
        !channel_pin(pipeline->up, error) || !channel_pin(pipeline->down, error) ||
        !(service->store = store_open(pipeline->device, &service->host, error)) ||
        !(service->jobs = jobs_new(&(JobsOptions){limits->queue, limits->history, MOST_JOB_BYTES,
                                                  (double)limits->stall_seconds, service->journal,
                                                  probe, service},
                                   error))) {
        service_close(service);
        return NULL;
    }
    return service;
}

void service_close(Service *service) {
    if (!service) {
        return;
    }
    jobs_free(service->jobs);
    journal_close(service->journal);
    store_close(service->store);
    channel_close(service->pipeline.down);
    channel_close(service->pipeline.up);
    device_close(service->pipeline.device);
    pthread_mutex_destroy(&service->submitting);
    free(service);
}

MemoryUse service_device_memory(const Service *service) {
    const Device *device = service->pipeline.device;
    return (MemoryUse){device->budget.limit, max64(device->budget.used - device->pooled_bytes, 0)};
}

MemoryUse service_host_memory(const Service *service) {
    return (MemoryUse){service->host.limit, service->host.used};
}

static cJSON *add_memory(cJSON *json, const char *name, MemoryUse use) {
    cJSON *memory = cJSON_AddObjectToObject(json, name);
    json_set_integer(memory, "budget", use.budget);
    json_set_integer(memory, "used", use.used);
    return memory;
}

static void add_holding(cJSON *json, const char *name, int64_t count, int64_t bytes) {
    cJSON *holding = cJSON_AddObjectToObject(json, name);
    json_set_integer(holding, "count", count);
    json_set_integer(holding, "bytes", bytes);
}

cJSON *service_describe(Service *service) {
    const Device *device = service->pipeline.device;
    cJSON *json = cJSON_CreateObject();
    json_set_text(json, "name", device->info.name);
    json_set_text(json, "type", device->info.is_gpu ? "gpu" : "cpu");
    json_set_text(json, "platform", device->info.platform_name);
    json_set_text(json, "driver", device->info.driver);
    cJSON_AddBoolToObject(json, "matrix_units", device->info.has_matrix_units);
    json_set_integer(json, "compute_units", device->info.compute_units);
    json_set_text(json, "kernels", device->gpu_kernels ? "gpu" : "cpu");
    json_set_text(json, "fft", fft_library_name(device));
    cJSON *memory = add_memory(json, "device_memory", service_device_memory(service));
    json_set_integer(memory, "pooled", device->pooled_bytes);
    json_set_integer(memory, "total", device->info.memory_bytes);
    json_set_integer(memory, "largest_buffer", device->info.largest_buffer);
    add_memory(json, "host_memory", service_host_memory(service));
    const StoreTotals totals = store_totals(service->store);
    add_holding(json, "arrays", totals.arrays, totals.array_bytes);
    add_holding(json, "cache", totals.cache_entries, totals.cache_bytes);
    return json;
}
