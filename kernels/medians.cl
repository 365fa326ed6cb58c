// Small medians, for scalars and vectors alike.

// An index beyond either end comes back, starting with the end's own element.
inline int reflected(int index, int count) {
    return clamp(index < 0       ? -1 - index
                 : index < count ? index
                                 : 2 * count - 1 - index,
                 0, count - 1);
}

#define MEDIAN_OF_THREE(a, b, c) max(min(a, b), min(max(a, b), c))
#define MEDIAN_OF_FIVE(v)                                                                          \
    MEDIAN_OF_THREE(v[4], max(min(v[0], v[1]), min(v[2], v[3])),                                   \
                    min(max(v[0], v[1]), max(v[2], v[3])))
