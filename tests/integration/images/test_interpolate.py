import numpy as np
import pytest
from scipy import ndimage

from tests.support.images import MODES, border, worst_error

ALL_MODES = [*MODES, "grid-constant", "grid-mirror", "grid-wrap"]
SHAPES = [(37, 53), (7, 19, 41)]


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize("shape", [*SHAPES, (1, 2, 5)])
def test_affine_and_warp_match_scipy(daemon, rng, shape, order):
    axes = len(shape)
    image = rng.standard_normal(shape, "f4")
    matrix, offset = (
        np.eye(axes) + 0.5 * rng.standard_normal((axes, axes)),
        rng.uniform(-9, 9, axes),
    )
    out_shape = [11, 45, 33][-axes:]
    points = (rng.uniform(-3, 4, (axes, 40, 9, 2)).T * shape).T.astype("f4")
    points[:, :20] = (rng.random((axes, 20, 9, 2)).T * (np.array(shape) - 1)).T
    for mode in ALL_MODES:
        common = {"order": order, **border(mode)}
        got = daemon.compute(
            "affine",
            input=image,
            matrix=matrix.tolist(),
            offset=offset.tolist(),
            shape=out_shape,
            **common,
        )
        assert (
            worst_error(got, ndimage.affine_transform(image, matrix, offset, out_shape, **common))
            < 1e-5
        ), mode
        got = daemon.compute("warp", input=image, coordinates=points, **common)
        assert worst_error(got, ndimage.map_coordinates(image, points, **common)) < 1e-5, mode


@pytest.mark.parametrize("mode", ALL_MODES)
def test_ties_and_edges_fall_as_in_scipy(daemon, rng, mode):
    image = rng.standard_normal((4, 5), "f4")
    points = np.mgrid[-9:13:0.5, -11:16:0.5]
    for order in (0, 1):
        got = daemon.compute("warp", input=image, coordinates=points, order=order, **border(mode))
        assert (
            worst_error(got, ndimage.map_coordinates(image, points, order=order, **border(mode)))
            < 1e-5
        )


def test_the_forms_of_a_matrix_and_a_wide_image(daemon, rng):
    image = rng.standard_normal((6, 9001), "f4")
    expected = ndimage.affine_transform(image, np.diag([0.7, 0.9993]), [0.2, 1.3], order=1)
    rows = [[0.7, 0, 0.2], [0, 0.9993, 1.3]]
    for given in (
        {"matrix": [0.7, 0.9993], "offset": [0.2, 1.3]},
        {"matrix": rows},
        {"matrix": [*rows, [0, 0, 1]]},
    ):
        assert worst_error(daemon.compute("affine", input=image, **given), expected) < 1e-5
    assert (
        worst_error(
            daemon.compute("affine", input=image, offset=2), ndimage.shift(image, -2, order=1)
        )
        == 0
    )


def test_a_nan_stays_where_it_has_weight(daemon):
    image = np.ones((5, 5), "f4")
    image[2, 2] = np.nan
    np.testing.assert_array_equal(daemon.compute("affine", input=image), image)
    points = np.array([[np.nan, np.inf, 1e30, 1], [0, 0, 0, 1]], "f4")
    np.testing.assert_array_equal(
        daemon.compute("warp", input=image, coordinates=points), [0, 0, 0, 1]
    )
    assert daemon.compute("warp", input=image, coordinates=points, mode="reflect").tolist() == [
        0,
        1,
        1,
        1,
    ]


@pytest.mark.parametrize("grid_mode", [False, True])
@pytest.mark.parametrize(
    ("shape", "wanted"), [((37, 53), (73, 20)), ((7, 19, 41), (1, 55, 97)), ((4, 6, 1), (12, 3, 2))]
)
def test_resample_matches_zoom(daemon, rng, shape, wanted, grid_mode):
    labels = rng.integers(2**30, 2**31, shape, "i4")
    for order, dtype in ((0, "i4"), (1, "f4")):
        got = daemon.compute(
            "resample", input=labels, shape=wanted, order=order, grid_mode=grid_mode
        )
        expected = ndimage.zoom(
            labels.astype(float),
            np.divide(wanted, shape),
            order=order,
            mode="nearest",
            grid_mode=grid_mode,
        )
        assert got.dtype == dtype and worst_error(got, expected) <= order * 1e-6


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize("shape", SHAPES)
def test_warps_transpose(daemon, rng, shape, order):
    points = (rng.uniform(-0.5, 1.5, (len(shape), 5000)).T * shape).T
    image = rng.standard_normal(shape)
    for mode in ALL_MODES:
        common = {"coordinates": points, "order": order, "mode": mode}
        values = daemon.compute("warp", input=image, **common)
        spread = daemon.compute("warp", input=values, transpose=True, shape=shape, **common)
        assert np.vdot(spread, image) == pytest.approx(
            np.vdot(values.astype(float), values), rel=1e-5
        )
    same = daemon.compute(
        "warp", input=image, coordinates=np.indices(shape), transpose=True, order=order
    )
    assert worst_error(same, image) < 1e-6


@pytest.mark.parametrize(
    ("op", "params", "code", "field"),
    [
        ("affine", {"matrix": [1, 0, 0, 1]}, "shape_mismatch", "matrix"),
        ("affine", {"matrix": [[1, 0], [0]]}, "shape_mismatch", "matrix"),
        ("affine", {"matrix": [[1, 0, 0], [0, 1, 0], [0, 1, 1]]}, "shape_mismatch", "matrix"),
        ("affine", {"matrix": [[1, 0, 0], [0, 1, 0]], "offset": 1}, "invalid_value", "offset"),
        ("affine", {"order": 3}, "invalid_value", "order"),
        ("resample", {"shape": [2, 2, 2]}, "shape_mismatch", "shape"),
        ("warp", {"coordinates": np.ones((4, 4))}, "shape_mismatch", "coordinates"),
        ("warp", {"coordinates": np.ones((3, 4))}, "shape_mismatch", "input"),
        ("warp", {"coordinates": np.ones((2, 4)), "transpose": True}, "shape_mismatch", "input"),
    ],
)
def test_refusals(daemon, refused, op, params, code, field):
    refused(daemon.attempt(op, input=np.ones((9, 9)), **params), 422, code, field)


def test_a_constant_that_float32_would_round_is_refused(daemon, refused):
    reply = daemon.attempt("affine", input=np.ones((3, 3), "u4"), order=0, cval=2**32 - 1)
    refused(reply, 422, "invalid_value", "cval", "float32")
