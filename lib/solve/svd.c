// Golub and Kahan's bidiagonalisation in its banded form, with thick restarts.
//
// The basis V of the smaller space begins with `block` random vectors. Each step makes the next u
// of A v, and a later v of A'u, both orthogonal to all before them. The singular vectors of the
// small matrix U'A V then approximate those of A, and a restart keeps the best of them. A'A is
// never formed, so small values keep float32's precision beside the largest.
//
// A block finds a value only as often as it has vectors. If a value fills the block, the search
// begins again with a larger one.

#include "lib/solve/svd.h"

#include "lib/base/small_matrix.h"
#include "lib/base/system.h"
#include "lib/linop/runs.h"
#include "lib/linop/vectors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_BLOCK 4
#define STEPS_PER_BLOCK 10 // between restarts, at least
#define MOST_RESTARTS 500
// These two are shares of the largest value.
#define TOLERANCE 1e-5 // on the residuals
#define SAME_VALUE 1e-4
#define LOST_IN_ROUNDING 1e-6 // of a vector's own length
// After the gain, a shorter vector is zero.
#define SHORTEST 1e-12

typedef struct {
    Buffer *vectors, *next; // `next` is the one that is being added.
    Runs runs;              // so far
} Basis;

typedef struct {
    Linop *linop;
    bool is_turned; // The smaller space is the operator's range.
    double gain;    // keeps the squares in range
    int64_t block, size;
    Workspace workspace;
    Basis u, v;
    double *tables;
    double *projected; // U'A V, column by column; and then its left vectors
    double *right, *values;
    double *overhang; // for each u, the parts of A'u along the vectors of V past `size`
    double *parts, *dots;
    uint64_t random;
} Lanczos;

static Tensor vectors_of(Buffer *buffer, Range some, int64_t length) {
    const Tensor all =
        tensor_dense(buffer, DTYPE_FLOAT32, (Shape){2, {some.start + some.count, length}});
    return tensor_narrow(&all, 0, some);
}

static bool copy_vectors(Buffer *to, int64_t first, Buffer *from, Range some, int64_t length,
                         Error *error) {
    const Tensor target = vectors_of(to, range_of(first, some.count), length);
    const Tensor source = vectors_of(from, some, length);
    return some.count == 0 || tensor_copy(&target, &source, NULL, error);
}

static bool fill_at_random(Lanczos *self, const Basis *basis, Error *error) {
    const int64_t length = basis->runs.length;
    float *values = allocate(length, sizeof *values, error);
    for (int64_t i = 0; values && i < length; i++) {
        self->random = self->random * 6364136223846793005U + 1442695040888963407U;
        values[i] = (float)(self->random >> 40) * 0x1p-23F - 1;
    }
    const bool ok =
        values && buffer_write_at(basis->next, 0, values, length * (int64_t)sizeof *values, error);
    free(values);
    return ok;
}

// Takes the basis out of its next vector, twice for the sake of rounding. Adds what was taken to
// `parts`, and gives the length that is left, or 0 if that is only rounding.
static bool orthogonalise(Lanczos *self, const Basis *basis, double *parts, double *left,
                          Error *error) {
    const Runs runs = basis->runs;
    double taken = 0;
    bool ok = true;
    for (int round = 0; ok && runs.count > 0 && round < 2; round++) {
        ok = runs_dot_vector(basis->vectors, basis->next, runs, self->dots, error);
        for (int64_t i = 0; ok && i < runs.count; i++) {
            parts[i] += self->dots[i];
            taken += self->dots[i] * self->dots[i];
            self->dots[i] = -self->dots[i];
        }
        Buffer *factors =
            ok ? buffer_from_doubles(self->workspace.device, self->dots, runs.count, error) : NULL;
        ok = factors && runs_mix(basis->next, 1, 1, basis->vectors, runs, factors, error);
        buffer_free(factors);
    }
    ok = ok && runs_dot(basis->next, basis->next, (Runs){1, runs.length}, left, error);
    *left = ok && sqrt(*left) > fmax(LOST_IN_ROUNDING * sqrt(taken), SHORTEST) ? sqrt(*left) : 0;
    return ok;
}

// Appends the next vector, or a random one if that is nothing new. `parts` gets the vector in the
// new basis.
static bool append(Lanczos *self, Basis *basis, Error *error) {
    const int64_t count = basis->runs.count;
    const int64_t length = basis->runs.length;
    const int64_t room = self->size + self->block;
    memset(self->parts, 0, 2 * (size_t)room * sizeof *self->parts);
    double left = 0;
    bool ok = orthogonalise(self, basis, self->parts, &left, error);
    if (count == length) {
        return ok;
    }
    self->parts[count] = left;
    while (ok && left == 0) {
        ok = fill_at_random(self, basis, error) &&
             orthogonalise(self, basis, self->parts + room, &left, error);
    }
    basis->runs.count++;
    return ok && vector_combine(basis->next, 1 / left, NULL, 0, length, error) &&
           copy_vectors(basis->vectors, count, basis->next, range_of(0, 1), length, error);
}

static bool multiply(const Lanczos *self, const Basis *to, const Basis *from, Error *error) {
    Linop *linop = self->linop;
    return ((to == &self->u) != self->is_turned ? linop->forward : linop->adjoint)(
               linop, to->next, from->next, error) &&
           vector_combine(to->next, self->gain, NULL, 0, to->runs.length, error);
}

static bool extend(Lanczos *self, const Monitor *monitor, Error *error) {
    const int64_t size = self->size;
    bool ok = true;
    memset(self->overhang, 0, (size_t)(size * self->block) * sizeof *self->overhang);
    for (int64_t j = self->u.runs.count; ok && j < size; j++) {
        ok = copy_vectors(self->v.next, 0, self->v.vectors, range_of(j, 1), self->v.runs.length,
                          error) &&
             multiply(self, &self->u, &self->v, error) && append(self, &self->u, error);
        memcpy(self->projected + j * size, self->parts, (size_t)size * sizeof *self->parts);
        ok = ok && multiply(self, &self->v, &self->u, error) && append(self, &self->v, error) &&
             monitor_step(monitor, 0, error);
        memcpy(self->overhang + j * self->block, self->parts + size,
               (size_t)self->block * sizeof *self->parts);
    }
    return ok;
}

// The largest |A'u - s v| of the first vectors, as a share of the largest value.
static double worst_residual(const Lanczos *self, int64_t rank) {
    double worst = 0;
    for (int64_t i = 0; i < rank; i++) {
        double squares = 0;
        for (int64_t k = 0; k < self->block; k++) {
            double sum = 0;
            for (int64_t j = 0; j < self->size; j++) {
                sum += self->projected[i * self->size + j] * self->overhang[j * self->block + k];
            }
            squares += sum * sum;
        }
        worst = fmax(worst, sqrt(squares));
    }
    return self->values[0] > 0 ? worst / self->values[0] : 0;
}

// The first `count` of the mixtures of a basis, in a new buffer.
static Buffer *mix(const Lanczos *self, const Basis *basis, const double *mixtures, int64_t count,
                   Error *error) {
    Device *device = self->workspace.device;
    const Runs runs = {self->size, basis->runs.length};
    Buffer *factors = buffer_from_doubles(device, mixtures, count * self->size, error);
    Buffer *mixed =
        factors ? buffer_new(device, count * runs.length * (int64_t)sizeof(float), error) : NULL;
    if (mixed && !runs_mix(mixed, count, 0, basis->vectors, runs, factors, error)) {
        buffer_free(mixed);
        mixed = NULL;
    }
    buffer_free(factors);
    return mixed;
}

// Leaves the best vectors, and after them those of V that are yet to be multiplied.
static bool shrink(Lanczos *self, Basis *basis, const double *mixtures, int64_t kept,
                   Error *error) {
    const int64_t length = basis->runs.length;
    const Range waiting = range_of(self->size, basis->runs.count - self->size);
    Buffer *best = mix(self, basis, mixtures, kept, error);
    const bool ok =
        best && copy_vectors(basis->vectors, 0, best, range_of(0, kept), length, error) &&
        copy_vectors(best, 0, basis->vectors, waiting, length, error) &&
        copy_vectors(basis->vectors, kept, best, range_of(0, waiting.count), length, error);
    buffer_free(best);
    basis->runs.count = kept + waiting.count;
    return ok;
}

static bool restart(Lanczos *self, int64_t rank, Error *error) {
    const int64_t size = self->size;
    const int64_t kept = rank + (size - rank) / 3;
    const bool ok = shrink(self, &self->u, self->projected, kept, error) &&
                    shrink(self, &self->v, self->right, kept, error);
    memset(self->projected, 0, (size_t)(size * size) * sizeof *self->projected);
    for (int64_t i = 0; i < kept; i++) {
        self->projected[i * size + i] = self->values[i];
    }
    return ok;
}

static bool measure_gain(Lanczos *self, Error *error) {
    const int64_t length = self->u.runs.length;
    double *product = allocate(length, sizeof *product, error);
    self->gain = 1;
    bool ok = product && multiply(self, &self->u, &self->v, error) &&
              buffer_read_as_doubles(self->u.next, product, length, error);
    double largest = 0;
    for (int64_t i = 0; ok && i < length; i++) {
        largest = fmax(largest, fabs(product[i]));
        ok = fabs(product[i]) < 1e30 ||
             FAIL(error, ERROR_INVALID_VALUE,
                  "The matrix holds NaN, infinity or numbers beyond 1e30.");
    }
    self->gain = largest > 1e-36 ? 1 / largest : 1;
    free(product);
    return ok;
}

static bool begin(Lanczos *self, int64_t rank, Error *error) {
    const int64_t domain = self->linop->domain.per_slice;
    const int64_t range = self->linop->range.per_slice;
    const int64_t smaller = min64(domain, range);
    const int64_t wanted =
        rank + max64(rank / 2,
                     STEPS_PER_BLOCK * min64(self->block, 2 * (int64_t)FIRST_BLOCK) + self->block);
    const int64_t size = self->size = wanted + self->block < smaller ? wanted : smaller;
    const int64_t room = size + self->block;
    self->is_turned = range < domain;
    self->u.runs = (Runs){0, max64(domain, range)};
    self->v.runs = (Runs){0, smaller};
    Basis *bases[] = {&self->u, &self->v};
    for (int i = 0; i < 2; i++) {
        const int64_t bytes = bases[i]->runs.length * (int64_t)sizeof(float);
        bases[i]->vectors = workspace_buffer(&self->workspace, (i ? room : size) * bytes);
        bases[i]->next = workspace_buffer(&self->workspace, bytes);
    }
    self->tables = self->workspace.failed ? NULL
                                          : allocate((2 * size + self->block + 1) * size + 3 * room,
                                                     sizeof(double), error);
    if (!self->tables) {
        return false;
    }
    self->projected = self->tables;
    self->right = self->projected + size * size;
    self->overhang = self->right + size * size;
    self->values = self->overhang + size * self->block;
    self->parts = self->values + size;
    self->dots = self->parts + 2 * room;
    bool ok = true;
    for (int64_t i = 0; ok && i < self->block; i++) {
        ok = fill_at_random(self, &self->v, error) && append(self, &self->v, error);
    }
    return ok && measure_gain(self, error);
}

static bool search(Lanczos *self, Svd *svd, const Monitor *monitor, Error *error) {
    bool ok = begin(self, svd->rank, error);
    double progress = 0;
    for (int round = 0; ok; round++) {
        const Monitor part = monitor_part(monitor, progress, progress);
        ok = extend(self, &part, error) &&
             small_svd(self->projected, self->right, self->values, self->size, &part, error);
        const double residual = ok ? worst_residual(self, svd->rank) : 0;
        svd->has_converged = residual <= TOLERANCE;
        if (svd->has_converged || round == MOST_RESTARTS) {
            break;
        }
        progress = fmax(progress, log(residual) / log(TOLERANCE));
        ok = restart(self, svd->rank, error);
    }
    return ok;
}

// Whether further copies of a value could belong before the last one.
static bool may_lack_copies(const Lanczos *self, int64_t rank) {
    const double *values = self->values;
    const double margin = SAME_VALUE * values[0];
    bool lacks = false;
    for (int64_t i = 0; i + self->block < rank; i++) {
        lacks = lacks || (values[i] - values[i + self->block - 1] < margin &&
                          values[i] - values[rank - 1] > TOLERANCE * values[0]);
    }
    return lacks && self->size < self->v.runs.length;
}

bool svd_solve(Device *device, Linop *linop, Svd *svd, const Monitor *monitor, Error *error) {
    bool ok = true;
    bool is_done = false;
    for (int64_t block = FIRST_BLOCK; ok && !is_done; block *= 4) {
        Lanczos self = {linop, .block = min64(block, svd->rank),
                        .workspace = {device, .error = error}, .random = 1};
        ok = search(&self, svd, monitor, error);
        if ((is_done = ok && !may_lack_copies(&self, svd->rank))) {
            for (int64_t i = 0; i < svd->rank; i++) {
                svd->values[i] = self.values[i] / self.gain;
            }
            ok = (*(self.is_turned ? &svd->right : &svd->left) =
                      mix(&self, &self.u, self.projected, svd->rank, error)) &&
                 (*(self.is_turned ? &svd->left : &svd->right) =
                      mix(&self, &self.v, self.right, svd->rank, error));
        }
        workspace_free(&self.workspace);
        free(self.tables);
    }
    return ok;
}
