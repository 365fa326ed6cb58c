// Transposes 16 x 16 floats in a CPU's registers.
inline __attribute__((always_inline)) void transpose(float16 *rows) {
#pragma unroll
    for (int round = 0; round < 4; round++) {
        float16 dealt[16];
#pragma unroll
        for (int k = 0; k < 8; k++) {
            dealt[k] = (float16)(rows[2 * k].even, rows[2 * k + 1].even);
            dealt[k + 8] = (float16)(rows[2 * k].odd, rows[2 * k + 1].odd);
        }
#pragma unroll
        for (int k = 0; k < 16; k++) {
            rows[k] = dealt[k];
        }
    }
}

typedef float16 Unaligned __attribute__((aligned(4)));
