"""The centre, the tilt, the direction and the lean of a cone beam come from the data."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from tests.support import scanners
from tests.support.beams import Beam, nested_balls, render
from tests.support.maths import radii, relative_error

FULL = Beam(np.arange(120) * 3.0, 64, 96, 49.3, 30.2, 260, tilt_deg=1.2)
BALLS, SHAPE = nested_balls(30, 1), (64, 96, 96)
UNKNOWN = {"center", "tilt_deg"}


def noisy(beam, rng, balls=BALLS):
    frames = beam.line_integrals(balls)
    return (frames + rng.normal(0, 0.01 * frames.max(), frames.shape)).astype("f4")


def known(beam, direction=1):
    given = {name: value for name, value in beam.params().items() if name not in UNKNOWN}
    return given | {"angles": (direction * beam.degrees).tolist()}


@pytest.mark.parametrize(
    ("beam", "direction"),
    [
        (FULL, -1),
        (replace(FULL, degrees=np.arange(205.0), tilt_deg=-2), 1),
        (replace(FULL, degrees=np.arange(205.0), tilt_deg=-2), -1),
        (replace(FULL, width=56, center=9.4), 1),
        (replace(FULL, degrees=np.arange(300) * 3.0, rows=30, center_row=14.5, rise=26), -1),
    ],
    ids=["full", "short", "short reversed", "offset", "helix"],
)
def test_centre_tilt_and_direction(daemon, rng, beam, direction):
    result = daemon.run("find_center", input=noisy(beam, rng), **known(beam, direction))["result"]
    assert result["center"] == pytest.approx(beam.center, abs=0.1)
    assert result["tilt_deg"] == pytest.approx(beam.tilt_deg, abs=0.2)
    assert (result["direction"], result["confidence"] > 0.8) == (direction, True)


def test_the_lean_of_a_plate_that_is_wider_than_the_detector(daemon, rng):
    beam = replace(FULL, degrees=np.arange(90) * 4.0, laminography_deg=-38, source=400)
    plate = rng.uniform([-80, -80, -4, 2, 0.5], [80, 80, 4, 5, 1], (40, 5))
    given = known(beam) | {"laminography_deg": "auto"}
    result = daemon.run("find_center", input=noisy(beam, rng, plate), **given)["result"]
    found = [result[name] for name in ("center", "tilt_deg", "laminography_deg")]
    assert found == pytest.approx([49.3, 1.2, -38], abs=0.2)


@pytest.mark.slow
@pytest.mark.parametrize(
    "beam",
    [replace(FULL, degrees=np.arange(205.0)), replace(FULL, laminography_deg=30)],
    ids=["short", "laminography"],
)
def test_air_beside_a_sample_fixes_its_tilt_and_lean(daemon, rng, beam):
    given = known(beam) | {"laminography_deg": "auto" if beam.laminography_deg else 0}
    result = daemon.run("find_center", input=noisy(beam, rng, nested_balls(30, 5)), **given)[
        "result"
    ]
    found = result["tilt_deg"], result.get("laminography_deg", 0)
    assert found == pytest.approx((beam.tilt_deg, beam.laminography_deg), abs=0.15)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("beam", "radius"),
    [
        (replace(FULL, degrees=np.arange(205.0), tilt_deg=0.25), 30),
        (replace(FULL, degrees=np.arange(205.0)), 53),
        (replace(FULL, center=16.2, tilt_deg=1), 90),
    ],
    ids=["a slight tilt", "little air", "a deep sample and a narrow overlap"],
)
def test_a_tilt_is_right_or_doubted(daemon, rng, beam, radius):
    for seed in range(4):
        frames = noisy(beam, rng, nested_balls(radius, seed))
        result = daemon.run("find_center", input=frames, **known(beam))["result"]
        assert abs(result["tilt_deg"] - beam.tilt_deg) < 0.2 or result["confidence"] < 0.5


def counts(beam, balls=BALLS):
    return np.rint(60000 * np.exp(-beam.line_integrals(balls) / 40)).astype("u2")


def blurred_error(found, truth):
    return relative_error(*(ndimage.gaussian_filter(volume, 1) for volume in (found, truth)))


CONE = scanners.Cone(26, 65, 0.25)
LAB = replace(FULL, center_row=31.5)


@pytest.mark.parametrize("vendor", ["nikon", "bruker", "waygate", "txrm"])
def test_a_scanners_folder_needs_no_parameters(daemon, folder, vendor):
    beam = replace(LAB, degrees=-LAB.degrees) if vendor in {"nikon", "txrm"} else LAB
    if vendor == "txrm":
        flats = np.full((64, 96), 60000, "u2")
        path = scanners.write_txrm(folder / "a.txrm", counts(beam), LAB.degrees, CONE, flats=flats)
    else:
        path = getattr(scanners, f"write_{vendor}")(folder, counts(beam), LAB.degrees, CONE).parent
    job = daemon.run("fbp", input={"file": str(path)}, output="volume")
    assert job["result"]["voxel_size_um"] == pytest.approx(100)
    assert blurred_error(40 * daemon.download("volume"), render(SHAPE, BALLS)) < 0.06
    daemon.run("copy", input={"file": str(path)}, output="copied")
    assert daemon.get("/v1/arrays/copied")["description"]["cone"] == pytest.approx(CONE._asdict())
    assert daemon.attempt("fbp", input="copied").json["error"]["field"] == "flats"
    daemon.run("prepare", input={"file": str(path)}, output="prepared")
    assert relative_error(daemon.compute("fbp", input="prepared"), daemon.download("volume")) < 1e-3


def test_a_clean_scan_is_left_alone(daemon, write_scan):
    beam = replace(FULL, tilt_deg=0)
    source = write_scan(counts(beam), theta=beam.degrees, data_white=np.full((1, 64, 96), 60000))
    given = {name: beam.params()[name] for name in ("cone", "center_row")}
    job = daemon.run("fbp", input=source, output="found", **given)
    assert (job["warnings"], job["result"]["tilt_deg"], job["result"]["direction"]) == ([], 0, 1)


def test_corrections_work_as_for_a_parallel_beam(daemon, write_scan, rng):
    frames = counts(FULL) * rng.uniform(0.7, 0.9, (120, 1, 1))
    frames[40:42] *= 1e-3
    frames[..., 60] *= 0.9
    source = write_scan(frames, theta=FULL.degrees, data_white=np.full((1, 64, 96), 60000))
    given = {name: FULL.params()[name] for name in ("cone", "center_row")}
    for op, more in (("fbp", {}), ("cgls", {"binning": 2, "iterations": 10})):
        job = daemon.run(op, input=source, stripes="all", output="found", **given, **more)
        assert (job["result"]["skip_views"], job["result"]["flux"]) == ([40, 41], "air")
        truth = render(SHAPE, BALLS)
        truth = truth.reshape(32, 2, 48, 2, 48, 2).mean((1, 3, 5)) if more else truth
        assert blurred_error(40 * daemon.download("found"), truth) < 0.08


def test_an_offset_detector_widens_the_slices(daemon, write_scan):
    beam = replace(FULL, width=44, center=6.3, tilt_deg=0)
    source = write_scan(counts(beam), theta=beam.degrees, data_white=np.full((1, 64, 44), 60000))
    found = daemon.compute("fbp", input=source, cone=beam.params()["cone"], center_row=30.2)
    assert found.shape == (64, 74, 74)
    assert blurred_error(40 * found, render(found.shape, BALLS)) < 0.06


@pytest.mark.parametrize(
    ("taken", "stated", "given", "field", "words"),
    [
        (FULL.degrees / 2, FULL.degrees, {}, "angles", "do not match"),
        (
            FULL.degrees / 2.5,
            FULL.degrees / 2.5,
            {"center": 49.3, "direction": 1},
            "angles",
            "lack",
        ),
        (-FULL.degrees, FULL.degrees, {"center": 49.3}, "direction", "other way"),
    ],
    ids=["wrong angles", "aborted", "reversed"],
)
def test_what_cannot_be_right_is_refused(
    daemon, write_scan, refused, taken, stated, given, field, words
):
    frames = counts(replace(FULL, degrees=taken))
    source = write_scan(frames, theta=stated, data_white=np.full((1, 64, 96), 60000))
    reply = daemon.attempt(
        "fbp", input=source, cone=FULL.params()["cone"], center_row=30.2, **given
    )
    refused(reply, 422, "ambiguous_scan", field, words)


def test_a_given_direction_wins_and_is_questioned_if_it_is_wrong(daemon, write_scan):
    frames = counts(replace(FULL, degrees=-FULL.degrees, tilt_deg=0))
    source = write_scan(frames, theta=FULL.degrees, data_white=np.full((1, 64, 96), 60000))
    given = {"cone": FULL.params()["cone"], "center_row": 30.2, "slices": "30:31", "output": "v"}
    for direction in (1, -1):
        job = daemon.run("fbp", input=source, direction=direction, **given)
        assert job["result"]["direction"] == direction
        assert ["match better" in text for text in job["warnings"]] == [True] * (direction == 1)


def test_a_lean_that_the_views_do_not_fix_is_refused(daemon, write_scan, refused, rng):
    """The outline of a ball that overfills the frames is the same at every lean."""
    beam = replace(FULL, degrees=np.arange(90) * 4.0, laminography_deg=30)
    frames = 60000 * np.exp(-noisy(beam, rng, nested_balls(53, 3)) / 60)
    source = write_scan(frames, theta=beam.degrees, data_white=np.full((1, 64, 96), 60000))
    given = {"cone": beam.params()["cone"], "center_row": 30.2, "laminography_deg": "auto"}
    reply = daemon.attempt("fbp", input=source, **given)
    refused(reply, 422, "ambiguous_scan", "laminography_deg", "best guess")


def test_a_tilt_that_the_views_do_not_fix_is_refused(daemon, write_scan, refused, rng):
    """A tall detector whose sample lies in the middle rows, on the axis."""
    beam = replace(FULL, rows=400, width=48, center=23.2, center_row=199.5, source=2000)
    frames = beam.line_integrals(np.array([[0, 0, 0, 16, 1], [3, 2, 0, 2, 1]]))
    frames = 60000 * np.exp(-(frames + rng.normal(0, 2, frames.shape)) / 40)
    source = write_scan(frames, theta=beam.degrees, data_white=np.full((1, 400, 48), 60000))
    reply = daemon.attempt("fbp", input=source, cone=beam.params()["cone"])
    refused(reply, 422, "ambiguous_scan", "tilt_deg", "best guess")


def test_a_simulated_scan_states_its_cone(daemon, folder):
    source, cone = {"file": str(folder / "simulated.h5")}, FULL.params()["cone"]
    secret = {"center": 50.2, "tilt_deg": -1, "direction": -1}
    made = daemon.run("simulate_scan", shape=[120, 64, 96], cone=cone, output=source, **secret)
    result = daemon.run("fbp", input=source, output="found")["result"]
    assert {name: result[name] for name in secret} == pytest.approx(secret, abs=0.2)
    truth = made["result"]["attenuation"] * daemon.compute("phantom", shape=SHAPE)
    assert blurred_error(daemon.download("found")[10:-10], truth[10:-10]) < 0.1


def test_the_real_cone_scan(daemon, shared, folder):
    (folder / "scan.tif").write_bytes((shared / "data/lab/cone_scan.tif").read_bytes())
    source = {"file": str(folder / "scan.tif"), "transpose": True}
    cone = {"source_axis_mm": 308.7, "source_detector_mm": 457.7, "pixel_mm": 0.7405}
    result = daemon.run("fbp", input=source, cone=cone, angles={"stop": 360}, output="v")["result"]
    assert (result["center"], result["direction"]) == (pytest.approx(88, abs=1), 1)
    assert result["tilt_deg"] == pytest.approx(-1, abs=0.4)
    image = daemon.download("v", "62")
    # The dense bead is a compact spot.
    assert 3 < (image[radii(image.shape) < 60] > image.max() / 2).sum() < 60
