"""Time series, of samples that change, against analytic projections and jobs for one volume."""

import h5py
import numpy as np
import pytest
import tifffile

from tests.support import maths
from tests.support.beams import Beam, nested_balls
from tests.support.daemon import Daemon
from tests.support.maths import relative_error
from tests.support.scans import BEAM, DARK

WIDTH, CENTER, VIEWS = 64, 33.2, 60


def discs(time):
    """A dense disc appears at time 2 and doubles the mass, and a small one moves."""
    moving = [(2, 8 - 4 * time, 12, 3), (6 * (time >= 2), -6, -7, 9)]
    return [(density / 60, *rest) for density, *rest in maths.speckled_object(24) + moving]


def line_integrals(degrees, views=VIEWS, center=CENTER, rows=2):
    parts = [
        maths.disc_sinogram(discs(first // views), degrees[first : first + views], WIDTH, center)
        for first in range(0, len(degrees), views)
    ]
    return np.concatenate(parts)[:, None] * np.linspace(1, 0.8, rows)[:, None]


def counts(integrals):
    return (np.random.default_rng(0).poisson(BEAM * np.exp(-integrals)) + DARK).astype("u2")


def fields(rows=2):
    frame = np.ones((1, rows, WIDTH), "u2")
    return {"data_white": frame * (BEAM + DARK), "data_dark": frame * DARK}


def assert_true_to_life(series, first=0):
    for time, volume in enumerate(series, first):
        assert relative_error(volume[0], maths.disc_image(discs(time), WIDTH)) < 0.15, time


@pytest.fixture
def turning(write_scan):
    """Four half turns and seven more views. The angles wrap, and two views are dark or blocked."""
    degrees = np.arange(4 * VIEWS + 7) * 3.0
    integrals = line_integrals(degrees)
    integrals[70] = 12
    integrals[200, :, 20:40] += 6
    return write_scan(counts(integrals), theta=degrees % 360, **fields())


def test_a_continuous_rotation(daemon, turning):
    job = daemon.run("fbp", input=turning, views_per_volume=VIEWS, output="series")
    series, result = daemon.download("series"), job["result"]
    assert series.shape == (4, 2, WIDTH, WIDTH) and abs(result["center"] - CENTER) < 0.25
    assert result["skip_views"] == [70, 200] and "jitter" not in result
    assert len(job["warnings"]) == 3 and "240 to 246" in " ".join(job["warnings"]), job["warnings"]
    assert_true_to_life(series)
    dry = daemon.run("fbp", input=turning, views_per_volume=VIEWS, dry_run=True)["result"]
    assert (dry["shape"], dry["center"]) == (list(series.shape), result["center"])


@pytest.mark.parametrize(
    ("op", "params"),
    [
        ("fbp", {"stripes": "sort", "binning": 2}),
        ("fbp", {"paganin": {"delta_beta": 50, "energy_kev": 20, "distance_mm": 50}, "rows": "1"}),
        ("tv", {"iterations": 8}),
        ("tv", {"iterations": 8, "lambda": 0.02, "couple_slices": True}),
    ],
)
def test_each_volume_is_that_of_its_views(daemon, turning, op, params):
    given = {"input": turning, "pixel_size_um": 2, "flux": "none"} | params
    job = daemon.run(op, **given, views_per_volume=VIEWS, volume_step=45, output="series")
    series = daemon.download("series")
    given |= {key: job["result"][key] for key in ("center", "lambda") if key in job["result"]}
    assert len(series) == 5
    for time in (1, 4):
        views = f"{45 * time}:{45 * time + VIEWS}"
        alone = daemon.compute(op, **given, views=views, skip_views=[70, 200], shifts="none")
        assert relative_error(series[time], alone) < 1e-5


def test_keys_and_flats_between_the_volumes(daemon, folder):
    degrees = np.arange(3 * VIEWS) * 3.0
    keys = np.array([2, 1] + [0] * 90 + [1] + [0] * 90 + [1])
    integrals, angles = np.zeros((len(keys), 2, WIDTH)), np.zeros(len(keys))
    integrals[keys == 0], angles[keys == 0], integrals[0] = line_integrals(degrees), degrees, 30
    fading = np.linspace(1, 0.6, len(keys))[:, None, None]
    with h5py.File(folder / "scan.nxs", "w") as file:
        file["entry/data/data"] = counts(integrals - np.log(fading))
        file["entry/data/image_key"] = keys
        file["entry/data/rotation_angle"] = angles
    scan = {"file": str(folder / "scan.nxs")}
    assert_true_to_life(daemon.compute("fbp", input=scan, views_per_volume=VIEWS, flux="none"))


def test_four_axes(daemon, folder, write_scan, refused):
    half, onward = np.arange(VIEWS) * 3.0, np.arange(3 * VIEWS) * 3.0
    repeated = line_integrals(np.tile(half, 3)).reshape(3, VIEWS, 2, WIDTH)
    turning = counts(line_integrals(onward).reshape(repeated.shape))
    assert_true_to_life(daemon.compute("fbp", input=repeated.astype("f4"), center=CENTER))
    scan = write_scan(counts(repeated), theta=half, **fields())
    assert_true_to_life(daemon.compute("fbp", input=scan))
    scan = write_scan(turning, "table.h5", theta=onward.reshape(3, -1), **fields())
    with h5py.File(scan["file"], "a") as file:
        del file["exchange/data"]
        file.create_dataset("exchange/data", data=turning, chunks=(2, 7, 1, 64), compression="gzip")
    assert_true_to_life(daemon.compute("fbp", input=scan | {"select": "1:"}), first=1)
    seen = daemon.run("inspect", input=scan)["result"]
    assert (seen["layout"], seen["angles"]["max"]) == ("data_exchange", onward[-1])
    assert seen["flats"] > 0
    for angles in ({}, {"angles": onward.tolist()}, {"angles": {"stop": 540, "count": 3 * VIEWS}}):
        one = daemon.compute("fbp", input=scan | {"select": "1"}, **angles)
        assert_true_to_life(one[None], first=1)
    reply = daemon.attempt("fbp", input=scan, angles={"stop": 180})
    refused(reply, 422, "ambiguous_scan", "angles", "mirrored", '"stop": 540')
    daemon.run("copy", input=scan, output="raw")
    refused(daemon.attempt("fbp", input="raw"), 422, "ambiguous_scan", "flats")


def test_a_steady_change_is_no_jitter_and_leaves_the_centre(daemon, write_scan, rng):
    degrees, jumps = np.arange(4 * VIEWS) * 3.0, rng.normal(0, 0.8, 4 * VIEWS)
    for share in (0, 1):
        lines = [
            maths.disc_sinogram(
                [*discs(0), (0.06, -6, -7, 2 + view / 40), (0.04, 10 - view / 20, -12, 3)],
                [angle],
                WIDTH,
                CENTER + share * jumps[view],
            )
            for view, angle in enumerate(degrees)
        ]
        scan = write_scan(counts(np.array(lines)), f"{share}.h5", theta=degrees, **fields(1))
        result = daemon.run("fbp", input=scan, views_per_volume=VIEWS)["result"]
        # The jumps of so few views do not average out.
        assert result["center"] == pytest.approx(CENTER, abs=0.25 + 0.25 * share)
        assert not result["skip_views"]
        assert result.get("jitter", 0) == pytest.approx(0.8 * share, abs=0.15)


def test_a_half_acquisition(daemon, write_scan, refused):
    degrees = np.arange(6 * VIEWS) * 3.0
    scan = write_scan(counts(line_integrals(degrees, 120, 12.3)), theta=degrees, **fields())
    assert_true_to_life(daemon.compute("fbp", input=scan, views_per_volume=120, size=WIDTH))
    reply = daemon.attempt("fbp", input=scan, views_per_volume=VIEWS)
    refused(reply, 422, "ambiguous_scan", "views_per_volume", '"views_per_volume": 120')


@pytest.mark.parametrize(
    ("op", "params"), [("fbp", {"slices": "4:7"}), ("cgls", {"iterations": 2})]
)
def test_a_cone(daemon, write_scan, op, params):
    beam = Beam(np.arange(40) * 9.0, 12, 32, 16.3, 5.5, 90)
    turns = [beam.line_integrals(nested_balls(10 + time) / [1, 1, 1, 1, 20]) for time in range(3)]
    flat = np.full((1, 12, 32), BEAM + DARK, "u2")
    scan = write_scan(counts(np.concatenate(turns)), theta=np.arange(120) * 9.0, data_white=flat)
    given = {"input": scan, "cone": beam.params()["cone"], "flux": "none"} | params
    job = daemon.run(op, **given, views_per_volume=40, output="series")
    given |= {key: job["result"][key] for key in ("center", "tilt_deg", "direction")}
    assert abs(given["center"] - beam.center) < 0.25
    alone = daemon.compute(op, **given, views="80:")
    assert relative_error(daemon.download("series")[2], alone) < 1e-5


def test_refusals(daemon, folder, write_scan, refused):
    degrees = np.arange(4 * VIEWS) * 3.0
    frames = counts(line_integrals(degrees))
    scan = write_scan(frames, theta=degrees % 360, **fields())
    bare = write_scan(frames, "bare.h5", **fields())
    advice = '"views_per_volume": 60'
    refused(daemon.attempt("fbp", input=scan), 422, "ambiguous_scan", "views", advice)
    reply = daemon.attempt("fbp", input=scan, views_per_volume=40)
    refused(reply, 422, "ambiguous_scan", "views_per_volume", advice)
    reply = daemon.attempt("fbp", input=bare, views_per_volume=VIEWS)
    refused(reply, 422, "ambiguous_scan", "angles", '"stop": 720')
    reply = daemon.attempt("fbp", input=scan, views_per_volume=60, output={"file": f"{folder}/s/"})
    assert reply.json["error"]["field"] == "output"


def test_files(daemon, folder):
    degrees = np.arange(3 * VIEWS) * 3.0
    sinogram = line_integrals(degrees).astype("f4")
    given = {"input": sinogram, "angles": {"stop": 540}, "center": CENTER, "views_per_volume": 60}
    series = daemon.compute("fbp", **given)
    for name, options in [("a.h5", {"compression": "gzip"}), ("a.npy", {}), ("a.tif", {})]:
        daemon.run("fbp", **given, output={"file": str(folder / name)} | options)
        assert np.array_equal(daemon.compute("copy", input={"file": str(folder / name)}), series)
    with tifffile.TiffFile(folder / "a.tif") as file:
        assert file.series[0].axes == "TZYX" and np.array_equal(file.asarray(), series)
    given |= {"input": sinogram[:, 0], "pixel_size_um": 1e4}
    packed = {"file": str(folder / "b.tif")}
    daemon.run("fbp", **given, output=packed | {"dtype": "uint16"})
    np.testing.assert_allclose(daemon.compute("copy", input=packed), series[:, :1], atol=1e-5)
    assert daemon.get("/v1/arrays/computed")["description"]["spacing_um"] == [1e4] * 3


def test_a_long_series_is_streamed_and_decompressed_once(tmp_path):
    frames = np.random.default_rng(0).random((800, 8, WIDTH), "f4")
    with h5py.File(tmp_path / "scan.h5", "w") as file:
        file.create_dataset("data", data=frames, chunks=(1, 8, WIDTH), compression="gzip")
    given = {"angles": {"stop": 7200}, "center": 31.5, "minus_log": False, "views_per_volume": 20}
    given |= {"input": {"file": "scan.h5"}, "volume_step": 5, "half_acquisition": False}
    with Daemon(tmp_path, "--device-memory=4M") as small:
        job = small.run("fbp", **given, output={"file": "series.npy"})
    assert np.load(tmp_path / "series.npy", "r").nbytes > 20e6
    assert job["bytes_read"] < 1.1 * frames.nbytes
