#include "lib/device/buffer.h"

#include "lib/array/dtype.h"
#include "lib/base/numbers.h"
#include "lib/base/system.h"
#include "lib/base/text.h"
#include "lib/base/turn.h"

#include <stdlib.h>
#include <string.h>

#ifndef GRANULE     // tests/kernels makes it 1
#define GRANULE 256 // also keeps the size from being zero, which OpenCL refuses
#endif
#define MOST_POOLED 64
// A CPU can take seconds to touch gigabytes of new pages, and a job can stop only between commands.
#define CPU_FILLED_AT_ONCE (8 * MIB)

void buffer_settle(Buffer *buffer) {
    if (buffer->last_use) {
        clWaitForEvents(1, &buffer->last_use);
        clReleaseEvent(buffer->last_use);
        buffer->last_use = NULL;
    }
}

static void destroy(Buffer *buffer) {
    buffer_settle(buffer);
    if (buffer->memory) {
        clReleaseMemObject(buffer->memory);
    }
    budget_give(&buffer->device->budget, buffer->bytes);
    free(buffer->pages);
    free(buffer);
}

// Takes the oldest buffer that has the label, and the size unless that is 0. With neither, it takes
// the oldest of all. The pool keeps at least `least` buffers.
static Buffer *take_from_pool(Device *device, int64_t bytes, uint64_t label, int least) {
    pthread_mutex_lock(&device->pool_lock);
    Buffer **found = NULL;
    int count = 0;
    for (Buffer **link = &device->pool; *link; link = &(*link)->next) {
        const bool fits = (bytes == 0 || (*link)->bytes == bytes) && (*link)->label == label;
        found = fits || (bytes == 0 && label == 0) ? link : found;
        count++;
    }
    Buffer *buffer = found && count > least ? *found : NULL;
    if (buffer) {
        *found = buffer->next;
        device->pooled_bytes -= buffer->bytes;
    }
    pthread_mutex_unlock(&device->pool_lock);
    return buffer;
}

static bool release_oldest(Device *device, int least) {
    Buffer *oldest = take_from_pool(device, 0, 0, least);
    if (oldest) {
        destroy(oldest);
    }
    return oldest != NULL;
}

bool buffer_pool_shrink(Device *device) {
    return release_oldest(device, 0);
}

// On a CPU our own huge pages take far fewer faults and TLB misses than the driver's memory.
static bool create_memory(Buffer *buffer, Error *error) {
    const bool own_pages = !buffer->device->info.is_gpu;
    buffer->pages = own_pages ? allocate_pages(buffer->bytes, error) : NULL;
    if (own_pages && !buffer->pages) {
        return false;
    }
    cl_int status = CL_SUCCESS;
    buffer->memory = clCreateBuffer(buffer->device->context,
                                    CL_MEM_READ_WRITE | (own_pages ? CL_MEM_USE_HOST_PTR : 0),
                                    (size_t)buffer->bytes, buffer->pages, &status);
    return device_check(status, "allocate a buffer", error);
}

Buffer *buffer_new_at_once(Device *device, int64_t bytes, Error *error) {
    bytes = round_up(max64(bytes, 1), GRANULE);
    Buffer *buffer = take_from_pool(device, bytes, 0, 0);
    if (buffer) {
        return buffer;
    }
    if (bytes > device->info.largest_buffer) {
        error_set(error, ERROR_OUT_OF_MEMORY, "",
                  "This needs a buffer of %s, and the device allows %s in one. Ask for less.",
                  format_bytes(bytes).text, format_bytes(device->info.largest_buffer).text);
        error->is_lasting = true;
        return NULL;
    }
    buffer = allocate(1, sizeof *buffer, error);
    if (!buffer || !budget_take(&device->budget, bytes, error)) {
        free(buffer);
        return NULL;
    }
    *buffer = (Buffer){.device = device, .bytes = bytes};
    if (!create_memory(buffer, error)) {
        destroy(buffer);
        return NULL;
    }
    return buffer;
}

Buffer *buffer_new(Device *device, int64_t bytes, Error *error) {
    Buffer *buffer = NULL;
    while (!(buffer = buffer_new_at_once(device, bytes, error)) && turn_make_room(error)) {
    }
    return buffer;
}

Buffer *buffer_new_on_host(Device *device, int64_t bytes, Error *error) {
    Buffer *buffer = allocate(1, sizeof *buffer, error);
    void *pages = NULL;
    while (buffer && !(pages = budget_allocate(device->host_budget, bytes, error)) &&
           turn_make_room(error)) {
    }
    if (!pages) {
        free(buffer);
        return NULL;
    }
    *buffer = (Buffer){device, .bytes = bytes, .pages = pages};
    return buffer;
}

// Few different sizes let the pool serve most requests.
int64_t buffer_reserved_bytes(int64_t bytes) {
    return round_up(bytes, max64(power_of_two_above(bytes) / 16, 1));
}

bool buffer_reserve(Buffer **buffer, Device *device, int64_t bytes, Error *error) {
    if (*buffer && (*buffer)->bytes >= bytes) {
        return true;
    }
    buffer_free(*buffer);
    return (*buffer = buffer_new(device, buffer_reserved_bytes(bytes), error));
}

Buffer *buffer_recall(Device *device, uint64_t label) {
    return label ? take_from_pool(device, 0, label, 0) : NULL;
}

static void put_in_pool(Buffer *buffer) {
    Device *device = buffer->device;
    pthread_mutex_lock(&device->pool_lock);
    buffer->next = device->pool;
    device->pool = buffer;
    device->pooled_bytes += buffer->bytes;
    pthread_mutex_unlock(&device->pool_lock);
    release_oldest(device, MOST_POOLED);
    while (device->pooled_bytes > device->budget.limit / 3 && release_oldest(device, 8)) {
    }
}

void buffer_free(Buffer *buffer) {
    if (!buffer) {
        return;
    }
    if (buffer_is_on_host(buffer)) {
        budget_free(buffer->device->host_budget, buffer->pages, buffer->bytes);
        free(buffer);
        return;
    }
    cl_command_queue queue = buffer->device->queue;
    if (buffer->last_use) {
        clReleaseEvent(buffer->last_use);
    }
    if (clEnqueueMarkerWithWaitList(queue, 0, NULL, &buffer->last_use) != CL_SUCCESS) {
        buffer->last_use = NULL;
        clFinish(queue);
    }
    put_in_pool(buffer);
}

void buffer_free_idle(Buffer *buffer) {
    buffer_settle(buffer);
    put_in_pool(buffer);
}

bool buffer_write_at(const Buffer *buffer, int64_t offset, const void *data, int64_t bytes,
                     Error *error) {
    if (buffer_is_on_host(buffer)) {
        memcpy((char *)buffer->pages + offset, data, (size_t)bytes);
        return true;
    }
    turn_take();
    return device_check(clEnqueueWriteBuffer(buffer->device->queue, buffer->memory, CL_TRUE,
                                             (size_t)offset, (size_t)bytes, data, 0, NULL, NULL),
                        "take a table", error);
}

Buffer *buffer_from(Device *device, const void *data, int64_t bytes, Error *error) {
    Buffer *buffer = buffer_new(device, bytes, error);
    if (buffer && !buffer_write_at(buffer, 0, data, bytes, error)) {
        buffer_free(buffer);
        return NULL;
    }
    return buffer;
}

Buffer *buffer_from_doubles(Device *device, const double *values, int64_t count, Error *error) {
    float *floats = allocate(count, sizeof *floats, error);
    for (int64_t i = 0; floats && i < count; i++) {
        floats[i] = (float)values[i];
    }
    Buffer *buffer =
        floats ? buffer_from(device, floats, count * (int64_t)sizeof *floats, error) : NULL;
    free(floats);
    return buffer;
}

bool buffer_read_at(const Buffer *buffer, int64_t offset, void *data, int64_t bytes, Error *error) {
    if (buffer_is_on_host(buffer)) {
        memcpy(data, (const char *)buffer->pages + offset, (size_t)bytes);
        return true;
    }
    turn_take();
    const Device *device = buffer->device;
    void *to = bytes <= READBACK_BYTES ? device->readback.mapped : data;
    const bool ok =
        device_check(clEnqueueReadBuffer(device->queue, buffer->memory, CL_TRUE, (size_t)offset,
                                         (size_t)bytes, to, 0, NULL, NULL),
                     "return a result", error);
    if (ok && to != data) {
        memcpy(data, to, (size_t)bytes);
    }
    return ok;
}

bool buffer_read(const Buffer *buffer, void *data, int64_t bytes, Error *error) {
    return buffer_read_at(buffer, 0, data, bytes, error);
}

bool buffer_read_as_doubles(const Buffer *buffer, double *values, int64_t count, Error *error) {
    if (!buffer_read(buffer, values, count * (int64_t)sizeof(float), error)) {
        return false;
    }
    dtype_widen(DTYPE_FLOAT32, values, count);
    return true;
}

bool buffer_fill(const Buffer *buffer, float value, Range floats, Error *error) {
    Device *device = buffer->device;
    if (buffer_is_on_host(buffer)) {
        float *values = (float *)buffer->pages + floats.start;
        for (int64_t i = 0; i < floats.count; i++) {
            values[i] = value;
        }
        return true;
    }
    turn_take();
    const bool is_long = !device->info.is_gpu && floats.count > CPU_FILLED_AT_ONCE;
    bool ok = true;
    for (int64_t done = 0; ok && done < floats.count;) {
        const int64_t count =
            is_long ? min64(CPU_FILLED_AT_ONCE, floats.count - done) : floats.count;
        ok = (!is_long || device_pace(device, count, error)) &&
             device_check(clEnqueueFillBuffer(device->queue, buffer->memory, &value, sizeof value,
                                              (size_t)(floats.start + done) * sizeof value,
                                              (size_t)count * sizeof value, 0, NULL, NULL),
                          "fill a buffer", error);
        done += count;
    }
    return ok;
}

bool buffer_zero(const Buffer *buffer, Error *error) {
    return buffer_fill(buffer, 0, range_of(0, buffer->bytes / (int64_t)sizeof(float)), error);
}
