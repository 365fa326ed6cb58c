#include "lib/stitch/stitching.h"
#include "server/ops/images/image.h"

#include <math.h>

#define SAME_SPACING 0.002

static const Param PARAMS[] = {
    {"parts", &PARTS_TYPE, .required = true,
     .help = "Volumes (z, y, x), each of which begins with what the one before it ends with."},
    {"overlap", &NUMBER_OR_AUTO_TYPE, .fallback = "\"auto\"", .least = 0,
     .most = LONGEST_IMAGE_SIDE,
     .help =
         "About how many slices neighbours share. With fewer than 6 they are stacked as they are."},
    {0},
};

typedef struct {
    int count;
    StitchPart parts[MOST_SOURCES];
} Stitching;

static bool check_spacing(const Stitching *self, Error *error) {
    const Description first = source_describe(&self->parts[0].source);
    const Description own = source_describe(&self->parts[self->count].source);
    for (int axis = 0; axis < 3; axis++) {
        const double sizes[] = {first.spacing_um[axis], own.spacing_um[axis]};
        if (sizes[0] > 0 && sizes[1] > 0 && fabs(sizes[1] / sizes[0] - 1) > SAME_SPACING) {
            return FAIL_AT(
                error, ERROR_SHAPE_MISMATCH, "parts",
                "Part %d has voxels of %g micrometres, and the first of %g. Use resample first.",
                self->count + 1, sizes[1], sizes[0]);
        }
    }
    return true;
}

static bool plan_op(Call *call, Error *error) {
    Stitching *self = call_new_state(call, sizeof *self, error);
    if (!self) {
        return false;
    }
    JSON_EACH(value, json_get(call->params, "parts")) {
        Source *source = &self->parts[self->count].source;
        ImageSource unused;
        if (!input_open_value(call, value, "parts", source, error) ||
            !source_expect(source, 3, 3, "(z, y, x)", error) ||
            !image_from(source, 3, &unused, error) || !check_spacing(self, error)) {
            return false;
        }
        self->count++;
    }
    return stitching_plan(&call->plan, self->parts, self->count,
                          param_number(call->params, "overlap", NAN), error);
}

static void report(Call *call) {
    const Stitching *self = call->state;
    cJSON *offsets = cJSON_CreateArray();
    cJSON *greys = cJSON_CreateArray();
    for (const StitchPart *part = self->parts; part < self->parts + self->count; part++) {
        cJSON_AddItemToArray(offsets, cJSON_CreateDoubleArray(part->offset, 3));
        cJSON_AddItemToArray(greys,
                             cJSON_CreateDoubleArray((double[]){part->gain, part->level}, 2));
    }
    json_set(call->result, "offsets", offsets);
    json_set(call->result, "greys", greys);
}

const Op STITCH_OP = {
    .name = "stitch",
    .summary = "Make one volume of several that overlap along z: find their offsets, match their "
               "grey values and blend them.",
    .gives = "The volume; for each part, its offsets [z, y, x] in it, and as greys the [gain, "
             "offset] that its values got.",
    .params = {{PARAMS, OUTPUT_PARAM}},
    .plan = plan_op,
    .report = report,
};
