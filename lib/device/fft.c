#include "lib/device/fft.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/base/turn.h"
#include "lib/device/fft_library.h"

#include <stdlib.h>
#include <string.h>

#define MOST_PLANS 16

typedef struct FftPlan {
    FftShape shape;
    struct FftPlan *next; // less recently used
    max_align_t plan[];   // the FFT library's own plan
} FftPlan;

// VkFFT is several times faster on a GPU. On a CPU the two libraries are equally fast, but Intel's
// runtime cannot compile all of clFFT's kernels.
static const FftLibrary *library_of(const Device *device) {
    const bool is_better = device->info.is_gpu || strstr(device->info.platform_name, "Intel");
    const bool vkfft = device->fft == FFT_AUTO ? is_better : device->fft == FFT_VKFFT;
    return vkfft ? &VKFFT_LIBRARY : &CLFFT_LIBRARY;
}

const char *fft_library_name(const Device *device) {
    return library_of(device)->name;
}

FftShape fft_usual_shape(const Device *device, int64_t length, int64_t least_batch) {
    const int64_t bytes =
        min64(device->info.is_gpu ? 16 * MIB : MIB, power_of_two_above(device->budget.limit / 32));
    return (FftShape){length, max64(bytes / fft_bytes((FftShape){length, 1}), least_batch)};
}

int64_t fft_bytes(FftShape shape) {
    return shape.length * shape.batch * (int64_t)sizeof(cl_float2);
}

static void release_from(const Device *device, FftPlan **link) {
    clFinish(device->queue);
    while (*link) {
        FftPlan *entry = *link;
        *link = entry->next;
        library_of(device)->release(entry->plan);
        free(entry);
    }
}

void fft_release_plans(Device *device) {
    release_from(device, &device->fft_plans);
}

static FftPlan *take_cached_plan(Device *device, FftShape shape) {
    int count = 0;
    for (FftPlan **link = &device->fft_plans; *link; link = &(*link)->next) {
        FftPlan *entry = *link;
        if (entry->shape.length == shape.length && entry->shape.batch == shape.batch) {
            *link = entry->next;
            return entry;
        }
        if (++count == MOST_PLANS) {
            release_from(device, link);
            break;
        }
    }
    return NULL;
}

// Planning compiles kernels, so other jobs compute meanwhile.
static FftPlan *make_plan(Device *device, FftShape shape, Error *error) {
    static pthread_mutex_t planning = PTHREAD_MUTEX_INITIALIZER;
    const FftLibrary *library = library_of(device);
    FftPlan *entry = allocate(1, (int64_t)(sizeof *entry + library->plan_bytes), error);
    turn_leave();
    pthread_mutex_lock(&planning);
    const bool ok = entry && library->plan(entry->plan, device, shape, error);
    pthread_mutex_unlock(&planning);
    turn_take();
    if (!ok) {
        free(entry);
        return NULL;
    }
    entry->shape = shape;
    return entry;
}

bool fft_transform(const Buffer *buffer, FftShape shape, bool inverse, Error *error) {
    Device *device = buffer->device;
    turn_take();
    FftPlan *entry = take_cached_plan(device, shape);
    entry = entry ? entry : make_plan(device, shape, error);
    if (!entry) {
        return false;
    }
    entry->next = device->fft_plans;
    device->fft_plans = entry;
    return library_of(device)->run(entry->plan, buffer, inverse, error);
}
