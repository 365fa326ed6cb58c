// The arithmetic of an FFT, on lines that are held close to the processor. A Value holds WIDE
// floats from separate transforms, so nothing is ever shuffled between the parts of a vector.
//
// On a CPU a work-item owns one line. On a GPU a work-group holds several lines side by side in
// local memory, as its columns. Each item keeps to one column, and takes every `rows`th point.

#include "device/inlined.cl"

#if WIDE == 1
#define VECTOR_OF(type) type
#define CONVERT_TO_VALUE(integers) convert_float(integers)
#define AS_SIGNED(integers) as_int(integers)
#else
#define JOIN(a, b) a##b
#define JOINED(a, b) JOIN(a, b)
#define VECTOR_OF(type) JOINED(type, WIDE)
#define CONVERT_TO_VALUE(integers) VECTOR_OF(convert_float)(integers)
#define AS_SIGNED(integers) VECTOR_OF(as_int)(integers)
#endif

typedef VECTOR_OF(float) Value;

typedef struct __attribute__((aligned(8 * WIDE))) {
    Value re, im;
} Complex;

#if ON_GPU
#define HELD local
#define FOR_OWN(i, count, line) for (int i = (line).row; i < (count); i += (line).rows)
#define POINT(line, i) (line).points[(i) << (line).shift]
#define WAIT_FOR_GROUP() barrier(CLK_LOCAL_MEM_FENCE)
#else
#define HELD private
#define FOR_OWN(i, count, line) for (int i = 0; i < (count); i++)
#define POINT(line, i) (line).points[i]
#define WAIT_FOR_GROUP()
#define CACHED_POINTS 256 // These fit the first-level cache.
#endif

typedef struct {
    HELD Complex *points;
    int shift, row, rows; // The group has 1 << shift columns.
} HeldLine;

INLINED Complex complex_of(Value re, Value im) {
    const Complex z = {re, im};
    return z;
}

INLINED Complex plus(Complex a, Complex b) {
    return complex_of(a.re + b.re, a.im + b.im);
}

INLINED Complex minus(Complex a, Complex b) {
    return complex_of(a.re - b.re, a.im - b.im);
}

INLINED Complex scaled(Complex a, Value factor) {
    return complex_of(a.re * factor, a.im * factor);
}

INLINED Complex conjugate(Complex a) {
    return complex_of(a.re, -a.im);
}

INLINED Complex times(Complex a, Complex b) {
    return complex_of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

INLINED Complex times_root(Complex a, float2 root) {
    return times(a, complex_of(root.x, root.y));
}

INLINED Complex times_minus_i(Complex a) {
    return complex_of(a.im, -a.re);
}

// Transforms 2, 4 or 8 points into bit-reversed order.
INLINED void even_butterfly(Complex *z, int radix) {
#pragma unroll
    for (int stride = 4; stride > 0; stride /= 2) {
#pragma unroll
        for (int i = 0; i < 8; i++) {
            if (stride < radix && i < radix && !(i & stride)) {
                const int eighths = i % stride * (4 / stride);
                Complex odd = minus(z[i], z[i + stride]);
                z[i] = plus(z[i], z[i + stride]);
                odd = eighths & 1 ? scaled(plus(odd, times_minus_i(odd)), M_SQRT1_2_F) : odd;
                z[i + stride] = eighths & 2 ? times_minus_i(odd) : odd;
            }
        }
    }
}

// The cosine and the sine of k / radix of a turn, for a radix of 3, 5 or 7.
INLINED float2 odd_turn(int k, int radix) {
    const float cosines[] = {-0.5f,       0.30901699f,  -0.80901699f,
                             0.62348980f, -0.22252093f, -0.90096887f};
    const float sines[] = {0.86602540f, 0.95105652f, 0.58778525f,
                           0.78183148f, 0.97492791f, 0.43388374f};
    const int entry = radix / 2 * (radix / 2 - 1) / 2 + (2 * k < radix ? k : radix - k) - 1;
    return (float2)(cosines[entry], 2 * k < radix ? sines[entry] : -sines[entry]);
}

// Transforms 3, 5 or 7 points, by the sums and differences of opposite ones.
INLINED void odd_butterfly(Complex *z, int radix) {
    const Complex first = z[0];
    Complex sums[4], differences[4];
#pragma unroll
    for (int i = 1; i < 4; i++) {
        if (2 * i < radix) {
            sums[i] = plus(z[i], z[radix - i]);
            differences[i] = times_minus_i(minus(z[i], z[radix - i]));
            z[0] = plus(z[0], sums[i]);
        }
    }
#pragma unroll
    for (int k = 1; k < 4; k++) {
        if (2 * k < radix) {
            Complex even = first, odd = scaled(differences[1], odd_turn(k, radix).y);
#pragma unroll
            for (int i = 1; i < 4; i++) {
                if (2 * i < radix) {
                    const float2 turn = odd_turn(i * k % radix, radix);
                    even = complex_of(sums[i].re * turn.x + even.re, sums[i].im * turn.x + even.im);
                    odd = i == 1 ? odd
                                 : complex_of(differences[i].re * turn.y + odd.re,
                                              differences[i].im * turn.y + odd.im);
                }
            }
            z[k] = plus(even, odd);
            z[radix - k] = minus(even, odd);
        }
    }
}

// One step of decimation in frequency, on `count` points in blocks of radix * stride. The stride is
// a power of two, and roots[root_step] is the blocks' first root of unity.
INLINED void decimate_by(int radix, HeldLine line, int count, int stride,
                         global const float2 *roots, int root_step) {
    FOR_OWN(butterfly, count / radix, line) {
        const int k = butterfly & (stride - 1), first = (butterfly - k) * radix + k;
        Complex z[8];
#pragma unroll
        for (int i = 0; i < 8; i++) {
            if (i < radix) {
                z[i] = POINT(line, first + i * stride);
            }
        }
        if (radix % 2) {
            odd_butterfly(z, radix);
        } else {
            even_butterfly(z, radix);
        }
        if (stride > 1) {
#pragma unroll
            for (int i = 1; i < 8; i++) {
                const int reversed = ((i & 1) << 2 | (i & 2) | i >> 2) * radix / 8;
                if (i < radix) {
                    z[i] = times_root(z[i], roots[k * root_step * (radix % 2 ? i : reversed)]);
                }
            }
        }
#pragma unroll
        for (int i = 0; i < 8; i++) {
            if (i < radix) {
                POINT(line, first + i * stride) = z[i];
            }
        }
    }
}

// The odd factor goes first, so that all strides are powers of two.
inline int radix_for(int size) {
    const int twos = 31 - clz(size & -size);
    return size >> twos > 1 ? size >> twos : twos % 3 == 0 ? 8 : twos == 1 ? 2 : 4;
}

// Divides blocks of `size` points until they have at most `least`, and returns their size. `roots`
// has the `length` roots of unity.
inline int decimate(HeldLine line, int count, int size, int least, global const float2 *roots,
                    int length) {
    for (int root_step = length / size; size > least;) {
        const int radix = radix_for(size);
        size /= radix;
        switch (radix) {
        case 2:
            decimate_by(2, line, count, size, roots, root_step);
            break;
        case 3:
            decimate_by(3, line, count, size, roots, root_step);
            break;
        case 4:
            decimate_by(4, line, count, size, roots, root_step);
            break;
        case 5:
            decimate_by(5, line, count, size, roots, root_step);
            break;
        case 7:
            decimate_by(7, line, count, size, roots, root_step);
            break;
        default:
            decimate_by(8, line, count, size, roots, root_step);
        }
        root_step *= radix;
        WAIT_FOR_GROUP();
    }
    return size;
}

// Transforms the line in place. `count` is 1, 3, 5 or 7 times a power of two, and divides `length`.
// Frequency k ends at the place that `fill_places` in lib/projector/fourier_plan.c gives it.
inline void transform(HeldLine line, int count, global const float2 *roots, int length) {
#if ON_GPU
    decimate(line, count, count, 1, roots, length);
#else
    const int size = decimate(line, count, count, CACHED_POINTS, roots, length);
    for (int first = 0; first < count; first += size, line.points += size) {
        decimate(line, size, size, 1, roots, length);
    }
#endif
}
