"""distance_transform and sobel, against SciPy."""

import numpy as np
import pytest
from scipy import ndimage

from tests.support.daemon import Daemon


@pytest.mark.parametrize(
    ("shape", "zeros", "sampling"),
    [
        ((37, 150), 0.01, 1),
        ((1, 40), 0.1, 2.5),
        ((5000, 3), 3e-4, [1, 7]),
        ((23, 31, 140), 0.5, 1),
        ((23, 31, 40), 2e-4, [2.5, 1, 0.3]),
        ((9, 1, 40), 0.02, [1e-6, 1, 2e-6]),
        ((1, 30, 1), 0.1, [1, 2, 3]),
    ],
)
def test_distances_are_scipys(each_daemon, rng, shape, zeros, sampling):
    mask = rng.random(shape) > zeros
    mask.flat[7] = False
    found = each_daemon.compute("distance_transform", input=mask, sampling=sampling)
    np.testing.assert_allclose(found, ndimage.distance_transform_edt(mask, sampling), rtol=1e-6)


def test_distances_reach_across_slabs(tmp_path):
    levels = np.full((150, 160, 170), -0.5, "f4")
    levels[3, 150, 20] = levels[140, 9, 100] = 0
    levels[70, 70] = np.nan
    np.save(tmp_path / "levels.npy", levels)
    with Daemon(tmp_path, "--device-memory=8M") as small:
        source = {"file": str(tmp_path / "levels.npy")}
        small.run("distance_transform", input=source, output={"file": str(tmp_path / "far.npy")})
    expected = ndimage.distance_transform_edt(levels != 0)
    np.testing.assert_allclose(np.load(tmp_path / "far.npy"), expected, rtol=1e-6)


def test_without_a_zero_distances_are_infinite_and_that_is_said(daemon):
    job = daemon.run("distance_transform", input=np.ones((4, 5, 6), "u1"), output="far")
    assert "no zero" in job["warnings"][0] and np.isinf(daemon.download("far")).all()


@pytest.mark.parametrize("mode", ["reflect", "constant", "nearest", "mirror", "wrap"])
@pytest.mark.parametrize(
    ("shape", "axis"), [((19, 33), 0), ((19, 33), -1), ((7, 9, 35), 1), ((1, 9, 5), 2)]
)
def test_sobel_is_scipys(daemon, rng, shape, axis, mode):
    counts, cval = rng.integers(0, 256, shape).astype("u1"), 3 * (mode == "constant")
    found = daemon.compute("sobel", input=counts, axis=axis, mode=mode, cval=cval)
    np.testing.assert_array_equal(found, ndimage.sobel(counts.astype("f4"), axis, None, mode, cval))


def test_sobel_needs_an_axis_that_exists(daemon, refused):
    refused(daemon.attempt("sobel", input=np.ones((4, 4)), axis=2), 422, "invalid_value", "axis")
