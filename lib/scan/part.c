#include "lib/scan/part.h"

#include <string.h>

ScanPart scan_part_of(const Sinograms *from, Range starts) {
    const Preparation *preparation = &from->preparation;
    ScanPart part = {*preparation, .views = range_of(0, preparation->view_count),
                     .rows = range_of(0, starts.count), .starts = range_of(0, starts.count)};
    Range raw = starts;
    if (!preparation_keeps_rows(preparation)) {
        raw = preparation_raw_rows(preparation, starts, source_shape(&from->frames).dims[1]);
        part.starts =
            (Range){starts.start - raw.start,
                    starts.count > 1 ? starts.step : preparation->binning.rows, starts.count};
    }
    part.first_raw = raw.start;
    part.frames = source_narrow(&from->frames, 1, raw);
    part.fields = from->fields.field ? source_narrow(&from->fields, 1, raw) : from->fields;
    return part;
}

const Sinograms *scan_sinograms(const Scan *scan) {
    return scan->corrected.is_corrected ? &scan->corrected : &scan->raw;
}

ScanPart scan_part(Scan *scan, Range rows) {
    const Sinograms *from = scan_sinograms(scan);
    ScanPart part = scan_part_of(from, range_narrow(from->starts, rows));
    part.preparation.stitch = scan->stitch;
    part.rows = rows;
    part.faults = from->is_corrected ? NULL : &scan->info.faults;
    return part;
}

ScanPart scan_raw_part(Scan *scan, Range starts) {
    ScanPart part = scan_part_of(&scan->raw, starts);
    part.faults = &scan->info.faults;
    return part;
}

ScanPart scan_sample_part(const Sinograms *from, Range views, Range rows, int64_t bin) {
    Sinograms plain = *from;
    plain.preparation = (Preparation){views.count, from->preparation.width,
                                      from->preparation.correction, .binning = {1, bin, 0}};
    plain.frames = source_narrow(&from->frames, 0, views);
    ScanPart part = scan_part_of(&plain, range_narrow(from->starts, rows));
    part.views = views;
    return part;
}

int64_t scan_part_bytes(const ScanPart *part, int64_t rows) {
    const int64_t raw_rows = rows * part->starts.step + 2 * preparation_margin(&part->preparation);
    return preparation_bytes(&part->preparation, rows,
                             min64(raw_rows, source_shape(&part->frames).dims[1]));
}

static RawSlab raw_slab(const ScanPart *part, const Slab *slab) {
    RawSlab raw = {slab->inputs[0], part->fields.field ? slab->inputs[1] : (Tensor){0}, part->views,
                   .faults = part->faults};
    const int64_t first_own =
        part->starts.start + slab->rows.start * part->starts.step - slab->input_rows[0].start;
    raw.counted = range_of(first_own, min64(slab->rows.count * part->starts.step,
                                            raw.frames.layout.shape.dims[1] - first_own));
    return raw;
}

bool scan_part_prepare(const ScanPart *part, const Slab *slab, const Tensor *out, Error *error) {
    const RawSlab raw = raw_slab(part, slab);
    PreparedRows rows = {range_narrow(part->starts, slab->reach),
                         range_narrow(part->rows, slab->reach),
                         part->first_raw + slab->input_rows[0].start};
    rows.in_slab.start -= slab->input_rows[0].start;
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

void scan_part_stream(ScanPart *part, Pass *pass) {
    pass->task = (SlabTask){part,
                            prepare_slab,
                            scratch_bytes,
                            .output_axis = 1,
                            .output_shape = preparation_shape(&part->preparation, part->rows.count),
                            .rows = part->rows.count};
    memset(pass->sources, 0, sizeof pass->sources);
    pass->sources[0] = part->frames;
    pass->sources[1] = part->fields;
    const int64_t margin = preparation_margin(&part->preparation);
    for (int i = 0; i < pass_source_count(pass); i++) {
        pass->task.input_axes[i] = 1;
        pass->task.footprints[i] =
            (Footprint){(double)(part->starts.start - margin), (double)part->starts.step,
                        (double)(part->starts.step + 2 * margin)};
    }
}

Range scan_part_raw_rows(const ScanPart *part, Range rows) {
    return preparation_raw_rows(&part->preparation, range_narrow(part->starts, rows),
                                source_shape(&part->frames).dims[1]);
}

bool scan_part_prepare_tile(const ScanPart *part, const Tensor inputs[2], Range views, Range rows,
                            int64_t counted, const Tensor *out, Error *error) {
    const int64_t end = rows.start + rows.count;
    const int64_t first = clamp64(counted, rows.start, end);
    const Slab slab = {range_of(first, end - first),
                       rows,
                       {scan_part_raw_rows(part, rows)},
                       .inputs = {inputs[0], inputs[1]}};
    ScanPart tile = *part;
    tile.views = views;
    tile.preparation.view_count = views.count;
    tile.faults = first < end ? part->faults : NULL;
    return scan_part_prepare(&tile, &slab, out, error);
}
