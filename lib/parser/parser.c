#include "lib/parser/parser.h"

#include "lib/base/system.h"
#include "lib/base/turn.h"
#include "lib/parser/socket.h"
#include "lib/parser/zygote.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define CANCEL_CHECK_MS 20
#define WINDOW_STEP (256 * KIB)
#define LARGEST_IDLE_WINDOW (2 * MIB)

struct ParserConnection {
    Parser *parser;
    const char *path;
    int socket;
    char *window;
    int64_t window_bytes;
    ParserConnection *next; // among the idle ones
};

struct Parser {
    Monitor monitor;
    pthread_mutex_t lock;
    // Connections are offered on this socket. Shutting it has the process killed, and the zygote
    // then says on it how the process ended. It is negative until there is a process.
    int control;
    ParserConnection *idle;
    bool has_failed;
    Error failure;
};

Parser *parser_new(const Monitor *monitor, Error *error) {
    Parser *parser = allocate(1, sizeof *parser, error);
    if (parser) {
        *parser = (Parser){*monitor, PTHREAD_MUTEX_INITIALIZER, .control = -1};
    }
    return parser;
}

static void unmap_window(ParserConnection *connection) {
    if (connection->window) {
        munmap(connection->window, (size_t)connection->window_bytes);
    }
    connection->window = NULL;
    connection->window_bytes = 0;
}

void parser_free(Parser *parser) {
    if (!parser) {
        return;
    }
    if (parser->control >= 0) {
        shutdown(parser->control, SHUT_WR);
        close(parser->control);
    }
    while (parser->idle) {
        ParserConnection *connection = parser->idle;
        parser->idle = connection->next;
        unmap_window(connection);
        close(connection->socket);
        free(connection);
    }
    free(parser);
}

bool parser_check(Parser *parser, Error *error) {
    pthread_mutex_lock(&parser->lock);
    const bool has_failed = parser->has_failed;
    if (has_failed) {
        error->code = parser->failure.code;
        memcpy(error->message, parser->failure.message, sizeof error->message);
    }
    pthread_mutex_unlock(&parser->lock);
    return !has_failed;
}

// Makes the error the parser's failure, or takes the one that it has already. Returns false.
static bool give_up(Parser *parser, Error *error) {
    pthread_mutex_lock(&parser->lock);
    if (!parser->has_failed) {
        parser->has_failed = true;
        parser->failure = *error;
        shutdown(parser->control, SHUT_WR);
    }
    *error = parser->failure;
    pthread_mutex_unlock(&parser->lock);
    return false;
}

static bool is_sound(Parser *parser, Error *error) {
    Error failure = {0};
    const bool ok = parser_check(parser, &failure);
    if (!ok) {
        *error = failure;
    }
    return ok;
}

static bool refuse_damaged(const char *path, const char *cause, Error *error) {
    return FAIL(error, ERROR_UNREADABLE_FILE,
                "%.600s, or a file that it refers to, is damaged: its parser %s. Copy it again.",
                path, cause);
}

// The message stays in the socket, for the other threads that wait. Returns false.
static bool explain_end(const Parser *parser, const char *path, Error *error) {
    const ParserOptions *limits = zygote_options();
    ParserEnd end;
    if (recv(parser->control, &end, sizeof end, MSG_PEEK | MSG_DONTWAIT) != sizeof end) {
        return zygote_check(error) && refuse_damaged(path, "ended", error);
    }
    if (end.cause == END_BY_TIME) {
        return FAIL(error, ERROR_UNREADABLE_FILE,
                    "%.600s, or a file that it refers to, seems damaged: its parser computed for "
                    "over %" PRId64 " s without progress. Copy it again, or if it is sound, raise "
                    "--max-parser-seconds.",
                    path, limits->seconds);
    }
    if (end.cause == END_BY_MEMORY) {
        return FAIL(error, ERROR_UNREADABLE_FILE,
                    "%.600s, or a file that it refers to, seems damaged: its parser took over %s "
                    "of memory. Copy it again, or if it is sound, raise --max-parser-memory.",
                    path, format_bytes(limits->memory).text);
    }
    if (end.cause == END_BY_SIGNAL) {
        return end.number == SIGKILL
                   ? FAIL(error, ERROR_UNREADABLE_FILE,
                          "The parser of %.600s was killed, perhaps for want of memory.", path)
                   : refuse_damaged(path, short_text("crashed with signal %d", end.number).text,
                                    error);
    }
    return end.number == ENOMEM || end.number == EAGAIN || end.number == EMFILE ||
                   end.number == ENOSYS
               ? FAIL_ERRNO(error, end.number, "Cannot run a process to read %.600s", path)
               : refuse_damaged(path, end.number == EMSGSIZE ? "found too much in it" : "gave up",
                                error);
}

// Every wait of the daemon for a parser is this one. It returns true once the socket can be read,
// and fails the parser if the job is cancelled or the process has ended. With a negative socket it
// waits for that end. No lock is held here.
static bool parser_await(Parser *parser, int socket, const char *path, Error *error) {
    turn_leave();
    struct pollfd polled[] = {{socket, POLLIN, 0}, {parser->control, POLLIN, 0}};
    bool ok = true;
    while (ok && poll(polled, COUNT_OF(polled), CANCEL_CHECK_MS) <= 0) {
        ok = is_sound(parser, error) && monitor_step(&parser->monitor, 0, error);
    }
    return (ok && (polled[0].revents || explain_end(parser, path, error))) ||
           give_up(parser, error);
}

// A broken connection means that the process has ended, or is of no more use. Returns false.
static bool await_end(Parser *parser, const char *path, Error *error) {
    shutdown(parser->control, SHUT_WR);
    return parser_await(parser, -1, path, error);
}

ParserConnection *parser_connect(Parser *parser, const char *path, Error *error) {
    if (!is_sound(parser, error)) {
        return NULL;
    }
    pthread_mutex_lock(&parser->lock);
    ParserConnection *connection = parser->idle;
    parser->idle = connection ? connection->next : NULL;
    if (parser->control < 0) {
        parser->control = zygote_fork();
    }
    const bool has_process = parser->control >= 0;
    const int socket = connection || !has_process ? -1 : socket_offer(parser->control);
    const int number = errno;
    pthread_mutex_unlock(&parser->lock);
    if (connection) {
        connection->path = path;
    } else if (socket < 0 && has_process && number == EPIPE) {
        await_end(parser, path, error);
    } else if (socket < 0) {
        error_set_errno(error, number, "Cannot run a process to read %.600s", path);
        give_up(parser, error);
    } else if ((connection = allocate(1, sizeof *connection, error))) {
        *connection = (ParserConnection){parser, path, .socket = socket};
    } else {
        give_up(parser, error);
        close(socket);
    }
    return connection;
}

// A sound parser has read the last request, so the socket has room.
static bool send_request(ParserConnection *connection, const Message *message, int64_t window_bytes,
                         int descriptor, Error *error) {
    Message whole = {0};
    message_bytes(&whole, &(RequestHeader){message->length, window_bytes}, sizeof(RequestHeader));
    message_bytes(&whole, message->bytes, message->length);
    const bool has_memory = !message->has_failed && !whole.has_failed;
    const bool is_sent =
        has_memory && socket_send(connection->socket, whole.bytes, whole.length, descriptor);
    message_clear(&whole);
    return is_sent || (has_memory ? await_end(connection->parser, connection->path, error)
                                  : FAIL_ERRNO(error, ENOMEM, "Cannot read %s", connection->path) ||
                                        give_up(connection->parser, error));
}

void parser_disconnect(ParserConnection *connection) {
    if (!connection) {
        return;
    }
    Parser *parser = connection->parser;
    Error unused;
    if (connection->window_bytes > LARGEST_IDLE_WINDOW && is_sound(parser, &unused)) {
        unmap_window(connection);
        send_request(connection, &(Message){0}, 0, -1, &unused);
    }
    pthread_mutex_lock(&parser->lock);
    connection->next = parser->idle;
    parser->idle = connection;
    pthread_mutex_unlock(&parser->lock);
}

char *parser_window(ParserConnection *connection, int64_t bytes, Error *error) {
    if (bytes <= connection->window_bytes) {
        return connection->window;
    }
    unmap_window(connection);
    bytes = round_up(bytes, WINDOW_STEP);
    // If the parser could shrink the file, the daemon would get SIGBUS.
    const int file = memfd_create("tomod-window", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    char *window = file >= 0 && ftruncate(file, bytes) == 0 &&
                           fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0
                       ? mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                       : MAP_FAILED;
    bool ok = window != MAP_FAILED ||
              FAIL_ERRNO(error, errno, "Cannot share %s of memory to read %.600s",
                         format_bytes(bytes).text, connection->path) ||
              give_up(connection->parser, error);
    if (ok) {
        connection->window = window;
        connection->window_bytes = bytes;
        ok = send_request(connection, &(Message){0}, bytes, file, error);
    }
    if (file >= 0) {
        close(file);
    }
    return ok ? window : NULL;
}

// Descriptors that a parser might send along are dropped by the kernel.
static bool receive(ParserConnection *connection, void *to, int64_t bytes, Error *error) {
    Parser *parser = connection->parser;
    for (int64_t done = 0; done < bytes;) {
        const ssize_t count =
            recv(connection->socket, (char *)to + done, (size_t)(bytes - done), MSG_DONTWAIT);
        if (count > 0) {
            done += count;
        } else if (count == 0 || errno != EAGAIN) {
            return await_end(parser, connection->path, error);
        } else if (!parser_await(parser, connection->socket, connection->path, error)) {
            return false;
        }
    }
    return true;
}

bool parser_call(ParserConnection *connection, Message *message, int descriptor, Error *error) {
    int64_t length = 0;
    return is_sound(connection->parser, error) &&
           send_request(connection, message, -1, descriptor, error) &&
           receive(connection, &length, sizeof length, error) &&
           (message_prepare(message, length) ? receive(connection, message->bytes, length, error)
                                             : parser_check_reply(connection, message, error));
}

bool parser_check_reply(ParserConnection *connection, const Message *reply, Error *error) {
    return (!reply->has_failed && reply->position == reply->length) ||
           refuse_damaged(connection->path, "gave an impossible answer", error) ||
           give_up(connection->parser, error);
}
