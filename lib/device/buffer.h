// Counted device memory. Freed buffers wait in a pool, because a job mostly wants the sizes that
// the slab or job before it had, and drivers are slow to allocate. So new buffers hold old data.
#pragma once

#include "lib/array/shape.h"
#include "lib/device/device.h"

typedef struct Buffer {
    Device *device;
    cl_mem memory;
    int64_t bytes;
    void *pages;       // what backs it on a CPU
    cl_event last_use; // by the compute queue, in an earlier life
    struct Buffer *next;
} Buffer;

Buffer *buffer_new(Device *device, int64_t bytes, Error *error);
// Safe while kernels that use the buffer are still queued. Takes NULL.
void buffer_free(Buffer *buffer);
// The same for one that has been read since its last use, which saves the queue a marker.
void buffer_free_idle(Buffer *buffer);
// Waits until a new buffer may be used outside the compute queue.
void buffer_settle(Buffer *buffer);
// Releases the pool's oldest buffer; false if it is empty.
bool buffer_pool_shrink(Device *device);

// For tables and counters, in the order of the compute queue. Arrays go through a channel.
// Doubles become float32.
Buffer *buffer_from(Device *device, const void *data, int64_t bytes, Error *error);
Buffer *buffer_from_doubles(Device *device, const double *values, int64_t count, Error *error);
bool buffer_read(const Buffer *buffer, void *data, int64_t bytes, Error *error);
// Reads `count` float32 from the start of the buffer.
bool buffer_read_as_doubles(const Buffer *buffer, double *values, int64_t count, Error *error);
bool buffer_read_at(const Buffer *buffer, int64_t offset, void *data, int64_t bytes, Error *error);
// `floats` has a step of 1.
bool buffer_fill(const Buffer *buffer, float value, Range floats, Error *error);
bool buffer_zero(const Buffer *buffer, Error *error);
