#include "lib/io/scan_layout.h"

#include "lib/io/hdf5_common.h"
#include "lib/io/hdf5_dataset.h"
#include "lib/io/hdf5_text.h"
#include "lib/io/nexus.h"

#include <string.h>

static bool find_sibling(const FileArray *frames, const Hdf5Trail *trail, const char *name,
                         char found[LONGEST_DATASET_NAME]) {
    const DatasetName sibling = dataset_beside(frames->dataset, name);
    if (hdf5_has_link(trail, frames->hdf5->file, sibling.text)) {
        memcpy(found, sibling.text, sizeof sibling.text);
    }
    return found[0];
}

static bool find_data_exchange(const FileArray *frames, const Hdf5Trail *trail,
                               ScanLayout *layout) {
    if (strcmp(path_name(frames->dataset), "data") != 0) {
        return false;
    }
    bool has_flats = find_sibling(frames, trail, "data_white", layout->flats);
    bool has_darks = find_sibling(frames, trail, "data_dark", layout->darks);
    bool has_angles = find_sibling(frames, trail, "theta", layout->angles) ||
                      text_starts_with(frames->dataset, "/exchange");
    if (has_flats) {
        find_sibling(frames, trail, "theta_white", layout->flat_angles);
    }
    return has_flats || has_darks || has_angles;
}

void scan_layout_find(const FileArray *frames, const DataRoots *roots, ScanLayout *layout) {
    *layout = (ScanLayout){.name = "plain"};
    if (!frames->hdf5) {
        return;
    }
    Stamps reached = {0};
    const Hdf5Trail trail = {roots, &reached};
    const bool is_exchange = find_data_exchange(frames, &trail, layout);
    if (is_exchange && !layout->angles[0]) {
        find_sibling(frames, &trail, "rotation_angle", layout->angles);
    }
    if (!layout->flats[0] && !layout->darks[0]) {
        nexus_find_parts(frames, &trail, layout);
    }
    if (is_exchange && !layout->image_key[0]) {
        layout->name = "data_exchange";
    } else if (layout->image_key[0] || text_starts_with(frames->dataset, "/entry")) {
        layout->name = "nexus";
    }
    stamps_clear(&reached);
}

bool stores_rows_first(const FileArray *frames) {
    char axes[64] = "";
    if (frames->hdf5 && frames->shape.ndim == 3) {
        hdf5_text_attribute(frames->hdf5->dataset, "axes", axes, sizeof axes);
    }
    return text_starts_with(axes, "y:theta");
}
