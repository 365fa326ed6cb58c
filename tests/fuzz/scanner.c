// The input is read as the header of each vendor, and as a list of three angles.

#include "tests/fuzz/fuzz.h"

#include "lib/base/numbers.h"
#include "lib/format/scanner/angle_list.h"
#include "lib/format/scanner/vendor.h"

#include <math.h>

static void check_angle_list(const char *text, int64_t count) {
    ScannerRecord record = {.count = count, .degrees = calloc((size_t)count, sizeof(double))};
    Error error = {0};
    REQUIRE(record.degrees);
    if (angle_list_parse(text, "scan.ang", &record, &error)) {
        for (int64_t i = 0; i < count; i++) {
            REQUIRE(isfinite((float)record.degrees[i]));
        }
    } else {
        require_refusal(&error);
    }
    free(record.degrees);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static bool (*const DESCRIBERS[])(const Header *, VendorScan *, Error *) = {
        nikon_describe, bruker_describe, waygate_describe};
    char *text = text_of(data, size);
    const Header header = {"/scan", text};
    for (size_t i = 0; i < COUNT_OF(DESCRIBERS); i++) {
        VendorScan scan = {.record = scanner_record_empty()};
        const ScannerRecord *record = &scan.record;
        Error error = {0};
        if (DESCRIBERS[i](&header, &scan, &error) &&
            scanner_check_cone(record, header.path, &error)) {
            REQUIRE(record->count >= 1 && record->rows >= 1 && record->columns >= 1);
            REQUIRE(
                isfinite(record->pixel_um * record->source_detector_mm / record->source_axis_mm));
        } else {
            require_refusal(&error);
        }
    }
    check_angle_list(text, 3);
    free(text);
    return 0;
}
