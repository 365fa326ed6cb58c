#pragma once

#include "lib/formula/formula.h"

// The source of the macros that complete kernels/formula/formula.cl; free() it. If term i is a
// literal, the kernel reads its value from literals[i].
char *formula_generate(const Formula *formula, DType out, const Tensor *inputs, int count,
                       Error *error);
