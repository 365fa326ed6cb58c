// What the files of the HDF5 format share.
#pragma once

#include "lib/codec/codecs.h"
#include "lib/format/cursor.h"
#include "lib/format/hdf5/common.h"
#include "lib/format/hdf5/links.h"
#include "lib/format/tiles.h"

#define MOST_FILTERS 6
#define NOTES_ATTRIBUTE "tomod_description"
#define PART_PROVENANCE_LINK "/entry/part_process"

// A dataset's filters, in the order in which the writer applied them.
typedef struct {
    int count;
    const Codec *codecs[MOST_FILTERS];
    unsigned settings[MOST_FILTERS][MOST_CODEC_SETTINGS];
} Filters;

typedef struct VirtualBlocks VirtualBlocks;
typedef struct AlsArray AlsArray;

// The state of a Reader of HDF5.
typedef struct {
    hid_t file, dataset, memory_type;
    Path holder;           // the file that holds the dataset, after following links
    bool had_writer;       // with SWMR, before the file was opened or just now
    VirtualBlocks *blocks; // set if virtual.c reads the dataset
    Filters filters;       // set if tomod decodes the chunks itself
    int descriptor;        // HDF5's descriptor of the file, set if the chunks can be read in bands
    Shape plain_chunk;     // set if all chunks are written, and hold the stored type as it is
    AlsArray *als;         // set if als.c reads the array, and then there is no dataset
} Hdf5Dataset;

static inline Hdf5Dataset *hdf5_of(const Reader *reader) {
    return reader->state;
}

// dataset.c
// Opens the dataset that the reader's info names.
bool hdf5_dataset_open(Reader *file, Error *error);
void hdf5_dataset_close(void *state);

// als.c
// The arrays that a group in the old ALS layout is shown to have. This ends with NULL.
extern const char *const ALS_ARRAYS[];
bool hdf5_als_is_group(const Reader *file, const char *group);
// Whether the name is one of those arrays.
bool hdf5_als_has(const Reader *file, const char *name);
bool hdf5_als_open(Reader *file, Error *error);
void hdf5_als_free(AlsArray *array);

// read_driver.c
// A file access list, with which HDF5 opens only regular files under the roots.
hid_t hdf5_read_access(const DataRoots *roots);
// Where a chunk starts in its file, or -1. `room` must hold the chunk, but is normally not touched.
int64_t hdf5_locate_chunk(hid_t dataset, const Shape *origin, void *room);

// external.c
typedef struct {
    hid_t dataset;
    int count, *descriptors;
} ExternalTwin;

// Checks and stamps the files of a dataset's external storage, if it has any.
bool hdf5_check_external(const Hdf5Traversal *traversal, hid_t dataset, hid_t creation,
                         Error *error);
// The dataset to read in place of one with external storage. Close it whether or not this succeeds.
bool hdf5_external_open(const DataRoots *roots, hid_t dataset, hid_t creation, ExternalTwin *twin,
                        Error *error);
void hdf5_external_close(ExternalTwin *twin);

// text.c
// Each reads one string. A value that is missing, unreadable or not a string reads as empty.
void hdf5_text_attribute(hid_t object, const char *name, char *text, size_t size);
void hdf5_text_dataset(hid_t dataset, char *text, size_t size);

// writers.c. These take resolved paths.
// False only if the file is certainly not HDF5.
bool hdf5_may_be(const char *path);
// Fails if a program has the file open for writing, since what it has not flushed reads as zeros.
// A writer that uses SWMR passes if the parser allows for growth.
bool hdf5_check_no_writer(const char *path, Error *error);
bool hdf5_has_swmr_writer(const char *path);

// growing.c
// If the dataset is still being written, cuts the reader's shape to its whole frames. The reader
// must be able to read through the library.
bool hdf5_cut_to_whole_frames(Reader *file, hid_t creation, Error *error);
// The first frame that a mapping of a virtual dataset fills.
int64_t hdf5_mapping_start(hid_t creation, size_t index);

// chunks.c
// Whether tomod has a codec for every filter, and every chunk passes through the filters.
bool hdf5_find_codecs(hid_t creation, Filters *filters);
// A ReadMethod. Every chunk must be written, and the reader's stored type must be the file's type.
bool hdf5_chunks_read(const Reader *file, Cursor *cursor, const Box *box, void *dense,
                      Error *error);
// Plain chunks are segments if they are large, and hold whole frames.
bool hdf5_chunk_segments(const Reader *file, Segments *segments);
// Reports a damaged chunk, and returns false.
bool hdf5_refuse_chunk(const Reader *file, const Tile *tile, const char *cause, Error *error);

// bands.c
// Sets the banding of a dataset that hdf5_chunks_read can read.
void hdf5_bands_describe(Reader *file);
// Like hdf5_chunks_read, but in one thread, which must have a cursor.
bool hdf5_bands_read(const Reader *file, Cursor *cursor, const Box *box, void *dense, Error *error);

// virtual.c
// Sets the reader's chunk shape and unwritten share from the sources. Also sets the blocks if they
// cover the dataset exactly; hdf5_virtual_read is then the ReadMethod.
bool hdf5_virtual_describe(Reader *file, hid_t creation, Error *error);
bool hdf5_virtual_read(const Reader *file, Cursor *cursor, const Box *box, void *dense,
                       Error *error);
bool hdf5_virtual_segments(const Reader *file, Segments *segments);
void hdf5_virtual_free(VirtualBlocks *blocks);

// mappings.c
// Like H5Dread, for a dataset of any layout.
bool hdf5_read_selection(const DataRoots *roots, hid_t dataset, hid_t type, hid_t in_memory,
                         hid_t in_file, void *elements, Error *error);
// Counts the elements that one mapping of a virtual dataset takes from its open source.
int64_t hdf5_mapped_count(hid_t virtual, hid_t creation, size_t index, hid_t source);

// filters.c
// Gives HDF5 the codecs that it lacks, so that no way of reading needs a plugin for them.
void hdf5_register_codecs(void);
void hdf5_add_plugin_folders(DataRoots *folders);
// HDF5 itself notices a missing filter only when it reads, and does not name the filter.
bool hdf5_check_filters(hid_t creation, const char *dataset, const char *path, Error *error);

// In write.c.
bool hdf5_set_text_attribute(hid_t file, const char *object, const char *name, const char *text);
// Whether tomod wrote an open file; in provenance.c.
bool hdf5_is_tomods(hid_t file);
// What reader_provenance gives, or NULL. free() it.
char *hdf5_read_provenance(hid_t file);

// The methods of Format for writing, in write.c and provenance.c. See format.h.
bool hdf5_write_begin(Writer *file, const OutputContents *contents, Error *error);
bool hdf5_write_finish(void *state, const Provenance *provenance, Error *error);
void hdf5_write_release(void *state);
bool hdf5_file_is_tomods(const DataRoots *roots, const char *path);
bool hdf5_check_holds_only(const DataRoots *roots, const char *path, const char *dataset,
                           Error *error);
