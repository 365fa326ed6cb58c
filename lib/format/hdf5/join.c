#include "lib/format/hdf5/join.h"

#include "lib/format/hdf5/common.h"

// A percent sign would start a pattern.
static Path escaped(const char *name) {
    Path text = {""};
    for (; *name; name++) {
        text_append(text.text, sizeof text.text, *name == '%' ? "%c%%" : "%c", *name);
    }
    return text;
}

static bool map_part(hid_t creation, hid_t space, const Path *path, const JoinedPart *part,
                     int64_t first) {
    hsize_t dims[MAX_DIMS];
    hsize_t start[MAX_DIMS];
    hsize_t step[MAX_DIMS];
    hsize_t count[MAX_DIMS];
    const hsize_t place[MAX_DIMS] = {(hsize_t)first};
    for (int axis = 0; axis < part->whole.ndim; axis++) {
        dims[axis] = (hsize_t)part->whole.dims[axis];
        start[axis] = (hsize_t)part->box.ranges[axis].start;
        step[axis] = (hsize_t)part->box.ranges[axis].step;
        count[axis] = (hsize_t)part->box.ranges[axis].count;
    }
    hid_t source = H5Screate_simple(part->whole.ndim, dims, NULL);
    const bool ok =
        H5Sselect_hyperslab(source, H5S_SELECT_SET, start, step, count, NULL) >= 0 &&
        H5Sselect_hyperslab(space, H5S_SELECT_SET, place, NULL, count, NULL) >= 0 &&
        H5Pset_virtual(creation, space, escaped(path_from(path->text, part->path).text).text,
                       escaped(part->dataset).text, source) >= 0;
    hdf5_close(source);
    return ok;
}

bool hdf5_map_parts(hid_t creation, hid_t space, const Path *path, const JoinedPart *parts,
                    int64_t count) {
    bool ok = true;
    for (int64_t i = 0, first = 0; ok && i < count; first += parts[i++].box.ranges[0].count) {
        ok = map_part(creation, space, path, &parts[i], first);
    }
    return ok && H5Sselect_all(space) >= 0;
}

bool hdf5_link_record(hid_t file, const char *name, const Path *path, const JoinedPart *first) {
    static const char RECORD[] = "/entry/process";

    hid_t part = H5Fopen(first->path, H5F_ACC_RDONLY, H5P_DEFAULT);
    const bool has_record = H5Lexists(part, RECORD, H5P_DEFAULT) > 0;
    hdf5_close(part);

    return !has_record || H5Lcreate_external(path_from(path->text, first->path).text, RECORD, file,
                                             name, H5P_DEFAULT, H5P_DEFAULT) >= 0;
}
