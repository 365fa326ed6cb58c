// Which user of this machine holds the other end of a loopback TCP connection.
#pragma once

#include "lib/base/error.h"

#include <sys/types.h>

// Fails, with the cause, unless the user is known for certain.
bool peer_user(int socket, uid_t *user, Error *error);
