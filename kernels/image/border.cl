// What lies beyond an array's edge, as in scipy.ndimage.

// Mirrors BorderMode in lib/image/border.h.
enum { REFLECT, CONSTANT, NEAREST, MIRROR, WRAP, GRID_CONSTANT, GRID_MIRROR, GRID_WRAP };

// The element that the border mode puts at `index`, or -1 for the border's constant.
inline int resolve(int index, int count, int mode) {
    if ((uint)index < (uint)count) {
        return index;
    }
    if (mode == CONSTANT || mode == GRID_CONSTANT) {
        return -1;
    }
    if (mode == NEAREST || count == 1) {
        return index < 0 ? 0 : count - 1;
    }
    const int period =
        mode == WRAP || mode == GRID_WRAP ? count : 2 * count - (mode == MIRROR ? 2 : 0);
    const int rest = index % period, phase = rest < 0 ? rest + period : rest;
    return phase < count ? phase : period - phase - (mode != MIRROR);
}
