// One OpenCL device with its context, compute queue and memory budget.
// Only the job that has the turn (lib/base/turn.h) computes. Other threads move data through
// channels (channel.h).
#pragma once

#include "lib/base/budget.h"
#include "lib/base/monitor.h"
#include "lib/device/discovery.h"

#include <pthread.h>

// The orders match the choices of the settings of the same names.
typedef enum { KERNELS_AUTO, KERNELS_CPU, KERNELS_GPU } KernelChoice;
typedef enum { FFT_AUTO, FFT_CLFFT, FFT_VKFFT } FftChoice;

// Host memory that the device can access directly.
typedef struct {
    cl_mem memory;
    void *mapped;
} Pinned;

#define READBACK_BYTES 131072

typedef struct Device {
    DeviceInfo info;
    bool gpu_kernels;  // use the variants with work-groups and local memory
    bool wide_kernels; // use the variants for CPUs with vectors of 16 floats
    FftChoice fft;
    cl_context context;
    cl_command_queue queue;
    Pinned readback;                      // for small reads on the compute queue
    cl_mem probe_buffer;                  // for device_probe
    int64_t queued_kernels, queued_items; // since the last device_finish
    double queued_since;

    Budget *host_budget;          // for buffer_new_on_host
    Budget budget;                // includes the pool
    _Atomic int64_t pooled_bytes; // of freed buffers that are kept for reuse
    bool (*evict)(void *context); // frees some buffer that is not in use, or returns false
    void *evict_context;

    pthread_mutex_t pool_lock;
    struct Buffer *pool;
    pthread_mutex_t program_lock;
    struct Program *programs;
    struct FftPlan *fft_plans;
} Device;

// Some kernels for CPUs keep up to a megabyte on a thread's stack. A real GPU has no such stacks,
// so it takes their work-group variants whatever the setting says.
static inline bool device_needs_work_groups(const Device *device) {
    return device->gpu_kernels || device->info.is_gpu;
}

// Waits for all that was launched. Like all that uses the compute queue, it takes the turn.
bool device_finish(Device *device, Error *error);
// Call before queuing a kernel of `items` work-items. Here a job can stop, or give way to another.
// The compute queue is kept short, so that either takes effect soon.
bool device_pace(Device *device, int64_t items, Error *error);
// Fails if the device no longer does the simplest work. Only a new process recovers from that.
bool device_probe(Device *device, Error *error);
// Turns an OpenCL status into an error; `action` completes "The device failed to ...".
bool device_check(cl_int status, const char *action, Error *error);

// Call device_unpin afterwards even if this fails.
bool device_pin(const Device *device, cl_command_queue queue, int64_t bytes, Pinned *pinned,
                Error *error);
void device_unpin(cl_command_queue queue, const Pinned *pinned);
