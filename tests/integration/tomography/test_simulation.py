import h5py
import numpy as np
import pytest
from scipy import ndimage
from skimage.data import shepp_logan_phantom

from tests.support import maths


def test_phantom_is_the_familiar_one(daemon):
    image = daemon.compute("phantom", shape=[400, 400])
    assert np.mean(np.abs(image - shepp_logan_phantom()) > 0.01) < 0.01
    np.testing.assert_array_equal(daemon.compute("phantom", shape=[5, 400, 400])[2], image)


def test_phantom_noise_is_gaussian_and_seeded(daemon):
    clean = daemon.compute("phantom", shape=[4, 200, 200], kind="disc")
    np.testing.assert_array_equal(clean[0], maths.radii((200, 200)) <= 80)
    first, again, other = (
        daemon.compute("phantom", shape=[4, 200, 200], kind="disc", noise=0.1, seed=seed) - clean
        for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert first.std() == pytest.approx(0.1, rel=0.01)
    assert np.mean(np.abs(first) > 0.2) == pytest.approx(0.0455, rel=0.05)
    assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.01


def test_scan_of_a_disc_is_the_analytic_one(daemon, folder):
    output = {"file": str(folder / "scan.h5")}
    job = daemon.run("simulate_scan", shape=[30, 3, 200], kind="disc", center=104.2, output=output)
    with h5py.File(output["file"]) as file:
        scan = {name: value[()] for name, value in file["exchange"].items()}
    dark = scan["data_dark"].mean(0)
    absorbed = -np.log((scan["data"] - dark) / (scan["data_white"].mean(0) - dark))
    disc = (job["result"]["attenuation"], 0, 0, 80)
    assert scan["data"].dtype == np.uint16
    np.testing.assert_allclose(scan["theta"], maths.half_turn(30))
    assert (
        maths.relative_error(absorbed[:, 1], maths.disc_sinogram([disc], scan["theta"], 200, 104.2))
        < 0.005
    )


def test_scan_reconstructs_to_the_phantom(daemon):
    scan = daemon.run("simulate_scan", shape=[300, 20, 160], center=76.7, noise=0.002)["result"]
    job = daemon.run("fbp", input=scan["output"], output="slices")
    slices = daemon.download("slices") / scan["attenuation"]
    phantom = daemon.compute("phantom", shape=[20, 160, 160])
    even = ndimage.maximum_filter(phantom, (1, 5, 5)) == ndimage.minimum_filter(phantom, (1, 5, 5))
    assert job["result"]["center"] == pytest.approx(76.7, abs=0.15)
    assert job["warnings"] == []
    assert np.abs(slices - phantom)[even & (maths.radii(phantom.shape) < 74)].mean() < 0.01


def test_noise_and_stripes_are_as_asked(daemon):
    def absorbed(**faults):
        scan = daemon.run("simulate_scan", shape=[200, 4, 640], kind="disc", **faults)
        return daemon.compute("prepare", input=scan["result"]["output"])

    clean = absorbed()
    assert absorbed(noise=0.02)[..., 55:62].std(0).mean() == pytest.approx(0.02, rel=0.12)
    errors = (absorbed(stripes=0.05) - clean).mean((0, 1))
    faulty = errors[np.abs(errors) > 1e-4]
    assert 20 < len(faulty) < 60
    assert faulty.std() == pytest.approx(0.05, rel=0.35)


def test_scan_needs_an_hdf5_file(daemon, refused):
    refused(daemon.attempt("simulate_scan", output="name"), 422, "invalid_value", "output", "HDF5")
