"""beam_hardening."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support import textures
from tests.support.beams import Beam, nested_balls
from tests.support.hardening import cupping, hardened
from tests.support.maths import relative_error
from tests.support.shaking import shaken

CONE = Beam(np.arange(72) * 5.0, rows=16, width=64, center=31.5, center_row=7.5, source=150)


def noisy(rays):
    return -np.log(textures.with_photons(np.exp(-rays), 1e4))


def test_a_given_polynomial_follows_the_logarithm(each_daemon, rng):
    counts, flat = rng.uniform(100, 900, (5, 3, 37)), np.full((1, 3, 37), 1000.0)
    factors = [1.1, 0.2, -0.03, 0.01, 0, 0, 1e-4, 1e-5]
    found = each_daemon.compute("prepare", input=counts, flats=flat, beam_hardening=factors)
    expected = np.polynomial.polynomial.polyval(-np.log(counts / 1000), [0, *factors])
    np.testing.assert_allclose(found, expected, rtol=1e-5)
    slices = each_daemon.compute("fbp", input=counts, flats=flat, beam_hardening=factors)
    assert relative_error(slices, each_daemon.compute("fbp", input=expected)) < 1e-5


@pytest.mark.parametrize(
    ("kind", "rows"),
    [("grains", 12), ("discs", 12), pytest.param("tissue", 64, marks=pytest.mark.slow)],
)
def test_cupping_is_fitted_and_a_scan_without_it_stays(daemon, kind, rows):
    rays = textures.scanned(daemon, textures.fine_sample(kind, rows, 128, 4), np.arange(180.0))[1]
    truth = daemon.compute("fbp", input=rays)
    scan = noisy(hardened(rays, 0.6))
    before, after = (
        cupping(daemon.compute("fbp", input=scan, beam_hardening=how), truth)
        for how in ([1], "auto")
    )
    assert before > 0.06 and abs(after) < 0.02
    plain, fitted = (
        daemon.compute("fbp", input=noisy(rays), beam_hardening=how) for how in ([1], "auto")
    )
    assert relative_error(fitted, plain) < 0.005


def test_a_cones_file_gets_numbers_that_serve_again(daemon, write_scan):
    beam = replace(CONE, width=100, center=49.5, source=240)
    rays = beam.line_integrals(nested_balls(47)) / 80
    params = {"cone": beam.params()["cone"], "slices": "6:10"}
    truth = daemon.compute("fbp", input=rays, **params)
    counts = 1e4 * np.exp(-noisy(hardened(rays, 0.6)))
    scan = write_scan(counts, data_white=np.full((1, 16, 100), 1e4), theta=CONE.degrees)
    job = daemon.run("fbp", input=scan, beam_hardening="auto", output="fitted", **params)
    fitted = daemon.download("fitted")
    assert cupping(daemon.compute("fbp", input=scan, **params), truth) > 0.07
    assert abs(cupping(fitted, truth)) < 0.02
    again = daemon.compute(
        "fbp", input=scan, beam_hardening=job["result"]["beam_hardening"], **params
    )
    np.testing.assert_array_equal(again, fitted)


@pytest.mark.slow
def test_a_shaky_scan_is_aligned_first(daemon):
    beam = replace(CONE, degrees=np.arange(90) * 2.0, source=np.inf, width=80, center=39.5, rows=24)
    rays = replace(beam, shifts=shaken(90) / 2).line_integrals(nested_balls(32)) / 40
    auto = {"shifts": "auto", "beam_hardening": "auto"}
    truth = daemon.compute("fbp", input=rays, shifts="auto")[6:10]
    assert (
        abs(cupping(daemon.compute("fbp", input=hardened(rays, 0.6), **auto)[6:10], truth)) < 0.02
    )


def test_what_cannot_be_corrected_is_named(daemon, refused, rng):
    rays = replace(CONE, source=np.inf).line_integrals(nested_balls(60)) / 80
    reply = daemon.attempt("fbp", input=rays, angles={"stop": 360}, beam_hardening="auto")
    refused(reply, 422, "ambiguous_scan", "beam_hardening", "reaches past")
    rays = textures.scanned(daemon, textures.fine_sample("foam", 4, 64, 4), np.arange(90) * 2.0)[1]
    scan = hardened(rays, 0.6) + rng.normal(0, 0.1, rays.shape)
    reply = daemon.attempt("fbp", input=scan, beam_hardening="auto")
    refused(reply, 422, "ambiguous_scan", "beam_hardening", "uneven")
    reply = daemon.attempt("prepare", input=rays, flats=2, minus_log=False, beam_hardening=[1, 0.1])
    refused(reply, 422, "invalid_value", "beam_hardening", "minus_log")
    reply = daemon.attempt("prepare", input=rays, beam_hardening=[0, 1, 0.1])
    refused(reply, 400, "malformed_value", "beam_hardening", "factor of p")
