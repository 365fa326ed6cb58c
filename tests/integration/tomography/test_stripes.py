import numpy as np
import pytest

from tests.bench.corrections import ring_shares
from tests.support import maths, rings, textures
from tests.support.beams import Beam
from tests.support.maths import half_turn, relative_error
from tests.support.scans import Scan

METHODS = ["sort", "all"]


def simulate(daemon, shape, **params):
    return daemon.run("simulate_scan", shape=shape, **params)["result"]["output"]


@pytest.fixture
def sinogram(rng):
    exact = maths.disc_sinogram(maths.speckled_object(220), half_turn(401), 500, 249.5) / 400
    return exact + rng.normal(0, 0.002, exact.shape)


def ring_errors(daemon, clean, striped, **params):
    """Without and with the removal."""
    truth = daemon.compute("fbp", input=clean)
    return [relative_error(daemon.compute("fbp", input=striped, **p), truth) for p in ({}, params)]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [[360, 3, 256], [500, 2, 545]])
@pytest.mark.parametrize("noise", [0, 0.005])
def test_simulated_scans(daemon, method, shape, noise):
    params = {"center": (shape[2] - 1) / 2}
    clean, striped = (simulate(daemon, shape, noise=noise, stripes=s) for s in (0, 0.05))
    truth = daemon.compute("fbp", input=clean, **params)

    def error(source, stripes):
        return relative_error(daemon.compute("fbp", input=source, stripes=stripes, **params), truth)

    assert error(striped, method) < error(striped, "none") / 5
    assert error(clean, method) < 0.02


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "discs",
    [
        maths.speckled_object(110),
        [(1, 0, 0, 100)],
        [(1, 3, 1, 100), (-1, 3, 1, 80)],
        [(0.003, 0, 0, 100), (0.012, 4, 0, 15)],
    ],
    ids=["speckled", "rod", "tube", "inclusion"],
)
def test_exact_sinograms_are_left_alone(daemon, method, discs):
    exact = maths.disc_sinogram(discs, half_turn(300), 256, 127.5)
    assert ring_errors(daemon, exact, exact, stripes=method)[1] < 0.02


def test_every_column_a_little_off(each_daemon, sinogram, rng):
    striped = sinogram + rng.normal(0, 0.01, 500)
    before, after = ring_errors(each_daemon, sinogram, striped, stripes="sort")
    assert after < before / 5


def test_all_takes_dead_wild_and_wide_stripes(each_daemon, sinogram, rng):
    striped = sinogram.copy()
    striped[:, [140, 301, 302]] = 0.4
    striped[:, 200] += rng.normal(0, 0.2, 401)
    striped[:, 330:368] += 0.06
    before, after = ring_errors(each_daemon, sinogram, striped, stripes="all")
    assert after < before / 10
    assert after < ring_errors(each_daemon, sinogram, striped, stripes="sort")[1] / 3


def test_the_window_sets_how_wide_a_stripe_may_be(daemon, sinogram):
    striped = sinogram.copy()
    striped[:, 300:340] += 0.06
    before, after = ring_errors(daemon, sinogram, striped, stripes="sort", stripe_window=71)
    assert after < before / 5 < ring_errors(daemon, sinogram, striped, stripes="sort")[1]


@pytest.mark.parametrize("views", [1, 15, 17, 100, 257, 1300])
def test_the_order_of_the_views_does_not_matter(each_daemon, rng, views):
    scan = rng.random((views, 3, 37)) + rng.normal(0, 0.3, 37)
    order = rng.permutation(views)
    straight = each_daemon.compute("prepare", input=scan, stripes="sort")
    np.testing.assert_array_equal(
        each_daemon.compute("prepare", input=scan[order], stripes="sort"), straight[order]
    )
    assert np.diff(straight.mean(0)).std() < np.diff(scan.mean(0)).std() / 2


@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (5, 3), (40, 4), (3, 2, 19)])
def test_a_window_larger_than_the_image(each_daemon, rng, shape):
    values = each_daemon.compute(
        "prepare", input=rng.random(shape), stripes="all", stripe_window=999
    )
    assert np.abs(values).max() < 3


def test_a_column_that_is_off_only_where_it_is_dark(daemon, sinogram):
    striped = sinogram.copy()
    striped[:, 180] += 0.5 * np.maximum(sinogram[:, 180] - np.median(sinogram[:, 180]), 0)
    before, after = ring_errors(daemon, sinogram, striped, stripes="sort")
    assert after < before / 2


def test_stripes_with_soft_edges(daemon, sinogram):
    bumps = sum(0.05 * np.exp(-0.5 * ((np.arange(500) - x) / 1.5) ** 2) for x in (120, 190, 370))
    before, after = ring_errors(daemon, sinogram, sinogram + bumps, stripes="sort")
    assert after < before / 2


@pytest.mark.parametrize("kind", ["tissue", "discs"])
def test_strong_takes_blurred_drifting_and_broad_stripes(daemon, kind):
    rays = textures.scanned(daemon, textures.fine_sample(kind, 3, 384, 9), np.arange(360) / 2)[1]
    shares = ring_shares(daemon, -np.log(textures.with_photons(np.exp(-rays), 2e4)), seed=9)
    assert shares.pop("none") < 0.02 and max(shares.values()) < 0.4


def test_strong_takes_sharp_and_dead_columns_and_very_broad_stripes(each_daemon, rng):
    exact = maths.disc_sinogram(maths.speckled_object(320), half_turn(240), 700, 349.5) / 500
    clean = exact + rng.normal(0, 0.002, exact.shape)
    sharp = clean + rng.normal(0, 0.01, 700)
    sharp[:, [140, 501]] = 0.4
    broad = clean + 0.15 * np.exp(-0.5 * ((np.arange(700) - 480) / 16) ** 2)
    for striped in sharp, broad:
        before, after = ring_errors(each_daemon, clean, striped, stripes="strong")
        assert after < 0.35 * before


THIN_TUBES = [(0.3, 20, 0), (0, 60, 0.3)]  # off the axis, radius, filling
# Their walls pass through the axis, or nearly: x, y, outer and inner radius.
CROSSING_TUBES = [(14, 0, 12, 7), (8, 0, 12, 4), (12, 0, 20, 12), (0, 37, 45, 37)]


@pytest.mark.parametrize("turn", [180, pytest.param(360, marks=pytest.mark.slow)])
def test_tubes_and_rods_near_the_axis_are_spared(daemon, rng, turn):
    params = {"angles": (np.arange(360) * turn / 360).tolist(), "center": 130.2}
    places = [(0, y) for y in (0, 0.3, 2, 3, 5, 7, 9, 13)] + [(7, 7), (6, 0)]
    shapes = [[(1, *at, 100), (-1, *at, inner)] for at in places for inner in (95, 80, 1)]
    shapes += [[(1, 0, y, r), (fill - 1, 0, y, r - 5)] for y, r, fill in THIN_TUBES]
    shapes += [[(1, x, y, r), (-1, x, y, bore)] for x, y, r, bore in CROSSING_TUBES]
    rays = np.stack([maths.disc_sinogram(s, params["angles"], 256, 130.2) for s in shapes], 1)
    scan = rays / rays.max((0, 2), keepdims=True) + rng.normal(0, 0.01, rays.shape)
    plain = daemon.compute("fbp", input=scan, **params)
    for method in (*METHODS, "strong"):
        errors = list(
            map(relative_error, daemon.compute("fbp", input=scan, stripes=method, **params), plain)
        )
        assert max(errors[:30:3] + errors[30:]) < 0.01, method  # the thin tubes
        assert max(errors) < 0.02, method


def test_the_ridges_of_a_still_capillary_are_not_taken_for_erratic_columns(daemon, rng):
    rays = maths.disc_sinogram([(1, 0, 0, 10), (-1, 0, 0, 2)], half_turn(90), 64, 31.2)
    scan = rays / rays.max() + rng.normal(0, 0.01, rays.shape)
    assert (
        abs(daemon.compute("prepare", input=scan, stripes="strong", center=31.2) - scan).max()
        < 0.02
    )


def test_strong_follows_a_tilted_axis_in_any_rows_and_order_of_views(daemon, rng):
    scan = Scan(rows=40, width=160, center=77.4, radius=70, tilt_deg=3, sample="spheres")
    clean, order = (
        scan.line_integrals() + rng.normal(0, 0.003, (180, 40, 160)),
        np.arange(180)[::-1],
    )
    striped = clean + rings.soft_stripes("blurred", clean.shape)
    given = {"center": 77.4, "tilt_deg": 3, "stripes": "strong"}
    whole = daemon.compute("fbp", input=striped, **given)
    truth, plain = (
        daemon.compute("fbp", input=s, **given | {"stripes": "none"}) for s in (clean, striped)
    )
    assert relative_error(whole, truth) < 0.4 * relative_error(plain, truth)
    some = daemon.compute(
        "fbp", input=striped[order], angles=order.tolist(), slices="30:34", **given
    )
    assert relative_error(some, whole[30:34]) < 1e-3


def test_strong_needs_angles(daemon, refused):
    scan = {
        "input": np.ones((12, 4, 16)),
        "stripes": "strong",
        "vectors": Beam(np.arange(12.0)).vectors(),
    }
    refused(daemon.attempt("sirt", **scan), 422, "invalid_value", "stripes", "vectors")


def test_each_row_stands_alone(each_daemon, rng):
    scan = rng.normal(0, 0.01, (60, 24, 48)) + rng.normal(0, 0.02, (24, 48))
    together = each_daemon.compute("prepare", input=scan, stripes="all")
    reversed_rows = each_daemon.compute("prepare", input=scan[:, ::-1], stripes="all")
    np.testing.assert_array_equal(reversed_rows[:, ::-1], together)
