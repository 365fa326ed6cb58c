// The paths that a parser has looked at, whether or not they exist or could be read.
#pragma once

#include "lib/parser/message.h"

void trail_begin(void);
// Writes each path after a flag that is true, and then a flag that is false.
void trail_write(Message *reply);
