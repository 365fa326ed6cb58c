// Which files a folder or a pattern stands for, and which of them are flats and darks.

#include "lib/format/series/series.h"

#include "lib/file/folder.h"
#include "lib/file/temporary.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define PROJECTION_WORDS " tomo proj projs projection projections radio radios radiographs raw "

static bool check_complete(const Path *folder, Error *error) {
    return !temporaries_are_exchanging(folder) ||
           FAIL(error, ERROR_UNREADABLE_FILE,
                "A tomod has begun to replace the slices in %s, so some are missing. If it was "
                "killed, its user's next job that writes there will finish that.",
                folder->text);
}

static const PageFormat *const FORMATS[] = {&TIFF_PAGES, &FITS_PAGES, &EDF_PAGES, &MRC_PAGES};

const PageFormat *series_format_of(const char *name) {
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        for (const char *const *ending = FORMATS[i]->endings; *ending; ending++) {
            if (text_ends_with(name, *ending)) {
                return FORMATS[i];
            }
        }
    }
    return NULL;
}

// Previews, masks and results may lie among the frames, so the format with the most files counts.
// This is NULL if there are no frames.
static const PageFormat *usual_format(const FolderListing *listing, const char *pattern) {
    const PageFormat *usual = NULL;
    int most = 0;
    for (size_t format = 0; format < COUNT_OF(FORMATS); format++) {
        int count = 0;
        for (int i = 0; i < listing->count; i++) {
            const char *name = listing->entries[i]->d_name;
            count += series_format_of(name) == FORMATS[format] &&
                     (!pattern || fnmatch(pattern, name, 0) == 0);
        }
        usual = count > most ? FORMATS[format] : usual;
        most = count > most ? count : most;
    }
    return usual;
}

static bool add_file(PageSeries *series, const char *under, const char *name, FrameFile file,
                     Error *error) {
    if (series->file_count == series->file_capacity) {
        const int capacity = 2 * series->file_capacity + 16;
        FrameFile *files = reallocarray(series->files, (size_t)capacity, sizeof *files);
        if (!files) {
            return FAIL_ERRNO(error, ENOMEM, "Cannot list the files");
        }
        series->files = files;
        series->file_capacity = capacity;
    }
    if (asprintf(&file.path, "%s%s%s", under, under[0] ? "/" : "", name) < 0) {
        return FAIL_ERRNO(error, ENOMEM, "Cannot list the files");
    }
    file.name = file.path + strlen(file.path) - strlen(name);
    series->files[series->file_count++] = file;
    return true;
}

static bool list_under(const Reader *file, const char *under, FolderListing *listing,
                       Error *error) {
    Path real = pages_of(file)->folder;
    if ((under[0] && !path_resolve(file->roots, path_join(pages_of(file)->folder.text, under).text,
                                   &real, error)) ||
        !check_complete(&real, error) || !folder_list(&real, listing, error)) {
        return false;
    }
    if (!check_complete(&real, error)) {
        folder_listing_release(listing);
        return false;
    }
    return true;
}

// Adds the frames of the folder itself, or of a folder in it. `pattern` may be NULL.
static bool add_files(Reader *file, const char *under, const char *pattern, FrameKind kind,
                      Error *error) {
    FolderListing listing;
    if (!list_under(file, under, &listing, error)) {
        return false;
    }
    const PageFormat *format = usual_format(&listing, pattern);
    bool ok = true;
    for (int i = 0; ok && format && i < listing.count; i++) {
        const char *name = listing.entries[i]->d_name;
        const FrameFile frame = {.kind = kind,
                                 .is_wanted = !pattern || fnmatch(pattern, name, 0) == 0};
        ok =
            series_format_of(name) != format || add_file(pages_of(file), under, name, frame, error);
    }
    folder_listing_release(&listing);
    return ok;
}

static int count_kind(const PageSeries *series, FrameKind kind) {
    int count = 0;
    for (int i = 0; i < series->file_count; i++) {
        count += series->files[i].is_wanted && series->files[i].kind == kind;
    }
    return count;
}

// A pattern picks the projections, and their flats and darks need not match it.
static void sort_by_names(PageSeries *series, int first) {
    const char *sample = names_find_sample(series->files + first, series->file_count - first);
    const bool picks_projections = sample[0] && !name_has_field_word(sample);
    for (FrameFile *file = series->files + first; file < series->files + series->file_count;
         file++) {
        file->kind = name_kind(file->name, sample);
        file->is_wanted = file->is_wanted || (picks_projections && file->kind != FRAME_PROJECTION);
    }
}

static bool holds_frames(const Reader *file, const char *under) {
    FolderListing listing;
    Error unused;
    bool found = false;
    if (list_under(file, under, &listing, &unused)) {
        found = usual_format(&listing, NULL) != NULL;
        folder_listing_release(&listing);
    }
    return found;
}

// The folders that may hold the projections. Index 1 is for those that are named so.
typedef struct {
    int counts[2];
    const char *last[2];
    char listing[500];
} Subfolders;

static bool add_projection_folder(Reader *file, const Subfolders *found, Error *error) {
    const int best = found->counts[1] > 0;
    const int first = pages_of(file)->file_count;
    if (found->counts[best] > 1) {
        return FAIL(error, ERROR_AMBIGUOUS_SCAN,
                    "%.300s holds several folders of frames. Set \"file\" to one of them: %s.",
                    file->info.path.text, found->listing);
    }
    if (found->counts[best] == 0) {
        return true;
    }
    if (!add_files(file, found->last[best], NULL, FRAME_PROJECTION, error)) {
        return false;
    }
    sort_by_names(pages_of(file), first);
    return true;
}

static bool add_subfolders(Reader *file, Error *error) {
    const PageSeries *series = pages_of(file);
    const bool has_projections = count_kind(series, FRAME_PROJECTION) > 0;
    FolderListing listing;
    if (!list_under(file, "", &listing, error)) {
        return false;
    }
    Subfolders found = {0};
    bool ok = true;
    for (int i = 0; ok && i < listing.count; i++) {
        const char *name = listing.entries[i]->d_name;
        struct stat status;
        if (series_format_of(name) ||
            stat(path_join(series->folder.text, name).text, &status) != 0 ||
            !S_ISDIR(status.st_mode)) {
            continue;
        }
        FrameKind kind = name_kind(name, "");
        kind = kind == FRAME_PROJECTION ? name_kind(name, path_name(series->folder.text)) : kind;
        if (kind != FRAME_PROJECTION) {
            ok = add_files(file, name, NULL, kind, error);
        } else if (!has_projections && holds_frames(file, name)) {
            const int rank = name_has_word(name, PROJECTION_WORDS);
            found.counts[rank]++;
            found.last[rank] = name;
            text_append(found.listing, sizeof found.listing, "%s\"%s/\"",
                        found.listing[0] ? ", " : "", name);
        }
    }
    ok = ok && add_projection_folder(file, &found, error);
    folder_listing_release(&listing);
    return ok;
}

static int compare_files(const void *first, const void *second) {
    const FrameFile *a = first;
    const FrameFile *b = second;
    if (a->kind != b->kind) {
        return (int)a->kind - (int)b->kind;
    }
    const char *late = a->kind == FRAME_PROJECTION ? "" : " after post end final ";
    const int lateness = name_has_word(a->path, late) - name_has_word(b->path, late);
    return lateness ? lateness : strverscmp(a->path, b->path);
}

// Flats alone, or darks alone, are simply the series.
static void keep_wanted(PageSeries *series) {
    const bool is_one_kind = count_kind(series, FRAME_PROJECTION) == 0 &&
                             !(count_kind(series, FRAME_FLAT) && count_kind(series, FRAME_DARK));
    int kept = 0;
    for (int i = 0; i < series->file_count; i++) {
        if (series->files[i].is_wanted) {
            series->files[kept++] = series->files[i];
        } else {
            free(series->files[i].path);
        }
    }
    series->file_count = kept;
    if (kept > 0) {
        qsort(series->files, (size_t)kept, sizeof *series->files, compare_files);
    }
    series->has_only_fields = is_one_kind;
    for (int i = 0; is_one_kind && i < kept; i++) {
        series->files[i].kind = FRAME_PROJECTION;
    }
}

bool series_list_files(Reader *file, bool takes_all, Error *error) {
    PageSeries *series = pages_of(file);
    struct stat status;
    const char *path = file->info.path.text;
    const char *pattern = stat(path, &status) != 0 ? path_name(path) : NULL;
    series->folder = pattern ? path_folder(path) : file->info.path;
    if (!add_files(file, "", pattern, FRAME_PROJECTION, error)) {
        return strpbrk(series->folder.text, WILDCARDS) && error->code == ERROR_NO_SUCH_FILE &&
               FAIL(error, ERROR_NO_SUCH_FILE,
                    "There is no folder %s. Only the last part of a path can be a pattern.",
                    series->folder.text);
    }
    if (!takes_all && series->file_count > 0) {
        sort_by_names(series, 0);
    }
    if (!takes_all && (!pattern || count_kind(series, FRAME_PROJECTION) > 0) &&
        !add_subfolders(file, error)) {
        return false;
    }
    esrf_prefer_reduced(series);
    keep_wanted(series);
    return series->file_count > 0 ||
           (pattern
                ? FAIL(error, ERROR_NO_SUCH_FILE, "No TIFF, FITS, EDF or MRC file matches %s.",
                       path)
                : FAIL(error, ERROR_UNREADABLE_FILE,
                       "%s is a folder without TIFF, FITS, EDF or MRC files. Name a file.", path));
}
