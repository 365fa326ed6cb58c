// Exact histograms and order statistics of plain real tensors, slab by slab.
#pragma once

#include "lib/measure/moments.h"

#define MOST_BINS 4096 // in one launch; mirrors kernels/measure/histogram.cl

// Bin k counts the values in [edges[k], edges[k + 1]); the last bin includes its upper edge. The
// edges must be about evenly spaced.
bool histogram_add(int64_t *counts, const double *edges, int64_t bins, const Tensor *values,
                   Error *error);
// Adds to `count` the elements whose magnitude is at most `most`.
bool count_near_zero(int64_t *count, double most, const Tensor *values, Error *error);

// Finds the finite element of a given rank. Each pass over the array makes a histogram, which
// narrows a range of keys (kernels/device/keys.cl). At most three passes are needed.
typedef struct {
    int64_t low, high;
    int64_t rank; // among the elements in that range
    int64_t counts[MOST_BINS];
} RankSearch;

void rank_search_begin(RankSearch *search, int64_t rank, DType dtype, const Moments *moments);
// In each pass, call rank_searches_add for every slab and then rank_searches_narrow. Repeat until
// rank_searches_narrow returns false.
bool rank_searches_add(RankSearch *searches, int64_t count, const Tensor *values, Error *error);
bool rank_searches_narrow(RankSearch *searches, int64_t count);
double rank_search_value(const RankSearch *search, DType dtype);
