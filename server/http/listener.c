#include "server/http/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

static bool is_loopback(const struct addrinfo *address) {
    return address->ai_family == AF_INET
               ? ntohl(((struct sockaddr_in *)address->ai_addr)->sin_addr.s_addr) >> 24 == 127
               : IN6_IS_ADDR_LOOPBACK(&((struct sockaddr_in6 *)address->ai_addr)->sin6_addr);
}

// Returns the port, or a negative number with an error. `name` is for the message.
static int bind_socket(Listener *listener, const struct addrinfo *address, const char *name,
                       Error *error) {
    listener->socket = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_in6 bound = {0}; // the port lies at the same place for both families
    if (listener->socket >= 0 &&
        setsockopt(listener->socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(listener->socket, address->ai_addr, address->ai_addrlen) == 0 &&
        listen(listener->socket, SOMAXCONN) == 0 &&
        getsockname(listener->socket, (struct sockaddr *)&bound, &(socklen_t){sizeof bound}) == 0) {
        return ntohs(bound.sin6_port);
    }
    error_set_errno(error, errno, "Cannot listen on %s (--listen chooses another address)", name);
    if (listener->socket >= 0) {
        close(listener->socket);
    }
    return -1;
}

static bool listen_on(Listener *listener, const struct addrinfo *found, const char *address,
                      bool loopback_only, Error *error) {
    const struct addrinfo *chosen = found;
    for (; found; found = found->ai_next) { // "localhost" should answer on 127.0.0.1
        chosen = chosen->ai_family != AF_INET && found->ai_family == AF_INET ? found : chosen;
    }
    if (loopback_only && !is_loopback(chosen)) {
        return FAIL(error, ERROR_INVALID_VALUE,
                    "Listening on %s would let other machines read and write the data roots. Add "
                    "--token-file, or listen on 127.0.0.1.",
                    address);
    }
    const int port = bind_socket(listener, chosen, address, error);
    if (port < 0) {
        return false;
    }
    listener->address = (ShortText){""};
    text_append(listener->address.text, sizeof listener->address.text, "%.*s:%d",
                (int)(strrchr(address, ':') - address), address, port);
    return true;
}

bool listener_open(Listener *listener, const char *address, bool loopback_only, Error *error) {
    const char *colon = strrchr(address, ':');
    int64_t port = 0;
    if (!colon || colon == address || !parse_integer(colon + 1, &port) || port < 0 ||
        port > 65535) {
        return FAIL(error, ERROR_INVALID_VALUE,
                    "\"%s\" is not an address to listen on. Write HOST:PORT, as in 127.0.0.1:8470.",
                    address);
    }
    const bool bracketed = address[0] == '[' && colon[-1] == ']';
    ShortText host = {""};
    text_append(host.text, sizeof host.text, "%.*s", (int)(colon - address) - 2 * bracketed,
                address + bracketed);
    struct addrinfo *found = NULL;
    const int status =
        getaddrinfo(host.text, colon + 1, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status != 0 || !found) {
        return FAIL(error, ERROR_INVALID_VALUE, "Cannot listen on %s: %s.", address,
                    gai_strerror(status));
    }
    const bool ok = listen_on(listener, found, address, loopback_only, error);
    freeaddrinfo(found);
    return ok;
}
