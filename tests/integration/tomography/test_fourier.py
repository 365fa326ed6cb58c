"""The Fourier method, against its defining sum, against closed forms and against `direct`."""

import numpy as np
import pytest

from tests.support.daemon import Daemon
from tests.support.maths import (
    centred,
    disc_image,
    disc_sinogram,
    half_turn,
    radii,
    relative_error,
    speckled_object,
)

FOURIER = {"method": "fourier"}
VIEWS = {
    "even": half_turn(240),
    "uneven": np.sort(np.random.default_rng(0).uniform(0, 360, 300)).tolist(),
    "golden": (np.arange(233) * 180 * (np.sqrt(5) - 1) / 2).tolist(),
}


def summed_waves(sinogram, angles, center, shape, length=2048):
    """Backprojection as docs/internals.md defines it, with no grid."""
    k = np.arange(-int(0.7 * length), int(0.7 * length) + 1)
    f = k / length
    t = np.clip((0.7 - abs(f)) / 0.15, 0, 1)
    fade = t**3 * (10 - 15 * t + 6 * t**2)
    image = np.zeros(shape)
    for view, angle in zip(sinogram.astype(float), np.radians(angles), strict=True):
        cos, sin = np.cos(angle), np.sin(angle)
        gain = fade * np.sinc(f * max(abs(cos), abs(sin))) ** 2 / length
        waves = np.fft.fft(view, length)[k % length] * gain
        down = np.exp(2j * np.pi * np.outer(center - centred(shape[0]) * sin, f))
        image += (down * waves @ np.exp(2j * np.pi * np.outer(f, centred(shape[1]) * cos))).real
    return image


@pytest.mark.parametrize(
    ("rows", "shape", "width", "center"),
    [
        (1, (32, 32), 32, 15),
        (17, (33, 20), 45, 30),
        (6, (256, 230), 301, 150),
        (2, (5, 300), 11, -20),
        (7, (9, 8), 400, 310),  # Most columns miss the slice.
    ],
)
def test_both_directions_are_the_sum_of_waves(each_daemon, rng, rows, shape, width, center):
    angles = [0, 90, 45, 180, *rng.uniform(-360, 360, 3)]
    centers = center + rng.uniform(-3, 3, rows)
    geometry = FOURIER | {"angles": angles, "angle_unit": "deg", "center": centers.tolist()}
    scan = rng.standard_normal((len(angles), rows, width), "f4")
    volume = rng.standard_normal((rows, *shape), "f4")
    smeared = each_daemon.compute("backproject", input=scan, size=shape, **geometry).astype(float)
    for row in {0, rows - 1}:
        exact = summed_waves(scan[:, row], angles, centers[row], shape)
        assert relative_error(smeared[row], exact) < 1.5e-4
    views = each_daemon.compute("project", input=volume, width=width, **geometry).astype(float)
    assert abs(np.vdot(views, scan) - np.vdot(smeared, volume)) < 1e-5 * np.linalg.norm(views)


@pytest.mark.parametrize("noise", [0, 0.02])
@pytest.mark.parametrize(("views", "width"), [("even", 160), ("uneven", 151), ("golden", 187)])
def test_fbp_is_as_near_the_truth_as_direct(daemon, rng, views, width, noise):
    discs, center = speckled_object(0.45 * width), width / 2 + 1.3
    sinogram = disc_sinogram(discs, VIEWS[views], width, center)
    sinogram += noise * sinogram.max() * rng.standard_normal(sinogram.shape)
    given = {"input": sinogram, "angles": VIEWS[views], "center": center}
    truth = disc_image(discs, width)
    fourier, direct = (daemon.compute("fbp", method=m, **given) for m in ("fourier", "direct"))
    assert relative_error(fourier, truth) < 1.03 * relative_error(direct, truth)
    inside = radii(truth.shape) < 0.3 * width
    assert fourier[inside].mean() == pytest.approx(direct[inside].mean(), rel=2e-3)
    assert noise or fourier[inside].mean() == pytest.approx(truth[inside].mean(), rel=2e-3)


def test_projections_are_as_near_the_truth_as_direct(daemon):
    discs = speckled_object(70)
    truth = disc_sinogram(discs, VIEWS["golden"], 171, 83.4)
    given = {"input": disc_image(discs, 151), "angles": VIEWS["golden"], "width": 171}
    fourier, direct = (
        daemon.compute("project", method=m, center=83.4, **given) for m in ("fourier", "direct")
    )
    assert relative_error(fourier, truth) < 1.03 * relative_error(direct, truth)
    assert np.allclose(fourier.sum(1), given["input"].sum(), rtol=1e-4)


@pytest.mark.parametrize(
    ("op", "params"),
    [
        ("tv", {"lambda_": 30}),
        ("tgv", {"lambda_": 30}),
        ("cgls", {"iterations": 8}),
        ("sirt", {"iterations": 50}),
    ],
)
def test_solvers_are_as_near_the_truth_as_direct(daemon, rng, op, params):
    discs, angles = speckled_object(28), half_turn(60)
    sinogram = disc_sinogram(discs, angles, 101, 49) + rng.standard_normal((60, 101))
    given = params | {"input": sinogram, "center": 49, "size": 63}  # Some rays miss the slice.
    fourier, direct = (daemon.compute(op, method=m, **given) for m in ("fourier", "direct"))
    truth = disc_image(discs, 63)
    assert relative_error(fourier, truth) < 1.03 * relative_error(direct, truth)
    assert relative_error(fourier, direct) < 0.04  # They pass different parts of the noise.


def test_a_row_is_the_same_alone_and_at_any_budget(daemon, tmp_path, rng):
    """The centres are so far apart that a row alone takes a shorter transform."""
    centers = np.linspace(60, 105, 35)
    scan = rng.standard_normal((150, 35, 160), "f4")
    scan[:, 2] *= 1e25
    volume = daemon.compute("fbp", input=scan, center=centers.tolist(), **FOURIER)
    for row in (1, 3, 15, 34):
        alone = daemon.compute("fbp", input=scan[:, row], center=centers[row], **FOURIER)
        assert relative_error(volume[row], alone) < 1e-4
    with Daemon(tmp_path, "--device-memory=3M") as small:
        tight = small.compute("fbp", input=scan, center=centers.tolist(), **FOURIER)
    assert (
        max(relative_error(*pair) for pair in zip(tight, volume.astype(float), strict=True)) < 1e-5
    )


@pytest.mark.parametrize("op", ["project", "backproject"])
def test_nan_stays_in_its_slice(both_daemons, rng, op):
    axis = 0 if op == "project" else 1
    given = rng.standard_normal((20, 20, 20), "f4")
    clean = both_daemons.compute(op, input=given, **FOURIER)
    np.moveaxis(given, axis, 0)[[4, 17], 9, 9] = np.nan, np.inf
    spoiled = both_daemons.compute(op, input=given, **FOURIER)
    assert np.array_equal(*(np.delete(a, [4, 17], 1 - axis) for a in (clean, spoiled)))


@pytest.mark.slow
def test_a_detector_of_16384_columns(both_daemons):
    discs = [(1, 5000, 0, 40), (2, -7000, 2, 90)]
    given = {"input": disc_sinogram(discs, half_turn(8), 16384, 8200.3), "center": 8200.3}
    given |= {"size": [8, 16384], "mask": False}
    fourier, direct = (
        both_daemons.compute("fbp", method=m, **given) for m in ("fourier", "direct")
    )
    assert relative_error(fourier, direct) < 0.02


def test_auto_looks_at_the_sizes_alone(daemon):
    def method(op, views, rows, width, **params):
        scan = np.ones((views, rows, width), "f4")
        return daemon.run(op, input=scan, output="out", **params)["result"]["method"]

    assert {method("fbp", 180, rows, 256) for rows in (1, 20)} == {"fourier"}
    assert {method(op, 180, 1, 256, iterations=1) for op in ("cgls", "sirt")} == {
        "fourier",
        "direct",
    }
    assert method("center_sweep", 180, 1, 256) == "fourier"
    assert method("backproject", 180, 1, 256) == method("fbp", 20, 1, 256) == "direct"
    assert method("fbp", 180, 1, 48) == method("fbp", 180, 1, 256, precision="half") == "direct"


def test_a_kept_plan_serves_only_its_own_geometry(daemon, rng):
    sinogram = rng.standard_normal((5, 24), "f4")
    for angles in ([0, 30, 60, 90, 120], [0, 30, 60, 90, 121]):
        for shape in ((20, 24), (24, 20), (24, 19)):
            given = FOURIER | {"input": sinogram, "angles": angles, "size": shape}
            daemon.run("fbp", output="out", **given)
            exact = summed_waves(sinogram, angles, 11.5, shape, 512)
            assert relative_error(daemon.compute("backproject", **given), exact) < 1.5e-4


def test_centres_too_far_apart_are_refused(daemon, refused):
    reply = daemon.attempt("project", input=np.ones((2, 4, 4)), center=[0, 190000], **FOURIER)
    refused(reply, 413, "too_large", "method", "direct")
