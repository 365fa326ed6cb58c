#include "lib/format/txrm/metadata.h"

#include "lib/base/numbers.h"
#include "lib/base/system.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define IMAGES_IN_A_STORAGE 100
#define SAME_DISTANCE 1e-3 // relative

enum { GEOMETRY_PARALLEL, GEOMETRY_CONE, GEOMETRY_ZONE_PLATE };

// A reading goes on after a failure, with absent values, and reports the first failure at its end.
typedef struct {
    const OleFile *file;
    const char *path;
    Error *error;
    bool has_failed;
} Reading;

// Reads the start of a stream. Returns false if the stream is absent or too short.
static bool read_bytes(Reading *reading, const char *name, int64_t bytes, void *to) {
    if (reading->has_failed || ole_stream_bytes(reading->file, name) < bytes) {
        return false;
    }
    OleStream stream;
    reading->has_failed = !ole_locate(reading->file, name, &stream, reading->error) ||
                          !ole_read(reading->file, &stream, 0, bytes, to, reading->error);
    free(stream.extents);
    return !reading->has_failed;
}

static int64_t read_integer(Reading *reading, const char *name, int64_t otherwise) {
    int32_t value = 0;
    return read_bytes(reading, name, sizeof value, &value) ? value : otherwise;
}

static double read_float(Reading *reading, const char *name) {
    float value = 0;
    return read_bytes(reading, name, sizeof value, &value) ? value : NAN;
}

// Gives NULL unless there is a value for each view. free() the result.
static double *read_list(Reading *reading, const char *name, int64_t count) {
    const int64_t bytes = count * (int64_t)sizeof(float);
    if (reading->has_failed || ole_stream_bytes(reading->file, name) < bytes) {
        return NULL;
    }
    double *values = allocate(count, sizeof *values, reading->error);
    reading->has_failed = !values;
    if (!read_bytes(reading, name, bytes, values)) {
        free(values);
        return NULL;
    }
    dtype_widen(DTYPE_FLOAT32, values, count);
    return values;
}

ShortText txrm_image_name(const TxrmImages *images, int64_t index) {
    return images->place == TXRM_ONE_REFERENCE ? short_text("ReferenceData/Image")
           : images->place == TXRM_REFERENCES
               ? short_text("MultiReferenceData/Image%" PRId64, index + 1)
               : short_text("ImageData%" PRId64 "/Image%" PRId64, index / IMAGES_IN_A_STORAGE + 1,
                            index + 1);
}

static void find_flats(Reading *reading, TxrmMetadata *metadata) {
    if (read_integer(reading, "ImageInfo/OriginalDataRefCorrected", 0) != 0) {
        return;
    }
    TxrmImages *flats = &metadata->flats;
    const bool is_single = ole_stream_bytes(reading->file, "ReferenceData/Image") > 0;
    const char *storage = is_single ? "ReferenceData" : "MultiReferenceData";
    *flats =
        (TxrmImages){is_single, read_integer(reading, short_text("%s/DataType", storage).text, -1),
                     is_single ? TXRM_ONE_REFERENCE : TXRM_REFERENCES};
    while (!is_single &&
           ole_stream_bytes(reading->file, txrm_image_name(flats, flats->count).text) > 0) {
        flats->count++;
    }
    metadata->record.flat_seconds = read_float(reading, short_text("%s/ExpTime", storage).text);
}

// The file holds the moves that align the images, and the sample stands displaced by the opposite.
static bool read_shifts(Reading *reading, const char *name, int64_t count, double **shifts,
                        Error *doubt) {
    *shifts = read_list(reading, name, count);
    bool is_whole = *shifts || ole_stream_bytes(reading->file, name) <= 0;
    for (int64_t i = 0; *shifts && i < count; i++) {
        (*shifts)[i] = -(*shifts)[i];
        is_whole = is_whole && isfinite((*shifts)[i]);
    }
    return is_whole || FAIL(doubt, ERROR_UNREADABLE_FILE,
                            "%s in %.300s lacks a number for some views.", name, reading->path);
}

// The distances are signed, with the axis at 0.
static bool read_distance(Reading *reading, const char *name, int64_t count, double *distance,
                          Error *doubt) {
    double *values = read_list(reading, name, count);
    if (!values) {
        return FAIL(doubt, ERROR_UNREADABLE_FILE, "%.300s is a cone-beam scan without %s.",
                    reading->path, name);
    }
    *distance = fabs(values[0]);
    bool is_steady = true;
    for (int64_t i = 1; i < count; i++) {
        is_steady = is_steady && fabs(values[i] - values[0]) <= SAME_DISTANCE * *distance;
    }
    free(values);
    return is_steady || FAIL(doubt, ERROR_UNSUPPORTED_TYPE,
                             "%s in %.300s changes from view to view.", name, reading->path);
}

static bool read_beam(Reading *reading, ScannerRecord *record, Error *doubt) {
    const int64_t geometry = read_integer(reading, "ImageInfo/XrayGeometry", -1);
    if (geometry == GEOMETRY_PARALLEL || geometry == GEOMETRY_ZONE_PLATE) {
        return true;
    }
    if (geometry != GEOMETRY_CONE) {
        return FAIL(doubt, ERROR_UNSUPPORTED_TYPE,
                    "ImageInfo/XrayGeometry in %.300s states neither a cone nor a parallel beam.",
                    reading->path);
    }
    double behind = 0;
    if (!read_distance(reading, "ImageInfo/StoRADistance", record->count, &record->source_axis_mm,
                       doubt) ||
        !read_distance(reading, "ImageInfo/DtoRADistance", record->count, &behind, doubt)) {
        return false;
    }
    record->source_detector_mm = record->source_axis_mm + behind;
    return scanner_check_cone(record, reading->path, doubt);
}

static bool describe_scan(Reading *reading, int64_t planned, ScannerRecord *record, Error *doubt) {
    const int64_t count = record->count;
    if (read_integer(reading, "ImageInfo/AcquisitionMode", 0) != 0) {
        return FAIL(doubt, ERROR_UNSUPPORTED_TYPE,
                    "By its AcquisitionMode, %.300s holds no projections of a scan.",
                    reading->path);
    }
    if (count < planned) {
        return FAIL(doubt, ERROR_SHAPE_MISMATCH,
                    "%.300s holds %" PRId64 " of %" PRId64 " images, so the scan was aborted.",
                    reading->path, count, planned);
    }
    if (!record->degrees) {
        return FAIL(doubt, ERROR_UNREADABLE_FILE, "%.300s lacks the angles of its views.",
                    reading->path);
    }
    return read_beam(reading, record, doubt) &&
           read_shifts(reading, "Alignment/Y-Shifts", count, &record->row_shifts, doubt) &&
           read_shifts(reading, "Alignment/X-Shifts", count, &record->column_shifts, doubt);
}

bool txrm_read_metadata(const OleFile *file, const char *path, TxrmMetadata *metadata,
                        Error *error) {
    *metadata = (TxrmMetadata){.record = scanner_record_empty()};
    ScannerRecord *record = &metadata->record;
    Reading reading = {file, path, error, false};
    const int64_t planned = read_integer(&reading, "ImageInfo/NoOfImages", 0);
    record->count = min64(planned, read_integer(&reading, "ImageInfo/ImagesTaken", planned));
    record->rows = read_integer(&reading, "ImageInfo/ImageHeight", 0);
    record->columns = read_integer(&reading, "ImageInfo/ImageWidth", 0);
    const Shape shape = {3, {record->count, record->rows, record->columns}};
    for (int axis = 0; axis < 3; axis++) {
        if (shape.dims[axis] < 1 || shape.dims[axis] > MOST_SCANNER_VIEWS) {
            return !reading.has_failed &&
                   FAIL(error, ERROR_UNREADABLE_FILE,
                        "%.300s is an OLE2 file, but holds no images of a Zeiss scanner.", path);
        }
    }
    metadata->views =
        (TxrmImages){record->count, read_integer(&reading, "ImageInfo/DataType", -1), TXRM_VIEWS};
    record->pixel_um = read_float(&reading, "ImageInfo/PixelSize");
    record->degrees = read_list(&reading, "ImageInfo/Angles", record->count);
    record->seconds = read_list(&reading, "ImageInfo/ExpTimes", record->count);
    find_flats(&reading, metadata);
    describe_scan(&reading, planned, record, &metadata->doubt);
    return !reading.has_failed && shape_check(&shape, error);
}
