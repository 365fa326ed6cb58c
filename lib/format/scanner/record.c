#include "lib/format/scanner/record.h"

#include "lib/format/format.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_DISTANCE_MM 1e-2
#define MOST_DISTANCE_MM 1e7 // Parallel beams are exported with a source that is far away.
#define LEAST_PIXEL_UM 1e-3
#define MOST_PIXEL_UM 1e4

ScannerRecord scanner_record_empty(void) {
    return (ScannerRecord){.pixel_aspect = 1,
                           .pixel_um = NAN,
                           .center_row = NAN,
                           .flat_level = NAN,
                           .flat_seconds = NAN};
}

void scanner_record_release(ScannerRecord *record) {
    free(record->degrees);
    free(record->seconds);
    free(record->doses);
    free(record->row_shifts);
    free(record->column_shifts);
}

bool scanner_check_cone(const ScannerRecord *record, const char *path, Error *error) {
    const double axis = record->source_axis_mm;
    const double detector = record->source_detector_mm;
    if (!(axis >= LEAST_DISTANCE_MM && detector > axis && detector <= MOST_DISTANCE_MM)) {
        return FAIL(error, ERROR_INVALID_VALUE,
                    "%.300s puts the rotation axis %g mm from the source and the detector %g mm "
                    "from it, which no scanner does.",
                    path, axis, detector);
    }
    const double height_um = record->pixel_um * record->pixel_aspect;
    return (record->pixel_um >= LEAST_PIXEL_UM && record->pixel_um <= MOST_PIXEL_UM &&
            record->pixel_aspect >= 0.1 && record->pixel_aspect <= 10) ||
           FAIL(error, ERROR_INVALID_VALUE,
                "%.300s states pixels of %g by %g micrometres at the sample, which no scanner has.",
                path, record->pixel_um, height_um);
}

static bool read_angles(const Reader *reader, Cursor *cursor, const Box *box, void *dense,
                        Error *error) {
    (void)cursor, (void)error;
    const Range views = box->ranges[0];
    for (int64_t i = 0; i < views.count; i++) {
        ((float *)dense)[i] = (float)reader->scanner->degrees[views.start + i * views.step];
    }
    return true;
}

void scanner_open_angles(Reader *reader) {
    reader->read = read_angles;
    reader->raw.stored = stored_type_of(DTYPE_FLOAT32);
    reader->info.dtype = DTYPE_FLOAT32;
    reader->info.shape = (Shape){1, {reader->scanner->count}};
    reader->info.units[0] = '\0';
    text_append(reader->info.units, sizeof reader->info.units, "%s",
                reader->scanner->lacks_angle_unit ? "" : "deg");
}

CatalogEntry scanner_find(const Reader *reader, const char *name) {
    if (reader->scanner && strcmp(name, SCANNER_ANGLES) == 0) {
        return (CatalogEntry){name, .is_known = true, DTYPE_FLOAT32, {1, {reader->scanner->count}}};
    }
    return (CatalogEntry){name, .is_known = strcmp(name, reader->info.dataset) == 0,
                          reader->info.dtype, reader->info.shape, .identity = 1};
}

bool scanner_list(const Reader *reader, Listing listing, CatalogVisitor visit, void *context,
                  Error *error) {
    (void)listing, (void)error;
    const CatalogEntry entries[] = {scanner_find(reader, SCANNER_PROJECTIONS),
                                    scanner_find(reader, SCANNER_ANGLES)};
    for (size_t i = 0; reader->info.has_datasets && i < COUNT_OF(entries); i++) {
        visit(context, &entries[i]);
    }
    return true;
}
