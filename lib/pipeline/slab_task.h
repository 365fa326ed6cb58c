// Work that is done slab by slab, with what it reads and where its output goes.
#pragma once

#include "lib/base/monitor.h"
#include "lib/device/channel.h"
#include "lib/format/writer.h"

#define MOST_SOURCES 24
#define SMALL_BUFFERS (256 * KIB) // enough scratch for tables and sums

typedef struct {
    DType dtype;
    Selection selection; // of the file, or else of `memory`
    const Reader *file;  // or NULL
    Tensor memory;
    // If it has a buffer or host memory, what is read from the file is copied here as well.
    // It is dense, with the shape of the selection's box.
    Tensor copy;
} StreamInput;

// Room for the whole output in C order; exactly one is set.
typedef struct {
    Buffer *buffer;
    void *host;
    Writer *writer;
    int index;         // of the writer's array
    const char *field; // the parameter that names the file
    // If `parts` is not 0, the room is for so many outputs in a row, and this is number `part`.
    int64_t part, parts;
} Sink;

// The input rows that a task needs. Row r needs `span` input rows from first + r * step on, as far
// as they exist, or else the nearest input row. With a zeroed footprint, row r needs row r.
typedef struct {
    double first, step, span;
} Footprint;
#define WHOLE_FOOTPRINT ((Footprint){0, 0, (double)MAX_ELEMENTS})

typedef struct {
    Range rows;                          // along the task's axes
    Range reach;                         // the rows and their halo
    Range input_rows[MOST_SOURCES];      // their footprints, which is what the inputs cover
    Tensor inputs[MOST_SOURCES], output; // on the device
    Monitor monitor;                     // for this slab alone
    int64_t term;                        // See Terms. Only a slab's last term has an output.
    bool is_last_term;
} Slab;

// For a task whose slabs are sums. It is called for each term of a slab in turn, with the part of
// each source that the term needs, and keeps the sum itself. Its sources have three axes.
typedef struct {
    int64_t count; // in each slab; 0 for a task that is no sum
    const void *state;
    Box (*needs)(const void *state, int source, Range rows, int64_t term); // The box may be empty.
    // The most elements in such a box, for a slab of so many rows.
    int64_t (*most_needed)(const void *state, int source, int64_t rows);
    int64_t most_rows; // in a slab; or 0
} Terms;

// When a task gets the largest slabs that fit, rather than those that overlap best.
typedef enum {
    WHOLE_NEVER,
    WHOLE_IF_IN_PLACE, // there is nothing to read or write, and a part would have to be copied
    WHOLE_IF_IT_FITS   // The result is best in one slab, and several slabs are checked for seams.
} Wholeness;

typedef struct {
    void *state;
    // Queues the work. It may allocate as much device memory as scratch_bytes says.
    bool (*compute)(void *state, const Slab *slab, Error *error);
    int64_t (*scratch_bytes)(void *state, int64_t rows); // never less for more rows; may be NULL
    int input_axes[MOST_SOURCES], output_axis;           // the ones that slabs cut
    int64_t granule;                                     // rows that go best together; 0 for 1
    // Rows of input that a slab needs to each side. scratch_bytes is asked about rows with the
    // halo.
    int64_t halo;
    Wholeness whole;
    bool is_undivided; // one slab takes all, so its inputs and output need not share an axis
    DType output_dtype;
    Shape output_shape; // of no axes for a task without output
    Footprint footprints[MOST_SOURCES];
    Terms terms;
    int64_t rows; // only for a task with footprints or terms
} SlabTask;

typedef struct {
    Device *device;
    Channel *up, *down;
} Pipeline;

typedef struct {
    const SlabTask *task;
    int source_count;
    const StreamInput *sources;
    const Sink *sink; // NULL for a task without output
    int64_t room;     // device memory that it may take
    Monitor monitor;
} Stream;
