#include "lib/facility/values.h"

#include "lib/base/numbers.h"
#include "lib/base/sorting.h"
#include "lib/base/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LONGEST_LIST (1 << 22)

const Unit MICROMETRES[] = {
    {"m", 1e6},
    {"meter", 1e6},
    {"metre", 1e6},
    {"cm", 1e4},
    {"mm", 1e3},
    {"millimeter", 1e3},
    {"millimetre", 1e3},
    {"um", 1},
    {"\u00b5m", 1},
    {"\u03bcm", 1},
    {"micron", 1},
    {"micrometer", 1},
    {"micrometre", 1},
    {"nm", 1e-3},
    {"nanometer", 1e-3},
    {"nanometre", 1e-3},
    {0},
};

const ScannerRecord *stated_by_scanner(const ScanFile *file) {
    return file->frames ? reader_scanner(file->frames) : NULL;
}

bool is_transposed(const ScanFile *file) {
    return file->frames && reader_info(file->frames)->is_transposed;
}

DatasetName place_in(const char *entry, const char *dataset, const char *place) {
    if (place[0] == '.') {
        return dataset_beside(dataset, place + strlen("./"));
    }
    return place[0] == '/' ? dataset_under("", place + 1) : dataset_under(entry, place);
}

DatasetName stated_name(const ScanFile *file, const char *place) {
    return place_in(file->entry.text, file->in_detector.text, place);
}

double unit_factor(const Unit *units, const char *name) {
    for (const Unit *unit = units; unit->name; unit++) {
        const size_t length = strlen(unit->name);
        if (strncasecmp(name, unit->name, length) == 0 &&
            (!name[length] || (length > 2 && strcasecmp(name + length, "s") == 0))) {
            return unit->factor;
        }
    }
    return NAN;
}

static bool is_stated(const ScanFile *file, const char *place) {
    return file->frames && catalog_has(file->frames, stated_name(file, place).text);
}

StatedList stated_list(const ScanFile *file, const char *place) {
    Error unused;
    StatedList list = {0};
    Reader *reader = is_stated(file, place)
                         ? reader_open(file->parser, reader_info(file->frames)->path.text,
                                       stated_name(file, place).text, &unused)
                         : NULL;
    if (!reader) {
        return list;
    }
    const ReaderInfo *info = reader_info(reader);
    const Box all = box_all(&info->shape);
    const int64_t count = box_count(&all);
    if (count > 0 && count <= LONGEST_LIST && info->dtype != DTYPE_COMPLEX64 &&
        (list.values = allocate(count, sizeof *list.values, &unused)) &&
        reader_read(reader, &all, list.values, &unused)) {
        dtype_widen(info->dtype, list.values, count);
        list.count = count;
        list.unit = short_text("%s", info->units);
    }
    reader_close(reader);
    return list;
}

StatedList stated_copy(const double *values, int64_t count) {
    Error unused;
    StatedList list = {0};
    if (values && (list.values = allocate(count, sizeof *values, &unused))) {
        memcpy(list.values, values, (size_t)count * sizeof *values);
        list.count = count;
    }
    return list;
}

void stated_convert(StatedList *list, const Unit *units, const char *usual) {
    const double factor = unit_factor(units, list->unit.text[0] ? list->unit.text : usual);
    for (int64_t i = 0; i < list->count; i++) {
        list->values[i] *= factor;
    }
}

double stated_number(const ScanFile *file, const char *place, const Unit *units,
                     const char *usual) {
    StatedList list = stated_list(file, place);
    if (units) {
        stated_convert(&list, units, usual);
    }
    const double first = list.count > 0 ? list.values[0] : NAN;
    free(list.values);
    return first;
}

ShortText stated_text(const ScanFile *file, const char *place) {
    return is_stated(file, place) ? catalog_text(file->frames, stated_name(file, place).text, NULL)
                                  : (ShortText){""};
}

bool stated_flag(const ScanFile *file, const char *place) {
    const ShortText word = stated_text(file, place);
    return word.text[0] ? strcasecmp(word.text, "true") == 0 || strcasecmp(word.text, "yes") == 0
                        : stated_number(file, place, NULL, NULL) > 0;
}

double median_of_finite(const double *values, int64_t count) {
    Error unused;
    double *sorted = allocate(count + 1, sizeof *sorted, &unused);
    int64_t kept = 0;
    for (int64_t i = 0; sorted && i < count; i++) {
        sorted[kept] = values[i];
        kept += isfinite(values[i]) != 0;
    }
    const double median = kept > 0 ? quantile_of(sorted, kept, 0.5) : NAN;
    free(sorted);
    return median;
}
