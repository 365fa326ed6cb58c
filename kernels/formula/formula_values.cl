// Runs of the four kinds of value in a formula: conversions, and the arithmetic that OpenCL lacks.

#include "device/runs.cl"

#pragma OPENCL FP_CONTRACT OFF // so that a * b - a * b is 0

typedef Ints Truth; // all bits set, or none
typedef RUN_OF(long) Integer;
typedef Floats Real;
typedef struct {
    Real re, im;
} Complex;

inline Complex complex_of(Real re, Real im) {
    const Complex number = {re, im};
    return number;
}

#define Integer_literal(bits) ((Integer)(bits))
#define Real_literal(bits) ((Real)as_float((uint)(bits)))
#define Complex_literal(bits) complex_of(0, Real_literal(bits))

#define Truth_from_Integer(value) CONVERT(int, (value) != 0)
#define Truth_from_Real(value) ((value) != 0)
#define Truth_from_Complex(value) (((value).re != 0) | ((value).im != 0))
#define Integer_from_Truth(value) CONVERT(long, -(value))
#define Integer_from_Real(value) CONVERT(long, value)
#define Real_from_Truth(value) CONVERT(float, -(value))
#define Real_from_Integer(value) CONVERT(float, value)
#define Complex_from_Truth(value) complex_of(Real_from_Truth(value), 0)
#define Complex_from_Integer(value) complex_of(Real_from_Integer(value), 0)
#define Complex_from_Real(value) complex_of(value, 0)

// As in NumPy, the result is NaN if either operand is.
inline Real real_min(Real a, Real b) {
    return (a < b) | (a != a) ? a : b;
}

inline Real real_max(Real a, Real b) {
    return (a > b) | (a != a) ? a : b;
}

// A remainder has the sign of its divisor, which for integers is positive.
inline Integer integer_remainder(Integer a, Integer b) {
    const Integer rest = a % b;
    return rest < 0 ? rest + b : rest;
}

inline Real real_remainder(Real a, Real b) {
    const Real rest = fmod(a, b);
    return (rest != 0) & ((rest < 0) != (b < 0)) ? rest + b : rest;
}

inline Real real_quotient(Real a, Real b) {
    const Real rest = fmod(a, b), whole = rint((a - rest) / b);
    return b == 0 ? a / b : (rest != 0) & ((rest < 0) != (b < 0)) ? whole - 1 : whole;
}

// In PoCL, one angle of 2^23 or more spoils the small angles in its vector, so large angles are
// computed separately.
#define OF_ANGLE(function)                                                                         \
    inline Real real_##function(Real angle) {                                                      \
        const Truth is_large = fabs(angle) >= 0x1p23f;                                             \
        const Real usual = function(is_large ? 0 : angle);                                         \
        return ANY(is_large) ? (is_large ? function(angle) : usual) : usual;                       \
    }
OF_ANGLE(sin)
OF_ANGLE(cos)
OF_ANGLE(tan)

inline Complex complex_product(Complex a, Complex b) {
    return complex_of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

// The divisor is scaled first, since its square could leave float32's range.
inline Complex complex_quotient(Complex a, Complex b) {
    const Real scale = real_max(fabs(b.re), fabs(b.im));
    const Complex unit = complex_of(b.re / scale, -b.im / scale),
                  product = complex_product(a, unit);
    const Real divisor = (unit.re * unit.re + unit.im * unit.im) * scale;
    return complex_of(product.re / divisor, product.im / divisor);
}

inline Complex complex_exp(Complex a) {
    const Real length = exp(a.re);
    return complex_of(length * real_cos(a.im), length * real_sin(a.im));
}
