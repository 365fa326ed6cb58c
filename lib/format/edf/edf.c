// The ESRF's data format. Each frame is a header of "key = value ;" in braces, and then its pixels.

#include "lib/format/series/series.h"

#include "lib/base/heartbeat.h"
#include "lib/base/system.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define USUAL_HEADER (4 * KIB)
#define LONGEST_HEADER (256 * KIB)
#define MOST_FIELDS 4096
#define BLANKS " \t\r\n"

static const struct {
    const char *names;
    StoredType type;
} TYPES[] = {
    {" SignedByte Signed8 ", {'i', .size = 1}},
    {" UnsignedByte Unsigned8 ", {'u', .size = 1}},
    {" SignedShort Signed16 ", {'i', .size = 2}},
    {" UnsignedShort Unsigned16 UnsignedShortInteger ", {'u', .size = 2}},
    {" SignedInteger Signed32 SignedLong ", {'i', .size = 4}},
    {" UnsignedInteger Unsigned32 UnsignedLong ", {'u', .size = 4}},
    {" Signed64 ", {'i', .size = 8}},
    {" Unsigned64 ", {'u', .size = 8}},
    {" FloatValue Float FloatIEEE32 Float32 ", {'f', .size = 4}},
    {" DoubleValue Double FloatIEEE64 DoubleIEEE64 ", {'f', .size = 8}},
};

typedef struct {
    char text[LONGEST_HEADER + 1];
    int64_t bytes; // in the file
    int count;
    struct {
        const char *key;
        char *value;
    } fields[MOST_FIELDS];
} EdfHeader;

static char *trimmed(char *text) {
    text += strspn(text, BLANKS);
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);) {
        *--end = '\0';
    }
    return text;
}

// A value may hold braces too, but only the last is followed by a line's end.
static char *find_end(char *text) {
    char *end = strchr(text, '}');
    while (end && !text_starts_with(end, "}\n") && !text_starts_with(end, "}\r\n")) {
        end = strchr(end + 1, '}');
    }
    return end;
}

static bool read_header(const RawArray *file, int64_t start, int64_t left, EdfHeader *header,
                        Error *error) {
    char *end = NULL;
    for (int64_t room = USUAL_HEADER; !end && room <= LONGEST_HEADER; room *= 8) {
        if (!read_exactly(file, header->text, min64(room, left), start, error)) {
            return false;
        }
        header->text[min64(room, left)] = '\0';
        end = find_end(header->text);
    }
    char *rest = header->text + strspn(header->text, BLANKS);
    if (!end || *rest++ != '{') {
        return FAIL(error, ERROR_UNREADABLE_FILE,
                    "%s is damaged, cut short or not EDF: a header has no braces. Copy it again.",
                    file->path);
    }
    header->bytes = strchr(end, '\n') + 1 - header->text;
    header->count = 0;
    *end = '\0';
    for (char *line = NULL; header->count < MOST_FIELDS && (line = strsep(&rest, ";"));) {
        char *key = strsep(&line, "=");
        if (line) {
            header->fields[header->count].key = trimmed(key);
            header->fields[header->count++].value = trimmed(line);
        }
    }
    return true;
}

static char *value_of(const EdfHeader *header, const char *key) {
    for (int i = 0; i < header->count; i++) {
        if (strcasecmp(header->fields[i].key, key) == 0) {
            return header->fields[i].value;
        }
    }
    return NULL;
}

// Negative if the value is no count.
static int64_t count_of(const EdfHeader *header, const char *key, int64_t otherwise) {
    const char *value = value_of(header, key);
    int64_t count = otherwise;
    return !value || (parse_integer(value, &count) && count <= MAX_ELEMENTS) ? count : -1;
}

// Motors and counters come as a list of names and a list of positions.
static void note_header(const EdfHeader *header, PageSeries *series) {
    static const char *const LISTS[][2] = {{"motor_mne", "motor_pos"},
                                           {"counter_mne", "counter_pos"}};
    for (int i = 0; i < header->count; i++) {
        headers_note(&series->headers, series->count, header->fields[i].key,
                     header->fields[i].value, "");
    }
    for (size_t i = 0; i < COUNT_OF(LISTS); i++) {
        char *lists[] = {value_of(header, LISTS[i][0]), value_of(header, LISTS[i][1])};
        const char *name = NULL;
        const char *value = NULL;
        while (lists[0] && lists[1] && (name = strtok_r(NULL, BLANKS, &lists[0])) &&
               (value = strtok_r(NULL, BLANKS, &lists[1]))) {
            headers_note(&series->headers, series->count, name, value, "");
        }
    }
}

static bool describe_frame(const EdfHeader *header, const char *path, PageLayout *layout,
                           Error *error) {
    const char *type = value_of(header, "DataType");
    const char *compression = value_of(header, "Compression");
    *layout =
        (PageLayout){.shape = {2, {count_of(header, "Dim_2", 1), count_of(header, "Dim_1", -1)}}};
    for (size_t i = 0; type && i < COUNT_OF(TYPES); i++) {
        if (strcasestr(TYPES[i].names, short_text(" %s ", type).text)) {
            layout->stored = TYPES[i].type;
        }
    }
    if ((compression && strncasecmp(compression, "no", 2) != 0) ||
        value_of(header, "EDF_BinaryFileName")) {
        return FAIL(error, ERROR_UNSUPPORTED_TYPE,
                    "The pixels of %s are compressed or in another file. Save it as plain EDF.",
                    path);
    }
    return (layout->stored.size > 0 && layout->shape.dims[0] > 0 && layout->shape.dims[1] > 0) ||
           FAIL(error, ERROR_UNREADABLE_FILE,
                "A header in %s lacks a size, or a DataType that tomod knows. It may be damaged.",
                path);
}

// Moves `start` past the frame.
static bool add_frame(Reader *reader, SeriesFile *member, const EdfHeader *header, int64_t *start,
                      Error *error) {
    const char *path = reader->stamps.items[member->index].path;
    const char *order = value_of(header, "ByteOrder");
    const int64_t stated = count_of(header, "EDF_BinarySize", count_of(header, "Size", 0));
    const int64_t depth = count_of(header, "Dim_3", 1);
    const bool is_general = *start == 0 && value_of(header, "EDF_DataFormatVersion") && stated == 0;
    PageLayout layout;
    *start += header->bytes;
    if (is_general) {
        return true;
    }
    note_header(header, pages_of(reader));
    if (!describe_frame(header, path, &layout, error) ||
        !series_add_stack(reader, member, &layout,
                          (Page){member->index, order && strcasestr(order, "High"), 0, *start},
                          depth, error)) {
        return false;
    }
    const int64_t bytes = max64(depth, 0) * shape_count(&layout.shape) * layout.stored.size;
    *start += max64(stated, bytes);
    return (depth > 0 && (stated == 0 || stated >= bytes)) ||
           FAIL(error, ERROR_UNREADABLE_FILE,
                "A header in %s states a size that does not hold its pixels.", path);
}

static bool find_pages(Reader *reader, SeriesFile *member, Error *error) {
    const Stamp *stamp = &reader->stamps.items[member->index];
    const RawArray file = {stamp->path, .descriptor = open_to_read(stamp->path, error)};
    EdfHeader *header = file.descriptor >= 0 ? allocate_pages(sizeof *header, error) : NULL;
    bool ok = header != NULL;
    for (int64_t start = 0; ok && (start < stamp->status.st_size || member->pages == 0);) {
        heartbeat();
        ok = read_header(&file, start, stamp->status.st_size - start, header, error) &&
             add_frame(reader, member, header, &start, error);
    }
    free(header);
    if (file.descriptor >= 0) {
        close(file.descriptor);
    }
    return ok;
}

const PageFormat EDF_PAGES = {"edf", {".edf"}, true, .find_pages = find_pages};

static bool recognises(const char *path, const char *head) {
    return head[strspn(head, BLANKS)] == '{' &&
           (text_ends_with(path, ".edf") || strstr(head, "EDF_") || strstr(head, "HeaderID"));
}

static bool open_edf(Reader *reader, const char *dataset, Error *error) {
    return series_open_stack(reader, &EDF_PAGES, dataset, error);
}

const Format EDF_FORMAT = {
    .name = "edf",
    .description = "an EDF file",
    .recognises = recognises,
    .open = open_edf,
    .close = series_close,
    .find_segments = series_segments,
    .catalog = &STACK_CATALOG,
};
