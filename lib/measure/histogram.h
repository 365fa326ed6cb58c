// Exact histograms and order statistics of plain real tensors, slab by slab.
#pragma once

#include "lib/measure/moments.h"

#define MOST_BINS 4096 // in one launch; mirrors kernels/measure/histogram.cl

// Bin k has the values from edges[k] to under edges[k + 1]; the last includes its end. The edges
// are about evenly spaced.
bool histogram_add(int64_t *counts, const double *edges, int64_t bins, const Tensor *values,
                   Error *error);
// Adds to `count` the elements whose magnitude is at most `most`.
bool count_near_zero(int64_t *count, double most, const Tensor *values, Error *error);

// The search for the finite element of some rank, which narrows a range of keys
// (kernels/device/keys.cl) by a histogram in each pass over the array. It takes at most three.
typedef struct {
    int64_t low, high;
    int64_t rank; // among the elements in that range
    int64_t counts[MOST_BINS];
} RankSearch;

void rank_search_begin(RankSearch *search, int64_t rank, DType dtype, const Moments *moments);
// Give every slab to the first, then call the second, until that returns false.
bool rank_searches_add(RankSearch *searches, int64_t count, const Tensor *values, Error *error);
bool rank_searches_narrow(RankSearch *searches, int64_t count);
double rank_search_value(const RankSearch *search, DType dtype);
