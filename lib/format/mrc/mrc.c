// Reading MRC files, and the list of angles that IMOD and SerialEM keep beside a tilt series.

#include "lib/format/mrc/internal.h"

#include "lib/base/system.h"
#include "lib/format/series/series.h"
#include "lib/format/text/table.h"
#include "lib/format/text/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define IMOD_STAMP 1146047817
#define IMOD_SIGNED_BYTES 1
#define LARGEST_MODE 16

StoredType mrc_type_of(int32_t mode) {
    static const char KINDS[LARGEST_MODE + 1] = {'i', 'i', 'f', [4] = 'c', [6] = 'u', [12] = 'f'};
    static const int SIZES[LARGEST_MODE + 1] = {1, 2, 4, [4] = 8, [6] = 2, [12] = 2};
    const int32_t known = mode >= 0 && mode <= LARGEST_MODE ? mode : LARGEST_MODE;
    return (StoredType){KINDS[known], .size = SIZES[known]};
}

// Old files have no stamp for their byte order, but their first axis is numbered 1, 2 or 3.
static bool read_header(const RawArray *file, MrcHeader *header, bool *big_endian, Error *error) {
    uint32_t words[sizeof *header / sizeof(uint32_t)];
    if (!read_exactly(file, words, sizeof words, 0, error)) {
        return false;
    }
    memcpy(header, words, sizeof words);
    *big_endian = header->machine[0] == 0x11 ||
                  (header->machine[0] != 0x44 && (uint32_t)header->axes[0] >> 24 != 0);
    for (size_t i = 0; *big_endian && i < offsetof(MrcHeader, labels) / sizeof *words; i++) {
        words[i] = __builtin_bswap32(words[i]);
    }
    memcpy(header, words, sizeof words);
    return true;
}

static StatedStack stack_of(const MrcHeader *header) {
    const int64_t count = header->lengths[2];
    const int64_t depth = header->samples[2];
    if (header->space_group >= MRC_STACK_OF_VOLUMES && depth > 0 && count % depth == 0) {
        return (StatedStack){count, {2, {count / depth, depth}}, .keeps_axes = true};
    }
    return (StatedStack){
        count, {count > 1 || header->space_group != 0, {count}}, .keeps_axes = true};
}

// A cell of one angstrom a voxel is a placeholder.
static void take_scale(Reader *reader, const MrcHeader *header, DType dtype) {
    double sides[3];
    for (int axis = 0; axis < 3; axis++) {
        sides[axis] = header->samples[axis] > 0
                          ? (double)header->cell_angstroms[axis] / header->samples[axis]
                          : 0;
    }
    if (sides[0] > 0 && sides[0] != 1 && fabs(sides[1] / sides[0] - 1) < 1e-4 &&
        (header->lengths[2] == 1 || fabs(sides[2] / sides[0] - 1) < 1e-4)) {
        reader->info.voxel_um =
            strtod(short_text("%.6g", sides[0] / ANGSTROMS_PER_MICROMETRE).text, NULL);
    }
    const ShortText label = short_text("%.80s", header->labels[1]);
    if (text_starts_with(label.text, MRC_RANGE)) {
        char *rest = NULL;
        const double low = strtod(label.text + strlen(MRC_RANGE), &rest);
        reader->calibration = calibration_of_range(dtype, (double[]){low, strtod(rest, NULL)});
    }
}

static bool add_frames(Reader *reader, SeriesFile *member, const RawArray *file, Error *error) {
    MrcHeader header;
    Page page = {.file = member->index};
    if (!read_header(file, &header, &page.big_endian, error)) {
        return false;
    }
    PageLayout layout = {{2, {header.lengths[1], header.lengths[0]}},
                         .stored = mrc_type_of(header.mode)};
    DType dtype = DTYPE_FLOAT32;
    if (header.lengths[0] < 1 || header.lengths[1] < 1 || header.lengths[2] < 1 ||
        header.extended_bytes < 0) {
        return FAIL(error, ERROR_UNREADABLE_FILE, "%s is damaged or not MRC: it states no size.",
                    file->path);
    }
    if (header.mode == 0 && header.imod_stamp == IMOD_STAMP &&
        !(header.imod_flags & IMOD_SIGNED_BYTES)) {
        layout.stored.kind = 'u';
    }
    if (!stored_type_dtype(layout.stored, &dtype)) {
        return FAIL(error, ERROR_UNSUPPORTED_TYPE,
                    "%s has the MRC mode %d, and tomod reads 0, 1, 2, 4, 6 and 12.", file->path,
                    header.mode);
    }
    page.pixels = (int64_t)sizeof header + header.extended_bytes;
    member->stack = stack_of(&header);
    if (!series_add_stack(reader, member, &layout, page, header.lengths[2], error)) {
        return false;
    }
    if (member->index == 0) {
        take_scale(reader, &header, dtype);
    }
    if (member->index == 0 && strncmp(header.labels[0], MRC_SOFTWARE, strlen(MRC_SOFTWARE)) == 0) {
        reader_read_trailing_notes(reader, file,
                                   page.pixels + member->pages * shape_count(&layout.shape) *
                                                     layout.stored.size);
    }
    return true;
}

static bool find_pages(Reader *reader, SeriesFile *member, Error *error) {
    const char *path = reader->stamps.items[member->index].path;
    const RawArray file = {path, .descriptor = open_to_read(path, error)};
    const bool ok = file.descriptor >= 0 && add_frames(reader, member, &file, error);
    if (file.descriptor >= 0) {
        close(file.descriptor);
    }
    return ok;
}

const PageFormat MRC_PAGES = {
    "mrc", {".mrc", ".mrcs", ".st", ".ali"}, false, .find_pages = find_pages};

static bool read_tilts(Reader *reader, const Path *path, Error *error) {
    ScannerRecord *record = &pages_of(reader)->record;
    NumberTable table = {0};
    char *text = NULL;
    bool ok =
        stamps_append(&reader->stamps, path->text, error) &&
        text_file_read(path->text, reader->stamps.items[reader->stamps.count - 1].status.st_size,
                       &text, error);
    ok = ok &&
         ((text && number_table_parse(text, NULL, &table, error) && table.columns == 1 &&
           table.rows > 0 && table.rows <= MOST_SCANNER_VIEWS) ||
          FAIL(error, ERROR_UNREADABLE_FILE, "%s should have one angle on each line.", path->text));
    *record = scanner_record_empty();
    ok = ok && (record->degrees = allocate(table.rows, sizeof(double), error));
    for (; ok && record->count < table.rows; record->count++) {
        record->degrees[record->count] = table.values[record->count];
    }
    reader->scanner = ok ? record : NULL;
    free(table.values);
    free(text);
    return ok;
}

// The .tlt has the angles after alignment, and the .rawtlt those that the stage reported.
static bool find_tilts(const Reader *reader, Path *real) {
    static const char *const ENDINGS[] = {".tlt", ".rawtlt"};
    const char *path = reader->info.path.text;
    const char *dot = strrchr(path_name(path), '.');
    bool found = false;
    for (size_t i = 0; !found && dot && i < COUNT_OF(ENDINGS); i++) {
        Path named = {""};
        text_append(named.text, sizeof named.text, "%.*s%s", (int)(dot - path), path, ENDINGS[i]);
        found = path_resolve_file(reader->roots, named.text, real, &(Error){0});
    }
    return found;
}

static bool open_mrc(Reader *reader, const char *dataset, Error *error) {
    Path tilts;
    if (!series_open_stack(reader, &MRC_PAGES, dataset, error)) {
        return false;
    }
    reader->info.has_datasets = reader->info.shape.ndim == 3 && find_tilts(reader, &tilts);
    return !reader->info.has_datasets ||
           (read_tilts(reader, &tilts, error) &&
            (dataset || catalog_open(reader, SCANNER_PROJECTIONS, error)));
}

// Files from before 2000 have no mark.
static bool recognises(const char *path, const char *head) {
    return memcmp(head + offsetof(MrcHeader, map), "MAP ", 4) == 0 ||
           series_format_of(path) == &MRC_PAGES;
}

static bool is_tomods(const DataRoots *roots, const char *path) {
    (void)roots;
    Error unused;
    MrcHeader header;
    const RawArray file = {path, .descriptor = open_to_read(path, &unused)};
    const bool is_own = file.descriptor >= 0 &&
                        read_exactly(&file, &header, sizeof header, 0, &unused) &&
                        strncmp(header.labels[0], MRC_SOFTWARE, strlen(MRC_SOFTWARE)) == 0;
    if (file.descriptor >= 0) {
        close(file.descriptor);
    }
    return is_own;
}

const Format MRC_FORMAT = {
    .name = "mrc",
    .description = "an MRC file",
    .recognises = recognises,
    .open = open_mrc,
    .close = series_close,
    .find_segments = series_segments,
    .catalog = &STACK_CATALOG,
    .endings = {".mrc"},
    .begin = mrc_write_begin,
    .write = mrc_write,
    .finish = mrc_write_finish,
    .release = free,
    .is_tomods = is_tomods,
};
