// Copies a volume into a larger one and fills in the border. With AS_KEYS it writes keys.

#include "device/keys.cl"
#include "image/border.cl"

RUNS_KERNEL pad(global int *restrict out, global const Input *restrict in, int4 padded, int4 size,
                int4 before, int mode, float constant_value) {
    const Spot at = spot_in(padded);
    if (!at.exists) {
        return;
    }
    const int z = resolve(at.z - before.z, size.z, mode), x = at.x - before.x;
    EACH(row, ROWS) {
        const int y = resolve(at.y + row - before.y, size.y, mode);
        inputsLanes lanes;
        global const Input *line = in + index_in(size, max(z, 0), max(y, 0), 0);
        if (z >= 0 && y >= 0 && x >= 0 && x + WIDTH <= size.x) {
            lanes.all = load_inputs(line + x);
        } else {
            for (int lane = 0; lane < WIDTH; lane++) {
                const int column = resolve(x + lane, size.x, mode);
                lanes.each[lane] = (z | y | column) < 0 ? (Input)constant_value : line[column];
            }
        }
        if (at.y + row < padded.y) {
            store_ints(out + index_in(padded, at.z, at.y + row, at.x),
                       AS_KEYS ? keys_of(lanes.all) : REINTERPRET(int, CONVERT(float, lanes.all)),
                       padded.x - at.x);
        }
    }
}
