#include "lib/scan/choice.h"

#include "lib/format/remote.h"
#include "lib/geometry/geometry.h"
#include "lib/scan/layout.h"
#include "lib/scan/nexus.h"

#include <inttypes.h>
#include <string.h>

#define MOST_SUGGESTED 6

// The arrays of a file. Index 1 is for those that could be an image or a scan, and 0 for the
// others.
typedef struct {
    int counts[2];
    DatasetName last[2];
    char listing[2][400];
    int projections_count; // of the arrays that are called so
    DatasetName projections;
} Candidates;

static void note_candidate(void *context, const CatalogEntry *entry) {
    Candidates *candidates = context;
    const int kind = !entry->is_known || entry->shape.ndim >= 2;
    candidates->last[kind] = dataset_under("", entry->name + 1);
    if (kind == 1 && strcmp(path_name(entry->name), "projections") == 0) {
        candidates->projections = candidates->last[kind];
        candidates->projections_count++;
    }
    if (candidates->counts[kind]++ < MOST_SUGGESTED) {
        text_append(candidates->listing[kind], sizeof candidates->listing[kind], "%s%s%s%s",
                    candidates->counts[kind] > 1 ? ", " : "", entry->name,
                    entry->is_known ? " " : "",
                    entry->is_known ? shape_text(&entry->shape).text : "");
    }
}

static void suggest_datasets(const Reader *reader, Error *error) {
    Candidates candidates = {0};
    Error unused;
    catalog_list(reader, LIST_ARRAYS, note_candidate, &candidates, &unused);
    const int kind = candidates.counts[1] > 0;
    if (candidates.counts[kind] > 0) {
        text_append(error->message, sizeof error->message, " Set \"dataset\" to one of: %s%s.",
                    candidates.listing[kind],
                    candidates.counts[kind] > MOST_SUGGESTED
                        ? ", or another that the inspect op lists"
                        : "");
    }
}

static bool choose_dataset(const Reader *reader, DatasetName *name, Error *error) {
    for (const FacilityLayout *layout = FACILITY_LAYOUTS; layout->name; layout++) {
        if (layout->usual_frames && catalog_has(reader, layout->usual_frames)) {
            *name = dataset_under("", layout->usual_frames + 1);
            return true;
        }
    }
    if (!nexus_find_frames(reader, name, error) || name->text[0]) {
        return name->text[0];
    }
    Candidates candidates = {0};
    if (!catalog_list(reader, LIST_ARRAYS, note_candidate, &candidates, error)) {
        return false;
    }
    const int kind = candidates.counts[1] > 0;
    const char *path = reader_info(reader)->path.text;
    if (candidates.projections_count == 1) {
        *name = candidates.projections;
        return true;
    }
    *name = candidates.last[kind];
    if (candidates.counts[kind] > 1) {
        error_set(error, ERROR_AMBIGUOUS_DATASET, "", "%s holds several arrays.", path);
        suggest_datasets(reader, error);
        return false;
    }
    return candidates.counts[kind] == 1 ||
           FAIL(error, ERROR_NO_SUCH_DATASET, "%s holds no array of numbers.", path);
}

// A search for a second scan, in the other groups at the top of the file.
typedef struct {
    const Reader *reader;
    DatasetName found;
} RivalSearch;

static void look_in_group(void *context, const CatalogEntry *group) {
    static const char *const PLACES[] = {"data/data", "instrument/detector/data", "data"};
    RivalSearch *search = context;
    const ReaderInfo *chosen = reader_info(search->reader);
    // The last place is Data Exchange's.
    const int places = text_starts_with(group->name, "/exchange") ? 3 : 2;
    const bool holds_chosen =
        text_starts_with(chosen->dataset, dataset_under(group->name, "").text);
    for (int i = 0; i < places && !holds_chosen && !search->found.text[0]; i++) {
        const DatasetName name = dataset_under(group->name, PLACES[i]);
        const CatalogEntry other = catalog_has(search->reader, name.text)
                                       ? catalog_find(search->reader, name.text)
                                       : (CatalogEntry){0};
        if (other.is_known && other.shape.ndim == chosen->shape.ndim &&
            other.identity != catalog_find(search->reader, chosen->dataset).identity) {
            search->found = name;
        }
    }
}

static bool check_only_scan(const Reader *reader, Warnings *warnings, Error *error) {
    const ReaderInfo *info = reader_info(reader);
    RivalSearch search = {.reader = reader};
    Error unused;
    catalog_list(reader, LIST_TOP_NAMES, look_in_group, &search, &unused);
    if (!search.found.text[0]) {
        return true;
    }
    error_set(error, ERROR_AMBIGUOUS_SCAN, "",
              "%.100s holds several scans. Set \"dataset\" to %.200s, which is the likeliest, or "
              "to another, such as %.200s.",
              path_name(info->path.text), info->dataset, search.found.text);
    if (warnings) {
        warnings_add(warnings, "%s", error->message);
    }
    return warnings != NULL;
}

Reader *open_chosen_array(Parser *parser, const char *path, const char *dataset, Warnings *warnings,
                          Error *error) {
    Reader *reader = reader_open(parser, path, dataset, error);
    if (!reader && dataset && error->code == ERROR_NO_SUCH_DATASET) {
        Error unused;
        Reader *whole = reader_open(parser, path, NULL, &unused);
        if (whole) {
            suggest_datasets(whole, error);
        }
        reader_close(whole);
    }
    if (!reader || reader_info(reader)->dataset[0] || !reader_info(reader)->has_datasets) {
        return reader;
    }
    DatasetName name = {""};
    if (choose_dataset(reader, &name, error) && catalog_open(reader, name.text, error) &&
        check_only_scan(reader, warnings, error)) {
        return reader;
    }
    if (error->code == ERROR_NO_SUCH_DATASET) {
        suggest_datasets(reader, error);
    }
    reader_close(reader);
    return NULL;
}

// A folder of corrected projections may still hold the raw flats.
static bool check_flats_apply(const ScanSpec *spec, const Source *frames, const ScanParts *parts,
                              Error *error) {
    const Reader *file = frames->file;
    if (!reader_info(file)->is_series || !parts->flats.text[0] || spec->flats.source.field ||
        dtype_is_integer(frames->dtype)) {
        return true;
    }
    const CatalogEntry flats = catalog_find(file, parts->flats.text);
    return !flats.is_known || !dtype_is_integer(flats.dtype) ||
           FAIL(error, ERROR_AMBIGUOUS_SCAN,
                "The projections in %.300s are floats and the flats there are integers, so the "
                "projections are probably corrected already. If so, pick them with a pattern and "
                "set \"dataset\" to \"all\". If not, give \"flats\".",
                reader_info(file)->path.text);
}

bool check_chosen_frames(const ScanSpec *spec, const Source *frames, const ScanParts *parts,
                         Error *error) {
    if (!frames->file) {
        return true;
    }
    const ReaderInfo *info = reader_info(frames->file);
    if (info->is_named_as_sinograms && info->order == ORDER_AS_STATED &&
        frames->selection.ndim == 3) {
        return FAIL(error, ERROR_AMBIGUOUS_SCAN,
                    "The files in %.300s are named like sinograms. Add \"order\": \"sinograms\" to "
                    "the source, or \"projections\" if each is one view.",
                    info->path.text);
    }
    if (info->unwritten > 0 && info->unwritten < 1 && !spec->has_selection) {
        return FAIL(error, ERROR_AMBIGUOUS_SCAN,
                    "%.3g %% of %.200s in %.300s is not written, so the scan is still running or "
                    "was aborted. Wait for it, or pick the written frames with \"select\".",
                    100 * info->unwritten, info->dataset, info->path.text);
    }
    return check_flats_apply(spec, frames, parts, error);
}

bool allow_whole_angle_list(Plan *plan, const AngleSpec *spec, const Source *frames,
                            AngleNeeds *needs, Error *error) {
    const ReaderInfo *info = frames->file ? reader_info(frames->file) : NULL;
    const int64_t *places = info ? info->places : NULL;
    const Range selected = frames->selection.box.ranges[0];
    const int64_t stored_count = frames->whole.dims[0];
    const int64_t count = needs->count;
    needs->has_gaps = places != NULL;
    if (frames->selection.axes[0] != 0 || count > MOST_VIEWS) {
        return true;
    }
    int64_t *stored = plan_allocate(plan, 2 * count, sizeof *stored, error);
    if (!stored) {
        return false;
    }
    const int64_t whole_count = places ? places[stored_count - 1] + 1 : stored_count;
    int64_t *placed = stored + count;
    bool is_even = !info || !info->unevenness[0] || places;
    for (int64_t view = 0; view < count; view++) {
        stored[view] = selected.start + view * selected.step;
        placed[view] = places ? places[stored[view]] : stored[view];
        is_even = is_even && (view == 0 || placed[view] - placed[view - 1] == selected.step);
    }
    if (spec->values || spec->range.count > 0) {
        needs->picks[0] = (Picks){stored, count, stored_count};
        needs->picks[1] = (Picks){placed, count, whole_count};
        return true;
    }
    if (!is_even && info) {
        return FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "angles",
                       "%s Give \"angles\" as a list for the %" PRId64 " frames. If the whole "
                       "series was taken in even steps, give a range such as {\"stop\": 180, "
                       "\"count\": %" PRId64 "}.",
                       info->unevenness, stored_count, whole_count);
    }
    return spec->kind != ANGLES_NOT_GIVEN || !info ||
           info->named_angles[0] == info->named_angles[1] ||
           FAIL_AT(error, ERROR_AMBIGUOUS_SCAN, "angles",
                   "The files' names seem to hold angles. If they do, give \"angles\": "
                   "{\"start\": %g, \"stop\": %g, \"count\": %" PRId64 ", \"endpoint\": true}.",
                   info->named_angles[0], info->named_angles[1], whole_count);
}
