// TCP carries no credentials, so the client's socket is looked up in the kernel by its two
// addresses. sock_diag does that in one step. /proc lists every socket, which is slower, and serves
// where sock_diag is missing or forbidden, as under gVisor or the systemd unit.

#include "server/http/peer.h"

#include "lib/base/text.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define USUAL_OVERFLOW_UID 65534

typedef struct {
    uint32_t address[4]; // in network order; IPv4 in its mapped form, ::ffff:a.b.c.d
    uint16_t port;       // in network order
    bool is_ipv4;
} Endpoint;

static bool read_endpoint(int socket, bool of_peer, Endpoint *end) {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } name = {.v6 = {0}};
    socklen_t size = sizeof name;
    if ((of_peer ? getpeername(socket, &name.any, &size) : getsockname(socket, &name.any, &size)) !=
        0) {
        return false;
    }
    *end = (Endpoint){{0, 0, htonl(0xffff), name.v4.sin_addr.s_addr},
                      name.v4.sin_port,
                      name.any.sa_family == AF_INET};
    if (!end->is_ipv4) {
        memcpy(end->address, &name.v6.sin6_addr, sizeof end->address);
    }
    return true;
}

// A socket that its process has closed has no inode, and may show root as its user.
static bool ask_sock_diag(const Endpoint *client, const Endpoint *server, uid_t *user) {
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {{sizeof request, SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
                 {client->is_ipv4 ? AF_INET : AF_INET6, IPPROTO_TCP, .idiag_states = UINT32_MAX,
                  .id = {client->port, server->port,
                         .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
    const size_t first = client->is_ipv4 ? 3 : 0;
    memcpy(request.body.id.idiag_src, client->address + first, (4 - first) * sizeof(uint32_t));
    memcpy(request.body.id.idiag_dst, server->address + first, (4 - first) * sizeof(uint32_t));
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } reply = {0};
    const int netlink = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (netlink < 0) {
        return false;
    }
    const bool answered = send(netlink, &request, sizeof request, 0) == sizeof request &&
                          recv(netlink, &reply, sizeof reply, MSG_DONTWAIT) == sizeof reply;
    close(netlink);
    *user = reply.body.idiag_uid;
    // Without such a connection, the kernel describes a listener on the client's port instead.
    return answered && reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
           reply.body.id.idiag_dport == server->port && reply.body.idiag_inode != 0;
}

static ShortText as_listed(const Endpoint *end, bool as_ipv4) {
    ShortText text = {""};
    for (int word = as_ipv4 ? 3 : 0; word < 4; word++) {
        text_append(text.text, sizeof text.text, "%08X", end->address[word]);
    }
    text_append(text.text, sizeof text.text, ":%04X", ntohs(end->port));
    return text;
}

static bool search_proc(const Endpoint *client, const Endpoint *server, bool ipv4, uid_t *user) {
    ShortText ends = {""};
    text_append(ends.text, sizeof ends.text, ": %s %s ", as_listed(client, ipv4).text,
                as_listed(server, ipv4).text);
    FILE *table = fopen(ipv4 ? "/proc/self/net/tcp" : "/proc/self/net/tcp6", "re");
    bool found = false;
    char line[512];
    while (table && !found && fgets(line, sizeof line, table)) {
        char uid[16] = "";
        char inode[24] = "";
        found = strstr(line, ends.text) &&
                sscanf(line, "%*s %*s %*s %*s %*s %*s %*s %15s %*s %23s", uid, inode) == 2 &&
                strcmp(inode, "0") != 0;
        *user = (uid_t)strtoul(uid, NULL, 10);
    }
    if (table) {
        fclose(table);
    }
    return found;
}

// Empty if the file cannot be read.
static ShortText first_line(const char *path) {
    ShortText line = {""};
    FILE *file = fopen(path, "re");
    if (file) {
        line = fgets(line.text, sizeof line.text, file) ? line : (ShortText){""};
        fclose(file);
    }
    return line;
}

// In a user namespace, all users without a mapping appear as one, the overflow uid.
static bool may_be_unmapped(uid_t user) {
    const ShortText overflow = first_line("/proc/sys/kernel/overflowuid");
    return user == (overflow.text[0] ? strtoul(overflow.text, NULL, 10) : USUAL_OVERFLOW_UID) &&
           !strstr(first_line("/proc/self/uid_map").text, " 4294967295");
}

bool peer_user(int socket, uid_t *user, Error *error) {
    Endpoint client;
    Endpoint server;
    // An IPv4 client may use an IPv6 socket. The peer is read again at the end, because after a
    // reset the same addresses could belong to another connection.
    if (!(read_endpoint(socket, true, &client) && read_endpoint(socket, false, &server) &&
          (ask_sock_diag(&client, &server, user) ||
           (client.is_ipv4 && search_proc(&client, &server, true, user)) ||
           search_proc(&client, &server, false, user)) &&
          read_endpoint(socket, true, &client))) {
        return FAIL(error, ERROR_FOREIGN_USER,
                    "The client's user is unknown: neither sock_diag nor /proc/net/tcp shows an "
                    "open socket for this connection.");
    }
    return !may_be_unmapped(*user) ||
           FAIL(error, ERROR_FOREIGN_USER,
                "The client's user is unknown: the daemon's user namespace shows all unmapped "
                "users as %u.",
                *user);
}
