// Transfers between host and device, for one thread at a time. A channel has its own queue and two
// pinned buffers, so one piece crosses the bus while the host works on the other. Pinned memory
// copies ten times faster than pageable memory but is slow to allocate, so the channel keeps it.
#pragma once

#include "lib/device/tensor.h"

typedef struct Channel Channel;

// Fills or drains `host` with the piece's elements, in C order.
typedef bool (*PieceHandler)(void *context, const Pieces *piece, void *host, Error *error);

typedef enum {
    CHANNEL_WIDE,      // for long jobs
    CHANNEL_NARROW,    // quicker to pin
    CHANNEL_GATHERING, // narrow, and the only kind that can download a tensor with gaps
} ChannelKind;

Channel *channel_open(Device *device, Budget *host, ChannelKind kind, Error *error);
// Pins the memory now. Otherwise the first transfer does.
bool channel_pin(Channel *channel, Error *error);
void channel_close(Channel *channel);

// Both functions return when the transfer is complete. An upload's tensor must be contiguous.
bool channel_upload(Channel *channel, const Tensor *to, PieceHandler fill, void *context,
                    Error *error);
bool channel_download(Channel *channel, const Tensor *from, PieceHandler drain, void *context,
                      Error *error);
// Copies between tensors of one shape, either or both on the host. `to` must be contiguous.
bool channel_copy(Channel *channel, const Tensor *to, const Tensor *from, Error *error);
