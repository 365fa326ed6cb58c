#include "server/http/access.h"

#include "lib/base/text.h"
#include "server/http/peer.h"

#include <arpa/inet.h>
#include <string.h>
#include <unistd.h>

// Compares in constant time, so that timing reveals nothing about the token.
static bool same_secret(const char *given, const char *token) {
    const size_t length = strlen(token);
    const size_t given_length = strlen(given);
    unsigned difference = given_length != length;
    for (size_t i = 0; i < given_length; i++) {
        difference |= (unsigned char)given[i] ^ (unsigned char)token[i % length];
    }
    return difference == 0;
}

static bool names_loopback(const char *host) {
    ShortText name = {""};
    text_append(name.text, sizeof name.text, "%.*s", (int)strcspn(host, ":"), host);
    struct in_addr address;
    return text_starts_with(host, "[::1]") || strcasecmp(name.text, "localhost") == 0 ||
           (inet_pton(AF_INET, name.text, &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

static bool check_user(Access *access, int socket, Error *error) {
    uid_t user = 0;
    access->user_is_allowed =
        access->user_is_allowed ||
        (peer_user(socket, &user, error) &&
         (user == geteuid() || user == 0 ||
          FAIL(error, ERROR_FOREIGN_USER, "The client runs as user %u.", user)));
    return access->user_is_allowed ||
           FAIL(error, ERROR_FOREIGN_USER,
                "%s Without a token this daemon serves only its own user (%u) and root. Start a "
                "daemon of your own, or have this one started with --token-file and use its token, "
                "or with --local-users all.",
                error->message, geteuid());
}

bool access_check(Access *access, int socket, const AccessHeaders *headers, bool is_public,
                  Error *error) {
    const char *origin_host = headers->origin ? strstr(headers->origin, "://") : NULL;
    if (headers->origin &&
        !(origin_host && headers->host && strcasecmp(origin_host + 3, headers->host) == 0)) {
        return FAIL(error, ERROR_FOREIGN_ORIGIN, "Pages from %.200s may not use this daemon.",
                    headers->origin);
    }
    if (!access->token) {
        if (headers->host && !names_loopback(headers->host)) {
            return FAIL(
                error, ERROR_FOREIGN_ORIGIN,
                "Without a token this daemon answers only as localhost, not as %.200s. Use that "
                "name, or start it with --token-file.",
                headers->host);
        }
        return is_public || check_user(access, socket, error);
    }
    static const char SCHEME[] = "Bearer ";
    return is_public ||
           (headers->authorization &&
            strncasecmp(headers->authorization, SCHEME, strlen(SCHEME)) == 0 &&
            same_secret(headers->authorization + strlen(SCHEME), access->token)) ||
           FAIL(error, ERROR_UNAUTHORIZED,
                "The token is missing or wrong. Send the header \"Authorization: Bearer TOKEN\".");
}
