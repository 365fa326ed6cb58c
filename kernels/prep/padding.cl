// The data come first; the padding repeats the right edge and then, wrapping round, the left.
inline int padded_column(int x, int width, int length) {
    return x < length - (length - width) / 2 ? min(x, width - 1) : 0;
}
