#include "lib/scan/layout.h"

#include "lib/scan/nexus.h"

#include <string.h>

const FacilityLayout FACILITY_LAYOUTS[] = {
    {
        .name = "data_exchange",
        .root = "/exchange",
        .usual_frames = "/exchange/data",
        .frames_name = "data",
        .flats = {"./data_white"},
        .darks = {"./data_dark"},
        .angles = {"./theta"},
        .flat_angles = {"./theta_white"},
    },
    {
        // lib/format shows a folder of frames so, a laboratory scanner's files, and an ALS file
        // with a dataset for each frame.
        .name = "series",
        .root = "/projections",
        .frames_name = "projections",
        .flats = {"./flats"},
        .darks = {"./darks"},
        .angles = {"./angles"},
        .flat_angles = {"./flat_angles"},
    },
    {
        .name = "nexus",
        .root = "/entry",
        .usual_frames = "/entry/data/data",
        .image_key = {"./image_key", "instrument/detector/image_key"},
        .keyed_angles = {"sample/rotation_angle", "data/rotation_angle"},
    },
    {0},
};

DatasetName place_from(const char *dataset, const char *place) {
    return place_in(nexus_entry_of(dataset).text, dataset, place);
}

// Leaves a part that is found already. Returns whether it found one.
static bool find_part(const Reader *frames, const char *const *places, DatasetName *part) {
    for (; !part->text[0] && *places; places++) {
        const DatasetName name = place_from(reader_info(frames)->dataset, *places);
        if (catalog_has(frames, name.text)) {
            *part = name;
            return true;
        }
    }
    return false;
}

static void find_key(const Reader *frames, const FacilityLayout *layout, ScanParts *parts) {
    DatasetName places[MOST_PLACES] = {0};
    for (int i = 0; layout->image_key[i]; i++) {
        places[i] = place_from(reader_info(frames)->dataset, layout->image_key[i]);
    }
    parts->image_key = nexus_find_key(frames, places);
    if (parts->image_key.text[0]) {
        parts->name = layout->name;
        find_part(frames, layout->keyed_angles, &parts->angles);
    }
    if (parts->image_key.text[0] && !parts->angles.text[0]) {
        parts->angles = nexus_guess_angles(frames);
        parts->angles_are_guessed = parts->angles.text[0];
    }
}

ScanParts scan_parts_find(const Reader *frames) {
    const char *dataset = reader_info(frames)->dataset;
    ScanParts parts = {0};
    for (const FacilityLayout *layout = FACILITY_LAYOUTS; layout->name; layout++) {
        if (!reader_info(frames)->has_datasets ||
            (layout->frames_name && strcmp(path_name(dataset), layout->frames_name) != 0)) {
            continue;
        }
        const int found = find_part(frames, layout->flats, &parts.flats) +
                          find_part(frames, layout->darks, &parts.darks) +
                          find_part(frames, layout->angles, &parts.angles);
        find_part(frames, layout->flat_angles, &parts.flat_angles);
        if (!parts.name && (found > 0 || text_starts_with(dataset, layout->root))) {
            parts.name = layout->name;
        }
        // tomod keeps a sinogram's angles beside it, as NXtomo's data group does.
        find_part(frames, (Places){"./rotation_angle"}, &parts.angles);
        if (layout->image_key[0] && !parts.flats.text[0] && !parts.darks.text[0] &&
            !parts.image_key.text[0]) {
            find_key(frames, layout, &parts);
        }
    }
    parts.name = parts.name ? parts.name : "plain";
    return parts;
}

ScanFile scan_file_of(const Reader *frames, const ScanParts *parts, Parser *parser) {
    const bool key_is_in_detector = strstr(parts->image_key.text, "/instrument/") != NULL;
    const char *dataset = key_is_in_detector ? parts->image_key.text : reader_info(frames)->dataset;
    ScanFile file = {frames, parser, .entry = nexus_entry_of(dataset)};
    text_append(file.in_detector.text, sizeof file.in_detector.text, "%s", dataset);
    return file;
}

static bool is_same_dataset(const Reader *file, const char *name, const char *other) {
    const CatalogEntry entry =
        catalog_has(file, name) ? catalog_find(file, name) : (CatalogEntry){0};
    return entry.is_known && entry.identity == catalog_find(file, other).identity;
}

typedef struct {
    const Reader *frames;
    const char *angles;
    Path group; // of the latest name
    bool group_shows_frames, is_found;
} AxisSearch;

static void visit_axis(void *context, const CatalogEntry *entry) {
    AxisSearch *search = context;
    const Reader *frames = search->frames;
    const Path group = path_folder(entry->name);
    if (strcmp(group.text, search->group.text) != 0) {
        search->group = group;
        search->group_shows_frames =
            is_same_dataset(frames, dataset_beside(entry->name, "data").text,
                            reader_info(frames)->dataset) &&
            strcmp(catalog_text(frames, group.text, "NX_class").text, "NXdata") == 0;
    }
    search->is_found = search->is_found || (search->group_shows_frames &&
                                            is_same_dataset(frames, entry->name, search->angles));
}

bool angles_go_with_frames(const Reader *frames, const ScanParts *parts) {
    AxisSearch search = {frames, .angles = parts->angles.text};
    Error unused;
    catalog_list(frames, LIST_ALL_NAMES, visit_axis, &search, &unused);
    return search.is_found;
}

bool stores_rows_first(const Reader *frames) {
    const ReaderInfo *info = reader_info(frames);
    if (info->order != ORDER_AS_STATED) {
        return info->shape.ndim == 3 && info->order == ORDER_SINOGRAMS;
    }
    return info->shape.ndim == 3 &&
           text_starts_with(catalog_text(frames, info->dataset, "axes").text, "y:theta");
}
