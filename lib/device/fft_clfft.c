#include "lib/device/fft_library.h"

#include <clFFT.h>

// clFFT's set-up is process-wide. It runs with the first plan, and the teardown with the last.
static _Atomic int live_plans;

static bool check(clfftStatus status, const char *action, Error *error) {
    return device_check((cl_int)status, action, error);
}

static void release(void *plan) {
    clfftDestroyPlan(plan);
    if (--live_plans == 0) {
        clfftTeardown();
    }
}

static bool make_plan(void *plan, Device *device, FftShape shape, Error *error) {
    clfftPlanHandle *handle = plan;
    // Filled by hand: clfftInitSetupData is an inline function that C11 cannot link.
    const clfftSetupData setup = {clfftVersionMajor, clfftVersionMinor, clfftVersionPatch, 0};
    const size_t length = (size_t)shape.length;
    const char *action = "plan an FFT with clFFT";
    bool ok =
        (live_plans++ > 0 || check(clfftSetup(&setup), action, error)) &&
        check(clfftCreateDefaultPlan(handle, device->context, CLFFT_1D, &length), action, error) &&
        check(clfftSetPlanBatchSize(*handle, (size_t)shape.batch), action, error) &&
        check(clfftSetPlanDistance(*handle, length, length), action, error) &&
        check(clfftSetPlanScale(*handle, CLFFT_BACKWARD, 1), action, error) &&
        check(clfftBakePlan(*handle, 1, &device->queue, NULL, NULL), action, error);
    if (!ok) {
        release(handle);
    }
    return ok;
}

static bool run(void *plan, const Buffer *buffer, bool inverse, Error *error) {
    cl_mem memory = buffer->memory;
    return check(clfftEnqueueTransform(*(clfftPlanHandle *)plan,
                                       inverse ? CLFFT_BACKWARD : CLFFT_FORWARD, 1,
                                       &buffer->device->queue, 0, NULL, NULL, &memory, NULL, NULL),
                 "run an FFT with clFFT", error);
}

const FftLibrary CLFFT_LIBRARY = {"clfft", sizeof(clfftPlanHandle), make_plan, run, release};
