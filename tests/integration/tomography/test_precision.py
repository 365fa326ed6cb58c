"""precision: "half". Without NVIDIA's matrix units only the fallback can be tested."""

import numpy as np
import pytest

from tests.support import maths
from tests.support.maths import half_turn, relative_error

# Slices, image, width, angles and centre. The counts of views pick each shape of a bundle of rays.
CASES = {
    "close views": (70, (90, 101), 131, half_turn(203), 60.3),
    "fewer views": (17, (129, 64), 97, half_turn(41), 48),
    "scattered views": (64, (75, 150), 160, [0, 45, 90, 135, 200.5, -71, 1e-4], 100.75),
    "tiny": (6, (5, 7), 6, [10, 100, 40], 2.5),
    "axis off the detector": (130, (33, 33), 20, half_turn(50), -4),
}


@pytest.fixture(scope="module")
def matrix_units(daemon):
    if not daemon.get("/v1/device")["matrix_units"]:
        pytest.skip("NO MATRIX UNITS on this device")
    return daemon


def worst_slice(actual, expected, axis=0):
    pairs = zip(np.moveaxis(actual, axis, 0), np.moveaxis(expected, axis, 0), strict=True)
    return max(relative_error(a, e) for a, e in pairs)


@pytest.mark.parametrize("op", ["project", "backproject", "fbp", "sirt"])
def test_the_result_says_what_was_used(daemon, rng, op):
    has_units = daemon.get("/v1/device")["matrix_units"]
    for slices, used in [(2, "single"), (20, "half" if has_units else "single")]:
        data = rng.random((slices, 20, 24) if op == "project" else (20, slices, 24))
        job = daemon.run(op, input=data, precision="half", output="half")
        assert job["result"]["precision"] == used
        assert relative_error(daemon.download("half"), daemon.compute(op, input=data)) < 5e-3


@pytest.mark.parametrize(
    ("slices", "shape", "width", "angles", "center"), CASES.values(), ids=CASES
)
def test_matches_float64_at_any_scale(matrix_units, rng, slices, shape, width, angles, center):
    scales = 10.0 ** rng.integers(-25, 25, slices)
    volume = rng.standard_normal((slices, *shape)) * scales[:, None, None]
    scan = rng.standard_normal((len(angles), slices, width)) * scales[:, None]
    common = {"angles": angles, "center": center, "precision": "half"}
    forward = matrix_units.compute("project", input=volume, width=width, **common)
    assert worst_slice(forward, maths.project(volume, angles, width, center), 1) < 1e-3
    back = matrix_units.compute("backproject", input=scan, size=shape, **common)
    assert worst_slice(back, maths.backproject(scan, angles, shape, center)) < 1e-3
    for mask in (False, True):
        half, single = (
            matrix_units.compute(
                "fbp", input=scan, size=shape, mask=mask, **common | {"precision": p}
            )
            for p in ("half", "single")
        )
        assert worst_slice(half, single.astype(float)) < 1e-3


def test_a_nan_stays_in_its_slice(matrix_units, rng):
    data = rng.random((20, 20, 20))
    data[7, 7, 7] = np.nan
    for op, axis in [("project", 1), ("backproject", 0)]:
        result = np.moveaxis(matrix_units.compute(op, input=data, precision="half"), axis, 0)
        assert np.flatnonzero(np.isnan(result).any((1, 2))).tolist() == [7]


@pytest.mark.parametrize(
    ("op", "bound"), [("tv", 3e-3), ("tgv", 3e-3), ("sirt", 1e-3), ("cgls", 3e-2)]
)
def test_solvers(matrix_units, op, bound):
    source = matrix_units.run("simulate_scan", shape=[90, 24, 128], noise=0.01)["result"]["output"]
    params = {"input": source, "rows": "4:20"}
    job = matrix_units.run(op, precision="half", output="half", **params)
    assert job["warnings"] == []
    assert relative_error(matrix_units.download("half"), matrix_units.compute(op, **params)) < bound
