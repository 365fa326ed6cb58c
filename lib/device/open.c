#include "lib/device/open.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/device/fft.h"
#include "lib/device/programs.h"

#include <stdlib.h>
#include <string.h>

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
    // The wide kernels are written for Clang, which PoCL uses.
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
    // Naming the platform would have the loader refuse a driver that is not registered.
    cl_int status = CL_SUCCESS;
    device->context = clCreateContext(NULL, 1, &info.id, NULL, NULL, &status);
    if (status == CL_SUCCESS) {
        device->queue = clCreateCommandQueue(device->context, info.id, 0, &status);
    }
    if (status == CL_SUCCESS) {
        device->probe_buffer =
            clCreateBuffer(device->context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                           sizeof(cl_int), &(cl_int){0}, &status);
    }
    if (!device_check(status, "make a context", error) ||
        !device_pin(device, device->queue, READBACK_BYTES, &device->readback, error)) {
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
        device_unpin(device->queue, &device->readback);
        clReleaseCommandQueue(device->queue);
    }
    if (device->probe_buffer) {
        clReleaseMemObject(device->probe_buffer);
    }
    if (device->context) {
        clReleaseContext(device->context);
    }
    pthread_mutex_destroy(&device->pool_lock);
    pthread_mutex_destroy(&device->program_lock);
    free(device);
}
