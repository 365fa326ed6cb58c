#include "lib/device/device.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/device/buffer.h"
#include "lib/device/fft.h"
#include "lib/device/programs.h"

#include <stdlib.h>
#include <string.h>

// Enough to hide the cost of waiting, and a fraction of a second of work.
#define GPU_QUEUED_KERNELS 128
#define CPU_QUEUED_KERNELS 32
#define CPU_QUEUED_ITEMS (256 * KIB)

static bool is_lack_of_memory(cl_int status) {
    return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
}

bool device_check(cl_int status, const char *action, Error *error) {
    if (is_lack_of_memory(status)) {
        return FAIL(error, ERROR_OUT_OF_MEMORY,
                    "The driver had no memory to %s. If other programs share the device, lower "
                    "--device-memory to what they leave.",
                    action);
    }
    return status == CL_SUCCESS ||
           FAIL(error, ERROR_DEVICE, "The device failed to %s (OpenCL error %d).", action, status);
}

static bool reclaim(void *context) {
    Device *device = context;
    return buffer_pool_shrink(device) || (device->evict && device->evict(device->evict_context));
}

static int64_t default_limit(const DeviceInfo *info) {
    // The driver, the kernels and the FFT plans take memory that we do not count.
    int64_t limit = info->memory_bytes / 100 * 85;
    return info->shares_host_memory ? min64(limit, system_memory_bytes() / 100 * 40) : limit;
}

Device *device_open(const DeviceOptions *options, Error *error) {
    DeviceInfo info;
    Device *device =
        devices_choose(options->wanted, &info, error) ? allocate(1, sizeof *device, error) : NULL;
    if (!device) {
        return NULL;
    }
    device->info = info;
    // They are written for Clang, which PoCL uses.
    device->wide_kernels = options->kernels == KERNELS_AUTO && !info.is_gpu &&
                           info.vector_floats >= 16 && strstr(info.platform_name, "Portable");
    device->gpu_kernels =
        options->kernels == KERNELS_AUTO ? info.is_gpu : options->kernels == KERNELS_GPU;
    device->fft = options->fft;
    device->budget.name = "device";
    device->budget.limit = options->memory_limit ? min64(options->memory_limit, info.memory_bytes)
                                                 : default_limit(&info);
    device->budget.reclaim = reclaim;
    device->budget.reclaim_context = device;
    pthread_mutex_init(&device->pool_lock, NULL);
    pthread_mutex_init(&device->program_lock, NULL);
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)info.platform,
                                          0};
    cl_int status = CL_SUCCESS;
    device->context = clCreateContext(properties, 1, &info.id, NULL, NULL, &status);
    if (status == CL_SUCCESS) {
        device->queue = clCreateCommandQueue(device->context, info.id, 0, &status);
    }
    if (status == CL_SUCCESS) {
        device->pulse = clCreateBuffer(device->context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                       sizeof(cl_int), &(cl_int){0}, &status);
    }
    if (!device_check(status, "make a context", error) ||
        !device_pin(device, device->queue, MAILBOX_BYTES, &device->mailbox, error)) {
        device_close(device);
        return NULL;
    }
    return device;
}

void device_close(Device *device) {
    if (!device) {
        return;
    }
    if (device->queue) {
        clFinish(device->queue);
        fft_release_plans(device);
        programs_release(device);
        while (buffer_pool_shrink(device)) {
        }
        device_unpin(device->queue, &device->mailbox);
        clReleaseCommandQueue(device->queue);
    }
    if (device->pulse) {
        clReleaseMemObject(device->pulse);
    }
    if (device->context) {
        clReleaseContext(device->context);
    }
    pthread_mutex_destroy(&device->pool_lock);
    pthread_mutex_destroy(&device->program_lock);
    free(device);
}

bool device_finish(Device *device, Error *error) {
    device->queued_kernels = device->queued_items = 0;
    return device_check(clFinish(device->queue), "finish its work", error);
}

bool device_pace(Device *device, int64_t items, Error *error) {
    const bool is_long = device->info.is_gpu ? device->queued_kernels >= GPU_QUEUED_KERNELS
                                             : device->queued_kernels >= CPU_QUEUED_KERNELS ||
                                                   device->queued_items >= CPU_QUEUED_ITEMS;
    const bool ok = (!is_long || device_finish(device, error)) &&
                    monitor_pause(&device->monitor, 0, PAUSE_WITHIN_SLAB, error);
    device->queued_kernels++;
    device->queued_items += items;
    return ok;
}

static cl_int take_pulse(const Device *device) {
    cl_int word = 0;
    const cl_int status = clEnqueueFillBuffer(device->queue, device->pulse, &word, sizeof word, 0,
                                              sizeof word, 0, NULL, NULL);
    return status != CL_SUCCESS ? status
                                : clEnqueueReadBuffer(device->queue, device->pulse, CL_TRUE, 0,
                                                      sizeof word, &word, 0, NULL, NULL);
}

bool device_probe(Device *device, Error *error) {
    // The first failure may be the late report of a kernel's.
    const cl_int status = take_pulse(device) == CL_SUCCESS ? CL_SUCCESS : take_pulse(device);
    return status == CL_SUCCESS || is_lack_of_memory(status) ||
           FAIL(error, ERROR_DEVICE_LOST,
                "The device %s is lost (OpenCL error %d), and tomod is stopping. Send the job "
                "again after a restart.",
                device->info.name, status);
}

bool device_pin(const Device *device, cl_command_queue queue, int64_t bytes, Pinned *pinned,
                Error *error) {
    cl_int status = CL_SUCCESS;
    pinned->memory = clCreateBuffer(device->context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                                    (size_t)bytes, NULL, &status);
    if (status == CL_SUCCESS) {
        pinned->mapped =
            clEnqueueMapBuffer(queue, pinned->memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                               (size_t)bytes, 0, NULL, NULL, &status);
    }
    return device_check(status, "pin host memory", error);
}

void device_unpin(cl_command_queue queue, const Pinned *pinned) {
    if (pinned->mapped) {
        clEnqueueUnmapMemObject(queue, pinned->memory, pinned->mapped, 0, NULL, NULL);
        clFinish(queue);
    }
    if (pinned->memory) {
        clReleaseMemObject(pinned->memory);
    }
}
