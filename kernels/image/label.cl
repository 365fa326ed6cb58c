// Connected components by union-find. A parent never has a higher index than its child, so each
// root is its component's first element, and counting the roots numbers them as SciPy does.

#include "device/runs.cl"

#define BACKGROUND UINT_MAX
#define SEGMENT 32 // mirrors lib/image/label.c

// Each element's first parent is the start of its unbroken run, within a segment of its row.
RUNS_KERNEL link_runs(global uint *restrict parents, global const Input *restrict in, int4 size) {
    const Spot at = spot_in((int4)((size.x + SEGMENT - 1) / SEGMENT, size.yzw));
    uint start = BACKGROUND;
    for (int x = at.x * SEGMENT; at.exists && x < min(size.x, (at.x + 1) * SEGMENT); x++) {
        const uint index = index_in(size, at.z, at.y, x);
        parents[index] = start = in[index] != 0 ? min(start, index) : BACKGROUND;
    }
}

// Finds the root, with path halving.
inline uint root_of(volatile global uint *parents, uint index) {
    for (uint parent = parents[index]; parent != index; parent = parents[index]) {
        const uint above = parents[parent];
        if (above != parent) {
            atomic_min(parents + index, above);
        }
        index = above;
    }
    return index;
}

// If another item has given the higher root a parent meanwhile, that parent must be joined too.
inline void unite(volatile global uint *parents, uint a, uint b) {
    while ((a = root_of(parents, a)) != (b = root_of(parents, b))) {
        const uint high = max(a, b);
        b = min(a, b);
        a = atomic_min(parents + high, b);
    }
}

inline bool is_set(global const Input *in, int4 size, int z, int y, int x) {
    return z >= 0 && y >= 0 && y < size.y && x >= 0 && x < size.x &&
           in[index_in(size, z, y, x)] != 0;
}

// Joins an element to its neighbours in earlier rows, unless the element before it has done so.
RUNS_KERNEL link_rows(global uint *parents, global const Input *restrict in, int4 size,
                      int connectivity) {
    const Spot at = spot_in(size);
    if (!at.exists || !is_set(in, size, at.z, at.y, at.x)) {
        return;
    }
    const uint index = index_in(size, at.z, at.y, at.x);
    const bool follows = is_set(in, size, at.z, at.y, at.x - 1);
    if (follows && at.x % SEGMENT == 0) {
        unite(parents, index, index - 1);
    }
    for (int row = 0; row < 4; row++) {
        const int dz = row < 3 ? -1 : 0, dy = row < 3 ? row - 1 : -1;
        const int reach = min(connectivity - dz * dz - dy * dy, 1);
        for (int dx = follows ? abs(reach) : -reach; dx <= reach; dx++) {
            const int z = at.z + dz, y = at.y + dy, x = at.x + dx;
            const bool is_known = (follows || dx > -reach) && is_set(in, size, z, y, x - 1);
            if (!is_known && is_set(in, size, z, y, x)) {
                unite(parents, index, index_in(size, z, y, x));
            }
        }
    }
}

RUNS_KERNEL mark_roots(global uint *parents, global uint *restrict is_root, long count) {
    const long index = get_global_id(0);
    if (index < count) {
        const uint root = parents[index] == BACKGROUND ? BACKGROUND : root_of(parents, index);
        parents[index] = root;
        is_root[index] = root == index;
    }
}

RUNS_KERNEL number(global uint *restrict parents, global const uint *restrict roots_before,
                   long count) {
    const long index = get_global_id(0);
    if (index < count) {
        parents[index] = parents[index] == BACKGROUND ? 0 : roots_before[parents[index]] + 1;
    }
}
