// Ordering a series by the numbers in its names, and finding what is missing from it.

#include "lib/format/series/names.h"

#include "lib/base/system.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MOST_NUMBERS 16
#define MOST_PATTERNS 5
#define LONGEST_SERIES 1e9

typedef struct {
    double value;    // without its sign
    double decimals; // the digits after the point, as a whole number
    int dashes;      // just before it
    bool is_apart;   // The dashes follow a separator, so they are not one themselves.
} Number;

typedef struct {
    ShortText letters; // the name without its ending, with # for each number
    int count;
    Number numbers[MOST_NUMBERS];
} ParsedName;

static double read_digits(const char **at) {
    double value = 0;
    for (; isdigit((unsigned char)**at); ++*at) {
        value = 10 * value + (**at - '0');
    }
    return value;
}

static ParsedName parse_name(const char *name) {
    ParsedName parsed = {0};
    const char *end = strrchr(name, '.');
    for (size_t length = 0, at = 0; name + at < end && length + 1 < sizeof parsed.letters.text;) {
        const char *digits = name + at + strspn(name + at, "+-");
        if (!isdigit((unsigned char)*digits) || parsed.count == MOST_NUMBERS) {
            parsed.letters.text[length++] = (char)tolower((unsigned char)name[at++]);
            continue;
        }
        Number *number = &parsed.numbers[parsed.count++];
        number->is_apart = at == 0 || strchr("_ =", name[at - 1]);
        for (; name + at < digits; at++) {
            number->dashes += name[at] == '-';
        }
        number->value = read_digits(&digits);
        if ((digits[0] == '.' || digits[0] == ',') && isdigit((unsigned char)digits[1])) {
            const char *first = ++digits;
            number->decimals = read_digits(&digits);
            number->value += number->decimals / pow(10, (double)(digits - first));
        }
        parsed.letters.text[length++] = '#';
        at = (size_t)(digits - name);
    }
    return parsed;
}

// A dash that all names have is a separator. In "scan1.9" and "scan1.10", the point is one too.
static void read_column(const ParsedName *names, int count, int index, double *values) {
    int fewest_dashes = names[0].numbers[index].dashes;
    bool has_one_whole = count >= 10;
    for (int i = 0; i < count; i++) {
        const Number *number = &names[i].numbers[index];
        fewest_dashes = number->dashes < fewest_dashes ? number->dashes : fewest_dashes;
        has_one_whole =
            has_one_whole && floor(number->value) == floor(names[0].numbers[index].value);
    }
    for (int i = 0; i < count; i++) {
        const Number *number = &names[i].numbers[index];
        const bool is_negative = number->dashes > (number->is_apart ? 0 : fewest_dashes);
        values[i] = (has_one_whole ? number->decimals : number->value) * (is_negative ? -1 : 1);
    }
}

static int compare_values(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static int compare_files(const void *a, const void *b) {
    return compare_values(&((const FrameFile *)a)->number, &((const FrameFile *)b)->number);
}

typedef struct {
    int distinct;
    bool is_whole;
    double span;
} Column;

// Sorts the values.
static Column describe_column(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, compare_values);
    Column column = {.is_whole = true, .span = values[count - 1] - values[0]};
    for (int i = 0; i < count; i++) {
        column.distinct += i == 0 || values[i] != values[i - 1];
        column.is_whole = column.is_whole && values[i] == floor(values[i]);
    }
    return column;
}

// Whether a second number, in the order of the files, turns back as interlaced angles do.
static bool turns_back(const FrameFile *files, int count) {
    int directions[3] = {0};
    for (int i = 1; i < count; i++) {
        directions[1 + compare_values(&files[i].other_number, &files[i - 1].other_number)]++;
    }
    return directions[0] > 0 && directions[2] > 0;
}

// The index is the number that differs in every name. Of several, it is the whole number that lies
// densest, and then the last. Returns -1 if the names are not one series.
static int choose_index(const ParsedName *names, int count, double *values, int *other) {
    Column columns[MOST_NUMBERS];
    int index = -1;
    int varying = 0;
    for (int i = 0; i < names[0].count; i++) {
        read_column(names, count, i, values);
        const Column column = columns[i] = describe_column(values, count);
        varying += column.distinct > 1;
        if (column.distinct == count &&
            (index < 0 || (column.is_whole &&
                           (!columns[index].is_whole || column.span <= columns[index].span)))) {
            index = i;
        }
    }
    *other = -1;
    for (int i = 0; varying == 2 && i < names[0].count; i++) {
        *other = i != index && columns[i].distinct > 1 ? i : *other;
    }
    // One counter may run on through several scans.
    return *other >= 0 && columns[*other].distinct * 8 <= count ? -1 : index;
}

// How many flats and darks were counted before each file, if they share the files' counter.
static void count_fields(const FrameFile *files, int count, const FrameFile *fields,
                         int field_count, double *before) {
    memset(before, 0, (size_t)count * sizeof *before);
    for (int i = 0; i < field_count; i++) {
        const ParsedName name = parse_name(fields[i].name);
        const double number = name.count > 0 ? name.numbers[name.count - 1].value : INFINITY;
        for (int k = count - 1; k >= 0 && files[k].number >= number; k--) {
            if (files[k].number == number) {
                memset(before, 0, (size_t)count * sizeof *before);
                return;
            }
            before[k]++;
        }
    }
}

// `values` has room for two numbers a file. Angles in names are rounded, so steps may vary a
// little.
static bool find_gaps(const FrameFile *files, int count, double *values, SeriesOrder *order,
                      Error *error) {
    double *steps = values + count;
    for (int i = 0; i < count; i++) {
        values[i] = files[i].number - values[i];
        steps[i] = i > 0 ? values[i] - values[i - 1] : INFINITY;
    }
    qsort(steps, (size_t)count, sizeof *steps, compare_values);
    const double usual = steps[(count - 2) / 2];
    int64_t *places = allocate(count, sizeof *places, error);
    for (int i = 1; places && i < count; i++) {
        const double step = (values[i] - values[i - 1]) / usual;
        const bool is_even = step > 0.5 && step < LONGEST_SERIES && fabs(step - round(step)) < 0.3;
        order->is_uneven = order->is_uneven || !is_even;
        places[i] = places[i - 1] + (is_even ? llround(step) : 1);
        order->gap = !order->gap && places[i] > i ? i : order->gap;
    }
    const bool ok = places != NULL;
    if (order->gap && !order->is_uneven) {
        order->places = places;
    } else {
        order->gap = 0;
        free(places);
    }
    return ok;
}

bool names_order(FrameFile *files, int count, const FrameFile *fields, int field_count,
                 SeriesOrder *order, Error *error) {
    *order = (SeriesOrder){.is_one_series = true};
    if (count < 2) {
        return true;
    }
    ParsedName *names = allocate(count, sizeof *names, error);
    double *values = allocate(2 * (int64_t)count, sizeof *values, error);
    bool ok = names && values;
    for (int i = 0; ok && i < count; i++) {
        names[i] = parse_name(files[i].name);
        order->is_one_series = order->is_one_series && names[i].count == names[0].count &&
                               strcmp(names[i].letters.text, names[0].letters.text) == 0;
    }
    int other = -1;
    const int index = ok && order->is_one_series ? choose_index(names, count, values, &other) : -1;
    order->is_one_series = index >= 0;
    if (index >= 0) {
        read_column(names, count, index, values);
        read_column(names, count, other >= 0 ? other : index, values + count);
        for (int i = 0; i < count; i++) {
            files[i].number = values[i];
            files[i].other_number = values[count + i];
        }
        qsort(files, (size_t)count, sizeof *files, compare_files);
        count_fields(files, count, fields, field_count, values);
        ok = find_gaps(files, count, values, order, error);
        order->is_uneven = order->is_uneven || turns_back(files, count);
    }
    free(values);
    free(names);
    return ok;
}

// The file's path, with a wildcard for the last number in its name.
static ShortText pattern_of(const FrameFile *file, const char *wildcard) {
    const char *end = file->name + strlen(file->name);
    while (end > file->name && !isdigit((unsigned char)end[-1])) {
        end--;
    }
    const char *start = end;
    while (start > file->name && isdigit((unsigned char)start[-1])) {
        start--;
    }
    return short_text("%.*s%s%s", (int)(start - file->path), file->path,
                      start < end ? wildcard : "", end);
}

void names_suggest_patterns(const FrameFile *files, int count, Error *error) {
    ShortText seen[MOST_PATTERNS];
    int seen_count = 0;
    for (int i = 0; i < count && seen_count < MOST_PATTERNS; i++) {
        const ShortText pattern = pattern_of(&files[i], "*");
        bool is_new = true;
        for (int k = 0; k < seen_count; k++) {
            is_new = is_new && strcmp(seen[k].text, pattern.text) != 0;
        }
        int members = 0;
        int matches = 0;
        for (int k = 0; is_new && k < count; k++) {
            members += strcmp(pattern_of(&files[k], "*").text, pattern.text) == 0;
            matches += fnmatch(pattern.text, files[k].path, 0) == 0;
        }
        if (is_new) {
            text_append(error->message, sizeof error->message, "%s \"%.100s\" (%d)",
                        seen_count ? "," : "",
                        pattern_of(&files[i], matches > members ? "[0-9]*" : "*").text, members);
            seen[seen_count++] = pattern;
        }
    }
}
