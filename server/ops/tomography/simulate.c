// phantom and simulate_scan.

#include "lib/base/system.h"
#include "lib/base/turn.h"
#include "lib/format/live_writer.h"
#include "lib/sim/phantom.h"
#include "server/engine/output.h"
#include "server/ops/tomography/beam_params.h"
#include "server/ops/tomography/geometry_params.h"

static const Param OBJECT_PARAMS[] = {
    {"kind", &CHOICE_TYPE, .fallback = "\"shepp-logan\"", .choices = PHANTOM_NAMES,
     .help = "A head of ellipsoids with values from 0 to 1, or a cylinder of 1 over 80 % of the "
             "width."},
    {"seed", &INTEGER_TYPE, .fallback = "0", .least = 0, .most = 4294967295,
     .help = "The same seed gives the same noise."},
    {0},
};

static const Param PHANTOM_PARAMS[] = {
    {"shape", &SHAPE_TYPE, .fallback = "[256, 256]", .least = 1, .most = LONGEST_SIDE,
     .help = "[ny, nx] or [nz, ny, nx]. The object is stretched to fill it."},
    {"noise", &NUMBER_TYPE, .fallback = "0", .least = 0, .most = 1e6,
     .help = "The standard deviation of added Gaussian noise."},
    {0},
};

static const Param SIMULATION_PARAMS[] = {
    {"shape", &SHAPE_TYPE, .fallback = "[360, 32, 256]", .least = 1, .most = LONGEST_SIDE,
     .help = "[angles, rows, columns], or [angles, columns] for one row."},
    {"center", &NUMBER_TYPE, CENTER_BOUNDS,
     .help = "The column of the rotation axis. Default: the middle."},
    {"noise", &NUMBER_TYPE, .fallback = "0", .least = 0, .most = 0.2,
     .help = "Photon noise: its standard deviation in the open beam, as a fraction of the beam."},
    {"stripes", &NUMBER_TYPE, .fallback = "0", .least = 0, .most = 1,
     .help = "The standard deviation of a gain error in one column of sixteen, which makes rings."},
    {"frame_rate", &NUMBER_TYPE, .least = 0.01, .most = 1e9,
     .help = "Write so many projections a second, as a detector does: in place and with SWMR, so "
             "that the scan can be followed."},
    {0},
};

static bool render_slab(void *phantom, const Slab *slab, Error *error) {
    return phantom_render(phantom, &slab->output, slab->rows.start, error);
}

static bool phantom(Call *call, Error *error) {
    const Product product = {.shape = shape_of_value(json_get(call->params, "shape")),
                             .field = "output"};
    const int64_t *dims = product.shape.dims;
    const Shape shape = product.shape.ndim == 3 ? product.shape : (Shape){3, {1, dims[0], dims[1]}};
    Phantom *object = call_new_state(call, sizeof *object, error);
    if (!object) {
        return false;
    }
    *object = (Phantom){param_choice(call->params, "kind", PHANTOM_NAMES), shape.dims[0],
                        param_number(call->params, "noise", 0),
                        (uint64_t)param_integer(call->params, "seed", 0)};
    return plan_add(
        &call->plan,
        &(Pass){.task = {object, render_slab, .output_shape = shape}, .product = product}, error);
}

const Op PHANTOM_OP = {
    .name = "phantom",
    .summary = "Make a test image or volume.",
    .gives = "The phantom.",
    .params = {{OUTPUT_PARAM, PHANTOM_PARAMS, OBJECT_PARAMS}},
    .plan = phantom,
};

#define FIELD_FRAMES 10

typedef struct {
    SimulatedScan scan;
    FrameKind frames;
} Exposure;

typedef struct {
    OutputContents contents;
    Exposure exposures[FRAMES_DARKS + 1];
    Call *call;
} Simulation;

static bool expose_slab(void *state, const Slab *slab, Error *error) {
    const Exposure *exposure = state;
    return simulate_frames(&exposure->scan, exposure->frames, &slab->output, slab->rows.start,
                           error);
}

static int64_t exposure_scratch(void *state, int64_t frames) {
    (void)state;
    return 6 * frames * (int64_t)sizeof(cl_float4);
}

// The darks and the flats come first, all at once.
static bool expose_in_time(const Simulation *self, LiveWriter *writer, const Slab *slab,
                           Error *error) {
    Call *call = self->call;
    const int64_t *dims = self->contents.arrays[0].shape.dims;
    const int64_t bytes = dims[1] * dims[2] * dtype_size(DTYPE_UINT16);
    const double rate = param_number(call->params, "frame_rate", 1);
    void *pixels = plan_allocate(&call->plan, bytes, 1, error);
    Tensor frame = {0};
    bool ok = pixels && tensor_new(&frame, call->plan.device, DTYPE_UINT16,
                                   (Shape){3, {1, dims[1], dims[2]}}, error);
    for (int kind = FRAMES_DARKS; ok && kind >= FRAMES_PROJECTIONS; kind--) {
        const bool is_timed = kind == FRAMES_PROJECTIONS;
        double start = 0;
        for (int64_t i = 0; ok && i < self->contents.arrays[kind].shape.dims[0]; i++) {
            ok = simulate_frames(&self->exposures[kind].scan, kind, &frame, i, error) &&
                 buffer_read(frame.buffer, pixels, bytes, error);
            start = i == 0 ? system_seconds() : start;
            ok = ok &&
                 turn_sleep_until(&slab->monitor, start + is_timed * (double)i / rate, error) &&
                 live_writer_append(writer, kind, pixels, error) &&
                 monitor_step(&slab->monitor, is_timed * (double)i / (double)dims[0], error);
            cJSON *status = cJSON_CreateObject();
            json_set_integer(status, "views", is_timed * (i + 1));
            json_set_integer(status, "planned", dims[0]);
            call->announce(call->monitor.context, status);
        }
    }
    buffer_free(frame.buffer);
    return ok;
}

static bool write_in_time(void *state, const Slab *slab, Error *error) {
    const Simulation *self = state;
    const Product product = {DTYPE_UINT16, self->contents.arrays[0].shape, .field = "output"};
    OutputPlace place;
    LiveWriter *writer = output_take_place(self->call, &product, &place, error)
                             ? live_writer_open(&place, &self->contents, error)
                             : NULL;
    return live_writer_close(writer, writer && expose_in_time(self, writer, slab, error), error);
}

static bool simulate_scan(Call *call, Error *error) {
    Shape shape = shape_of_value(json_get(call->params, "shape"));
    shape = shape.ndim == 3 ? shape : (Shape){3, {shape.dims[0], 1, shape.dims[1]}};
    Geometry geometry = {shape.dims[2], shape.dims[2], shape.dims[2], shape.dims[0],
                         .height = shape.dims[1]};
    BeamSpec beam;
    BeamFacts facts;
    Simulation *self = call_new_state(call, sizeof *self, error);
    if (!self || !read_beam_spec(call, &(ScanFacts){0}, &beam, error) ||
        !read_geometry(call, &beam, geometry.height, &geometry, error)) {
        return false;
    }
    const double *angles = geometry.angles;
    geometry.nz = beam.depth;
    if (!aim_given_beam(call, &beam, &geometry, &facts, error)) {
        return false;
    }
    // A scanner knows its distances and its lean. The centre, the tilt and the direction are to be
    // found.
    facts.tilt_deg = facts.direction = 0;
    const Description stated = {shape, .scan = {true, true, .values = VALUES_RAW, .beam = facts}};
    Exposure exposure = {.scan = {param_choice(call->params, "kind", PHANTOM_NAMES), geometry,
                                  param_number(call->params, "noise", 0),
                                  param_number(call->params, "stripes", 0),
                                  (uint64_t)param_integer(call->params, "seed", 0)}};
    json_set_number(call->result, "attenuation",
                    simulated_attenuation(exposure.scan.kind, geometry.width));
    const Shape fields = {3, {FIELD_FRAMES, shape.dims[1], shape.dims[2]}};
    self->contents =
        (OutputContents){.array_count = 3,
                         .arrays = {[FRAMES_PROJECTIONS] = {"/exchange/data", DTYPE_UINT16, shape},
                                    [FRAMES_FLATS] = {"/exchange/data_white", DTYPE_UINT16, fields},
                                    [FRAMES_DARKS] = {"/exchange/data_dark", DTYPE_UINT16, fields}},
                         .angles_dataset = "/exchange/theta",
                         .angles = angles,
                         .angle_count = geometry.view_count};
    if (json_get(json_get(call->params, "output"), "dataset")) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "output",
                       "A Data Exchange file has fixed paths. Leave \"dataset\" out.");
    }
    bool ok = output_expect_hdf5(call, "output", error);
    for (int frames = FRAMES_PROJECTIONS; frames <= FRAMES_DARKS; frames++) {
        self->exposures[frames] = (Exposure){exposure.scan, frames};
    }
    self->call = call;
    if (json_get(call->params, "frame_rate")) {
        return ok &&
               (!geometry.rays ||
                FAIL_AT(error, ERROR_INVALID_VALUE, "frame_rate",
                        "Only an upright parallel beam can be written at a frame rate.")) &&
               plan_add(&call->plan,
                        &(Pass){.task = {self, write_in_time, .is_undivided = true},
                                .arithmetic = (double)shape_count(&shape)},
                        error);
    }
    for (int frames = FRAMES_DARKS; ok && frames >= FRAMES_PROJECTIONS; frames--) {
        const Shape *own = &self->contents.arrays[frames].shape;
        ok = plan_add(&call->plan,
                      &(Pass){.task = {&self->exposures[frames], expose_slab, exposure_scratch,
                                       .output_dtype = DTYPE_UINT16, .output_shape = *own},
                              .product = {DTYPE_UINT16, *own, "output",
                                          .description =
                                              geometry.rays ? stated : (Description){.units = NULL},
                                          .contents = &self->contents, .index = frames}},
                      error);
    }
    return ok;
}

const Op SIMULATE_SCAN_OP = {
    .name = "simulate_scan",
    .summary =
        "Write a raw uint16 scan of the phantom (depth, columns, columns) as a Data Exchange file.",
    .gives =
        "The file, with ten flats and ten darks; attenuation, which is what a phantom value of 1 "
        "reconstructs to.",
    .params = {{OUTPUT_PARAM, SIMULATION_PARAMS, ANGLE_PARAMS, GIVEN_BEAM_PARAMS, VOXEL_PARAM,
                DEPTH_PARAM, OBJECT_PARAMS}},
    .plan = simulate_scan,
    .made_up_ending = ".h5",
    .live_param = "frame_rate",
};
