#include "server/ops/tomography/series_params.h"

#include "lib/format/formats.h"
#include "lib/scan/passes.h"

const Param SERIES_PARAMS[] = {
    {"views_per_volume", &INTEGER_TYPE, .least = 1, .most = MOST_VIEWS,
     .help = "Make a time series (t, z, y, x), with so many views in each volume. Default: one "
             "volume, or one for each t of an input (t, angle, row, column)."},
    {"volume_step", &INTEGER_TYPE, .least = 1, .most = MOST_VIEWS,
     .help = "The views from the start of one volume to that of the next. Default: "
             "\"views_per_volume\"."},
    {0},
};

static bool merge_time_and_views(ScanSpec *spec, Error *error) {
    Source *frames = &spec->frames;
    Range *ranges = frames->selection.box.ranges;
    if (!source_expect(frames, 4, 4, "(t, angle, row, column)", error)) {
        return false;
    }
    if (frames->whole.ndim > 4) {
        return FAIL_AT(
            error, ERROR_SHAPE_MISMATCH, "input",
            "A time series must be stored as (t, angle, row, column), and this array has "
            "the shape %s. Copy the part that you want first.",
            shape_text(&frames->whole).text);
    }
    if ((ranges[0].step != 1 && ranges[0].count > 1) || ranges[1].step != 1 ||
        ranges[1].count != frames->whole.dims[1]) {
        return FAIL_AT(error, ERROR_INVALID_VALUE, "input",
                       "In a time series, \"select\" must take neighbouring volumes with all their "
                       "views. To leave some out, use \"views\", \"views_per_volume\" and "
                       "\"volume_step\", which count the views through all volumes.");
    }
    spec->series.stored_views = spec->angle_period = frames->whole.dims[1];
    return source_merge_leading_axes(frames, error);
}

static bool check_output_has_time(const Call *call, Error *error) {
    const char *file = json_text(json_get(call->params, "output"), "file");
    const Format *format = file ? format_to_write(file, error) : NULL;
    return !format || !format_traits(format).is_folder ||
           FAIL_AT(error, ERROR_INVALID_VALUE, "output",
                   "A folder of slices cannot keep the volumes of a time series apart. Write HDF5, "
                   "Zarr, "
                   ".npy, or one .tif, which is an ImageJ hyperstack.");
}

bool read_series_spec(Call *call, ScanSpec *spec, Error *error) {
    spec->series = (SeriesSpec){param_integer(call->params, "views_per_volume", 0),
                                .step = param_integer(call->params, "volume_step", 0)};
    if (spec->frames.selection.ndim == 4 && !merge_time_and_views(spec, error)) {
        return false;
    }
    if (!is_time_series(&spec->series)) {
        return spec->series.step == 0 || FAIL_AT(error, ERROR_INVALID_VALUE, "volume_step",
                                                 "\"volume_step\" needs \"views_per_volume\".");
    }
    const char *field = json_get(call->params, "matrix") ? "matrix" : "vectors";
    return !spec->has_matrix
               ? check_output_has_time(call, error)
               : FAIL_AT(
                     error, ERROR_INVALID_VALUE, field,
                     "A time series needs angles, and cannot take \"%s\". Make each volume in a "
                     "job of its own.",
                     field);
}

bool plan_time_series(Call *call, const ScanSpec *spec, VolumeMaker maker, Volume *summary,
                      Error *error) {
    VolumeSpec wanted;
    Scan *scan =
        read_volume_spec(call, NULL, &wanted, error) ? scan_open(&call->plan, spec, error) : NULL;
    if (!scan) {
        return false;
    }
    json_set_integer(call->used, "views_per_volume", scan->spec.series.views);
    json_set_integer(call->used, "volume_step", scan->spec.series.step);
    return check_method(call, &scan->geometry, error) && scan_plan_centers(scan, error) &&
           time_series_plan(scan, &wanted, maker, summary, error);
}
