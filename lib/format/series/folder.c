// A folder of frames as a catalog. It has datasets only if it holds flats or darks, or if the
// projections state their angles.

#include "lib/format/series/series.h"

#include "lib/base/system.h"
#include "lib/format/growth.h"
#include "lib/format/scanner/folder.h"

#include <math.h>
#include <string.h>

static const char *const DATASETS[FRAME_KINDS] = {"/projections", "/flats", "/darks"};

// The dataset "all" is every file in natural order, whatever the names suggest.
static bool is_all(const char *name) {
    return name && strcmp(name + (name[0] == '/'), "all") == 0;
}

// The files of a dataset, among the series' files.
static Range files_of(const Reader *reader, const char *name) {
    const PageSeries *series = pages_of(reader);
    Range range = range_of(0, 0);
    for (int i = series->file_count - 1; i >= 0; i--) {
        if (strcmp(DATASETS[series->files[i].kind], name) == 0) {
            range = range_of(i, range.count + 1);
        }
    }
    return range;
}

static bool refuse_several(const Reader *reader, int count, Error *error) {
    error_set(error, ERROR_AMBIGUOUS_SCAN, "",
              "The names in %.200s are not those of one series. Add one of these patterns to the "
              "folder's path:",
              reader->info.path.text);
    names_suggest_patterns(pages_of(reader)->files, count, error);
    text_append(error->message, sizeof error->message,
                ". To read every file in natural order, set \"dataset\" to \"all\".");
    return false;
}

// A counter has neither a sign nor decimals.
static void note_angles(const FrameFile *files, int count, ReaderInfo *info) {
    const double first = files[0].other_number;
    const double last = files[count - 1].other_number;
    bool is_counter = first >= 0 && last >= 0;
    for (int i = 0; i < count; i++) {
        is_counter = is_counter && files[i].other_number == floor(files[i].other_number);
    }
    if (!is_counter && fmax(fabs(first), fabs(last)) <= 720 && fabs(last - first) >= 20) {
        info->named_angles[0] = first;
        info->named_angles[1] = last;
    }
}

static bool order_projections(Reader *reader, int count, Error *error) {
    PageSeries *series = pages_of(reader);
    const FrameFile *files = series->files;
    ReaderInfo *info = &reader->info;
    SeriesOrder order;
    if (!names_order(series->files, count, files + count, series->file_count - count, &order,
                     error)) {
        return false;
    }
    info->places = series->places = order.places;
    if (order.gap) {
        text_append(info->unevenness, sizeof info->unevenness,
                    "The files' numbers jump from %.100s to %.100s.", files[order.gap - 1].name,
                    files[order.gap].name);
        text_append(info->caution, sizeof info->caution, "%s Are frames missing?",
                    info->unevenness);
    } else if (order.is_uneven) {
        text_append(info->unevenness, sizeof info->unevenness,
                    "The numbers in the names from %.100s to %.100s go in uneven steps.",
                    files[0].name, files[count - 1].name);
    } else if (!order.is_one_series) {
        text_append(info->unevenness, sizeof info->unevenness,
                    "The files from %.100s to %.100s are not one series, and all are named like "
                    "flats or darks. A pattern would pick the projections.",
                    files[0].path, files[count - 1].path);
    }
    note_angles(files, count, info);
    info->is_named_as_sinograms = name_has_word(files[0].name, " sino sinos sinogram sinograms ");
    return order.is_one_series || series->has_only_fields || refuse_several(reader, count, error);
}

static bool open_frames(Reader *reader, const char *name, Error *error) {
    PageSeries *series = pages_of(reader);
    Range files = files_of(reader, !name[0] || is_all(name) ? DATASETS[0] : name);
    if (files.count == 0) {
        return FAIL(error, ERROR_NO_SUCH_DATASET, "The frames in %s have no dataset \"%.100s\". %s",
                    reader->info.path.text, name + 1,
                    reader->info.has_datasets
                        ? "Its projections, flats and darks are told apart by their names."
                        : "Leave \"dataset\" out.");
    }
    if (series->files[files.start].kind == FRAME_PROJECTION && !is_all(name) &&
        !order_projections(reader, (int)files.count, error)) {
        return false;
    }
    // A file is whole when the next exists.
    if (growth_is_of(&reader->info.path) && series->files[files.start].kind == FRAME_PROJECTION) {
        reader->info.is_growing = true;
        series->known = parser_growth()->known;
        if (--files.count == 0) {
            return FAIL(error, ERROR_NO_SUCH_FILE, "%s has only one projection so far.",
                        reader->info.path.text);
        }
    }
    for (int64_t i = files.start; i < files.start + files.count; i++) {
        Path real;
        if (!path_resolve_file(reader->roots,
                               path_join(series->folder.text, series->files[i].path).text, &real,
                               error) ||
            !(i - files.start < series->known ? stamps_append_settled
                                              : stamps_append)(&reader->stamps, real.text, error)) {
            return false;
        }
    }
    if (!series_open(reader, series_format_of(series->files[files.start].name), error) ||
        !esrf_average_dark(reader, error)) {
        return false;
    }
    if (series->count != files.count || series->axes.ndim > 1) { // The files are not the frames.
        reader->info.places = NULL;
        reader->info.is_named_as_sinograms = false;
    }
    return true;
}

// Angles in the headers settle what the names leave open.
static bool open_dataset(Reader *reader, Error *error) {
    ReaderInfo *info = &reader->info;
    const bool wants_angles = strcmp(info->dataset, SCANNER_ANGLES) == 0;
    if (!open_frames(reader, wants_angles ? DATASETS[0] : info->dataset, error)) {
        return false;
    }
    if (series_has_angles(reader) && !is_all(info->dataset)) {
        info->has_datasets = true;
        info->places = NULL;
        info->unevenness[0] = info->caution[0] = '\0';
        info->named_angles[0] = info->named_angles[1] = 0;
        text_append(info->dataset, sizeof info->dataset, "%s", info->dataset[0] ? "" : DATASETS[0]);
    }
    return !wants_angles || series_open_angles(reader, error);
}

static bool has(const Reader *reader, const char *name) {
    return reader->info.has_datasets &&
           (files_of(reader, name).count > 0 ||
            (strcmp(name, SCANNER_ANGLES) == 0 && series_has_angles(reader) &&
             strcmp(reader->info.dataset, DATASETS[0]) == 0));
}

// A header may still lie beside the projections, if a pattern or "all" picked them or if they were
// found in a sub-folder.
static bool note_unread_header(Reader *file, Error *error) {
    const PageSeries *series = pages_of(file);
    const FrameFile *first = series->files;
    const Path named = path_folder(path_join(series->folder.text, first->path).text);
    Path folder;
    Path header = {""};
    Error unused;
    if (first->kind == FRAME_PROJECTION &&
        path_resolve(file->roots, named.text, &folder, &unused)) {
        scanner_find_header(file->roots, &folder, &header, &unused);
    }
    if (!header.text[0]) {
        return true;
    }
    file->info.unread_header = short_text("%s", path_name(header.text));
    return first->name == first->path ||
           FAIL(error, ERROR_AMBIGUOUS_SCAN,
                "The frames of %.300s are in a scanner's own folder. Set \"file\" to %.300s.",
                file->info.path.text, named.text);
}

bool series_open_folder(Reader *file, const char *dataset, Error *error) {
    struct stat status;
    Path header = {""};
    const bool is_pattern = stat(file->info.path.text, &status) != 0;
    if (!is_pattern && !is_all(dataset) &&
        !scanner_find_header(file->roots, &file->info.path, &header, error)) {
        return false;
    }
    if (header.text[0]) {
        return series_open_scanner(file, &header, dataset, error);
    }
    if (!(file->state = allocate(1, sizeof(PageSeries), error)) ||
        !series_list_files(file, is_all(dataset), error) || !note_unread_header(file, error)) {
        return false;
    }
    const int64_t projections = files_of(file, DATASETS[0]).count;
    file->info.has_datasets = projections < pages_of(file)->file_count;
    if (dataset) {
        return true;
    }
    if (projections == 0) {
        return FAIL(error, ERROR_AMBIGUOUS_SCAN,
                    "By their names, %s holds only flats and darks. Set \"dataset\" to \"flats\", "
                    "\"darks\" or \"all\".",
                    file->info.path.text);
    }
    return file->info.has_datasets ? catalog_open(file, DATASETS[0], error)
                                   : open_dataset(file, error);
}

static CatalogEntry find(const Reader *reader, const char *name) {
    if (has(reader, name) && strcmp(name, SCANNER_ANGLES) == 0) {
        return scanner_find(reader, name);
    }
    Error unused;
    Reader *array = has(reader, name) ? reader_open_as(reader->format, reader->roots,
                                                       &reader->info.path, name, &unused)
                                      : NULL;
    CatalogEntry entry = {.name = name};
    if (array) {
        entry = (CatalogEntry){name, .is_known = true, array->info.dtype, array->info.shape,
                               (uint64_t)files_of(reader, name).start};
    }
    reader_close(array);
    return entry;
}

static bool list(const Reader *reader, Listing listing, CatalogVisitor visit, void *context,
                 Error *error) {
    (void)error;
    for (int kind = 0; kind < FRAME_KINDS; kind++) {
        if (has(reader, DATASETS[kind])) {
            const CatalogEntry entry = listing == LIST_ARRAYS
                                           ? find(reader, DATASETS[kind])
                                           : (CatalogEntry){.name = DATASETS[kind]};
            visit(context, &entry);
        }
    }
    if (has(reader, SCANNER_ANGLES)) {
        const CatalogEntry entry = find(reader, SCANNER_ANGLES);
        visit(context, &entry);
    }
    return true;
}

const CatalogMethods FOLDER_CATALOG = {
    .list = list, .has = has, .find = find, .open = open_dataset};
