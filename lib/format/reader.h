// An array in a file of any format, open for reading. Keep a reader open for one job only, because
// a user must be free to rewrite a scan between jobs. remote.h opens one.
#pragma once

#include "lib/array/dtype.h"
#include "lib/array/shape.h"
#include "lib/file/paths.h"
#include "lib/file/stamps.h"

#define LONGEST_DATASET_NAME 1024

typedef struct Reader Reader;
typedef struct ScannerRecord ScannerRecord;

typedef enum { ORDER_AS_STATED, ORDER_PROJECTIONS, ORDER_SINOGRAMS } FrameOrder;

// A new member that a format sets must be sent to the daemon in remote/protocol.c.
typedef struct {
    char format[8]; // such as "hdf5", "npy", "tiff" or "text"
    bool is_series; // The frames are the pages of one file or of many.
    bool has_datasets;
    Path path;
    char dataset[LONGEST_DATASET_NAME]; // for text, the table's column; may be empty
    DType dtype;
    Shape shape;
    char units[64];    // as the file names them, or empty
    double voxel_um;   // 0 if unknown
    double range[2];   // for integers that tomod packed: the values of 0 and of the largest
    double unwritten;  // the share of the array that was never written, and reads as a fill value
    char caution[400]; // a sentence if something else about the file looks wrong
    // The file is being written, and the shape has only the whole frames; see readers_allow_growth.
    bool is_growing;
    int64_t planned;    // the length that the first axis is to reach, or 0 if the file does not say
    FrameOrder order;   // what the user says that the first axis holds
    bool is_transposed; // The user says that the rotation axis lies horizontally in the frames.
    // What the names of a folder's files suggest.
    bool is_named_as_sinograms;
    double named_angles[2];  // of the first and the last file; equal if the names hold none
    char unevenness[400];    // a sentence if the frames were not taken in even steps
    const int64_t *places;   // with gaps: where each frame stands in the whole series; else NULL
    ShortText unread_header; // the name of a scanner's header that a pattern or "all" passed over
    uint64_t view;           // a hash of the rearrangements below that were applied
} ReaderInfo;

const ReaderInfo *reader_info(const Reader *reader);
// All the files that the array is read from. A scratch array has none.
const Stamps *reader_files(const Reader *reader);
// What tomod noted of the array when it wrote the file, as JSON, or NULL.
const char *reader_notes(const Reader *reader);
// The "op", "request", "result" and "warnings" of the job that wrote the file, as JSON, or NULL.
const char *reader_provenance(const Reader *reader);
// What a laboratory scanner states of the scan (lib/format/scanner/record.h), or NULL.
const ScannerRecord *reader_scanner(const Reader *reader);
// Whether the elements are integers that stand for other values, and are read as they are stored.
bool reader_gives_packed(const Reader *reader);
// Accepts NULL.
void reader_close(Reader *reader);

// Reads a box into `dense`, in C order and in the array's dtype. Any thread may call this.
bool reader_read(const Reader *reader, const Box *box, void *dense, Error *error);
// How many bytes `count` elements take in the user's files; 0 for a scratch array.
int64_t reader_stored_bytes(const Reader *reader, int64_t count);

void reader_set_order(Reader *reader, FrameOrder order);
// Leaves only so many indices of the first axis. Call this before picking frames.
void reader_cut(Reader *reader, int64_t count);
// The length of the first axis before any cut or pick.
int64_t reader_stored_frames(const Reader *reader);
// Tells a frame from all others, and stays the same while its array grows. It is 0 for arrays that
// do not grow by whole frames.
uint64_t reader_frame_identity(const Reader *reader, int64_t frame);

// These five functions rearrange the array. Call each at most once, in this order, before reading.

// Applies the file's calibration and orientation.
bool reader_interpret(Reader *reader, Error *error);
// Swaps the axis of the frames' rows with the last axis.
void reader_transpose(Reader *reader, int row_axis);
void reader_swap_leading_axes(Reader *reader);
// Makes one axis of the first two, which must not have been swapped or flipped.
bool reader_merge_leading_axes(Reader *reader, Error *error);
// Leaves only these indices along the first axis.
bool reader_pick_frames(Reader *reader, const int64_t *frames, int64_t count, Error *error);
