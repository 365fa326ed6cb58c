#include "lib/io/scan_layout.h"

#include "lib/io/hdf5_common.h"
#include "lib/io/hdf5_contents.h"
#include "lib/io/hdf5_dataset.h"
#include "lib/io/hdf5_links.h"

#include <stdio.h>
#include <string.h>

static bool find_sibling(const FileArray *projections, const Hdf5Trail *trail, const char *name,
                         char found[LONGEST_DATASET_NAME]) {
    const char *dataset = projections->dataset;
    snprintf(found, LONGEST_DATASET_NAME, "%.*s%s", (int)(path_name(dataset) - dataset), dataset,
             name);
    if (!hdf5_has_link(trail, projections->hdf5->file, found)) {
        found[0] = '\0';
    }
    return found[0];
}

static void note_image_key(void *context, const Hdf5Entry *entry) {
    ScanLayout *layout = context;
    if (strcmp(path_name(entry->name), "image_key") == 0) {
        layout->has_image_key = true;
        snprintf(
            layout->obstacle, sizeof layout->obstacle,
            "The file marks flats and darks among its frames with %.150s, which tomod does not "
            "read. Pick the projections with \"select\", and name \"flats\", \"darks\" and "
            "\"angles\".",
            entry->name);
    }
}

static bool find_data_exchange(const FileArray *projections, const Hdf5Trail *trail,
                               ScanLayout *layout) {
    if (strcmp(path_name(projections->dataset), "data") != 0) {
        return false;
    }
    bool has_flats = find_sibling(projections, trail, "data_white", layout->flats);
    bool has_darks = find_sibling(projections, trail, "data_dark", layout->darks);
    bool has_angles = find_sibling(projections, trail, "theta", layout->angles);
    char axes[64];
    hdf5_text_attribute(projections->hdf5->dataset, "axes", axes, sizeof axes);
    if (text_starts_with(axes, "y:theta")) {
        snprintf(layout->obstacle, sizeof layout->obstacle,
                 "The file's axes are \"%s\", and a scan must be theta:y:x. Transpose it.", axes);
    }
    return has_flats || has_darks || has_angles ||
           text_starts_with(projections->dataset, "/exchange");
}

bool scan_layout_find(const FileArray *projections, const DataRoots *roots, ScanLayout *layout,
                      Error *error) {
    *layout = (ScanLayout){.name = "plain"};
    if (!projections->hdf5) {
        return true;
    }
    Stamps reached = {0};
    Hdf5Trail trail = {roots, &reached};
    bool ok = true;
    if (find_data_exchange(projections, &trail, layout)) {
        layout->name = "data_exchange";
    } else {
        ok = hdf5_visit_contents(&projections->path, note_image_key, layout, error);
        if (layout->obstacle[0] || text_starts_with(projections->dataset, "/entry")) {
            layout->name = "nexus";
        }
    }
    if (!layout->angles[0]) {
        find_sibling(projections, &trail, "rotation_angle", layout->angles);
    }
    stamps_clear(&reached);
    return ok;
}
