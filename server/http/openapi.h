// The OpenAPI 3.1 description, made from the route table and the op table.
#pragma once

#include "lib/json/json.h"

cJSON *openapi_document(void);
