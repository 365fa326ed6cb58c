// How a parser process shows its supervisor that it is working and not hanging. In any other
// process these functions do nothing. Any thread may call them.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    _Atomic uint64_t beats;
    _Atomic int64_t bytes_in_hand; // the size of the data that are being decoded
} Heartbeat;

// Call this before any thread starts. `shared` is in memory that the supervisor sees.
void heartbeat_attach(Heartbeat *shared);
// Call this after a step of which a file can have only finitely many, such as a page or a source.
void heartbeat(void);
// Adds to the bytes in hand, which earn more time and memory. Take them off again afterwards.
void heartbeat_add_bytes(int64_t bytes);
