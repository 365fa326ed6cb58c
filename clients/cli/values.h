// From the words that users type to JSON, as a parameter's schema suggests. The daemon judges them.
#pragma once

#include "lib/json/json.h"

// A number, true or false, a list with commas, JSON, or else text. For a source or a sink, @name is
// an array and text is a file.
cJSON *value_of(const char *word, const cJSON *schema);
// Makes every file in the value absolute, from the working directory.
bool value_anchor(cJSON *value, const cJSON *schema, Error *error);
