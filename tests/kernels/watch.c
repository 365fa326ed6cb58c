// The linker puts these between the daemon and lib/device; see kernels.mk.
#include "lib/device/programs.h"

#include "lib/device/open.h"

#include <stdio.h>
#include <string.h>

Device *real_open(const DeviceOptions *options, Error *error) __asm__("__real_device_open");
Device *widened_open(const DeviceOptions *options, Error *error) __asm__("__wrap_device_open");
bool real_launch(Device *device, const Launch *launch, const KernelArgument *arguments,
                 size_t count, Error *error) __asm__("__real_programs_enqueue");
bool logged_launch(Device *device, const Launch *launch, const KernelArgument *arguments,
                   size_t count, Error *error) __asm__("__wrap_programs_enqueue");
Buffer *real_buffer(Device *device, int64_t bytes, Error *error) __asm__("__real_buffer_new");
Buffer *spoilt_buffer(Device *device, int64_t bytes, Error *error) __asm__("__wrap_buffer_new");
Buffer *real_array(Device *device, int64_t bytes,
                   Error *error) __asm__("__real_buffer_new_at_once");
Buffer *spoilt_array(Device *device, int64_t bytes,
                     Error *error) __asm__("__wrap_buffer_new_at_once");

// No setting asks for the wide kernels, which the daemon keeps for PoCL with AVX-512.
Device *widened_open(const DeviceOptions *options, Error *error) {
    Device *device = real_open(options, error);
    if (device && options->kernels == KERNELS_AUTO) {
        device->wide_kernels = true;
    }
    return device;
}

// Oclgrind knows a kernel only by its name, which several files may share.
bool logged_launch(Device *device, const Launch *launch, const KernelArgument *arguments,
                   size_t count, Error *error) {
    fprintf(stderr, "launch %s %s %s\n", launch->file, launch->kernel,
            launch->options ? launch->options : "");
    if (!device->wide_kernels || launch->groups[0] < 2 || launch->is_indivisible) {
        return real_launch(device, launch, arguments, count, error);
    }
    // One variant also shows that kernels do the same when they are divided, as long launches are.
    Launch first = *launch;
    Launch rest = *launch;
    first.groups[0] = 1;
    rest.groups[0]--;
    rest.first_group[0]++;
    return real_launch(device, &first, arguments, count, error) &&
           real_launch(device, &rest, arguments, count, error);
}

// All bits set are NaN, -1 or a huge count, so what a kernel fails to write shows in the result.
static Buffer *spoil(Buffer *buffer) {
    if (buffer) {
        buffer_settle(buffer);
        memset(buffer->pages, 0xff, (size_t)buffer->bytes);
    }
    return buffer;
}

Buffer *spoilt_buffer(Device *device, int64_t bytes, Error *error) {
    return spoil(real_buffer(device, bytes, error));
}

Buffer *spoilt_array(Device *device, int64_t bytes, Error *error) {
    return spoil(real_array(device, bytes, error));
}
