// What a dry run found from the data, and how the parts are held to it.
#pragma once

#include "lib/json/json.h"

// Whether the job's rays cross the slices, as those of a cone or of laminography do.
bool findings_cross_slices(const cJSON *job);
// Names such a beam for a message.
const char *findings_beam_name(const cJSON *job);
// Returns the given parameters, with the job's findings in place of "auto" and of the defaults that
// depend on the data. Sources stay as they were given. The caller deletes the result.
cJSON *findings_pin(const cJSON *given, const cJSON *job);
// Fails if a part found otherwise than the plan in a matter that no parameter can pin.
bool findings_check(const cJSON *plan, const cJSON *part, Error *error);
