"""Public scans, and the project's float64 arbiter, from a folder outside the checkout."""

import itertools
import runpy
import shutil

import h5py
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from tests.integration.tomography.test_projector import CASES
from tests.support.daemon import Daemon
from tests.support.maths import radii, relative_error


@pytest.fixture(scope="module")
def reference(shared):
    return runpy.run_path(str(shared / "reference.py"))


@pytest.fixture(scope="module")
def reader(shared):
    with Daemon(shared / "data") as running:
        yield running


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_projector_agrees_with_the_arbiter(daemon, reference, rng, case):
    matrix = reference["system_matrix"](
        case.shape, np.radians(case.angles), case.width, case.center
    )
    volume = rng.standard_normal((case.rows, *case.shape))
    scan = rng.standard_normal((len(case.angles), case.rows, case.width))
    common = {"angles": case.angles, "center": case.center}
    forward = daemon.compute("project", input=volume, width=case.width, **common)
    back = daemon.compute("backproject", input=scan, size=case.shape, **common)
    for row in range(case.rows):
        assert relative_error(forward[:, row].ravel(), matrix @ volume[row].ravel()) < 1e-4
        assert relative_error(back[row].ravel(), matrix.T @ scan[:, row].ravel()) < 1e-4


@pytest.mark.parametrize("stop", [100, 180, 360, 500])
def test_uneven_views_are_weighted_as_the_arbiter_does(daemon, reference, rng, stop):
    angles = np.round(rng.uniform(-20, stop, 90))
    sinogram = rng.random((90, 40))
    image = daemon.compute("fbp", input=sinogram, angles=angles.tolist(), center=18.2, mask=False)
    assert (
        relative_error(image, reference["fbp"](sinogram, np.radians(angles), 18.2, (40, 40))) < 1e-4
    )


def test_tooth(shared, reference, tmp_path):
    shutil.copyfile(shared / "data/tooth.h5", tmp_path / "tooth.h5")
    with h5py.File(tmp_path / "tooth.h5") as file:
        data, flats, darks, theta = (
            file["exchange"][name][()].astype(float)
            for name in ("data", "data_white", "data_dark", "theta")
        )
    absorbed = -np.log((data - darks.mean(0)) / (flats.mean(0) - darks.mean(0)))
    source = {"file": "tooth.h5"}
    with Daemon(tmp_path) as daemon:
        job = daemon.run("fbp", input=source, output={"file": "tooth_rec.h5"})
        with h5py.File(tmp_path / "tooth_rec.h5") as file:
            slices = file["entry/data/data"][()]
        center = job["result"]["center"]
        inside = radii(slices.shape) < 290
        assert center == pytest.approx(296, abs=0.75)
        assert (job["warnings"], job["bytes_read"]) == ([], 1029120)
        assert slices[0][inside].sum() == pytest.approx(289, abs=1)
        direct = daemon.compute("fbp", input=source, method="direct")
        for row in (0, 1):
            expected = reference["fbp"](absorbed[:, row], np.radians(theta), center, (640, 640))
            assert relative_error(direct[row][inside], expected[inside]) < 1e-4
            # The default method differs by 3 % in its noise, and blurring takes most of that out.
            blurred = [gaussian_filter(image, 1)[inside] for image in (slices[row], expected)]
            assert relative_error(*blurred) < 0.01

        assert daemon.run("fbp", input=source, center=297, filter="hann")["bytes_read"] == 0

        with h5py.File(tmp_path / "tooth.h5", "r+") as file:
            for name in ("data", "data_white", "data_dark"):
                file["exchange"][name][...] = file["exchange"][name][()][:, ::-1]
        assert (
            relative_error(daemon.compute("fbp", input=source, center=center), slices[::-1]) < 1e-5
        )


def test_flats_and_darks_in_other_files(reader):
    job = reader.run(
        "fbp",
        input={"file": "dls_i12_separate/pc2_projections.hdf"},
        flats={"file": "dls_i12_separate/pco2_flats_00000.hdf"},
        darks={"file": "dls_i12_separate/pco2_darks_00000.hdf"},
        output="slices",
    )
    assert any("assumed" in text for text in job["warnings"])
    assert np.isfinite(reader.download("slices")).all()


def test_flats_without_signal(reader, refused):
    refused(reader.attempt("fbp", input={"file": "txm.h5"}), 422, "no_signal", "flats")


def test_frames_in_a_missing_file(reader, refused):
    reply = reader.attempt("fbp", input={"file": "112482.nxs"})
    refused(reply, 404, "no_such_file", "input", "missing", "112482.hdf")


def test_nexus_without_an_nxtomo_entry(reader, shared):
    source = {"file": "dls_diad/k11-18014.nxs"}
    result = reader.run("inspect", input=source)["result"]
    assert [result[name] for name in ("projections", "flats", "darks")] == [3001, 100, 100]
    assert result["angles"]["max"] - result["angles"]["min"] == pytest.approx(180, abs=0.1)
    with h5py.File(shared / "data" / source["file"]) as file:
        frames = file["entry/imaging/data"][()].astype(float)
        keys = file["entry/instrument/imaging/image_key"][()]
    data, flat, dark = frames[keys == 0], frames[keys == 1].mean(0), frames[keys == 2].mean(0)
    prepared = reader.compute("prepare", input=source, flat_timing="mean", minus_log=False)
    assert relative_error(prepared, (data - dark) / (flat - dark)) < 1e-5
    assert np.isfinite(reader.compute("fbp", input=source)).all()


def test_folder_of_tiffs(reader, refused):
    scan = {
        "input": {"file": "dls_tiff_scan/tiffs"},
        "flats": {"file": "dls_tiff_scan/flat_00001.tiff"},
        "darks": {"file": "dls_tiff_scan/dark_00001.tiff"},
    }
    angles = {"file": "dls_tiff_scan/angles.txt"}
    reply = reader.attempt("fbp", angles=angles, **scan)
    refused(reply, 422, "shape_mismatch", "angles", "111", "91")
    job = reader.run("fbp", angles=angles | {"select": "10:101"}, output="slices", **scan)
    assert job["result"]["center"] == pytest.approx(86, abs=1)
    assert job["result"]["confidence"] > 0.5
    assert any("91 of" in text for text in job["warnings"])
    assert np.isfinite(reader.download("slices")).all()


@pytest.mark.slow
def test_the_neutrons_scatter_is_not_taken_for_a_drift(reader, refused):
    """That drift would make a pentagon of the densest rod."""
    scan = {"input": {"file": "sinogram_360_neutron_image.tif"}, "angles": {"stop": 360}}
    reply = reader.attempt("fbp", **scan, shifts="auto")
    refused(reply, 422, "ambiguous_scan", "shifts", "not real")


def test_neutron_sinogram(reader):
    scan = {
        "input": {"file": "sinogram_360_neutron_image.tif"},
        "angles": {"stop": 360, "endpoint": True},
    }
    job = reader.run("fbp", output="ringed", **scan)
    center = job["result"]["center"]
    assert center == pytest.approx(245, abs=1)
    assert np.isfinite(reader.download("ringed")).all()
    ringed, cleaned = (reader.compute("prepare", stripes=s, **scan) for s in ("none", "all"))
    roughness = [np.diff(sinogram, 2).std(0) for sinogram in (ringed, cleaned)]
    usual = np.median(roughness[0][300:360])
    assert roughness[0][[313, 345]].min() > 5 * usual
    assert roughness[1][300:360].max() < 3 * usual


def test_tv_from_a_quarter_of_the_tooths_views(reader):
    params = {"rows": 0, "center": 296}
    everything = reader.compute("fbp", input={"file": "tooth.h5"}, **params)
    quarter = {"file": "tooth.h5", "select": "::4"}
    fbp, tv = (reader.compute(op, input=quarter, **params) for op in ("fbp", "tv"))
    inside = radii(everything.shape) < 290
    assert relative_error(tv[0][inside], everything[0][inside]) < 0.5 * relative_error(
        fbp[0][inside], everything[0][inside]
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "views", "weight"), [(128, 40, 3), (128, 128, 10), (256, 64, 10), (256, 64, 40)]
)
def test_tv_on_the_prototypes_cases(daemon, shared, monkeypatch, size, views, weight):
    monkeypatch.syspath_prepend(shared)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    prototype = runpy.run_path(str(shared / "prototypes/tv_convergence.py"))
    arbiter = prototype["ref"]
    angles = np.arange(views) * np.pi / views
    matrix = arbiter.system_matrix((size, size), angles, size, (size - 1) / 2)
    data = (matrix @ prototype["phantom"](size).ravel()).reshape(views, size)
    data += np.random.default_rng(2).normal(0, 0.01 * data.max(), data.shape)
    start = np.maximum(0, arbiter.fbp(data, angles, (size - 1) / 2, (size, size)))
    best = next(itertools.islice(prototype["ramp"](matrix, data, weight, start), 800, None))
    for scale in (1, 1e-3):
        params = {"input": data * scale, "lambda_": weight * scale, "mask": False}
        assert (
            relative_error(daemon.compute("tv", method="fourier", **params), best * scale) < 0.015
        )
        params["method"] = "direct"
        assert relative_error(daemon.compute("tv", iterations=20, **params), best * scale) < 0.01
        assert relative_error(daemon.compute("tv", iterations=100, **params), best * scale) < 0.003


@pytest.mark.parametrize("scale", [1, 1e-12, 1e12])
def test_half_precision(reader, scale):
    if not reader.get("/v1/device")["matrix_units"]:
        pytest.skip("NO MATRIX UNITS on this device")
    tooth = np.tile(reader.compute("prepare", input={"file": "tooth.h5"}), (1, 4, 1))
    neutrons = reader.compute("prepare", input={"file": "sinogram_360_neutron_image.tif"})
    for scan, params in [
        (tooth, {"center": 296}),
        (np.repeat(neutrons[:, None], 8, 1), {"center": 245, "angles": {"stop": 360}}),
    ]:
        params["method"] = "direct"
        single = reader.compute("fbp", input=scan, **params)
        half = reader.compute("fbp", input=scale * scan, precision="half", **params)
        assert relative_error(half / scale, single) < 1e-3
        again = reader.compute("project", input=scale * single, precision="half")
        assert relative_error(again / scale, reader.compute("project", input=single)) < 1e-3
