// Which two views share a complex transform.
#include "prep/padding.cl"

// An odd last view is paired with itself at weight 0; so store the second of a pair first.
typedef struct {
    long2 rows; // in the whole sinogram, counting through its groups
    float2 weights;
    int2 views;
    int group;
} ViewPair;

// `weights` has one for each view, or is null.
inline ViewPair view_pair(uint index, int view_count, global const float *weights) {
    const uint pairs = (view_count + 1) / 2;
    const int first = index % pairs * 2, second = min(first + 1, view_count - 1);
    ViewPair pair = {(long)(index / pairs) * view_count + (long2)(first, second),
                     weights ? (float2)(weights[first], weights[second]) : (float2)1,
                     (int2)(first, second), index / pairs};
    pair.weights.y = second > first ? pair.weights.y : 0;
    return pair;
}
