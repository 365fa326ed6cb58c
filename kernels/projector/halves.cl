// Half precision for NVIDIA's matrix units. Four groups of 16 slices make a block. Each slice is
// scaled by a power of two that brings its largest value near the top of the halves' range.

// `largest` is the bits of a slice's largest finite magnitude.
#define EXPONENT_OF(largest) clamp((largest) >> 23, 16u, 254u)

#define SCALES_UP(lanes, largest) as_float##lanes((268 - EXPONENT_OF(largest)) << 23)
#define SCALES_DOWN(lanes, largest) as_float##lanes((EXPONENT_OF(largest) - 14) << 23)

inline uint pack_halves(float low, float high) {
    uint pair;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}
