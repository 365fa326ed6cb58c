"""Projection and FDK for cones, helices, laminography and vectors."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.beams import Beam, nested_balls, render
from tests.support.daemon import Daemon
from tests.support.maths import radii, relative_error

CONE, BALLS, SHAPE = Beam(), nested_balls(20), (48, 64, 64)
SMALL = Beam(np.arange(7) * 53.0 + 1, 21, 30, 13.6, 11.2, 40)
SMALL_BEAMS = {
    "cone": SMALL,
    "tall": replace(SMALL, rows=150, center_row=70.1, source=300),
    "helix": replace(SMALL, degrees=np.arange(9) * 83.0 + 2, rise=-9),
    "tilted": replace(SMALL, tilt_deg=7),
    "parallel laminography": replace(SMALL, source=np.inf, laminography_deg=25),
    "steep laminography": replace(SMALL, laminography_deg=-55),
    "fan": replace(SMALL, rows=1, center_row=0),
}


def product(a, b):
    return np.vdot(a.astype(float), b.astype(float))


@pytest.mark.parametrize("name", SMALL_BEAMS)
def test_the_projector_is_josephs_and_has_its_transpose(both_daemons, rng, name):
    beam = SMALL_BEAMS[name]
    volume = rng.random((max(beam.rows - 4, 1), 19, 26), "f4")
    frames = rng.random((len(beam.degrees), beam.rows, beam.width), "f4") - 0.3
    run, given = both_daemons.compute, beam.params()
    projected = run("project", input=volume, width=beam.width, height=beam.rows, **given)
    assert relative_error(projected, beam.joseph(volume)) < 1e-5
    back = run("backproject", input=frames, size=[19, 26], depth=len(volume), **given)
    assert product(back, volume) == pytest.approx(product(frames, projected), rel=1e-5)
    noise = rng.normal(size=volume.shape).astype("f4")
    bound = 1e-5 * np.linalg.norm(back) * np.linalg.norm(noise)
    assert abs(product(back, noise) - product(frames, beam.joseph(noise))) < bound


@pytest.mark.parametrize("voxel_um", [45, 330])
def test_the_transpose_holds_for_any_voxel_size_and_on_the_diagonals(both_daemons, rng, voxel_um):
    given = replace(SMALL, degrees=np.arange(8) * 45.0, center=14, source=90).params()
    run, given["voxel_size_um"] = both_daemons.compute, voxel_um
    volume, frames = rng.random((14, 15, 15), "f4"), rng.random((8, 21, 30), "f4")
    projected = run("project", input=volume, width=30, height=21, **given)
    back = run("backproject", input=frames, size=15, depth=14, **given)
    assert product(back, volume) == pytest.approx(product(frames, projected), rel=1e-5)


@pytest.mark.parametrize("name", ["helix", "tilted"])
def test_vectors_stand_for_the_other_parameters(daemon, rng, name):
    beam, volume = SMALL_BEAMS[name], rng.random((17, 19, 26), "f4")
    vectors = daemon.upload("vectors", beam.vectors().astype("f4"))
    daemon.run("project", input=volume, vectors=vectors, width=30, height=21, output="frames")
    frames = daemon.download("frames")
    assert relative_error(frames, beam.joseph(volume)) < 1e-4
    back = daemon.compute("backproject", input="frames", vectors=vectors, size=[19, 26], depth=17)
    assert product(back, volume) == pytest.approx(product(frames, frames), rel=1e-5)
    assert daemon.attempt("fbp", input="frames").json["error"]["field"] == "cone"


@pytest.mark.parametrize(
    "beam",
    [CONE, replace(CONE, laminography_deg=20), replace(CONE, source=np.inf, laminography_deg=-50)],
    ids=["cone", "cone laminography", "parallel laminography"],
)
def test_fbp_is_feldkamps(both_daemons, beam):
    frames = beam.line_integrals(BALLS)
    found = both_daemons.compute("fbp", input=frames, **beam.params())
    assert found.shape == SHAPE
    assert relative_error(found, beam.fdk(frames, SHAPE) * (found != 0)) < 1e-4
    assert (found[20:28, radii((64, 64)) < 20] != 0).all()
    some = both_daemons.compute("fbp", input=frames, slices="5:40:8", **beam.params())
    assert relative_error(some, found[5:40:8]) < 1e-5


HELIX = replace(CONE, degrees=np.arange(420) * 3.0, rows=20, center_row=9.5, rise=18)
ORBITS = {
    "tilted": replace(CONE, tilt_deg=-3),
    "short": replace(CONE, degrees=np.arange(100) * 2.0 + 300),
    "short backwards": replace(CONE, degrees=np.arange(100) * -2.0),
    "closed": replace(CONE, degrees=np.arange(121) * 3.0),
    "golden": replace(CONE, degrees=np.arange(150) * 137.508),
    "offset left": replace(CONE, degrees=np.arange(180) * 2.0, width=36, center=5.4),
    "offset right": replace(CONE, degrees=np.arange(180) * 2.0, width=36, center=27.8),
    "helix": HELIX,
    "steep helix": replace(HELIX, degrees=np.arange(300) * 3.0, rise=-30),
    "flat helix": replace(HELIX, degrees=np.arange(720) * 3.0, rise=8),
    "offset helix": replace(HELIX, degrees=np.arange(540) * 3.0, width=36, center=7.2, rise=13),
}


@pytest.mark.parametrize("name", ORBITS)
def test_fbp_weighs_any_orbit(daemon, name):
    beam, truth = ORBITS[name], render(SHAPE, BALLS)
    given = {"size": 64, "depth": 48} | beam.params()
    job = daemon.run("fbp", input=beam.line_integrals(BALLS), output="found", **given)
    found = daemon.download("found")
    assert job["warnings"] == []
    assert relative_error(found, truth) < 0.1
    assert found[truth == 1].mean() == pytest.approx(1, abs=0.02)


def test_a_far_source_gives_the_parallel_result(daemon):
    far = replace(CONE, degrees=np.arange(90) * 2.0 + 0.5, source=1e8)
    plain = {"angles": far.degrees.tolist(), "center": far.center, "method": "direct"}
    volume = render(SHAPE, BALLS)
    frames = daemon.compute("project", input=volume, **plain)
    assert relative_error(daemon.compute("project", input=volume, **far.params()), frames) < 1e-5
    for op, more in (("backproject", {}), ("fbp", {"mask": False})):
        cone = daemon.compute(op, input=frames, **far.params(), **more)
        assert relative_error(cone, daemon.compute(op, input=frames, **plain, **more)) < 1e-4


def test_only_the_ratios_of_lengths_count(daemon):
    frames = CONE.line_integrals(BALLS)
    tiny, huge = (daemon.compute("fbp", input=frames, **CONE.params(mm)) for mm in (0.0005, 2))
    assert relative_error(tiny, huge) < 1e-6
    job = daemon.run("fbp", input=frames, pixel_size_um="auto", output="cm", **CONE.params(0.0005))
    assert job["result"]["voxel_size_um"] == pytest.approx(0.5)
    assert relative_error(daemon.download("cm"), tiny * 2e4) < 1e-6


@pytest.mark.parametrize(
    ("given", "level"),
    [
        ({"binning": 2}, 1),
        ({"voxel_size_um": 200, "size": 32, "depth": 24}, 2),
        ({"voxel_size_um": 200, "size": 32, "depth": 24, "pixel_size_um": "auto"}, 100),
    ],
)
def test_larger_voxels(both_daemons, given, level):
    found = both_daemons.compute("fbp", input=CONE.line_integrals(BALLS), **CONE.params(), **given)
    truth = render((24, 32, 32), BALLS * [0.5, 0.5, 0.5, 0.5, level])
    assert relative_error(found, truth) < 0.09


def test_a_fan_is_one_row(daemon):
    fan = replace(CONE, rows=1, center_row=0, source=70)
    found = daemon.compute("fbp", input=fan.line_integrals(BALLS)[:, 0], **fan.params())
    assert relative_error(found, render((1, 64, 64), BALLS)[0]) < 0.06


def test_direction_is_a_factor_on_the_angles(daemon):
    frames = HELIX.line_integrals(BALLS)
    backwards = HELIX.params() | {"angles": (-HELIX.degrees).tolist(), "direction": -1}
    expected = daemon.compute("fbp", input=frames, **HELIX.params())
    assert len(expected) == 20 + 63
    np.testing.assert_array_equal(daemon.compute("fbp", input=frames, **backwards), expected)


def test_the_mask_keeps_what_all_views_see(daemon, rng):
    found = daemon.compute("fbp", input=rng.random((120, 48, 64), "f4"), **CONE.params())
    z, radius = abs(np.arange(48) - 23.5)[:, None, None], radii((64, 64))
    room = np.minimum(200 * (1 - z / 24), 31.2 / np.hypot(1, 31.2 / 200)) - radius
    np.testing.assert_array_equal((found != 0)[abs(room) > 0.01], room[abs(room) > 0.01] > 0)


def test_rows_and_a_sweep_pick_the_slice_that_they_see(daemon):
    beam = replace(CONE, center_row=20.5)
    frames, given = beam.line_integrals(BALLS), beam.params()
    whole = daemon.compute("fbp", input=frames, **given)
    assert (
        relative_error(daemon.compute("fbp", input=frames, rows=30, **given), whole[33:34]) < 1e-5
    )
    sweep = daemon.compute("center_sweep", input=frames, row=30, range=1, step=1, **given)
    assert relative_error(sweep[1], whole[33]) < 1e-5
    by_slice = daemon.compute("center_sweep", input=frames, slices="33", range=1, step=1, **given)
    assert np.array_equal(by_slice, sweep)
    other = daemon.compute("fbp", input=frames, rows=30, **given | {"center": 31.3})[0]
    assert relative_error(sweep[0][radii((64, 64)) < 29], other[radii((64, 64)) < 29]) < 1e-5


def test_arrays_remember_their_beam(daemon):
    beam = replace(CONE, tilt_deg=1, center_row=22)
    daemon.run("project", input=render(SHAPE, BALLS), output="frames", **beam.params())
    told = daemon.run("inspect", input="frames")["result"]
    assert (told["cone"]["pixel_mm"], told["center_row"]) == (0.25, 22)
    expected = daemon.compute("fbp", input=daemon.download("frames"), **beam.params())
    np.testing.assert_allclose(daemon.compute("fbp", input="frames"), expected, atol=1e-5)
    cropped = daemon.compute(
        "fbp", input={"array": "frames", "select": ":,1:,2:"}, depth=48, size=64
    )
    assert relative_error(cropped[8:40, 12:52, 12:52], expected[8:40, 12:52, 12:52]) < 1e-3
    daemon.run("prepare", input="frames", binning=2, output="binned")
    truth = render((24, 32, 32), BALLS * [0.5, 0.5, 0.5, 0.5, 1])
    assert relative_error(daemon.compute("fbp", input="binned"), truth) < 0.1


@pytest.mark.parametrize("beam", [replace(CONE, tilt_deg=1), HELIX], ids=["cone", "helix"])
def test_a_small_budget_changes_nothing(daemon, folder, beam):
    np.save(folder / "frames.npy", beam.line_integrals(BALLS))
    np.save(folder / "volume.npy", render(SHAPE, BALLS))
    frames, volume = ({"file": str(folder / f"{name}.npy")} for name in ("frames", "volume"))
    jobs = [
        ("fbp", {"input": frames, "direction": 1}),
        ("fbp", {"input": frames, "direction": 1, "stripes": "sort", "binning": 2}),
        ("backproject", {"input": frames}),
        ("project", {"input": volume, "height": beam.rows}),
    ]
    with Daemon(folder, "--device-memory=1M") as small:
        for op, given in jobs:
            parts, whole = (d.compute(op, **beam.params(), **given) for d in (small, daemon))
            assert relative_error(parts, whole) < 2e-5, op


@pytest.mark.parametrize(
    ("change", "field", "words"),
    [
        ({"source_axis_mm": 50, "source_detector_mm": 20}, "cone", "swapped"),
        ({"source_axis_mm": 4, "source_detector_mm": 10}, "cone", "inside the volume"),
        ({"pixel_mm": None}, "cone", "pixel_mm"),
        ({"rise_mm": 30}, "cone", "rise_mm"),
        ({"method": "fourier"}, "method", "parallel"),
        ({"center": list(range(48))}, "center", "one centre"),
        ({"voxel_size_um": 0.1}, "voxel_size_um", "units"),
    ],
)
def test_impossible_beams_are_refused(daemon, change, field, words):
    given = CONE.params()
    (given["cone"] if change.keys() <= given["cone"].keys() else given).update(change)
    error = daemon.attempt("fbp", input=np.ones((120, 48, 64), "f4"), **given).json["error"]
    assert error["field"] == field
    assert words in error["message"]
