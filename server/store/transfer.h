// The hold that an upload or a download has on its array. A client that falls behind a modest pace
// keeps that hold only until someone else lacks memory.
#pragma once

#include "server/store/store.h"

#include <sys/queue.h>

#define SLOWEST_PACE (32 * KIB) // in a second

// Only the store reads and writes the members.
typedef struct Transfer {
    Store *store;
    Array *array; // NULL unless the transfer holds it
    bool is_upload;
    double most_lag;
    double stalls_at;  // infinite while the daemon works on the transfer
    double spare_time; // what was left until then when that work began
    LIST_ENTRY(Transfer) link;
} Transfer;

// Takes over a reference to the array, and for an upload its pin too. The client may fall behind by
// `most_lag` seconds. The transfer starts out resumed.
void transfer_begin(Transfer *transfer, Store *store, Array *array, bool is_upload,
                    double most_lag);
// Returns the array, which is the caller's to use until it pauses. Fails if the array was taken.
Array *transfer_resume(Transfer *transfer, Error *error);
// Now it is the client's turn. It has earned time for the bytes that it sent or took.
void transfer_pause(Transfer *transfer, int64_t bytes);
// Lets go of the array. The transfer may be zeroed, or have ended before.
void transfer_end(Transfer *transfer);
