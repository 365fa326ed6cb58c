#include "lib/projector/gridding.h"

#define SHARES 16       // So many work-groups share a crowded tile.
#define SPREAD_ITEMS 32 // mirrors ITEMS in kernels/projector/gridding_gpu.cl
#define COST_OF_A_SAMPLE 1500

// Mirrors Gridding in kernels/projector/gridding.cl, which explains the members.
typedef struct {
    cl_int2 size;
    cl_int pitch, view_count, sample_count, sample_pitch, groups, views, firsts, bin_shift, crowded;
    cl_float reach;
} KernelGridding;

// A work-group spreads onto `x` by `y` cells of `together` groups of slices. It interpolates `run`
// samples of each of `views` views.
typedef struct {
    int x, y, together, run, views;
    const char *file;
    ShortText options;
} Tiles;

// Lines start an odd number of elements or cache lines apart, to spread over the cache's sets.
static int64_t pitch_for(int64_t count, int lanes) {
    const int64_t unit = lanes == 1 ? 8 : 1;
    return (divide_up(count, unit) | 1) * unit;
}

GridLayout grid_layout(const Device *device, const FourierPlan *plan, int64_t view_count,
                       int lanes) {
    // A CPU reads eight cells of one slice at once, and so goes past the end of a column.
    GridLayout layout = {view_count, plan->x.length / 2 + 1, pitch_for(plan->sample_count, lanes),
                         .cell_pitch = pitch_for(plan->y.length + 8 - WINDOW_CELLS, lanes)};
    layout.samples = view_count * layout.sample_pitch;
    layout.cells = layout.columns * layout.cell_pitch;
    // This is a 32nd of the side, in whole tiles.
    layout.crowded =
        device_needs_work_groups(device) ? min64(plan->x.length, plan->y.length) / 128 * 4 : 0;
    layout.spare_cells = 2 * layout.crowded * layout.crowded * (SHARES - 1);
    return layout;
}

static Tiles tiles_for(const TransformContext *context) {
    Tiles tiles = {24, 128, 1, 32, 32, .file = "projector/gridding_cpu.cl"};
    if (device_needs_work_groups(context->device)) {
        tiles = context->lanes == 1
                    ? (Tiles){4, 4, 1, 64, .views = 4}
                    : (Tiles){4, 4, context->groups.count % 2 ? 1 : 2, 16, .views = 8};
        tiles.file = "projector/gridding_gpu.cl";
    }
    tiles.options = short_text("-DLANES=%d -DWIDE=%d -DTILE_X=%d -DTILE_Y=%d -DTOGETHER=%d "
                               "-DRUN=%d -DVIEWS=%d -DSHARES=%d %s",
                               context->lanes, context->wide, tiles.x, tiles.y, tiles.together,
                               tiles.run, tiles.views, SHARES, fourier_window_options().text);
    return tiles;
}

static KernelGridding describe(const Gridding *self) {
    const FourierPlan *plan = self->plan;
    return (KernelGridding){{{(cl_int)plan->x.length, (cl_int)plan->y.length}},
                            (cl_int)self->layout->cell_pitch,
                            (cl_int)self->layout->view_count,
                            (cl_int)plan->sample_count,
                            (cl_int)self->layout->sample_pitch,
                            (cl_int)self->context->groups.count,
                            (cl_int)plan->views,
                            (cl_int)plan->firsts,
                            plan->bin_shift,
                            (cl_int)self->layout->crowded,
                            (cl_float)FOURIER_REACH};
}

static bool run(const Gridding *self, Launch launch, const Buffer *to, const Buffer *from,
                Error *error) {
    const TransformContext *context = self->context;
    launch.items[0] = device_needs_work_groups(context->device) ? launch.items[0] : 1;
    const double cost = COST_OF_A_SAMPLE * (double)(context->groups.count * self->layout->samples);
    return LAUNCH_IN_PARTS(context->device, &launch, cost, &(Monitor){0}, error, ARG_BUFFER(to),
                           ARG_BUFFER(from), ARG_BUFFER(context->tables),
                           ARG(KernelGridding, describe(self)));
}

bool gridding_spread(const Gridding *self, Error *error) {
    const TransformContext *context = self->context;
    const GridLayout *layout = self->layout;
    const Tiles tiles = tiles_for(context);
    const int64_t count =
        divide_up(layout->columns, tiles.x) * divide_up(self->plan->y.length, tiles.y) +
        layout->spare_cells / tiles.x / tiles.y;
    const Launch spread = {tiles.file, "spread", tiles.options.text,
                           .groups = {count * context->groups.count / tiles.together},
                           .items = {SPREAD_ITEMS}};
    const Launch add =
        launch_lines(tiles.file, "add_shares", tiles.options.text,
                     context->groups.count * layout->crowded, 4 * layout->crowded * context->lanes);
    return run(self, spread, self->cells, self->samples, error) &&
           (layout->crowded == 0 || LAUNCH(context->device, &add, error, ARG_BUFFER(self->cells),
                                           ARG(KernelGridding, describe(self))));
}

bool gridding_interpolate(const Gridding *self, Error *error) {
    const TransformContext *context = self->context;
    const Tiles tiles = tiles_for(context);
    const int64_t count = divide_up(self->plan->sample_count, tiles.run) *
                          divide_up(self->layout->view_count, tiles.views);
    const Launch launch = {tiles.file, "interpolate", tiles.options.text,
                           .groups = {count * context->groups.count},
                           .items = {tiles.run * divide_up(context->lanes, 2)}};
    return run(self, launch, self->samples, self->cells, error);
}
