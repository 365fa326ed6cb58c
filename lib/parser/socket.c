#include "lib/parser/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} Rights;

bool socket_send(int socket, const void *bytes, int64_t count, int descriptor) {
    Rights rights = {.bytes = ""};
    rights.header.cmsg_len = CMSG_LEN(sizeof descriptor);
    rights.header.cmsg_level = SOL_SOCKET;
    rights.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&rights.header), &descriptor, sizeof descriptor);
    for (int64_t done = 0; done < count;) {
        const bool has_rights = done == 0 && descriptor >= 0;
        struct iovec rest = {(char *)bytes + done, (size_t)(count - done)};
        const struct msghdr part = {.msg_iov = &rest,
                                    .msg_iovlen = 1,
                                    .msg_control = has_rights ? &rights : NULL,
                                    .msg_controllen = has_rights ? sizeof rights : 0};
        const ssize_t sent = sendmsg(socket, &part, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) {
            return false;
        }
        done += sent > 0 ? sent : 0;
    }
    return true;
}

bool socket_receive(int socket, void *bytes, int64_t count, int *descriptor) {
    if (descriptor) {
        *descriptor = -1;
    }
    for (int64_t done = 0; done < count;) {
        Rights rights = {.bytes = ""};
        struct iovec rest = {(char *)bytes + done, (size_t)(count - done)};
        struct msghdr part = {.msg_iov = &rest,
                              .msg_iovlen = 1,
                              .msg_control = descriptor ? &rights : NULL,
                              .msg_controllen = descriptor ? sizeof rights : 0};
        const ssize_t received = recvmsg(socket, &part, 0);
        if (received == 0 || (received < 0 && errno != EINTR)) {
            return false;
        }
        if (received > 0 && descriptor && part.msg_controllen >= CMSG_LEN(sizeof(int))) {
            memcpy(descriptor, CMSG_DATA(&rights.header), sizeof *descriptor);
        }
        done += received > 0 ? received : 0;
    }
    return true;
}

int socket_offer(int socket) {
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) {
        return -1;
    }
    const bool ok = fcntl(pair[0], F_SETFL, O_NONBLOCK) == 0 && socket_send(socket, "", 1, pair[1]);
    const int number = errno;
    close(pair[1]);
    if (!ok) {
        close(pair[0]);
    }
    errno = number;
    return ok ? pair[0] : -1;
}

bool socket_accept(int socket, int *offered) {
    char unused = 0;
    return socket_receive(socket, &unused, 1, offered);
}
