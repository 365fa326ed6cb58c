// One test for every Linop: its two directions are transposes, each writes all of its output, and
// neither reads or writes past the end of a buffer.

#include "tests/unit/device_fixture.h"

#include "lib/linop/gradient.h"
#include "lib/linop/matrix.h"
#include "lib/linop/stack.h"
#include "lib/projector/projector.h"
#include "lib/sparse/convert.h"

#include <math.h>

#define SENTINELS 256

// NaN follows the values, and replaces them if there are none.
static Buffer *guarded_buffer(Device *device, const float *values, int64_t count) {
    float *padded = random_floats(count + SENTINELS);
    for (int64_t i = 0; i < count + SENTINELS; i++) {
        padded[i] = values && i < count ? values[i] : NAN;
    }
    Buffer *buffer = NULL;
    assert_ok(buffer = buffer_from(device, padded, (count + SENTINELS) * (int64_t)sizeof *padded,
                                   &error));
    free(padded);
    return buffer;
}

static float *apply(Device *device, Linop *linop, bool adjoint, const float *values) {
    const int64_t count = adjoint ? space_floats(linop->domain) : space_floats(linop->range);
    Buffer *from = guarded_buffer(
        device, values, adjoint ? space_floats(linop->range) : space_floats(linop->domain));
    Buffer *to = guarded_buffer(device, NULL, count);
    assert_ok((adjoint ? linop->adjoint : linop->forward)(linop, to, from, &error));
    float *result = read_floats(to, count + SENTINELS);
    for (int64_t i = 0; i < count + SENTINELS; i++) {
        assert_int_equal(isnan(result[i]) != 0, i >= count);
    }
    buffer_free(to);
    buffer_free(from);
    return result;
}

static double dot(const float *a, const float *b, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += (double)a[i] * b[i];
    }
    return sum;
}

// Frees the operator.
static void check_operator(Device *device, Linop *linop) {
    float *x = random_floats(space_floats(linop->domain));
    float *y = random_floats(space_floats(linop->range));
    float *forward = apply(device, linop, false, x);
    float *adjoint = apply(device, linop, true, y);
    // With y of unit size, each product is about as large as the norm of the forward result.
    const double scale = sqrt(dot(forward, forward, space_floats(linop->range)));
    assert_true(scale > 0);
    assert_true(fabs(dot(forward, y, space_floats(linop->range)) -
                     dot(x, adjoint, space_floats(linop->domain))) < 1e-5 * scale);
    free(adjoint);
    free(forward);
    free(y);
    free(x);
    linop_free(linop);
}

static void check_projectors(KernelChoice kernels) {
    Device *device = open_test_device((DeviceOptions){.kernels = kernels});
    for (int trial = 0; trial < 40; trial++) {
        const ProjectorSpec spec = {.method = trial < 24 ? METHOD_DIRECT : METHOD_FOURIER};
        double angles[40];
        double centers[20];
        const Geometry geometry = {1 + random_below(70),
                                   1 + random_below(70),
                                   1 + random_below(90),
                                   1 + random_below(40),
                                   angles,
                                   centers,
                                   .beam = &PARALLEL_BEAM,
                                   .height = 20};
        const double center = (double)random_below(100 * geometry.width) / 100;
        for (int i = 0; i < 40; i++) {
            angles[i] = (double)random_below(720) * M_PI / 180;
            centers[i / 2] = center;
        }
        Linop *projector = NULL;
        assert_ok(projector = projector_new(
                      device, &geometry, packing_for(device, trial % 2 ? 20 : 2, centers),
                      &(ProjectorOptions){.choice = projector_choose(device, &geometry, spec)},
                      &error));
        check_operator(device, projector);
    }
    device_close(device);
}

static void projector_for_this_device(void **state) {
    (void)state;
    check_projectors(KERNELS_AUTO);
}

static void projector_for_gpus(void **state) {
    (void)state;
    check_projectors(KERNELS_GPU);
}

static Csr random_matrix(Device *device) {
    int32_t lengths[90];
    CsrShape shape = {1 + random_below(90), 1 + random_below(400), 0};
    for (int64_t row = 0; row < shape.rows; row++) {
        lengths[row] = (int32_t)(row == 0 ? 3000 : random_below(4)); // a long row among short ones
        shape.count += lengths[row];
    }
    float *elements = random_floats(csr_elements(shape));
    int32_t *integers = (int32_t *)elements;
    integers[0] = 0;
    for (int64_t row = 0; row < shape.rows; row++) {
        integers[row + 1] = integers[row] + lengths[row];
    }
    for (int64_t i = 0; i < shape.count; i++) {
        integers[csr_part(shape, CSR_INDICES).start + i] = (int32_t)random_below(shape.columns);
    }
    Csr matrix = {shape, guarded_buffer(device, elements, csr_elements(shape))};
    free(elements);
    return matrix;
}

static void check_matrices(KernelChoice kernels) {
    Device *device = open_test_device((DeviceOptions){.kernels = kernels});
    for (int trial = 0; trial < 6; trial++) {
        const Csr matrix = random_matrix(device);
        const CsrShape shape = csr_shape_transposed(matrix.shape);
        const Csr transpose = {shape, guarded_buffer(device, NULL, csr_elements(shape))};
        const Packing packing = packing_for(device, trial % 2 ? 20 : 2, NULL);
        Linop *linop = NULL;
        assert_ok(csr_transpose(&transpose, &matrix, &error));
        assert_ok(linop = matrix_operator_new(
                      &matrix, &transpose, 0.5, space_of(packing, (Shape){1, {shape.rows}}),
                      space_of(packing, (Shape){1, {shape.columns}}), &error));
        check_operator(device, linop);
        buffer_free(transpose.buffer);
        buffer_free(matrix.buffer);
    }
    device_close(device);
}

static void matrix_for_this_device(void **state) {
    (void)state;
    check_matrices(KERNELS_AUTO);
}

static void matrix_for_gpus(void **state) {
    (void)state;
    check_matrices(KERNELS_GPU);
}

// The sums of the magnitudes bound what the operator makes of values up to 1.
static void check_magnitudes(Device *device, Linop *linop) {
    const int64_t counts[] = {space_floats(linop->range), space_floats(linop->domain)};
    Buffer *bounds[] = {guarded_buffer(device, NULL, counts[0]),
                        guarded_buffer(device, NULL, counts[1])};
    assert_ok(linop->magnitudes(linop, bounds[0], bounds[1], &error));
    for (int side = 0; side < 2; side++) {
        float *signs = random_floats(counts[!side]);
        for (int64_t i = 0; i < counts[!side]; i++) {
            signs[i] = random_below(2) ? 1 : -1;
        }
        float *result = apply(device, linop, side, signs);
        float *most = read_floats(bounds[side], counts[side]);
        for (int64_t i = 0; i < counts[side]; i++) {
            assert_true(fabsf(result[i]) <= 1.0001F * most[i]);
        }
        free(most);
        free(result);
        free(signs);
        buffer_free(bounds[side]);
    }
}

static void gradients_alone_and_below_a_projector(void **state) {
    (void)state;
    Device *device = open_test_device((DeviceOptions){0});
    const double angles[] = {0, 0.4, 1.3, 2, 2.9};
    const double centers[] = {6, 6.5, 7};
    const Geometry geometry = {9, 12, 14, 5, angles, centers, &PARALLEL_BEAM, .nz = 3, .height = 3};
    for (int trial = 0; trial < 4; trial++) {
        const Gradient gradient = {2 + trial % 2, trial / 2, -0.7};
        Linop *linop = NULL;
        assert_ok(linop = gradient_new(gradient, geometry_volume(&geometry), &error));
        Error refusal;
        Linop *projector = projector_new(
            device, &geometry, packing_unmixed(3),
            &(ProjectorOptions){.choice = projector_choose(
                                    device, &geometry, (ProjectorSpec){.method = METHOD_DIRECT})},
            &refusal);
        Linop *stack =
            linop_stack(device, projector,
                        gradient_new(gradient, geometry_volume(&geometry), &refusal), &refusal);
        // The symmetric gradient takes a vector field, which a projector does not.
        assert_int_equal(stack == NULL, gradient.symmetric);
        if (stack) {
            assert_int_equal(space_floats(stack->range), 3 * (5 * 14 + gradient.axes * 9 * 12));
            check_magnitudes(device, stack);
            check_operator(device, stack);
        }
        check_magnitudes(device, linop);
        check_operator(device, linop);
    }
    device_close(device);
}

int test_operators(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(projector_for_this_device),
        cmocka_unit_test(projector_for_gpus),
        cmocka_unit_test(matrix_for_this_device),
        cmocka_unit_test(matrix_for_gpus),
        cmocka_unit_test(gradients_alone_and_below_a_projector),
    };
    return cmocka_run_group_tests_name("operators", tests, NULL, NULL);
}
