// Turning replies and errors into libmicrohttpd's responses.
#pragma once

#include "server/http/route.h"

#include <microhttpd.h>

// Takes over what the reply holds.
enum MHD_Result respond(struct MHD_Connection *connection, const Reply *reply,
                        const char *content_type);
// `allowed` is for the header of that name, and may be empty.
enum MHD_Result respond_with_error(struct MHD_Connection *connection, const Error *error,
                                   const char *allowed, bool is_last);
