// Device memory that counts against the device's budget. Freed buffers wait in a pool, because
// drivers allocate slowly and the next slab or job usually needs the same sizes. A new buffer may
// therefore hold old data.
#pragma once

#include "lib/array/shape.h"
#include "lib/device/device.h"

typedef struct Buffer {
    Device *device;
    cl_mem memory; // NULL in a buffer on the host
    int64_t bytes;
    void *pages;       // the host memory behind it, on a CPU device or on the host
    cl_event last_use; // the compute queue's last use before the buffer was pooled
    uint64_t label;    // The owner may set this to a digest of the contents, for buffer_recall.
    struct Buffer *next;
} Buffer;

// If the budget is spent, later jobs make room for this one.
Buffer *buffer_new(Device *device, int64_t bytes, Error *error);
// The same without waiting for other jobs, for a caller whom they may be waiting for.
Buffer *buffer_new_at_once(Device *device, int64_t bytes, Error *error);
// A buffer that counts against the host's budget. Kernels reach it only through paging.h, and the
// functions below take it like any other.
Buffer *buffer_new_on_host(Device *device, int64_t bytes, Error *error);
static inline bool buffer_is_on_host(const Buffer *buffer) {
    return buffer && buffer->pages && !buffer->memory;
}
// Makes sure that a buffer has at least so many bytes, or replaces it. It may start as NULL.
bool buffer_reserve(Buffer **buffer, Device *device, int64_t bytes, Error *error);
// What buffer_reserve takes at most.
int64_t buffer_reserved_bytes(int64_t bytes);
// Takes back a freed buffer with this label and its contents, or gives NULL if the pool has none.
Buffer *buffer_recall(Device *device, uint64_t label);
// Safe while kernels that use the buffer are still queued. Takes NULL.
void buffer_free(Buffer *buffer);
// Like buffer_free, for a buffer that has been read since its last use. It queues no marker.
void buffer_free_idle(Buffer *buffer);
// Waits until a new buffer may be used outside the compute queue.
void buffer_settle(Buffer *buffer);
// Releases the pool's oldest buffer; false if it is empty.
bool buffer_pool_shrink(Device *device);

// These transfers are for tables and counters, and run in order on the compute queue. Arrays go
// through a channel (channel.h). Doubles are float32 on the device.
Buffer *buffer_from(Device *device, const void *data, int64_t bytes, Error *error);
Buffer *buffer_from_doubles(Device *device, const double *values, int64_t count, Error *error);
bool buffer_read(const Buffer *buffer, void *data, int64_t bytes, Error *error);
// Reads `count` float32 from the start of the buffer.
bool buffer_read_as_doubles(const Buffer *buffer, double *values, int64_t count, Error *error);
bool buffer_read_at(const Buffer *buffer, int64_t offset, void *data, int64_t bytes, Error *error);
bool buffer_write_at(const Buffer *buffer, int64_t offset, const void *data, int64_t bytes,
                     Error *error);
// `floats` has a step of 1.
bool buffer_fill(const Buffer *buffer, float value, Range floats, Error *error);
bool buffer_zero(const Buffer *buffer, Error *error);
