#include "server/ops/scan_part.h"

#include "lib/prep/rows.h"
#include "server/ops/stream.h"

static ScanPart part_of(const Scan *scan, const Preparation *preparation, Range starts) {
    ScanPart part = {*preparation,
                     {scan->frames, scan->fields},
                     scan->only_row ? 0 : 1 + (scan->fields.field != NULL),
                     .views = range_of(0, scan->preparation.view_count),
                     .rows = range_of(0, starts.count),
                     .starts = range_of(0, starts.count),
                     .only_row = scan->only_row};
    if (scan->is_corrected) {
        part.preparation.correction = (Correction){0};
    }
    Range raw = starts;
    if (!preparation_keeps_rows(preparation)) {
        raw = preparation_raw_rows(preparation, starts, input_shape(&scan->frames).dims[1]);
        part.starts =
            (Range){starts.start - raw.start,
                    starts.count > 1 ? starts.step : preparation->binning.rows, starts.count};
    }
    for (int i = 0; i < part.input_count; i++) {
        selection_narrow(&part.inputs[i].selection, 1, raw);
    }
    return part;
}

ScanPart scan_part_at(Scan *scan, Range starts) {
    ScanPart part = part_of(scan, &scan->preparation, starts);
    part.faults = scan->is_corrected ? NULL : &scan->faults;
    return part;
}

ScanPart scan_part(Scan *scan, Range rows) {
    ScanPart part = scan_part_at(scan, range_narrow(scan->starts, rows));
    part.rows = rows;
    return part;
}

int64_t scan_part_bytes(const ScanPart *part, int64_t rows) {
    const int64_t raw_rows = rows * part->starts.step + 2 * preparation_margin(&part->preparation);
    return preparation_bytes(&part->preparation, rows,
                             part->only_row ? rows
                                            : min64(raw_rows, input_shape(part->inputs).dims[1]));
}

static int64_t first_raw_row(const ScanPart *part, const Slab *slab) {
    return part->only_row ? slab->reach.start : slab->input_rows[0].start;
}

static RawSlab raw_slab(const ScanPart *part, const Slab *slab) {
    RawSlab raw = {slab->inputs[0], part->input_count > 1 ? slab->inputs[1] : (Tensor){0},
                   part->views, .faults = part->faults};
    if (part->only_row) {
        raw.frames = tensor_dense(part->only_row, DTYPE_FLOAT32,
                                  (Shape){3, {part->views.count, 1, part->preparation.width}});
        raw.frames.layout.shape.dims[1] = slab->reach.count;
        raw.frames.layout.strides[1] = 0;
    }
    const int64_t first_own =
        part->starts.start + slab->rows.start * part->starts.step - first_raw_row(part, slab);
    raw.counted = range_of(first_own, min64(slab->rows.count * part->starts.step,
                                            raw.frames.layout.shape.dims[1] - first_own));
    return raw;
}

bool scan_part_prepare(const ScanPart *part, const Slab *slab, const Tensor *out, Error *error) {
    const RawSlab raw = raw_slab(part, slab);
    PreparedRows rows = {range_narrow(part->starts, slab->reach),
                         range_narrow(part->rows, slab->reach)};
    rows.in_slab.start -= first_raw_row(part, slab);
    return preparation_apply(&part->preparation, out, &raw, rows, error);
}

bool scan_part_begin(const ScanPart *part, const Slab *slab, const Tensor *spare,
                     CorrectionPass *pass, Error *error) {
    if (preparation_only_corrects(&part->preparation)) {
        *pass = (CorrectionPass){part->preparation.correction, .raw = raw_slab(part, slab)};
    } else if (scan_part_prepare(part, slab, spare, error)) {
        *pass = (CorrectionPass){.raw = {.frames = *spare}};
    } else {
        return false;
    }
    return correction_begin(pass, error);
}

static bool prepare_slab(void *part, const Slab *slab, Error *error) {
    return scan_part_prepare(part, slab, &slab->output, error);
}

static int64_t scratch_bytes(void *part, int64_t rows) {
    return scan_part_bytes(part, rows);
}

SlabTask scan_part_task(ScanPart *part) {
    SlabTask task = {part,
                     prepare_slab,
                     scratch_bytes,
                     .more_inputs = part->input_count - 1,
                     .output_axis = 1,
                     .output_shape = preparation_shape(&part->preparation, part->rows.count),
                     .rows = part->rows.count};
    const int64_t margin = preparation_margin(&part->preparation);
    for (int i = 0; i < part->input_count; i++) {
        task.input_axes[i] = 1;
        task.footprints[i] =
            (Footprint){(double)(part->starts.start - margin), (double)part->starts.step,
                        (double)(part->starts.step + 2 * margin)};
    }
    return task;
}

bool scan_read(Scan *scan, Range views, Range rows, void *values, Error *error) {
    const Preparation plain = {views.count, scan->preparation.width, scan->preparation.correction,
                               .binning = NO_BINNING};
    ScanPart part = part_of(scan, &plain, range_narrow(scan->starts, rows));
    part.views = views;
    selection_narrow(&part.inputs[0].selection, 0, views);
    const SlabTask task = scan_part_task(&part);
    return stream_to_sink(scan->call, &task, part.inputs, &(Sink){.host = values},
                          call_prelude_monitor(scan->call), error);
}

bool scan_telling_rows(Scan *scan, int64_t count, bool neighbours, Range *rows, Error *error) {
    const int64_t all = scan->rows.count;
    const int64_t width = scan->preparation.width;
    *rows = range_of(0, all);
    if (count >= all) {
        return true;
    }
    float *view = call_allocate(scan->call, all * width, sizeof *view, error);
    if (!view ||
        !scan_read(scan, range_of(scan->preparation.view_count / 2, 1), *rows, view, error)) {
        return false;
    }
    *rows = telling_rows(view, all, width, count, neighbours);
    return true;
}
