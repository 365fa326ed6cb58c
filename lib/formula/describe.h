// What is known of a formula's result, from what is known of its variables.
#pragma once

#include "lib/array/description.h"
#include "lib/formula/formula.h"

// `inputs` has one description for each variable, and `shape` is the result's.
Description formula_describe(const Formula *formula, const Description *inputs, const Shape *shape);
