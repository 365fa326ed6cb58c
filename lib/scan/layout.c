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
        .pixel_size = {"/measurement/instrument/detection_system/objective/resolution",
                       "/measurement/instrument/objective/resolution",
                       "/measurement/instrument/detector/actual_pixel_size_x",
                       "/measurement/instrument/detector/x_actual_pixel_size"},
        .energy = {"/measurement/instrument/monochromator/energy"},
        .distance = {"/measurement/instrument/sample/detector_distance",
                     "/measurement/instrument/detector/distance"},
    },
    {
        .name = "nexus",
        .root = "/entry",
        .usual_frames = "/entry/data/data",
        .image_key = {"./image_key", "instrument/detector/image_key"},
        .keyed_angles = {"sample/rotation_angle", "data/rotation_angle"},
        .pixel_size = {"sample/x_pixel_size", "./x_pixel_size", "instrument/detector/x_pixel_size"},
        .energy = {"instrument/beam/incident_energy", "beam/incident_energy",
                   "sample/beam/incident_energy", "instrument/monochromator/energy"},
        .distance = {"sample/propagation_distance", "./distance", "instrument/detector/distance"},
    },
    {0},
};

DatasetName place_from(const char *dataset, const char *place) {
    if (place[0] == '.') {
        return dataset_beside(dataset, place + strlen("./"));
    }
    return place[0] == '/' ? dataset_under("", place + 1)
                           : dataset_under(nexus_entry_of(dataset).text, place);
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

bool stores_rows_first(const Reader *frames) {
    const ReaderInfo *info = reader_info(frames);
    return info->shape.ndim == 3 &&
           text_starts_with(catalog_text(frames, info->dataset, "axes").text, "y:theta");
}
