"""What earlier releases wrote still opens, whole."""

import shutil

import h5py
import numpy as np
import pytest

VOLUME = np.arange(120, dtype="f4").reshape(4, 5, 6) / np.float32(7)
VOLUMES = ["gzip.h5", "packed.h5", "packed.tif", "plain.h5", "plain.npy", "slices", "stack.tif"]


@pytest.fixture(scope="module")
def stored(daemon, shared):
    return shutil.copytree(shared / "data/format-1", daemon.root / "format-1")


def read(daemon, path):
    job = daemon.run("copy", input={"file": str(path)}, output="stored")
    assert job["warnings"] == []
    return daemon.download("stored")


def test_every_file_is_tested(stored):
    others = ["joined.h5", "matrix.h5", "sinogram.h5"]
    assert sorted(path.name for path in stored.iterdir()) == sorted(VOLUMES + others)


@pytest.mark.parametrize("name", VOLUMES)
def test_volumes(daemon, stored, name):
    step = 17 / (255 if name == "packed.tif" else 65535) if "packed" in name else 0
    np.testing.assert_allclose(read(daemon, stored / name), VOLUME, rtol=1e-6, atol=step / 2)


def test_a_joined_volume(daemon, stored):
    np.testing.assert_allclose(read(daemon, stored / "joined.h5"), [*VOLUME, *VOLUME], rtol=1e-6)


def test_a_sinogram_and_its_angles(daemon, stored):
    source = {"file": str(stored / "sinogram.h5")}
    with h5py.File(source["file"]) as file:
        sinogram = file["entry/data/data"][()]
    np.testing.assert_array_equal(read(daemon, source["file"]), sinogram)
    np.testing.assert_allclose(
        daemon.compute("backproject", input=source),
        daemon.compute("backproject", input=sinogram, angles=[0, 30, 100]),
        rtol=1e-6,
    )


def test_a_matrix(daemon, stored):
    dense = daemon.compute("densify", input={"file": str(stored / "matrix.h5")})
    np.testing.assert_array_equal(dense, 3 * np.eye(len(dense)))
