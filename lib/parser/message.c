#include "lib/parser/message.h"

#include <stdlib.h>
#include <string.h>

bool message_prepare(Message *message, int64_t length) {
    message_clear(message);
    message->is_received = true;
    message->bytes = length >= 0 && length <= LONGEST_MESSAGE ? malloc((size_t)length + 1) : NULL;
    message->length = message->bytes ? length : 0;
    return message_require(message, message->bytes != NULL);
}

void message_clear(Message *message) {
    free(message->bytes);
    *message = (Message){0};
}

bool message_require(Message *message, bool condition) {
    message->has_failed = message->has_failed || (message->is_received && !condition);
    return !message->has_failed;
}

static void append(Message *message, const void *bytes, int64_t count) {
    const int64_t end = message->length + count;
    if (!message->has_failed && end > message->capacity) {
        char *grown = end <= LONGEST_MESSAGE ? realloc(message->bytes, (size_t)(2 * end)) : NULL;
        message->has_failed = !grown;
        message->bytes = grown ? grown : message->bytes;
        message->capacity = 2 * end;
    }
    if (!message->has_failed && count > 0) {
        memcpy(message->bytes + message->length, bytes, (size_t)count);
        message->length = end;
    }
}

// Returns NULL if the message is too short.
static const char *take(Message *message, int64_t count) {
    if (!message_require(message, count >= 0 && count <= message->length - message->position)) {
        return NULL;
    }
    message->position += count;
    return message->bytes + message->position - count;
}

void message_bytes(Message *message, void *bytes, int64_t count) {
    if (!message->is_received) {
        append(message, bytes, count);
        return;
    }
    const char *taken = take(message, count);
    if (taken) {
        memcpy(bytes, taken, (size_t)count);
    }
}

int64_t message_integer(Message *message, int64_t value, int64_t low, int64_t high) {
    message_bytes(message, &value, sizeof value);
    return !message->is_received || message_require(message, value >= low && value <= high) ? value
                                                                                            : low;
}

bool message_flag(Message *message, bool value) {
    return message_integer(message, value, 0, 1) != 0;
}

const char *message_string(Message *message, const char *text, int64_t longest) {
    if (!message->is_received) {
        const int64_t size = text ? (int64_t)strlen(text) + 1 : 0;
        append(message, &size, sizeof size);
        append(message, text, size);
        return text;
    }
    const int64_t size = message_integer(message, 0, 0, longest + 1);
    text = size > 0 ? take(message, size) : NULL;
    return text && message_require(message, text[size - 1] == '\0') ? text : NULL;
}

void message_text(Message *message, char *text, size_t size) {
    const char *found = message_string(message, text, (int64_t)size - 1);
    if (message->is_received) {
        memcpy(text, found ? found : "", found ? strlen(found) + 1 : 1);
    }
}

void *message_list(Message *message, void *items, int64_t count, int64_t size) {
    if (!message_flag(message, items != NULL)) {
        return NULL;
    }
    if (!message->is_received) {
        append(message, items, count * size);
        return items;
    }
    const char *taken = take(message, count * size);
    void *copy = taken ? malloc((size_t)(count * size) + 1) : NULL;
    message_require(message, copy != NULL);
    return copy ? memcpy(copy, taken, (size_t)(count * size)) : NULL;
}
