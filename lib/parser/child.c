#include "lib/parser/child.h"

#include "lib/base/heartbeat.h"
#include "lib/parser/socket.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    int socket;
    const ParserProgram *program;
    ParserCall call;
    int64_t window_bytes;
} Session;

// The exit status is an errno. It tells the daemon that the machine is at fault, and not the file.
static void require(bool condition, int number) {
    if (!condition) {
        _exit(number);
    }
}

static void replace_window(Session *session, int64_t bytes) {
    ParserCall *call = &session->call;
    if (call->window) {
        munmap(call->window, (size_t)session->window_bytes);
    }
    session->window_bytes = bytes;
    call->window = NULL;
    if (bytes > 0) {
        require(call->descriptor >= 0, EMFILE);
        call->window =
            mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_SHARED, call->descriptor, 0);
        require(call->window != MAP_FAILED, ENOMEM);
        close(call->descriptor);
    }
}

static bool answer_next(Session *session) {
    ParserCall *call = &session->call;
    RequestHeader header;
    if (!socket_receive(session->socket, &header, sizeof header, &call->descriptor)) {
        return false;
    }
    require(message_prepare(&call->request, header.length), ENOMEM);
    if (!socket_receive(session->socket, call->request.bytes, header.length, NULL)) {
        return false;
    }
    heartbeat();
    if (header.window_bytes >= 0) {
        replace_window(session, header.window_bytes);
        return true;
    }
    // The reply starts with its length, so that it is sent in one piece.
    Message *reply = &call->reply;
    message_clear(reply);
    message_integer(reply, 0, 0, 0);
    session->program->answer(call);
    require(!reply->has_failed, EMSGSIZE);
    *(int64_t *)reply->bytes = reply->length - (int64_t)sizeof(int64_t);
    return socket_send(session->socket, reply->bytes, reply->length, -1);
}

// The daemon closes a connection only when it is done with the whole process.
static void *serve_connection(void *session) {
    while (answer_next(session)) {
    }
    _exit(0);
}

_Noreturn void child_serve(int control, const ParserProgram *program, const DataRoots *roots) {
    for (int socket = -1; socket_accept(control, &socket);) {
        require(socket >= 0, EMFILE);
        Session *session = malloc(sizeof *session);
        require(session != NULL, ENOMEM);
        *session = (Session){socket, program, .call.roots = roots};
        pthread_t thread;
        require(pthread_create(&thread, NULL, serve_connection, session) == 0, EAGAIN);
    }
    _exit(0);
}
