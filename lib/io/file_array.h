// An array in a file of any format, open for reading. Keep it open for one job only: a user must
// be free to rewrite a scan between jobs.
#pragma once

#include "lib/base/shape.h"
#include "lib/io/paths.h"
#include "lib/io/raw_array.h"
#include "lib/io/stamps.h"

#define LONGEST_DATASET_NAME 1024

typedef struct FileArray FileArray;
typedef struct Kept Kept;

// Reads a box of the array as it is stored. The steps are positive.
typedef bool (*StoredReader)(const FileArray *file, const Box *box, void *dense, Error *error);

// Whether a thread can read a grain band by band, as stored, without holding all of it; see kept.h.
typedef enum {
    BANDS_NONE,
    BANDS_BY_SPILLING, // once part of the grain is put aside in a file
    BANDS_FREELY,
} Banding;

// A stored integer n stands for offset + slope * n. A slope of 0 means that it stands for itself.
typedef struct {
    double offset, slope;
} Calibration;

// For integers that tomod packed: 0 stands for range[0], and the type's largest for range[1].
Calibration calibration_of_range(DType dtype, const double range[2]);

struct FileArray {
    Path path;
    const char *format;                 // "hdf5", "npy", "tiff" or "text"
    char dataset[LONGEST_DATASET_NAME]; // of an HDF5 file, or a table's column; else empty
    char units[64];                     // as the file names them, or empty
    DType dtype;
    Shape shape;
    Stamps stamps;     // none for a scratch array
    double unwritten;  // the share of it that was never written, and reads as a fill value
    char caution[400]; // a sentence, if something else about it looks wrong
    // What the file says about its stored numbers. file_array_interpret applies it.
    Calibration calibration;
    int orientation;       // as in TIFF, from 1 to 8; 0 counts as 1
    const char *ambiguity; // why the numbers may not be the values, or NULL
    // As tomod records them: what 0 and the largest integer stand for, and the size of a voxel.
    double range[2], voxel_um; // zeros where there is none
    Shape grain; // along the stored axes, what is compressed together; no axes if nothing is
    Banding banding;

    // How it differs from the array as stored.
    int axes[MAX_DIMS];        // the stored axis behind each of its own
    bool is_flipped[MAX_DIMS]; // for each stored axis
    bool is_calibrated;
    int64_t *frames; // likewise for the indices along its first axis, or NULL
    uint64_t view;   // a digest of those, or 0 if they are as opened

    StoredReader read;
    RawArray raw; // its type is always set; its descriptor only where pread can do the reading
    struct Hdf5Dataset *hdf5;
    struct TiffSeries *tiff;
    float *table;
    FileArray *unpacked; // an uncompressed copy of `unpacked_box`, or NULL
    Box unpacked_box;
    Kept *kept; // NULL unless one thread has it to itself; not its own to free
};

// `dataset` may be NULL where only one can be meant. The format is told from the content; a folder
// or a pattern stands for TIFF files.
FileArray *file_array_open(const DataRoots *roots, const char *path, const char *dataset,
                           Error *error);
// An uninitialised array in nameless files, to be filled through `raw`. More than one stratum, up
// to MOST_STRATA, suits frames that threads fill and that are read by rows.
FileArray *file_array_scratch(const char *folder, DType dtype, const Shape *shape, int most_strata,
                              Error *error);
void file_array_close(FileArray *file);

// Gives the values that the stored numbers stand for, the right way up. Without this call, the
// array is as stored. At most once, and before any other change.
bool file_array_interpret(FileArray *file, Error *error);
// The type of the elements that the format's reader gives, before any calibration.
DType file_array_stored_dtype(const FileArray *file);
// Leaves only these indices along the first axis. At most once, and before any reading.
bool file_array_pick_frames(FileArray *file, const int64_t *frames, int64_t count, Error *error);
// Swaps the first two axes, before any frames are picked.
void file_array_swap_leading_axes(FileArray *file);

// Reads a box into `dense`, in C order and in the array's dtype.
bool file_array_read(const FileArray *file, const Box *box, void *dense, Error *error);
// Whether the uncompressed copy has all of the box, and where.
bool file_array_locate_unpacked(const FileArray *file, const Box *box, Box *within);
// Whether parts of this shape span every axis after the first along which the grain is longer than
// one. Otherwise bands would go to and fro between grains, and begin each anew.
bool file_array_bands_run_through(const FileArray *file, const Shape *part);
// What a job reports for reading so many elements: nothing, if they are its own scratch.
static inline int64_t file_array_stored_bytes(const FileArray *file, int64_t count) {
    return file->stamps.count > 0 ? count * file->raw.stored.size : 0;
}
// All of a short array as numbers; free() them.
double *file_array_read_numbers(const FileArray *file, Error *error);
// The StoredReader of an array whose `raw` has a descriptor.
bool file_array_read_raw(const FileArray *file, const Box *box, void *dense, Error *error);
