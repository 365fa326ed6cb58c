// Linked into a daemon for the tests, in place of the functions that the Makefile has the linker
// wrap. The test steers it through the file that TOMOD_FAULTS names.

#include "lib/device/buffer.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

// Mirrors tests/support/faults.py. The call that takes a countdown from 1 to 0 fails.
typedef struct {
    _Atomic int64_t allocations, commands, is_lost;
    _Atomic int64_t kernel_hangs, compiler_hangs; // A call that hangs raises this from 1 to 2.
} Faults;

static Faults *faults;

__attribute__((constructor)) static void map_faults(void) {
    const char *path = getenv("TOMOD_FAULTS");
    const int descriptor = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    faults = mmap(NULL, sizeof *faults, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (faults == MAP_FAILED) {
        abort();
    }
    close(descriptor);
}

static bool may_allocate(Error *error) {
    return --faults->allocations != 0 ||
           device_check(CL_MEM_OBJECT_ALLOCATION_FAILURE, "allocate a buffer", error);
}

// Drivers allocate lazily, so any command may be the one that finds no memory.
static cl_int command_fault(void) {
    return faults->is_lost           ? CL_OUT_OF_RESOURCES
           : --faults->commands == 0 ? CL_MEM_OBJECT_ALLOCATION_FAILURE
                                     : CL_SUCCESS;
}

static void hang_while(_Atomic int64_t *fault) {
    while (atomic_compare_exchange_strong(fault, &(int64_t){1}, 2) || *fault) {
        usleep(10000);
    }
}

#define WRAP(name)                                                                                 \
    __typeof__(name) real_##name __asm__("__real_" #name);                                         \
    __typeof__(name) fake_##name __asm__("__wrap_" #name)

WRAP(buffer_new);
Buffer *fake_buffer_new(Device *device, int64_t bytes, Error *error) {
    return may_allocate(error) ? real_buffer_new(device, bytes, error) : NULL;
}

WRAP(buffer_new_at_once);
Buffer *fake_buffer_new_at_once(Device *device, int64_t bytes, Error *error) {
    return may_allocate(error) ? real_buffer_new_at_once(device, bytes, error) : NULL;
}

WRAP(buffer_from);
Buffer *fake_buffer_from(Device *device, const void *data, int64_t bytes, Error *error) {
    return may_allocate(error) ? real_buffer_from(device, data, bytes, error) : NULL;
}

WRAP(buffer_from_doubles);
Buffer *fake_buffer_from_doubles(Device *device, const double *values, int64_t count,
                                 Error *error) {
    return may_allocate(error) ? real_buffer_from_doubles(device, values, count, error) : NULL;
}

WRAP(clBuildProgram);
cl_int fake_clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                           const char *options, void (*notify)(cl_program, void *), void *context) {
    hang_while(&faults->compiler_hangs);
    return real_clBuildProgram(program, count, devices, options, notify, context);
}

WRAP(clFinish);
cl_int fake_clFinish(cl_command_queue queue) {
    hang_while(&faults->kernel_hangs);
    return real_clFinish(queue);
}

// How every command ends its parameters.
#define EVENTS cl_uint count, const cl_event *awaited, cl_event *event

WRAP(clEnqueueNDRangeKernel);
cl_int fake_clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                                   const size_t *offset, const size_t *global, const size_t *local,
                                   EVENTS) {
    const cl_int fault = command_fault();
    return fault ? fault
                 : real_clEnqueueNDRangeKernel(queue, kernel, axes, offset, global, local, count,
                                               awaited, event);
}

WRAP(clEnqueueReadBuffer);
cl_int fake_clEnqueueReadBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocks,
                                size_t offset, size_t size, void *to, EVENTS) {
    const cl_int fault = command_fault();
    return fault ? fault
                 : real_clEnqueueReadBuffer(queue, memory, blocks, offset, size, to, count, awaited,
                                            event);
}

WRAP(clEnqueueWriteBuffer);
cl_int fake_clEnqueueWriteBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocks,
                                 size_t offset, size_t size, const void *from, EVENTS) {
    const cl_int fault = command_fault();
    return fault ? fault
                 : real_clEnqueueWriteBuffer(queue, memory, blocks, offset, size, from, count,
                                             awaited, event);
}

WRAP(clEnqueueFillBuffer);
cl_int fake_clEnqueueFillBuffer(cl_command_queue queue, cl_mem memory, const void *pattern,
                                size_t pattern_size, size_t offset, size_t size, EVENTS) {
    const cl_int fault = command_fault();
    return fault ? fault
                 : real_clEnqueueFillBuffer(queue, memory, pattern, pattern_size, offset, size,
                                            count, awaited, event);
}
