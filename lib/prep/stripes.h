// Removes the stripes along the views that cause rings. As in the methods of Vo, Atwood and
// Drakopoulos (2018), each column is sorted over the views, so that neighbours can be compared at
// equal brightness. A column's profile is the mean of each band of ranks. Only an offset that most
// bands agree on is removed, so a scan without stripes stays nearly unchanged.
#pragma once

#include "lib/prep/rings.h"

// The order matches the choices of the parameter.
typedef enum {
    STRIPES_NONE,
    STRIPES_SORT,
    STRIPES_ALL,    // also dead and wild columns, and stripes three times as wide
    STRIPES_STRONG, // dead and wild columns, and then the method of rings.h
} StripeMethod;

typedef struct {
    StripeMethod method;
    int64_t window;       // the widest stripe, in columns
    const RingAxis *axis; // for STRIPES_STRONG
} Stripes;

// `scan` is finite float32 (view, row, column), and is changed in place, each row by itself.
bool stripes_remove(const Stripes *stripes, RingRows rows, const Tensor *scan, Error *error);
int64_t stripes_bytes(const Stripes *stripes, const Shape *scan);
