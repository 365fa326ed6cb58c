// Descriptions as JSON, which is how named arrays and files keep them and how users see them.
#pragma once

#include "lib/json/json.h"
#include "lib/pipeline/plan.h"

cJSON *description_to_json(const Description *description);
// Adds to a description that has its shape. What is malformed or does not fit the shape is left
// out.
bool description_from_json(Plan *plan, const cJSON *json, Description *description, Error *error);
// A list of the numbers, each times the factor.
cJSON *series_to_json(Series series, double factor);
// One number, or a list with one for each row.
cJSON *centers_to_json(Series centers);
cJSON *cone_to_json(Cone cone);
