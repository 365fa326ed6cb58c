// Resampling a standing line on a CPU. The points of one vector lie within two vectors of the line,
// so a permutation picks them, which is far faster than a gather.

#include "device/inlined.cl"

#ifdef __AVX512F__
#define WIDE 16
typedef float16 Floats;
typedef int16 Ints;
#define COUNTING ((Floats)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))
#define PICK(low, high, indices) __builtin_ia32_vpermi2varps512(low, indices, high)
#else
#define WIDE 8
typedef float8 Floats;
typedef int8 Ints;
#define COUNTING ((Floats)(0, 1, 2, 3, 4, 5, 6, 7))
#ifdef __AVX2__
#define PICK(low, high, indices)                                                                   \
    ((indices) < 8 ? __builtin_ia32_permvarsf256(low, indices)                                     \
                   : __builtin_ia32_permvarsf256(high, indices))
#else
#define PICK(low, high, indices) shuffle2(low, high, as_uint8(indices))
#endif
#endif

typedef Floats __attribute__((aligned(4))) Unaligned;

#define STEEPEST_PICKED 1.8f // A steeper slope would leave the two vectors.

// Whole numbers, and what is left, of the positions from `first` on.
INLINED Ints split_positions(float start, float slope, int first, float top, Floats *fractions) {
    Floats positions = start + slope * (COUNTING + (float)first);
    positions = positions > 0 ? positions : 0;
    positions = positions < top ? positions : top;
    const Ints whole = __builtin_convertvector(positions, Ints);
    *fractions = positions - __builtin_convertvector(whole, Floats);
    return whole;
}

// Adds weights.x * a + weights.y * b at the positions start + k * slope, for `count` values of k.
// The positions are clamped to 0 and `top`. The lines must be readable for two vectors past that.
INLINED void add_resampled(Floats *sums, int count, global const float *a, global const float *b,
                           float2 weights, float start, float slope, float top) {
    if (slope > STEEPEST_PICKED) {
        for (int k = 0; k < count; k++) {
            const float position = within(start + slope * k, 0, top);
            const int i = (int)position;
            const float low = weights.x * a[i] + weights.y * b[i],
                        high = weights.x * a[i + 1] + weights.y * b[i + 1];
            ((float *)sums)[k] += low + (position - i) * (high - low);
        }
        return;
    }
    for (int k = 0; k < count; k += WIDE) {
        Floats fractions;
        const Ints whole = split_positions(start, slope, k, top, &fractions),
                   indices = whole - whole.s0;
        global const Unaligned *from_a = (global const Unaligned *)(a + whole.s0),
                               *from_b = (global const Unaligned *)(b + whole.s0);
        const Floats first = weights.x * from_a[0] + weights.y * from_b[0],
                     second = weights.x * from_a[1] + weights.y * from_b[1];
        const Floats low = PICK(first, second, indices), high = PICK(first, second, indices + 1);
        sums[k / WIDE] += low + fractions * (high - low);
    }
}
