#include "lib/device/fft_library.h"

// VkFFT discards the driver's status when a launch fails, so this macro records the status.
static _Thread_local cl_int driver_status;
#define clEnqueueNDRangeKernel(...) (driver_status = clEnqueueNDRangeKernel(__VA_ARGS__))

#define VKFFT_BACKEND 3 // OpenCL
#include <vkFFT.h>

// VkFFT keeps pointers to `bytes` and `memory`, so they must live as long as the plan.
typedef struct {
    VkFFTApplication application;
    uint64_t bytes;
    cl_mem memory;
} Plan;

static bool check(VkFFTResult result, const char *action, Error *error) {
    const cl_int status =
        result == VKFFT_ERROR_FAILED_TO_ALLOCATE ? CL_MEM_OBJECT_ALLOCATION_FAILURE : driver_status;
    driver_status = CL_SUCCESS;
    return result == VKFFT_SUCCESS ||
           (device_check(status, action, error) &&
            FAIL(error, ERROR_DEVICE,
                 "VkFFT failed to %s (error %d). The setting fft = clfft may work on this device.",
                 action, (int)result));
}

static bool make_plan(void *opaque, Device *device, FftShape shape, Error *error) {
    Plan *plan = opaque;
    plan->bytes = (uint64_t)fft_bytes(shape);
    VkFFTConfiguration configuration = {
        .FFTdim = 1,
        .size = {(uint64_t)shape.length},
        .numberBatches = (uint64_t)shape.batch,
        .platform = &device->info.platform,
        .device = &device->info.id,
        .context = &device->context,
        .bufferSize = &plan->bytes,
        .useLUT = 1, // a GPU's fast sines are too coarse under a ramp filter
    };
    if (!check(initializeVkFFT(&plan->application, configuration), "plan an FFT", error)) {
        return false;
    }
    for (int axis = 0; axis < 3; axis++) { // VkFFT's default, UINT64_MAX, overflows at launch
        plan->application.configuration.maxComputeWorkGroupCount[axis] = UINT64_C(1) << 62;
    }
    return true;
}

static bool run(void *opaque, const Buffer *buffer, bool inverse, Error *error) {
    Plan *plan = opaque;
    plan->memory = buffer->memory;
    VkFFTLaunchParams launch = {.commandQueue = &buffer->device->queue, .buffer = &plan->memory};
    return check(VkFFTAppend(&plan->application, inverse ? 1 : -1, &launch), "run an FFT", error);
}

static void release(void *opaque) {
    Plan *plan = opaque;
    deleteVkFFT(&plan->application);
}

const FftLibrary VKFFT_LIBRARY = {"vkfft", sizeof(Plan), make_plan, run, release};
