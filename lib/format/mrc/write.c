// Writing MRC2014. Viewers take their contrast from the header, so the values are measured on the
// way.

#include "lib/format/mrc/internal.h"

#include "lib/base/parallel.h"
#include "lib/base/system.h"
#include "lib/base/version.h"

#include <math.h>
#include <string.h>

#define MRC_VERSION 20141
#define LARGEST_MODE_WRITTEN 6

// Of the finite values.
typedef struct {
    double count, sum, squares, least, greatest;
} Moments;

typedef struct {
    const RawArray *array;
    DType dtype;
    MrcHeader header;
    pthread_mutex_t lock;
    Moments moments;
    const void *elements; // that are being measured
} MrcOutput;

static bool measure(void *context, int64_t first, int64_t end, Error *error) {
    (void)error;
    MrcOutput *self = context;
    Moments own = {.least = INFINITY, .greatest = -INFINITY};
    for (int64_t i = first; i < end; i++) {
        const double value = self->dtype == DTYPE_FLOAT32
                                 ? ((const float *)self->elements)[i]
                                 : dtype_value(self->dtype, self->elements, i);
        if (isfinite(value)) {
            own = (Moments){own.count + 1, own.sum + value, own.squares + value * value,
                            value < own.least ? value : own.least,
                            value > own.greatest ? value : own.greatest};
        }
    }
    pthread_mutex_lock(&self->lock);
    const Moments all = self->moments;
    self->moments = (Moments){all.count + own.count, all.sum + own.sum, all.squares + own.squares,
                              fmin(all.least, own.least), fmax(all.greatest, own.greatest)};
    pthread_mutex_unlock(&self->lock);
    return true;
}

bool mrc_write(Writer *writer, const Shape *shape, const Box *box, const void *dense,
               Error *error) {
    MrcOutput *self = writer->state;
    RawArray array = *self->array;
    array.shape = *shape;
    self->elements = dense;
    return parallel_compute(box_count(box), 256 * KIB, measure, self, error) &&
           raw_array_write(&array, box, dense, error);
}

static MrcHeader header_of(const OutputContents *contents, int32_t mode) {
    const Shape *shape = &contents->arrays[0].shape;
    MrcHeader header = {.mode = mode,
                        .cell_degrees = {90, 90, 90},
                        .axes = {1, 2, 3},
                        .space_group = shape->ndim == 4 ? MRC_STACK_OF_VOLUMES : shape->ndim == 3,
                        .version = MRC_VERSION,
                        .map = {'M', 'A', 'P', ' '},
                        .machine = {0x44, 0x44},
                        .label_count = contents->range ? 2 : 1,
                        .labels = {MRC_SOFTWARE TOMOD_VERSION}};
    for (int axis = 0; axis < 3; axis++) {
        header.lengths[axis] = header.samples[axis] =
            axis < shape->ndim ? (int32_t)shape->dims[shape->ndim - 1 - axis] : 1;
        header.cell_angstroms[axis] =
            (float)(header.samples[axis] * contents->spacing_um[2 - axis] *
                    ANGSTROMS_PER_MICROMETRE);
    }
    header.lengths[2] *= shape->ndim == 4 ? (int32_t)shape->dims[0] : 1;
    if (contents->range) {
        text_append(header.labels[1], sizeof header.labels[1], MRC_RANGE "%.17g %.17g",
                    contents->range[0], contents->range[1]);
    }
    return header;
}

bool mrc_write_begin(Writer *writer, const OutputContents *contents, Error *error) {
    RawArray *array = &writer->arrays[0];
    const Shape *shape = &array->shape;
    const DType dtype = contents->arrays[0].dtype;
    int32_t mode = LARGEST_MODE_WRITTEN;
    while (mode >= 0 && (mrc_type_of(mode).kind != array->stored.kind ||
                         mrc_type_of(mode).size != array->stored.size)) {
        mode--;
    }
    if (mode < 0) {
        return FAIL(error, ERROR_UNSUPPORTED_TYPE,
                    "MRC has no %s. Set \"dtype\" to \"uint16\" or \"float32\".",
                    dtype_name(dtype));
    }
    const int64_t count = shape_count(shape);
    if (shape->ndim < 2 || shape->ndim > 4 || count == 0 ||
        max64(max64(shape->dims[shape->ndim - 1], shape->dims[shape->ndim - 2]),
              count / shape->dims[shape->ndim - 1] / shape->dims[shape->ndim - 2]) > INT32_MAX) {
        return FAIL(
            error, ERROR_SHAPE_MISMATCH,
            "MRC holds an image, a volume or a series of volumes, and the shape %s is none.",
            shape_text(shape).text);
    }
    MrcOutput *self = writer->state = allocate(1, sizeof *self, error);
    if (self) {
        *self = (MrcOutput){array, dtype, header_of(contents, mode), PTHREAD_MUTEX_INITIALIZER,
                            .moments = {.least = INFINITY, .greatest = -INFINITY}};
    }
    array->offset = sizeof(MrcHeader);
    return self && writer_append_notes(writer, contents, error);
}

// Values that contradict each other say that they are not known.
bool mrc_write_finish(void *state, const Provenance *provenance, Error *error) {
    (void)provenance;
    MrcOutput *self = state;
    MrcHeader *header = &self->header;
    const Moments all = self->moments;
    const bool is_known = all.count > 0 && self->dtype != DTYPE_COMPLEX64;
    const double mean = all.sum / all.count;
    header->least = is_known ? (float)all.least : 0;
    header->greatest = is_known ? (float)all.greatest : -1;
    header->mean = is_known ? (float)mean : -2;
    header->deviation = is_known ? (float)sqrt(fmax(all.squares / all.count - mean * mean, 0)) : -1;
    return write_exactly(self->array, header, sizeof *header, 0, error);
}
