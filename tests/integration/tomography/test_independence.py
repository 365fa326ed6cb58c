"""Slices that are not coupled owe nothing to each other, whatever their neighbours hold."""

import numpy as np
import pytest

from tests.integration.tomography.test_sparse import upload_matrix
from tests.integration.tomography.test_variation import joseph, wavy_scan
from tests.support import minimisers
from tests.support.maths import half_turn, relative_error

ANGLES, SIZE = half_turn(15), 24
GEOMETRY = {"center": 11.5, "mask": False}
# Those of the rows that are compared with a solve alone: two groups of lanes, and all scales.
SCALES = {0: 1, 2: 1e-2, 4: 1e3, 6: 1e-20, 8: 1e20, 17: 1}


def uneven_scan():
    scan = wavy_scan(ANGLES, 18, SIZE, 0.01)[0]
    for row, scale in SCALES.items():
        scan[:, row] *= scale
    scan[5, [1, 3, 5, 7, 9], 10] = 2**32, 3e38, -3e38, np.nan, np.inf
    return scan


@pytest.mark.parametrize("has_matrix", [False, True])
@pytest.mark.parametrize(
    ("op", "params"),
    [
        ("sirt", {"tolerance": 0.01}),
        ("cgls", {"iterations": 5}),
        ("tv", {"lambda_": 1}),
        ("tgv", {"lambda_": 1, "iterations": 40}),
    ],
)
def test_a_slice_of_a_volume_is_that_slice_solved_alone(daemon, op, params, has_matrix):
    scan = uneven_scan()
    matrix = upload_matrix(daemon, joseph(ANGLES, SIZE)) if has_matrix else None
    params = params | GEOMETRY | {"matrix": matrix}
    volume = daemon.compute(op, input=scan, **params)
    for row in SCALES:
        alone = daemon.compute(op, input=scan[:, row], **params)
        assert relative_error(volume[row], alone.astype(float)) < 1e-3, row


@pytest.mark.parametrize("rows", [[0, 1], range(18)])
def test_tv_reaches_each_slices_minimiser(each_daemon, rows):
    """Every variant of the view filter must give each slice its own step."""
    scan = uneven_scan()[:, list(rows)[::-1]]
    volume = each_daemon.compute("tv", input=scan, lambda_=1, **GEOMETRY)
    penalties = minimisers.total_variation((SIZE, SIZE), 1)
    best = minimisers.minimise(joseph(ANGLES, SIZE), scan[:, -1], penalties)
    assert relative_error(volume[-1].ravel(), best) < 0.005
    alone = each_daemon.compute("tv", input=scan[:, -1], lambda_=1, **GEOMETRY)
    assert relative_error(volume[-1], alone) < 2e-4


@pytest.mark.parametrize(
    "spoiled", [np.s_[5, 6, 10], np.s_[:, 0, 10], np.s_[:, 6]], ids=["sample", "pixel", "row"]
)
def test_a_spoiled_row_does_not_choose_lambda(daemon, spoiled):
    scan = wavy_scan(half_turn(24), 13, 48, 0.01)[0]
    scan[:, :3] = 0
    clean = daemon.run("tv", input=scan, center=23.5)["result"]["lambda"]
    scan[spoiled] = 2**32
    found = daemon.run("tv", input=scan, center=23.5)["result"]["lambda"]
    assert found == pytest.approx(clean, rel=0.25)


@pytest.mark.parametrize("op", ["fbp", "project", "backproject"])
def test_a_bad_value_stays_in_its_slice(each_daemon, rng, op):
    data = rng.random((18, 18, 18))
    into, out_of = (0, 1) if op == "project" else (1, 0)
    clean = each_daemon.compute(op, input=data, center=8.5)
    bad = [1, 3, 5, 16]
    np.moveaxis(data, into, 0)[bad, 7, 7] = 2**32, 3e38, np.nan, np.inf
    found = each_daemon.compute(op, input=data, center=8.5)
    np.testing.assert_array_equal(np.delete(found, bad, out_of), np.delete(clean, bad, out_of))


@pytest.mark.parametrize("op", ["denoise_tv", "denoise_tgv"])
def test_an_uncoupled_denoiser_takes_each_slice_alone(both_daemons, rng, op):
    volume = rng.standard_normal((4, 150, 21)) * np.reshape([1, 1e6, 1, 0.1], (4, 1, 1))
    volume[2, 5, 5] = 2**32
    params = {"lambda_": 0.3, "couple_slices": False}
    together = both_daemons.compute(op, input=volume, **params)
    for given, got in zip(volume, together, strict=True):
        np.testing.assert_array_equal(got, both_daemons.compute(op, input=given, **params))


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_one_odd_slice_does_not_set_the_noise(daemon, rng, scale):
    volume = rng.standard_normal((3, 100, 100))
    volume[1] *= scale
    job = daemon.run("denoise_tv", input=volume, couple_slices=False, iterations=1)
    assert job["result"]["noise"] == pytest.approx(1, rel=0.1)
