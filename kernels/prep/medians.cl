// Small medians, for scalars and vectors alike.

// Reflects an index that is beyond either end, repeating the end's own element.
inline int reflected(int index, int count) {
    return clamp(index < 0       ? -1 - index
                 : index < count ? index
                                 : 2 * count - 1 - index,
                 0, count - 1);
}

// These replace min and max, whose handling of NaN costs a CPU several instructions.
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) < (b) ? (b) : (a))
#define MEDIAN_OF_THREE(a, b, c) GREATER(LESSER(a, b), LESSER(GREATER(a, b), c))
#define MEDIAN_OF_FIVE(v)                                                                          \
    MEDIAN_OF_THREE(v[4], GREATER(LESSER(v[0], v[1]), LESSER(v[2], v[3])),                         \
                    LESSER(GREATER(v[0], v[1]), GREATER(v[2], v[3])))
