// Pads a line, transforms it, multiplies it and transforms it back, on a CPU. The FFT libraries'
// kernels are written for GPUs and run as scalar code here. This FFT gives each of eight vector
// lanes its own transform, so it needs no shuffles. It leaves the spectrum in bit-reversed order,
// which is fine for a pointwise product. LENGTH is a power of two.

#include "prep/response.cl"

typedef struct {
    float8 re, im;
} Complex;

inline Complex plus(Complex a, Complex b) {
    Complex sum = {a.re + b.re, a.im + b.im};
    return sum;
}

inline Complex minus(Complex a, Complex b) {
    Complex difference = {a.re - b.re, a.im - b.im};
    return difference;
}

inline Complex times(Complex a, float2 w) {
    Complex product = {a.re * w.x - a.im * w.y, a.re * w.y + a.im * w.x};
    return product;
}

inline Complex times_conjugate(Complex a, float2 w) {
    return times(a, (float2)(w.x, -w.y));
}

inline Complex times_i(Complex a) {
    Complex product = {-a.im, a.re};
    return product;
}

// Two radix-2 steps of decimation in frequency on a block; roots[k] is exp(-2 pi i k / LENGTH).
inline void split_block(Complex *block, int size, global const float2 *roots) {
    const int quarter = size / 4, step = LENGTH / size;
    for (int k = 0; k < quarter; k++) {
        Complex *at = block + k;
        Complex a = plus(at[0], at[2 * quarter]), b = minus(at[0], at[2 * quarter]);
        Complex c = plus(at[quarter], at[3 * quarter]);
        Complex d = times_i(minus(at[quarter], at[3 * quarter]));
        at[0] = plus(a, c);
        at[quarter] = times(minus(a, c), roots[2 * k * step]);
        at[2 * quarter] = times(minus(b, d), roots[k * step]);
        at[3 * quarter] = times(plus(b, d), roots[3 * k * step]);
    }
}

// Undoes split_block, except for a factor of 4.
inline void join_block(Complex *block, int size, global const float2 *roots) {
    const int quarter = size / 4, step = LENGTH / size;
    for (int k = 0; k < quarter; k++) {
        Complex *at = block + k;
        Complex second = times_conjugate(at[quarter], roots[2 * k * step]);
        Complex third = times_conjugate(at[2 * quarter], roots[k * step]);
        Complex fourth = times_conjugate(at[3 * quarter], roots[3 * k * step]);
        Complex a = plus(at[0], second), c = minus(at[0], second);
        Complex b = plus(third, fourth), d = times_i(minus(third, fourth));
        at[0] = plus(a, b);
        at[quarter] = plus(c, d);
        at[2 * quarter] = minus(a, b);
        at[3 * quarter] = minus(c, d);
    }
}

// The rest of the filter, for a block that is small enough for the first-level cache.
inline void filter_block(Complex *block, int whole, global const float *response, float8 dampings,
                         global const float2 *roots) {
    int size = whole;
    for (; size >= 4; size /= 4) {
        for (int first = 0; first < whole; first += size) {
            split_block(block + first, size, roots);
        }
    }
    for (int k = 0; k < whole; k += 2) {
        Complex a = size == 2 ? plus(block[k], block[k + 1]) : block[k];
        Complex b = size == 2 ? minus(block[k], block[k + 1]) : block[k + 1];
        const float8 of_a = FACTOR_OF(response[k], LENGTH, dampings);
        const float8 of_b = FACTOR_OF(response[k + 1], LENGTH, dampings);
        a.re *= of_a, a.im *= of_a;
        b.re *= of_b, b.im *= of_b;
        block[k] = size == 2 ? plus(a, b) : a;
        block[k + 1] = size == 2 ? minus(a, b) : b;
    }
    for (size *= 4; size <= whole; size *= 4) {
        for (int first = 0; first < whole; first += size) {
            join_block(block + first, size, roots);
        }
    }
}

inline void filter_line(Complex *line, int width, int extend_edges, global const float *response,
                        float8 dampings, global const float2 *roots) {
    const Complex zero = {0, 0};
    for (int x = width; x < LENGTH; x++) {
        line[x] = extend_edges ? line[padded_column(x, width, LENGTH)] : zero;
    }
    int size = LENGTH;
    for (; size > 256; size /= 4) {
        for (int first = 0; first < LENGTH; first += size) {
            split_block(line + first, size, roots);
        }
    }
    for (int first = 0; first < LENGTH; first += size) {
        filter_block(line + first, size, response + first, dampings, roots);
    }
    for (size *= 4; size <= LENGTH; size *= 4) {
        for (int first = 0; first < LENGTH; first += size) {
            join_block(line + first, size, roots);
        }
    }
}
