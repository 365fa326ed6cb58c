#pragma once

#include "lib/formula/formula.h"

// The macros that complete kernels/formula/formula.cl; free() them. The value of the literal that
// is term i is the kernel's literals[i].
char *formula_generate(const Formula *formula, DType out, const Tensor *inputs, int count,
                       Error *error);
