"""align, and "shifts": "auto"."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile
from scipy import ndimage

from tests.support.beams import Beam
from tests.support.daemon import Daemon
from tests.support.hardening import hardened
from tests.support.maths import radii, relative_error
from tests.support.shaking import moved, rod_of_beads, shaken, shift_errors
from tests.support.textures import fine_sample, halved, scanned

PARALLEL = Beam(np.arange(90) * 2.0, rows=32, width=72, center=36.7, center_row=15.5, source=np.inf)
SINOGRAM = replace(PARALLEL, rows=1, center_row=0)
CONE = Beam(np.arange(60) * 6.0, rows=28, width=48, center=24.2, center_row=13.5, source=120)


def shaky(beam, seed=0):
    """The frames with 1 % noise, and their shifts."""
    shifts = shaken(len(beam.degrees), seed) * [beam.rows > 1, 1]
    frames = replace(beam, shifts=shifts).line_integrals(balls_for(beam))
    noise = np.random.default_rng(seed).normal(0, 0.01 * frames.max(), frames.shape)
    return ((frames + noise) / beam.width).astype("f4"), shifts


def balls_for(beam):
    return rod_of_beads(0.36 * beam.width, 1.2 * max(beam.rows, 8), 30)


@pytest.mark.parametrize(
    ("beam", "seed"),
    [(PARALLEL, 0), (SINOGRAM, 1), (CONE, 3)],
    ids=["parallel", "sinogram", "cone"],
)
def test_jitter_and_drift_are_found(daemon, beam, seed):
    frames, shifts = shaky(beam, seed)
    params = beam.params() if beam is CONE else {"center": beam.center}
    found = daemon.compute("align", input=frames, **params)
    assert shift_errors(found, shifts, beam.degrees).max() < 0.1


def test_a_file_gets_its_centre_and_tilt_with_the_shifts(daemon, write_scan):
    beam = replace(PARALLEL, tilt_deg=1.5)
    frames, shifts = shaky(beam)
    frames[40] = 9  # a view without beam
    counts, flat = 1e4 * np.exp(-frames), np.full((1, *frames.shape[1:]), 1e4)
    scan = write_scan(counts, data_white=flat, theta=beam.degrees)
    result = daemon.run("align", input=scan, output="shifts")["result"]
    assert result["tilt_deg"] == pytest.approx(1.5, abs=0.1) and result["skip_views"] == [40]
    assert result["jitter"] == pytest.approx(np.hypot(*shifts.std(0)), rel=0.15)
    found = daemon.download("shifts") + np.array([0, result["center"] - beam.center])
    kept = np.arange(90) != 40
    assert shift_errors(found[kept], shifts[kept], beam.degrees[kept]).max() < 0.1

    # The same sample, scanned where the shifts that no data can tell have put it.
    still = replace(beam, shifts=np.where(kept[:, None], shifts - found, 0))
    given = {"tilt_deg": 1.5, "center": beam.center, "skip_views": [40], "slices": "10:22"}
    truth = daemon.compute("fbp", input=still.line_integrals(balls_for(beam)) / 72, **given)
    auto = daemon.compute("fbp", input=scan, shifts="auto", slices="10:22")
    blurred = daemon.compute("fbp", input=scan, shifts="none", **given)
    inside = radii(truth.shape) < 30
    errors = [relative_error(v[:, inside], truth[:, inside]) for v in (auto, blurred)]
    assert errors[0] < 0.6 * errors[1]
    found = {name: result[name] for name in ("center", "tilt_deg")}
    again = daemon.compute("fbp", input=scan, shifts="shifts", slices="10:22", **found)
    assert relative_error(again, auto) < 1e-4


@pytest.mark.slow
def test_a_scan_that_exceeds_the_memory_is_aligned_where_its_sample_is(tmp_path):
    beam = replace(PARALLEL, rows=240, center_row=200, shifts=shaken(90))
    frames = beam.line_integrals(balls_for(PARALLEL)[-30:] + np.array([0, 0, 0, 0, 1.2]))
    with Daemon(tmp_path, "--device-memory=64M") as small:
        found = small.compute("align", input=frames, center=beam.center)
    assert shift_errors(found, beam.shifts, beam.degrees).max() < 0.2


def test_a_still_scan_stays_and_views_that_are_left_out_get_no_shift(daemon):
    frames = PARALLEL.line_integrals(balls_for(PARALLEL))
    found = daemon.compute("align", input=frames, center=PARALLEL.center, views="1::2")
    assert found.shape == (90, 2) and not found[::2].any()
    assert 0 < abs(found).max() < 0.1


def test_what_the_flats_left_does_not_hold_the_views_back(daemon, rng):
    frames, shifts = shaky(PARALLEL, 1)
    pattern = ndimage.gaussian_filter(rng.standard_normal(frames.shape[1:]), 2)
    stripes = pattern[:, :1] / pattern[:, 0].std()  # as a multilayer leaves them
    frames += 0.05 * frames.max() * (pattern / pattern.std() + stripes)
    found = daemon.compute("align", input=frames, center=PARALLEL.center)
    assert shift_errors(found, shifts, PARALLEL.degrees).max() < 0.1


def test_a_sample_that_is_even_along_the_axis_is_aligned_only_sideways(daemon, refused, rng):
    sinogram, shifts = shaky(SINOGRAM)
    frames = sinogram + rng.normal(0, 0.01 * sinogram.max(), (90, 12, 72))
    params = {"input": frames, "center": SINOGRAM.center}
    refused(daemon.attempt("align", **params), 422, "ambiguous_scan", "shifts", "align_rows")
    short = daemon.attempt("align", **params, views=":70")
    refused(short, 422, "ambiguous_scan", "shifts", "half a turn", "align_rows")
    found = daemon.compute("align", **params, align_rows=False)
    assert not found[:, 0].any() and shift_errors(found, shifts, SINOGRAM.degrees)[1] < 0.1


def test_the_uncertainty_follows_the_error_until_it_is_refused(daemon, refused, rng):
    frames, shifts = shaky(SINOGRAM)
    noise = frames.max() * rng.standard_normal(frames.shape)
    params = {"center": SINOGRAM.center, "output": "shifts"}
    for level in 0.01, 0.04:
        stated = daemon.run("align", input=frames + level * noise, **params)["result"]
        error = shift_errors(daemon.download("shifts"), shifts, SINOGRAM.degrees)[1]
        assert error / 2 < stated["shift_uncertainty"] < 3 * error
    noisy = daemon.attempt("align", input=frames + 0.115 * noise, **params)
    refused(noisy, 422, "ambiguous_scan", "shifts", "uncertain")


def ring_of_rods(count, reach, radius, levels):
    turn = np.linspace(0, 2 * np.pi, count, endpoint=False) + 0.3
    return np.c_[reach * np.cos(turn), reach * np.sin(turn), 0 * turn, radius + 0 * turn, levels]


def test_a_truncated_samples_drift_is_found_by_its_edges_or_refused(daemon, refused, rng):
    beam = Beam(np.arange(180) * 2.0, 1, 192, 95.5, 0, np.inf, shifts=shaken(180, 1) * [0, 1])
    rods = beam.line_integrals(ring_of_rods(3, 40, 25, [2, 1, 1]))
    holder = beam.line_integrals(ring_of_rods(3, 105, 8, [0.015] * 3))  # It leaves the detector.
    rays = 3 * rods / rods.max() + holder
    params = {"angles": {"stop": 360}, "center": beam.center}
    found = daemon.compute("align", input=rays + rng.normal(0, 0.03, rays.shape), **params)
    assert shift_errors(found, beam.shifts, beam.degrees)[1] < 0.2

    soft = ndimage.gaussian_filter(rng.standard_normal((128, 128)), 2) + 0.5
    views = daemon.compute("project", input=soft * (radii(soft.shape) < 62), angles={"count": 90})
    reply = daemon.attempt("align", input=views[:, 16:-16] / 50, center=47.5)
    refused(reply, 422, "ambiguous_scan", "shifts", "past the detector")


@pytest.mark.slow
def test_a_truncated_samples_drift_is_found_along_the_axis_too(daemon, rng):
    degrees, shifts = np.arange(120) * 1.5, shaken(120, 2)
    rays = scanned(daemon, fine_sample("discs", 52, 128, 2), degrees)[1]
    frames = moved(rays, shifts)[:, 10:-10, 16:-16] + rng.normal(0, 0.015, (120, 32, 96))
    found = daemon.compute("align", input=frames, center=47.5)
    assert shift_errors(found, shifts, degrees).max() < 0.2


@pytest.mark.slow
def test_a_drift_that_comes_from_far_outside_the_detector_is_refused(daemon, refused):
    rays = scanned(daemon, fine_sample("tissue", 1, 340, 1), np.arange(192) * 180 / 192)[1]
    reply = daemon.attempt("align", input=rays[..., 74:-74], center=95.5)
    refused(reply, 422, "ambiguous_scan", "shifts", "past the detector")


def test_a_holder_that_leaves_the_detector_makes_up_no_drift(daemon):
    beam = Beam(np.arange(180) * 2.0, rows=1, width=192, center=95.5, center_row=0, source=np.inf)
    rods = beam.line_integrals(ring_of_rods(5, 48, 16, [4, 2, 1, 1, 0.3]))
    rays = 4 * rods / rods.max() + beam.line_integrals(ring_of_rods(3, 105, 8, [0.015] * 3))
    found = daemon.compute("align", input=rays, angles={"stop": 360}, center=beam.center)
    assert found.std(0).max() < 0.2


def test_scatter_makes_up_no_drift_in_a_still_scan(daemon, refused):
    beam = Beam(np.arange(180) * 2.0, rows=1, width=192, center=95.5, center_row=0, source=np.inf)

    def scan(rods, scatter):
        rays = beam.line_integrals(rods)
        rays = -np.log((1 - scatter) * np.exp(-4 * rays / rays.max()) + scatter)
        rays += np.random.default_rng(0).normal(0, 0.01 * rays.max(), rays.shape)
        return {"input": rays, "angles": {"stop": 360}, "center": beam.center}

    thin = scan(ring_of_rods(5, 48, 16, [4, 2, 1, 1, 0.3]), 0.05)
    assert daemon.compute("align", **thin).std(0).max() < 0.2
    thick = scan(ring_of_rods(3, 40, 25, [2, 1, 1]), 0.15)
    refused(daemon.attempt("align", **thick), 422, "ambiguous_scan", "shifts", "scatter")


def test_hardened_rods_that_pass_each_other_are_not_taken_for_a_drift(daemon, rng):
    shifts = shaken(180, 1) * [0, 1]
    beam = Beam(np.arange(180.0), 1, 192, 95.5, 0, np.inf, shifts=shifts)
    rods = beam.line_integrals(ring_of_rods(3, 40, 25, [2, 1, 1]))
    frames = hardened(3 * rods / rods.max(), 0.55) + rng.normal(0, 0.02, rods.shape)
    found = daemon.compute("align", input=frames, center=beam.center)
    assert shift_errors(found, shifts, beam.degrees)[1] < 0.2


def test_views_do_not_stray_along_a_sample_that_repeats(daemon, refused):
    def scan(period, jitter):
        shifts = shaken(40, 1, jitter) * [1, 0.5 / jitter]
        beam = Beam(np.arange(40) * 4.5, 64, 32, 15.5, 31.5, np.inf, shifts=shifts)
        balls = ring_of_rods(3, 6, period / 4, [2, 1, 1])
        heights = np.outer([0, 3, 5], [0, 0, 1, 0, 0])
        stack = np.vstack([balls + heights + [0, 0, z, 0, 0] for z in range(-48, 49, period)])
        frames = beam.line_integrals(stack)
        frames += np.random.default_rng(0).normal(0, 0.01 * frames.max(), frames.shape)
        return beam, {"input": frames / 10, "center": beam.center}

    beam, params = scan(period=12, jitter=1)
    assert shift_errors(daemon.compute("align", **params), beam.shifts, beam.degrees).max() < 0.2
    for jitter in 2.5, 6:
        reply = daemon.attempt("align", **scan(period=12, jitter=jitter)[1])
        refused(reply, 422, "ambiguous_scan", "shifts", "several places")


@pytest.mark.slow
def test_views_that_fit_no_sample_are_refused(daemon, refused, rng):
    wrong = daemon.attempt("align", input=shaky(PARALLEL)[0], angles={"stop": 360})
    refused(wrong, 422, "ambiguous_scan", "angles", "mirror")
    frames = shaky(SINOGRAM)[0]
    noisy = frames + rng.normal(0, 0.4 * frames.max(), frames.shape)
    refused(daemon.attempt("align", input=noisy), 422, "ambiguous_scan", "shifts", "noisy")


@pytest.mark.parametrize(
    ("op", "params", "words"),
    [
        ("align", {"shifts": "none"}, "itself"),
        ("align", {"views": ":5"}, "12 views"),
        ("fbp", {"shifts": "auto", "center": [15.0, 16.0]}, "one centre"),
        ("fbp", {"shifts": "auto", "views_per_volume": 20, "angles": {"stop": 360}}, "stays"),
    ],
)
def test_what_cannot_be_aligned_is_named(daemon, refused, rng, op, params, words):
    reply = daemon.attempt(op, input=rng.random((40, 2, 32)), **params)
    refused(reply, 422, "invalid_value", "shifts", words)


@pytest.mark.slow
def test_shifts_put_into_the_real_cone_scan_are_found_again(daemon, shared, folder):
    """For speed, it is binned after the shifts. The scan has some jitter of its own."""
    frames = tifffile.imread(shared / "data/lab/cone_scan.tif").transpose(0, 2, 1)
    cone = {"source_axis_mm": 308.7, "source_detector_mm": 457.7, "pixel_mm": 2 * 0.7405}
    shifts, found = shaken(180), []
    for moves in 0 * shifts, shifts:
        moved = [
            ndimage.shift(f, s, "f4", mode="nearest") for f, s in zip(frames, moves, strict=True)
        ]
        path = folder / f"{len(found)}.tif"
        binned = halved(np.array(moved)[:, :174, :174], (1, 2))
        tifffile.imwrite(path, binned.clip(1).astype("u2"))
        params = {"cone": cone, "angles": {"stop": 360}, "center": 43.8, "tilt_deg": -0.85}
        found.append(2 * daemon.compute("align", input={"file": str(path)}, **params))
    assert shift_errors(found[1] - found[0], shifts, np.arange(180) * 2.0).max() < 0.2
