// Pieces that several threads take in turns, until none is left or one of them has failed.
#pragma once

#include "lib/array/shape.h"

#include <pthread.h>

typedef struct {
    Pieces pieces;
    pthread_mutex_t lock;
    bool has_failed;
} PieceQueue;

// `ok` says whether the calling thread's work has succeeded so far.
static inline bool piece_queue_take(PieceQueue *queue, bool ok, Pieces *piece) {
    pthread_mutex_lock(&queue->lock);
    queue->has_failed = queue->has_failed || !ok;
    const bool has_more = !queue->has_failed && pieces_next(&queue->pieces);
    *piece = queue->pieces;
    pthread_mutex_unlock(&queue->lock);
    return has_more;
}
