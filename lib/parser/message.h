// What the daemon and a parser send each other. One function describes a message for both sides:
// each call below appends its value to a message that is being written, and takes the value from
// one that was received. A parser may be corrupted, so every value is received within stated
// bounds.
#pragma once

#include "lib/base/numbers.h"

#include <stdbool.h>

#define LONGEST_MESSAGE (256 * MIB)

// A zeroed message is empty and ready for writing.
typedef struct {
    char *bytes;
    int64_t length, capacity, position;
    bool is_received;
    bool has_failed; // A value was missing or out of bounds, or there was no room for it.
} Message;

// Makes the message a received one of this length, whose bytes the caller then fills in.
bool message_prepare(Message *message, int64_t length);
// Leaves the message zeroed.
void message_clear(Message *message);
// Fails a received message unless the condition holds. Returns whether the message is still sound.
bool message_require(Message *message, bool condition);

// Only for data of which any bit pattern is valid, such as doubles.
void message_bytes(Message *message, void *bytes, int64_t count);
// Each returns the value that was written or received. In a failed message that is `low` or false.
int64_t message_integer(Message *message, int64_t value, int64_t low, int64_t high);
bool message_flag(Message *message, bool value);
// `text` may be NULL. A received string lies in the message, and is NULL if that has failed.
const char *message_string(Message *message, const char *text, int64_t longest);
// A string in a buffer of this size.
void message_text(Message *message, char *text, size_t size);
// A list of plain data, which may be NULL. free() a received one.
void *message_list(Message *message, void *items, int64_t count, int64_t size);
