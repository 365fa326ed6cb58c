#include "lib/base/heartbeat.h"

#include <stddef.h>

static Heartbeat *own;

void heartbeat_attach(Heartbeat *shared) {
    own = shared;
}

void heartbeat(void) {
    heartbeat_add_bytes(0);
}

void heartbeat_add_bytes(int64_t bytes) {
    if (own) {
        own->bytes_in_hand += bytes;
        own->beats++;
    }
}
