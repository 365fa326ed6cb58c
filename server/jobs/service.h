// Everything behind the HTTP layer: the device, the store and the queue.
#pragma once

#include "lib/device/open.h"
#include "server/engine/call.h"
#include "server/jobs/jobs.h"

typedef struct {
    DeviceOptions device;
    const DataRoots *roots;
    const char *scratch_folder;
    const char *state_folder; // may be empty
    int64_t host_memory;      // 0 picks a share of the machine's
    Limits limits;
    bool sync_outputs;
} ServiceOptions;

typedef struct {
    ServiceOptions options;
    Budget host;
    Pipeline pipeline;
    _Atomic bool channels_are_lent; // Then a job opens channels of its own.
    Journal *journal;               // may be NULL
    Store *store;
    Jobs *jobs;
    pthread_mutex_t submitting; // keeps promises in the order of the queue
    double started;
} Service;

typedef struct {
    int64_t budget, used;
} MemoryUse;

// No job runs until the queue begins. Stop the queue before closing.
Service *service_open(const ServiceOptions *options, Error *error);
void service_close(Service *service);

// None of these waits for the device.
MemoryUse service_device_memory(const Service *service);
MemoryUse service_host_memory(const Service *service);
cJSON *service_describe(Service *service);
