// Transposes a square of floats in a CPU's registers: 16 x 16, or 8 x 8 with TRANSPOSE_EIGHT.

#include "device/inlined.cl"

#ifdef TRANSPOSE_EIGHT
#define SQUARE_SIDE 8
typedef float8 SquareRow;
#else
#define SQUARE_SIDE 16
typedef float16 SquareRow;
#endif

INLINED void transpose(SquareRow *rows) {
#pragma unroll
    for (int span = 1; span < SQUARE_SIDE; span *= 2) {
        SquareRow dealt[SQUARE_SIDE];
#pragma unroll
        for (int k = 0; k < SQUARE_SIDE / 2; k++) {
            dealt[k] = (SquareRow)(rows[2 * k].even, rows[2 * k + 1].even);
            dealt[k + SQUARE_SIDE / 2] = (SquareRow)(rows[2 * k].odd, rows[2 * k + 1].odd);
        }
#pragma unroll
        for (int k = 0; k < SQUARE_SIDE; k++) {
            rows[k] = dealt[k];
        }
    }
}

typedef SquareRow Unaligned __attribute__((aligned(4)));
