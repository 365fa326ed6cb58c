#include "lib/device/channel.h"

#include "lib/base/system.h"

#include <stdlib.h>

struct Channel {
    Device *device;
    Budget *host;
    pthread_mutex_t lock;
    cl_command_queue queue;
    int64_t piece_bytes;
    Pinned pinned[2];
    cl_event transfers[2]; // the transfer in flight on each pinned buffer, or NULL
    Buffer *gathered;
};

Channel *channel_open(Device *device, Budget *host, ChannelKind kind, Error *error) {
    const bool gathers = kind == CHANNEL_GATHERING;
    // Large enough for eight threads to share on a GPU's host; small enough for a CPU's cache.
    int64_t most = device->info.is_gpu && kind == CHANNEL_WIDE ? 64 * MIB : 8 * MIB;
    int64_t share = min64(host->limit, gathers ? device->budget.limit : INT64_MAX) / 64;
    int64_t piece_bytes = clamp64(share / KIB * KIB, KIB, most);
    Channel *channel = allocate(1, sizeof *channel, error);
    if (!channel || !budget_take(host, 2 * piece_bytes, error)) {
        free(channel);
        return NULL;
    }
    *channel = (Channel){device, host, .piece_bytes = piece_bytes};
    pthread_mutex_init(&channel->lock, NULL);
    cl_int status = CL_SUCCESS;
    channel->queue = clCreateCommandQueue(device->context, device->info.id, 0, &status);
    bool ok = device_check(status, "make a queue", error) &&
              (!gathers || (channel->gathered = buffer_new(device, piece_bytes, error)));
    if (!ok) {
        channel_close(channel);
        return NULL;
    }
    return channel;
}

bool channel_pin(Channel *channel, Error *error) {
    for (Pinned *pinned = channel->pinned; pinned < channel->pinned + 2; pinned++) {
        if (!pinned->mapped &&
            !device_pin(channel->device, channel->queue, channel->piece_bytes, pinned, error)) {
            device_unpin(channel->queue, pinned);
            *pinned = (Pinned){0};
            return false;
        }
    }
    return true;
}

void channel_close(Channel *channel) {
    if (!channel) {
        return;
    }
    for (int side = 0; side < 2; side++) {
        device_unpin(channel->queue, &channel->pinned[side]);
    }
    if (channel->queue) {
        clReleaseCommandQueue(channel->queue);
    }
    buffer_free(channel->gathered);
    budget_give(channel->host, 2 * channel->piece_bytes);
    pthread_mutex_destroy(&channel->lock);
    free(channel);
}

static bool wait_for_transfer(Channel *channel, int side, Error *error) {
    cl_event transfer = channel->transfers[side];
    if (!transfer) {
        return true;
    }
    cl_int status = clWaitForEvents(1, &transfer);
    clReleaseEvent(transfer);
    channel->transfers[side] = NULL;
    return device_check(status, "transfer an array", error);
}

// Waits for both transfers and unlocks the channel.
static bool finish_transfers(Channel *channel, bool ok, Error *error) {
    Error later;
    ok = wait_for_transfer(channel, 0, ok ? error : &later) && ok;
    ok = wait_for_transfer(channel, 1, ok ? error : &later) && ok;
    pthread_mutex_unlock(&channel->lock);
    return ok;
}

static bool flush_transfer(const Channel *channel, cl_int status, Error *error) {
    return device_check(status == CL_SUCCESS ? clFlush(channel->queue) : status, "start a transfer",
                        error);
}

bool channel_upload(Channel *channel, const Tensor *to, PieceHandler fill, void *context,
                    Error *error) {
    const int64_t size = dtype_size(to->dtype);
    Pieces pieces = pieces_of(&to->layout.shape, channel->piece_bytes / size);
    pthread_mutex_lock(&channel->lock);
    bool ok = channel_pin(channel, error);
    for (int side = 0; ok && pieces_next(&pieces); side = !side) {
        ok = wait_for_transfer(channel, side, error) &&
             fill(context, &pieces, channel->pinned[side].mapped, error) &&
             flush_transfer(
                 channel,
                 clEnqueueWriteBuffer(channel->queue, to->buffer->memory, CL_FALSE,
                                      (size_t)((to->layout.offset + pieces.first) * size),
                                      (size_t)(pieces.count * size), channel->pinned[side].mapped,
                                      0, NULL, &channel->transfers[side]),
                 error);
    }
    return finish_transfers(channel, ok, error);
}

static bool start_download(Channel *channel, int side, const Tensor *from, const Pieces *piece,
                           Error *error) {
    const int64_t size = dtype_size(from->dtype);
    Tensor part = tensor_box(from, &piece->box);
    if (!layout_is_contiguous(&part.layout)) {
        Tensor gathered = tensor_dense(channel->gathered, part.dtype, part.layout.shape);
        if (!tensor_copy(&gathered, &part, channel->queue, error)) {
            return false;
        }
        part = gathered;
    }
    return flush_transfer(
        channel,
        clEnqueueReadBuffer(channel->queue, part.buffer->memory, CL_FALSE,
                            (size_t)(part.layout.offset * size), (size_t)(piece->count * size),
                            channel->pinned[side].mapped, 0, NULL, &channel->transfers[side]),
        error);
}

bool channel_download(Channel *channel, const Tensor *from, PieceHandler drain, void *context,
                      Error *error) {
    Pieces ahead = pieces_of(&from->layout.shape, channel->piece_bytes / dtype_size(from->dtype));
    pthread_mutex_lock(&channel->lock);
    bool more = pieces_next(&ahead);
    bool ok =
        !more || (channel_pin(channel, error) && start_download(channel, 0, from, &ahead, error));
    for (int side = 0; ok && more; side = !side) {
        const Pieces piece = ahead;
        more = pieces_next(&ahead);
        ok = (!more || start_download(channel, !side, from, &ahead, error)) &&
             wait_for_transfer(channel, side, error) &&
             drain(context, &piece, channel->pinned[side].mapped, error);
    }
    return finish_transfers(channel, ok, error);
}

static bool gather_piece(void *context, const Pieces *piece, void *host, Error *error) {
    (void)error;
    const Tensor part = tensor_box(context, &piece->box);
    layout_gather(host, part.host, &part.layout, dtype_size(part.dtype));
    return true;
}

static bool scatter_piece(void *context, const Pieces *piece, void *host, Error *error) {
    (void)error;
    const Tensor part = tensor_box(context, &piece->box);
    layout_scatter(part.host, host, &part.layout, dtype_size(part.dtype));
    return true;
}

bool channel_copy(Channel *channel, const Tensor *to, const Tensor *from, Error *error) {
    Tensor on_host = to->buffer ? *from : *to;
    if (to->buffer) {
        return channel_upload(channel, to, gather_piece, &on_host, error);
    }
    if (from->buffer) {
        return channel_download(channel, from, scatter_piece, &on_host, error);
    }
    const int64_t size = dtype_size(to->dtype);
    layout_gather((char *)to->host + to->layout.offset * size, from->host, &from->layout, size);
    return true;
}
