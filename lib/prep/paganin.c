#include "lib/prep/paganin.h"

#include "lib/device/fft.h"

#include <math.h>

#define WAVELENGTH_UM_AT_1_KEV 1.23984198e-3

double paganin_length(PhaseContrast contrast) {
    const double wavelength = WAVELENGTH_UM_AT_1_KEV / contrast.energy_kev;
    return sqrt(contrast.delta_beta * wavelength * contrast.distance_mm * 1000 / (4 * M_PI));
}

int64_t paganin_reach(double length) {
    // A short filter is cut off at the Nyquist frequency, and so rings.
    return (int64_t)ceil(10 * length + 8 + 60 / (1 + length * length));
}

// Three lengths to an octave, so that few plans are made.
static int64_t padded_length(int64_t extent, double length) {
    const int64_t least = extent + 2 * paganin_reach(length);
    const int64_t eighth = power_of_two_above(least) / 8;
    return eighth * (least <= 5 * eighth ? 5 : least <= 6 * eighth ? 6 : 8);
}

// Two frames make one complex image, since the filter is real. `spectra` holds the images
// transformed along their rows, (pair, row, frequency). Lines pass through `batch` to be
// transformed.
typedef struct {
    Device *device;
    const Paganin *paganin;
    const Tensor *out, *frames;
    FftShape along_rows, along_columns;
    Buffer *spectra, *batch;
} PaganinFilter;

static PaganinFilter plan(const Device *device, const Paganin *paganin, const Shape *frames) {
    const int64_t across = padded_length(frames->dims[2], paganin->length_x);
    const int64_t down = padded_length(frames->dims[1], paganin->length_y);
    return (PaganinFilter){.paganin = paganin,
                           .along_rows = fft_usual_shape(device, across, 1),
                           .along_columns = fft_usual_shape(device, down, 1)};
}

static int64_t spectra_bytes(const PaganinFilter *self, const Shape *frames) {
    return divide_up(frames->dims[0], 2) * frames->dims[1] * self->along_rows.length *
           (int64_t)sizeof(cl_float2);
}

static int64_t batch_bytes(const PaganinFilter *self) {
    return max64(fft_bytes(self->along_rows), fft_bytes(self->along_columns));
}

int64_t paganin_bytes(const Device *device, const Paganin *paganin, const Shape *frames) {
    const PaganinFilter self = plan(device, paganin, frames);
    return spectra_bytes(&self, frames) + batch_bytes(&self);
}

// Copies some rows from the batch to the spectra, or back.
static bool copy_rows(const PaganinFilter *self, Range rows, bool to_spectra, Error *error) {
    const Tensor batch = tensor_dense(self->batch, DTYPE_COMPLEX64,
                                      (Shape){2, {rows.count, self->along_rows.length}});
    Tensor spectra = tensor_dense(self->spectra, DTYPE_COMPLEX64, batch.layout.shape);
    spectra.layout.offset = rows.start * self->along_rows.length;
    return tensor_copy(to_spectra ? &spectra : &batch, to_spectra ? &batch : &spectra, NULL, error);
}

static bool move_rows(const PaganinFilter *self, const char *kernel, const Tensor *frames,
                      Range rows, Error *error) {
    const int64_t *dims = frames->layout.shape.dims;
    const Launch launch =
        launch_lines("prep/paganin.cl", kernel, NULL, rows.count, self->along_rows.length);
    return LAUNCH(self->device, &launch, error, ARG_BUFFER(self->batch), ARG_TENSOR(frames),
                  ARG_INT(dims[0]), ARG_INT2(dims[2], dims[1]), ARG_LONG(rows.start),
                  ARG_INT(self->along_rows.length), ARG_INT(self->paganin->has_logarithm));
}

static bool transform_rows(const PaganinFilter *self, Range rows, Error *error) {
    return move_rows(self, "load_rows", self->frames, rows, error) &&
           fft_transform(self->batch, self->along_rows, false, error) &&
           copy_rows(self, rows, true, error);
}

static bool restore_rows(const PaganinFilter *self, Range rows, Error *error) {
    return copy_rows(self, rows, false, error) &&
           fft_transform(self->batch, self->along_rows, true, error) &&
           move_rows(self, "store_rows", self->out, rows, error);
}

static bool filter_columns(const PaganinFilter *self, Range columns, Error *error) {
    const int64_t height = self->frames->layout.shape.dims[1];
    const int64_t length = self->along_columns.length;
    const Launch load =
        launch_lines("prep/paganin.cl", "load_columns", NULL, length, columns.count);
    const Launch damp = launch_lines("prep/paganin.cl", "damp", NULL, columns.count, length);
    const Launch store =
        launch_lines("prep/paganin.cl", "store_columns", NULL, height, columns.count);
    const KernelArgument arguments[] = {
        ARG_BUFFER(self->batch),
        ARG_BUFFER(self->spectra),
        ARG_LONG(columns.start),
        ARG_INT(columns.count),
        ARG_INT(height),
        ARG_INT2(self->along_rows.length, length),
        ARG(cl_float2, {{(float)self->paganin->length_x, (float)self->paganin->length_y}})};
    return launch_kernel(self->device, &load, arguments, COUNT_OF(arguments), error) &&
           fft_transform(self->batch, self->along_columns, false, error) &&
           launch_kernel(self->device, &damp, arguments, COUNT_OF(arguments), error) &&
           fft_transform(self->batch, self->along_columns, true, error) &&
           launch_kernel(self->device, &store, arguments, COUNT_OF(arguments), error);
}

bool paganin_apply(const Paganin *paganin, const Tensor *out, const Tensor *frames,
                   const Monitor *monitor, Error *error) {
    const Shape *shape = &frames->layout.shape;
    PaganinFilter self = plan(out->buffer->device, paganin, shape);
    self.device = out->buffer->device;
    self.out = out;
    self.frames = frames;
    const int64_t pairs = divide_up(shape->dims[0], 2);
    const struct {
        bool (*run)(const PaganinFilter *self, Range lines, Error *error);
        int64_t lines, batch;
    } passes[] = {{transform_rows, pairs * shape->dims[1], self.along_rows.batch},
                  {filter_columns, pairs * self.along_rows.length, self.along_columns.batch},
                  {restore_rows, pairs * shape->dims[1], self.along_rows.batch}};
    // The FFT runs over the whole batch, and old bytes in its unused part could be slow denormals.
    bool ok = (self.spectra = buffer_new(self.device, spectra_bytes(&self, shape), error)) &&
              (self.batch = buffer_new(self.device, batch_bytes(&self), error)) &&
              buffer_zero(self.batch, error);
    for (size_t pass = 0; pass < COUNT_OF(passes); pass++) {
        const int64_t lines = passes[pass].lines;
        for (int64_t first = 0; ok && first < lines; first += passes[pass].batch) {
            ok = monitor_step(monitor, ((double)pass + (double)first / (double)lines) / 3, error) &&
                 passes[pass].run(&self, range_of(first, min64(passes[pass].batch, lines - first)),
                                  error);
        }
    }
    buffer_free(self.batch);
    buffer_free(self.spectra);
    return ok;
}
