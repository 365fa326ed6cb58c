#include "lib/device/device.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/base/turn.h"

// Enough queued work to hide the cost of waiting, but only a fraction of a second.
#define GPU_QUEUED_KERNELS 128
#define GPU_QUEUED_SECONDS 0.02
#define CPU_QUEUED_KERNELS 32
#define CPU_QUEUED_ITEMS (256 * KIB)

// The kernels that a GPU may have queued, by how long those of this thread's job have taken.
static _Thread_local int64_t gpu_depth = 4;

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

bool device_finish(Device *device, Error *error) {
    turn_take();
    const cl_int status = clFinish(device->queue);
    if (device->queued_kernels > 0) {
        const double each =
            (system_seconds() - device->queued_since) / (double)device->queued_kernels;
        gpu_depth = clamp64((int64_t)(GPU_QUEUED_SECONDS / (each + 1e-9)), 1,
                            min64(2 * gpu_depth, GPU_QUEUED_KERNELS));
    }
    device->queued_kernels = device->queued_items = 0;
    return device_check(status, "finish its work", error);
}

bool device_pace(Device *device, int64_t items, Error *error) {
    turn_take();
    const bool is_long = device->info.is_gpu ? device->queued_kernels >= gpu_depth
                                             : device->queued_kernels >= CPU_QUEUED_KERNELS ||
                                                   device->queued_items >= CPU_QUEUED_ITEMS;
    bool ok = !is_long || device_finish(device, error);
    if (ok && turn_is_up()) {
        ok = device_finish(device, error);
        turn_leave();
        turn_take();
    }
    device->queued_since = device->queued_kernels++ ? device->queued_since : system_seconds();
    device->queued_items += items;
    return ok && turn_go_on(error);
}

static cl_int fill_and_read(const Device *device) {
    cl_int word = 0;
    const cl_int status = clEnqueueFillBuffer(device->queue, device->probe_buffer, &word,
                                              sizeof word, 0, sizeof word, 0, NULL, NULL);
    return status != CL_SUCCESS ? status
                                : clEnqueueReadBuffer(device->queue, device->probe_buffer, CL_TRUE,
                                                      0, sizeof word, &word, 0, NULL, NULL);
}

bool device_probe(Device *device, Error *error) {
    // Try twice, since the first failure may be a late report from an earlier kernel.
    const cl_int status = fill_and_read(device) == CL_SUCCESS ? CL_SUCCESS : fill_and_read(device);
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
