// The filters that are available when the HDF5 library does the reading.

#include "lib/format/hdf5/internal.h"

#include "lib/base/numbers.h"

#define LARGEST_CHUNK (4 * GIB)

static size_t run_codec(int filter, size_t setting_count, const unsigned given[], size_t bytes,
                        size_t *capacity, void **buffer) {
    unsigned settings[MOST_CODEC_SETTINGS] = {0};
    for (size_t i = 0; i < setting_count && i < MOST_CODEC_SETTINGS; i++) {
        settings[i] = given[i];
    }
    // A filter is not told how large the chunk is.
    for (int64_t room = 4 * (int64_t)bytes + KIB; room < 4 * LARGEST_CHUNK; room *= 4) {
        void *to = H5allocate_memory((size_t)room, false);
        const int64_t made = to ? codec_find(filter)->decode(
                                      &(Decoding){*buffer, (int64_t)bytes, to, room, settings})
                                : -1;
        if (made > 0) {
            H5free_memory(*buffer);
            *buffer = to;
            *capacity = (size_t)room;
            return (size_t)made;
        }
        H5free_memory(to);
    }
    return 0;
}

// HDF5 does not tell a filter its own number, so each filter needs a function.
#define OWN_FILTERS(X) X(32000) X(32001) X(32004) X(32008) X(32015)
#define X(filter)                                                                                  \
    static size_t run_##filter(unsigned flags, size_t count, const unsigned settings[],            \
                               size_t bytes, size_t *capacity, void **buffer) {                    \
        return flags & H5Z_FLAG_REVERSE                                                            \
                   ? run_codec(filter, count, settings, bytes, capacity, buffer)                   \
                   : 0;                                                                            \
    }
OWN_FILTERS(X)
#undef X

void hdf5_register_codecs(void) {
#define X(filter)                                                                                  \
    H5Zregister(&(H5Z_class2_t){H5Z_CLASS_T_VERS, filter, false, true, codec_find(filter)->name,   \
                                NULL, NULL, run_##filter});
    OWN_FILTERS(X)
#undef X
}

void hdf5_add_plugin_folders(DataRoots *folders) {
    unsigned count = 0;
    H5PLsize(&count);
    for (unsigned i = 0; i < count; i++) {
        Path folder = {""};
        Error unused;
        H5PLget(i, folder.text, sizeof folder.text);
        data_roots_add(folders, folder.text, &unused);
    }
}

typedef struct {
    H5Z_filter_t filter;
    const char *name;
    const char *package; // the Debian package, or NULL
} Plugin;

static const Plugin PLUGINS[] = {
    {305, "LZO", NULL},      {307, "bzip2", "hdf5-filter-plugin"},
    {32003, "Snappy", NULL}, {32013, "ZFP", "hdf5-filter-plugin-zfp-serial"},
    {32017, "SZ", NULL},     {32018, "FCIDECOMP", NULL},
    {32019, "JPEG", NULL},   {32024, "SZ3", NULL},
    {32026, "Blosc2", NULL}, {32028, "SPERR", NULL},
};

static bool refuse_filter(Plugin plugin, const char *dataset, const char *path, Error *error) {
    for (size_t i = 0; i < COUNT_OF(PLUGINS); i++) {
        plugin = PLUGINS[i].filter == plugin.filter ? PLUGINS[i] : plugin;
    }
    return FAIL(error, ERROR_UNREADABLE_FILE,
                "%s in %s is compressed with HDF5 filter %d (%s), which is not installed. Install "
                "%s%s and restart tomod.",
                dataset, path, plugin.filter, plugin.name[0] ? plugin.name : "unnamed",
                plugin.package ? "the Debian package "
                               : "its plugin (the Python package hdf5plugin has most), set "
                                 "HDF5_PLUGIN_PATH to its folder,",
                plugin.package ? plugin.package : "");
}

bool hdf5_check_filters(hid_t creation, const char *dataset, const char *path, Error *error) {
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        char name[64] = "";
        size_t settings = 0;
        const H5Z_filter_t filter =
            H5Pget_filter2(creation, (unsigned)i, NULL, &settings, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) <= 0) {
            return refuse_filter((Plugin){filter, name, NULL}, dataset, path, error);
        }
    }
    return true;
}
