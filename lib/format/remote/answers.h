// The program of a parser process, which answers the requests of protocol.h with the formats' code.
#pragma once

#include "lib/parser/child.h"

extern const ParserProgram FORMATS_PROGRAM;
