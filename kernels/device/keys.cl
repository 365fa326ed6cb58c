// Keys: integers that are ordered as the values of the type Input are. NaN is the greatest.

#include "device/runs.cl"

DECLARE_RUNS(inputs, Input)
typedef RUN_OF(Input) Inputs;

#define IS_REAL ((Input)0.5f != 0)
#define SIGN_FLIP ((Input)-1 > 65535.0f ? INT_MIN : 0)

inline Ints mirror_negative(Ints bits) {
    return bits < 0 ? bits ^ INT_MAX : bits;
}

inline Ints keys_of(Inputs values) {
    const Floats reals = CONVERT(float, values);
    if (IS_REAL) {
        return reals == reals ? mirror_negative(REINTERPRET(int, reals)) : INT_MAX;
    }
    return CONVERT(int, values) ^ SIGN_FLIP;
}

inline Inputs values_of(Ints keys) {
    return IS_REAL ? CONVERT(Input, REINTERPRET(float, mirror_negative(keys)))
                   : CONVERT(Input, keys ^ SIGN_FLIP);
}
