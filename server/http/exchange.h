// One request, from its address to its reply.
#pragma once

#include "server/http/access.h"
#include "server/jobs/service.h"

#include <microhttpd.h>

typedef struct Exchange Exchange;

// `address` is not yet decoded. A `refusal` becomes the reply, except for /v1/health.
Exchange *exchange_new(Service *service, Access *access, const char *address, const Error *refusal);
// Called once for the headers, once for each part of the body, and once more at its end.
enum MHD_Result exchange_step(Exchange *exchange, struct MHD_Connection *connection,
                              const char *method, const char *path, const char *bytes,
                              size_t *count);
void exchange_free(Exchange *exchange);
