#include "lib/solve/parts.h"

int64_t packing_parts(Packing packing) {
    return divide_up(packing.lanes, 4);
}

int64_t space_plane(Space space) {
    return space.per_slice * packing_parts(space.packing);
}

Launch launch_with_sums(const char *file, const char *kernel, const char *options, int64_t lines,
                        int64_t width) {
    Launch launch = launch_lines(file, kernel, options, lines, width);
    launch.is_indivisible = true;
    return launch;
}

Launch launch_in_space(const char *file, const char *kernel, const ShortText *options,
                       Space space) {
    return launch_with_sums(file, kernel, options->text, space.packing.groups, space_plane(space));
}
