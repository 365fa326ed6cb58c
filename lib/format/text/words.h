// What a heading, or a key in a log, says about its numbers.
#pragma once

#include <stdbool.h>

bool is_in_degrees(const char *name);
bool is_in_radians(const char *name);
bool names_an_angle(const char *name);
// Whether the name is no more than a word for the number of a frame.
bool names_a_counter(const char *name);
// Whether the text is no more than a kind of degrees or radians, such as "[mrad]".
bool looks_like_unit(const char *text);
