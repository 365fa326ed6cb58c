// Angles in an instrument's log, with a line such as "view 12: angle = 6.5 deg" for each view.
#pragma once

#include "lib/format/text/table.h"

// Gives one column, named by its key, or no rows if the text is not such a log. `wanted`
// is a key, or NULL for the one that names an angle. free() the values in any case.
bool angle_log_parse(const char *text, const char *wanted, NumberTable *table, Error *error);
