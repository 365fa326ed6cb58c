#include "lib/array/stored_type.h"

#include <math.h>
#include <string.h>

bool stored_type_dtype(StoredType stored, DType *dtype) {
    char kind = (char)(stored.kind == 'b' && stored.size == 1 ? 'u' : stored.kind);
    int size = stored.size;
    if (kind == 'c') {
        size = size == 16 ? 8 : size;
    } else if (size == 8 || (kind == 'f' && size == 2)) {
        size = 4;
    }
    for (DType candidate = 0; candidate < DTYPE_COUNT; candidate++) {
        if (dtype_kind(candidate) == kind && dtype_size(candidate) == size) {
            *dtype = candidate;
            return true;
        }
    }
    return false;
}

StoredType stored_type_of(DType dtype) {
    return (StoredType){dtype_kind(dtype), (int)dtype_size(dtype), .big_endian = false};
}

bool stored_type_is_native(StoredType stored) {
    DType dtype = DTYPE_FLOAT32;
    return stored_type_dtype(stored, &dtype) && dtype_size(dtype) == stored.size &&
           (!stored.big_endian || stored.size == 1) && !stored.is_biased;
}

static inline uint64_t load_bits(const char *from, int size, bool big_endian) {
    uint64_t bits = 0;
    memcpy(&bits, from, (size_t)size);
    return big_endian ? __builtin_bswap64(bits) >> (64 - 8 * size) : bits;
}

static float half_to_float(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31);
    float fraction = (float)(bits & 1023);
    float magnitude = ldexpf(exponent ? fraction + 1024 : 2 * fraction, exponent - 25);
    if (exponent == 31) {
        magnitude = fraction > 0 ? NAN : INFINITY;
    }
    return bits >> 15 ? -magnitude : magnitude;
}

// Steps count bytes here. `size` is a constant at each call, which makes the loops tight.
static inline void copy_bits(const char *from, int64_t from_step, char *to, int64_t to_step,
                             int64_t count, int size, StoredType stored) {
    const uint64_t bias = (uint64_t)stored.is_biased << (8 * size - 1);
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = load_bits(from + i * from_step, size, stored.big_endian) ^ bias;
        memcpy(to + i * to_step, &bits, (size_t)size);
    }
}

static bool convert_reals(StoredType stored, const char *from, int64_t from_step, float *to,
                          int64_t to_stride, int64_t count, Error *error) {
    double too_large = 0;
    if (stored.size == 4) {
        copy_bits(from, from_step, (char *)to, 4 * to_stride, count, 4, stored);
    } else if (stored.size == 2) {
        for (int64_t i = 0; i < count; i++) {
            to[i * to_stride] =
                half_to_float(load_bits(from + i * from_step, 2, stored.big_endian));
        }
    } else {
        for (int64_t i = 0; i < count; i++) {
            uint64_t bits = load_bits(from + i * from_step, 8, stored.big_endian);
            double value = 0;
            memcpy(&value, &bits, sizeof value);
            to[i * to_stride] = (float)value;
            too_large = isinf((float)value) && isfinite(value) ? value : too_large;
        }
    }
    return too_large == 0 ||
           FAIL(
               error, ERROR_UNSUPPORTED_TYPE,
               "The number %g does not fit float32, in which tomod computes. Scale the array down.",
               too_large);
}

static bool narrow_integers(StoredType stored, const char *from, int64_t from_step, uint32_t *to,
                            int64_t count, Error *error) {
    const uint64_t shift = stored.kind == 'i' ? (uint64_t)1 << 31 : 0;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t bits = load_bits(from + i * from_step, 8, stored.big_endian) ^
                              (uint64_t)stored.is_biased << 63;
        if (bits + shift > UINT32_MAX) {
            return FAIL(error, ERROR_UNSUPPORTED_TYPE,
                        "The 64-bit integer %.0f does not fit 32 bits. Store the array as floats.",
                        shift ? (double)(int64_t)bits : (double)bits);
        }
        to[i] = (uint32_t)bits;
    }
    return true;
}

bool stored_type_convert(StoredType stored, const void *from, int64_t stride, void *to,
                         int64_t count, Error *error) {
    const int64_t step = stride * stored.size;
    if (stride == 1 && stored_type_is_native(stored)) {
        memcpy(to, from, (size_t)(count * stored.size));
        return true;
    }
    if (stored.kind == 'f') {
        return convert_reals(stored, from, step, to, 1, count, error);
    }
    if (stored.kind == 'c') {
        StoredType part = {'f', stored.size / 2, .big_endian = stored.big_endian};
        return convert_reals(part, from, step, to, 2, count, error) &&
               convert_reals(part, (const char *)from + part.size, step, (float *)to + 1, 2, count,
                             error);
    }
    if (stored.size == 8) {
        return narrow_integers(stored, from, step, to, count, error);
    }
    if (stored.size == 4) {
        copy_bits(from, step, to, 4, count, 4, stored);
    } else if (stored.size == 2) {
        copy_bits(from, step, to, 2, count, 2, stored);
    } else {
        copy_bits(from, step, to, 1, count, 1, stored);
    }
    return true;
}
