"""Flats for a beam whose pattern moves."""

import numpy as np
import pytest
from scipy import ndimage

from tests.support import textures
from tests.support.daemon import Daemon
from tests.support.maths import relative_error

ROWS, WIDTH, VIEWS, DARK = 64, 128, 60, 100
EIGEN = {"flat_timing": "eigen", "flux": "none"}


def beams(rng, count, wobble):
    """Bands as a multilayer makes them, which move up and down, and blotches that move sideways."""
    pattern = np.random.default_rng(1).standard_normal((2, ROWS, WIDTH))
    bands, blotches = (
        ndimage.gaussian_filter(p, s) for p, s in zip(pattern, [(2, 20), 4], strict=True)
    )
    return np.array(
        [
            2e4
            * (1 + 0.12 * ndimage.shift(bands / bands.std(), (down, 0), mode="nearest"))
            * (1 + 0.08 * ndimage.shift(blotches / blotches.std(), (0, 2 * right), mode="nearest"))
            for down, right in rng.normal(0, wobble, (count, 2))
        ]
    )


@pytest.fixture
def make_scan(daemon, write_scan, rng):
    def make(kind, wobble):
        degrees = np.arange(VIEWS) * 3.0
        rays = textures.scanned(daemon, textures.fine_sample(kind, ROWS, WIDTH, 2), degrees)[1]
        flats = rng.poisson(beams(rng, 30, wobble)) + DARK
        flats[7] = DARK  # The shutter was closed.
        counts = rng.poisson(beams(rng, VIEWS, wobble) * np.exp(-rays)) + DARK
        darks = np.full((2, ROWS, WIDTH), DARK, "u2")
        scan = write_scan(
            counts.astype("u2"), data_white=flats.astype("u2"), data_dark=darks, theta=degrees
        )
        return scan, rays

    return make


@pytest.mark.parametrize("kind", ["grains", "discs"])
def test_a_moving_pattern_is_taken_out(daemon, make_scan, kind):
    scan, rays = make_scan(kind, wobble=0.8)
    job = daemon.run("prepare", input=scan, output="eigen", **EIGEN)
    noise = np.sqrt(np.mean(np.exp(rays)) / 2e4)
    assert 2 <= job["result"]["eigenflats"] <= 8
    assert (daemon.download("eigen") - rays).std() < 1.6 * noise
    assert (daemon.compute("prepare", input=scan, flux="none") - rays).std() > 3 * noise


def test_rows_slabs_and_series_agree_with_the_whole(daemon, make_scan, folder):
    scan = make_scan("discs", wobble=0.8)[0]
    given = EIGEN | {"input": scan, "center": (WIDTH - 1) / 2}
    lines = daemon.compute("prepare", **given)
    np.testing.assert_allclose(
        daemon.compute("prepare", rows="5:9", **given), lines[:, 5:9], atol=1e-6
    )
    with Daemon(folder, "--device-memory=3M") as small:
        np.testing.assert_allclose(small.compute("prepare", **given), lines, atol=1e-5)
    series = daemon.compute("fbp", views_per_volume=50, volume_step=10, views=":", **given)
    later = daemon.compute("fbp", input=lines[10:], angles=(np.arange(10, VIEWS) * 3.0).tolist())
    assert relative_error(series[1], later) < 1e-3


def test_a_steady_beam_gets_the_mean_flat(daemon, make_scan, refused):
    scan = make_scan("discs", wobble=0)[0]
    job = daemon.run("prepare", input=scan, output="eigen", **EIGEN)
    assert job["result"]["eigenflats"] == 0 and any(
        "only by their noise" in w for w in job["warnings"]
    )
    mean = daemon.compute("prepare", input=scan, flux="none", flat_timing="mean")
    np.testing.assert_array_equal(daemon.download("eigen"), mean)
    reply = daemon.attempt("prepare", input=scan, flats=2e4, **EIGEN)
    refused(reply, 422, "invalid_value", "flat_timing", "many flats")
