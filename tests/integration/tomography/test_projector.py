from dataclasses import dataclass

import numpy as np
import pytest

from tests.support import maths
from tests.support.maths import relative_error

UNORDERED = np.random.default_rng(1).uniform(-400, 400, 37).tolist()
AXES_AND_DIAGONALS = [45.0 * k for k in range(-1, 9)]


@dataclass
class Case:
    rows: int
    shape: tuple
    width: int
    center: float
    angles: list


CASES = {
    "one row": Case(1, (65, 65), 65, 32, maths.half_turn(50)),
    "17 rows, not square": Case(17, (37, 70), 81, 40, maths.half_turn(33)),
    "67 rows, off centre": Case(67, (51, 33), 47, 17.3, maths.half_turn(21)),
    "centre 0": Case(16, (40, 45), 40, 0, UNORDERED),
    "centre 0, one row": Case(1, (45, 40), 41, 0, UNORDERED),
    "unordered": Case(17, (64, 64), 96, 50.75, UNORDERED),
    "axes and diagonals": Case(18, (64, 96), 100, 49.5, AXES_AND_DIAGONALS),
    "axis off the detector": Case(17, (90, 80), 20, -14.2, UNORDERED),
    "image inside detector": Case(17, (5, 3), 150, 100.1, UNORDERED),
    "one pixel": Case(17, (1, 1), 1, 0.2, [20.0]),
    "steep views only": Case(17, (33, 35), 35, 17, [80.0, 90.0, 100.0]),
    "wide": Case(17, (9, 2100), 2300, 1100.4, [0.3, 29.0, 61.0, 134.0, 179.0]),
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_pair_matches_joseph_and_is_adjoint(each_daemon, rng, case):
    volume = rng.standard_normal((case.rows, *case.shape), "f4")
    scan = rng.standard_normal((len(case.angles), case.rows, case.width), "f4")
    common = {"angles": case.angles, "center": case.center}
    forward = each_daemon.compute("project", input=volume, width=case.width, **common)
    back = each_daemon.compute("backproject", input=scan, size=case.shape, **common)

    assert relative_error(forward, maths.project(volume, width=case.width, **common)) < 2e-5
    assert relative_error(back, maths.backproject(scan, shape=case.shape, **common)) < 2e-5
    # With y = Ax both products are |Ax|², so nothing cancels and the bound is truly relative.
    again = each_daemon.compute("backproject", input=forward, size=case.shape, **common)
    assert np.vdot(again.astype(float), volume) == pytest.approx(
        np.vdot(forward.astype(float), forward), rel=1e-5
    )
    mismatch = np.vdot(forward.astype(float), scan) - np.vdot(back.astype(float), volume)
    assert abs(mismatch) < 1e-5 * np.linalg.norm(forward)


@pytest.mark.parametrize("rows", [3, 20])
def test_each_row_may_have_its_own_centre(each_daemon, rng, rows):
    volume = rng.random((rows, 30, 34), "f4")
    centers = (15 + 0.37 * np.arange(rows)).tolist()
    scan = each_daemon.compute("project", input=volume, angles=UNORDERED, center=centers)
    back = each_daemon.compute("backproject", input=scan, angles=UNORDERED, center=centers)
    for row, center in enumerate(centers):
        one = slice(row, row + 1)
        assert (
            relative_error(scan[:, one], maths.project(volume[one], UNORDERED, 34, center)) < 1e-5
        )
        expected = maths.backproject(scan[:, one], UNORDERED, (34, 34), center)
        assert relative_error(back[one], expected) < 1e-5


def test_projection_of_discs_is_the_analytic_one(daemon):
    discs = maths.speckled_object(60)
    angles = maths.half_turn(45)
    sinogram = daemon.compute("project", input=maths.disc_image(discs, 128), angles=angles)
    assert relative_error(sinogram, maths.disc_sinogram(discs, angles, 128, 63.5)) < 0.005


def test_defaults_and_two_axes(daemon, rng):
    image = rng.integers(0, 200, (20, 31), "u1")
    job = daemon.run("project", input=image, output="sinogram")
    assert job["params"]["angles"] == {"start": 0, "stop": 180, "count": 31, "endpoint": False}
    assert (job["params"]["width"], job["result"]["center"]) == (31, 15)
    expected = maths.project(image[None], maths.half_turn(31), 31, 15)[:, 0]
    assert relative_error(daemon.download("sinogram"), expected) < 1e-5
    assert daemon.compute("backproject", input="sinogram").shape == (31, 31)


def test_strided_views_of_an_array(each_daemon, rng):
    volume = rng.random((40, 30, 50), "f4")
    each_daemon.upload("volume", np.asfortranarray(volume))
    source = {"array": "volume", "select": "::-2,3:,::2"}
    scan = each_daemon.compute("project", input=source, angles=UNORDERED)
    assert relative_error(scan, maths.project(volume[::-2, 3:, ::2], UNORDERED, 25, 12)) < 1e-5


def test_nan_stays_in_its_slice_and_its_job(each_daemon, rng):
    volume = rng.random((17, 24, 24), "f4")
    poisoned = volume.copy()
    poisoned[4] = np.nan
    for op in ("project", "backproject"):
        data = poisoned if op == "project" else poisoned.transpose(1, 0, 2)
        spoiled = np.isnan(each_daemon.compute(op, input=data))
        assert np.flatnonzero(spoiled.any((0, 2) if op == "project" else (1, 2))).tolist() == [4]
    assert np.isfinite(each_daemon.compute("project", input=volume)).all()
