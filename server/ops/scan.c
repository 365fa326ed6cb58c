#include "server/ops/scan.h"

#include "server/ops/stream.h"

#include <inttypes.h>
#include <stdio.h>

#define MOST_TRANSMISSION 2 // brighter air than this is in counts

static bool check_rows(const Param *param, const cJSON *value, Error *error) {
    return cJSON_IsString(value) ||
           (cJSON_IsNumber(value)
                ? INTEGER_TYPE.check(param, value, error)
                : refuse_value(param, value, "a row or \"start:stop:step\"", error));
}

static cJSON *rows_schema(const Param *param) {
    return ANY_OF(TEXT_TYPE.schema(param), INTEGER_TYPE.schema(param));
}

static const ParamType ROWS_TYPE = {"rows", check_rows, rows_schema};

const Param SCAN_PARAMS[] = {
    {"flats", &SOURCE_TYPE,
     .help = "Frames of the open beam, which are averaged. Default: those in the input's file."},
    {"darks", &SOURCE_TYPE,
     .help = "Frames without beam, which are averaged. Default: those in the input's file."},
    {"center", &CENTERS_OR_AUTO_TYPE, CENTER_BOUNDS,
     .help =
         "The column of the rotation axis: a number, a list with one for each row, or \"auto\". "
         "Default: \"auto\" for a file, the middle for a named array."},
    {"rows", &ROWS_TYPE, .fallback = "\":\"", .least = -LONGEST_SIDE, .most = LONGEST_SIDE,
     .help = "The detector rows to use: \"start:stop:step\", or one row."},
    {"minus_log", &BOOLEAN_TYPE,
     .help = "Take minus the logarithm, to turn transmission into line integrals. Default: true "
             "where there are flats or the data are integers."},
    {"pixel_size_um", &NUMBER_TYPE, .least = 1e-6, .most = 1e6,
     .help =
         "The size of a pixel in micrometres. With it, slices are per centimetre, not per pixel."},
    {0},
};

static bool read_rows(Scan *scan, Error *error) {
    const cJSON *rows = json_get(scan->call->params, "rows");
    char index[32];
    snprintf(index, sizeof index, "%.0f", rows->valuedouble);
    const char *text = cJSON_IsString(rows) ? rows->valuestring : index;
    Selection selection;
    if (!selection_parse(text, &(Shape){1, {scan->all_rows}}, &selection, error)) {
        return BLAME(error, "rows");
    }
    scan->rows = selection.box.ranges[0];
    return scan->rows.count > 0 ||
           FAIL_AT(error, ERROR_INVALID_VALUE, "rows",
                   "\"%.100s\" selects none of the scan's %" PRId64 " rows.", text, scan->all_rows);
}

typedef struct {
    Buffer *mean;
    double weight;
} Average;

static bool add_slab(void *state, const Slab *slab, Error *error) {
    const Average *average = state;
    return add_frames(average->mean, &slab->inputs[0], average->weight, error);
}

static bool average_fields(const Scan *scan, Input fields, Buffer **mean, Error *error) {
    if (!fields.field) {
        return true;
    }
    selection_narrow(&fields.selection, 1, scan->rows);
    const Shape shape = input_shape(&fields);
    *mean = buffer_new(scan->call->device, shape.dims[1] * shape.dims[2] * (int64_t)sizeof(float),
                       error);
    Average average = {*mean, 1 / (double)shape.dims[0]};
    return *mean && buffer_zero(*mean, error) &&
           stream_to_sink(scan->call, &(SlabTask){.state = &average, .compute = add_slab}, &fields,
                          NULL, call_prelude_monitor(scan->call), error);
}

// Floats without flats may be line integrals, transmission or counts. Only the last two are
// brightest at the edges, where there is air; so this looks at the middle line of the scan.
static bool measure_bright_edge(const Scan *scan, double *level, Error *error) {
    Input line = scan->frames;
    selection_narrow(&line.selection, 0, range_of(scan->geometry.view_count / 2, 1));
    selection_narrow(&line.selection, 1, range_of(scan->rows.count / 2, 1));
    const double *values = input_read_list(scan->call, &line, error);
    *level = values ? bright_edge_level(values, scan->geometry.width) : 0;
    return values != NULL;
}

static bool choose_logarithm(Scan *scan, Error *error) {
    Call *call = scan->call;
    Correction *correction = &scan->correction;
    const bool is_told = json_get(call->params, "minus_log") != NULL;
    bool are_counts = dtype_is_integer(scan->frames.dtype);
    correction->minus_log = param_flag(call->params, "minus_log", correction->flat || are_counts);
    json_set(call->params, "minus_log", cJSON_CreateBool(correction->minus_log));
    double edge = 0;
    if (!correction->flat && !are_counts &&
        (is_told ? correction->minus_log : scan->frames.file != NULL) &&
        !measure_bright_edge(scan, &edge, error)) {
        return false;
    }
    if (!is_told && !correction->minus_log && (edge > 0 || correction->dark)) {
        call_warn(call,
                  "The data look like counts or transmission, but being floats without flats they "
                  "were taken for line integrals. Give \"flats\", or set \"minus_log\".");
    }
    are_counts = are_counts || edge > MOST_TRANSMISSION || correction->dark;
    correction->normalize_by_air = correction->minus_log && are_counts && !correction->flat;
    if (correction->normalize_by_air) {
        call_warn(call, "There are no flats, so the counts were divided by those at the detector's "
                        "edges, which must see air. Give \"flats\", or set \"minus_log\" to false "
                        "if the data are line integrals.");
    }
    return true;
}

static bool prepare_correction(Scan *scan, const ScanInput *input, Error *error) {
    Call *call = scan->call;
    Correction *correction = &scan->correction;
    Input flats;
    Input darks;
    if (!scan_input_open_fields(call, input, "flats", &flats, error) ||
        !scan_input_open_fields(call, input, "darks", &darks, error) ||
        !average_fields(scan, flats, &correction->flat, error) ||
        !average_fields(scan, darks, &correction->dark, error)) {
        return false;
    }
    return choose_logarithm(scan, error) &&
           (!correction->flat ||
            correction_check_beam(correction, scan->rows.count, scan->geometry.width, error));
}

bool scan_open(Call *call, Scan *scan, Error *error) {
    *scan = (Scan){.call = call};
    ScanInput input;
    if (!scan_input_open(call, &input, &scan->geometry, &scan->angles_assumed, error)) {
        return false;
    }
    scan->frames = input.frames;
    scan->is_planar = input.is_planar;
    scan->all_rows = input_shape(&input.frames).dims[1];
    if (!read_rows(scan, error)) {
        return false;
    }
    selection_narrow(&scan->frames.selection, 1, scan->rows);
    return prepare_correction(scan, &input, error);
}

void scan_close(Scan *scan) {
    buffer_free(scan->correction.flat);
    buffer_free(scan->correction.dark);
}

typedef struct {
    const Scan *scan;
    Range views, rows;
} Excerpt;

static bool correct_excerpt(void *state, const Slab *slab, Error *error) {
    const Excerpt *excerpt = state;
    CorrectionFaults counted_later = {0};
    return correction_apply(&excerpt->scan->correction, &slab->output, &slab->inputs[0],
                            range_narrow(excerpt->rows, slab->rows), &counted_later, error);
}

static int64_t excerpt_scratch(void *state, int64_t rows) {
    const Excerpt *excerpt = state;
    return correction_bytes(&excerpt->scan->correction, excerpt->views.count, rows);
}

bool scan_read(const Scan *scan, Range views, Range rows, void *values, Error *error) {
    Input part = scan->frames;
    selection_narrow(&part.selection, 0, views);
    selection_narrow(&part.selection, 1, rows);
    const SlabTask task = {&(Excerpt){scan, views, rows},
                           correct_excerpt,
                           excerpt_scratch,
                           .input_axes = {1},
                           .output_axis = 1,
                           .output_shape = input_shape(&part)};
    return stream_to_sink(scan->call, &task, &part, &(Sink){.host = values},
                          call_prelude_monitor(scan->call), error);
}

bool scan_report_faults(const Scan *scan, Error *error) {
    const CorrectionFaults *faults = &scan->faults;
    const int64_t total = box_count(&scan->frames.selection.box);
    const char *const causes[] = {
        "are NaN or infinite",
        scan->correction.flat ? "are in pixels whose flat is not above the dark"
                              : "are in lines whose edges are not above the dark",
        scan->correction.dark ? "are not above the dark" : "are not above zero",
    };
    const int64_t counts[] = {faults->not_finite, faults->dead, faults->starved};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (counts[i] > 0) {
            call_warn(scan->call,
                      "%" PRId64 " of %" PRId64
                      " samples %s. They took the value of good neighbours, where there were any.",
                      counts[i], total, causes[i]);
        }
    }
    return counts[0] + counts[1] + counts[2] < total ||
           FAIL_AT(error, ERROR_NO_SIGNAL, "input",
                   "The scan carries no signal: no sample is finite and above the dark. Check the "
                   "dataset, the darks and \"minus_log\".");
}
