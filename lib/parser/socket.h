// The stream sockets between the daemon, the zygote and the parsers, which also carry descriptors.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// What comes before each request. A reply has only its length before it.
typedef struct {
    int64_t length;
    // If this is not negative, the request is for a new window of this size, whose descriptor comes
    // with it unless the size is 0.
    int64_t window_bytes;
} RequestHeader;

// `descriptor` goes along with the bytes unless it is negative.
bool socket_send(int socket, const void *bytes, int64_t count, int descriptor);
// Blocks until all bytes have come. Sets `descriptor`, unless it is NULL, to one that came or to
// -1.
bool socket_receive(int socket, void *bytes, int64_t count, int *descriptor);
// Makes a pair of sockets and sends one of them. Returns the other, which never blocks, or -1 with
// the cause in errno.
int socket_offer(int socket);
// Receives what socket_offer sent, and sets `offered` to it or to -1. False once the peer is gone.
bool socket_accept(int socket, int *offered);
