"""tomod.torch.noise2inverse, with a network that is small enough for a CPU."""

from importlib import import_module
from pathlib import Path

import h5py
import numpy as np
import pytest
import tomod

from tests.support import textures
from tests.support.maths import radii, relative_error

pytest.importorskip("torch", reason="NO PYTORCH (python3-torch)")
noise2inverse = import_module("tomod.torch").noise2inverse
QUICK = {"steps": 10, "channels": 2}
pytestmark = pytest.mark.filterwarnings("ignore:On held-out views")


@pytest.fixture
def dim_scan(daemon):
    truth, rays = textures.scanned(
        daemon, textures.fine_sample("foam", 12, 66, 1), np.arange(120) * 1.5
    )
    return truth, -np.log(textures.with_photons(np.exp(-rays), 100))


def test_the_network_learns_and_its_score_is_true(client, dim_scan):
    truth, scan = dim_scan
    volume = noise2inverse(client, scan, steps=200, channels=8)
    plain = textures.decibels(np.asarray(client.fbp(scan)), truth)
    assert textures.decibels(np.asarray(volume), truth) > plain + 3
    assert not np.asarray(volume)[:, radii(truth.shape) > 34].any()
    # The score of a rival can be checked, since the noise of the even views is known here.
    clean = client.fbp(client.project(truth, angles={"count": 60}))
    even = client.fbp(scan[::2])
    errors = [
        relative_error(np.asarray(v), np.asarray(clean)) for v in (even, client.denoise_tv(even))
    ]
    scores = volume.result["scores"]
    assert scores["denoise_tv"] == pytest.approx(1 - (errors[1] / errors[0]) ** 2, abs=0.05)
    assert scores["network"] > 0.7


def test_a_file_in_slabs_and_tiles_equals_the_whole(
    client, dim_scan, write_scan, folder, monkeypatch
):
    counts = np.pad(1e3 * np.exp(-dim_scan[1]), [(0, 0), (0, 0), (46, 40)], constant_values=1e3)
    scan = write_scan(counts, data_white=np.full_like(counts[:1], 1e3), theta=np.arange(120) * 1.5)
    given = QUICK | {"pixel_size_um": 2, "slices": "1:12:2", "device": "cpu"}
    whole = noise2inverse(client, scan, **given)
    assert whole.result["center"] == pytest.approx(78.5, abs=0.5)
    monkeypatch.setattr("tomod._noise2inverse.SLAB_VOXELS", 1)
    monkeypatch.setattr("tomod._network.TILE_PIXELS", 1)
    noise2inverse(client, scan, output=folder / "clean.h5", **given)
    with h5py.File(folder / "clean.h5") as file:
        stored = file["entry/data/data"]
        assert relative_error(stored[()], np.asarray(whole)) < 1e-5
        assert (stored.attrs["units"], list(stored.attrs["element_size_um"])) == ("1/cm", [4, 2, 2])
    assert {path.name for path in Path(folder).iterdir()} == {"scan.h5", "clean.h5"}


def test_a_large_volume_is_sampled_and_a_poor_network_is_named(client, dim_scan, monkeypatch):
    monkeypatch.setattr("tomod._noise2inverse.TRAINING_VOXELS", 5 * 66 * 66)
    with pytest.warns(tomod.TomodWarning, match="Use denoise_"):
        assert noise2inverse(client, dim_scan[1], **QUICK).shape == (12, 66, 66)
    assert noise2inverse(client, dim_scan[1][:, 0], views="2:", **QUICK).shape == (66, 66)


def test_a_full_training_that_does_harm_is_refused(client, dim_scan, folder, monkeypatch):
    monkeypatch.setattr("tomod._noise2inverse.FULL_STEPS", QUICK["steps"])
    clean = client.project(dim_scan[0], angles={"count": 240})
    with pytest.raises(tomod.TomodError, match="too little noise"):
        noise2inverse(client, clean, output=folder / "worse.h5", **QUICK)
    assert not list(Path(folder).iterdir())


def test_bad_input_is_refused_before_the_training(client, dim_scan, folder):
    (folder / "taken.h5").write_text("kept")
    untrainable = {"steps": 10, "device": "no such device"}
    with pytest.raises(tomod.TomodError, match="exists"):
        noise2inverse(client, dim_scan[1], output=folder / "taken.h5", **untrainable)
    with pytest.raises(ValueError, match="32 pixels"):
        noise2inverse(client, dim_scan[1], size=20, **untrainable)
    with pytest.raises(ValueError, match="one volume"):
        noise2inverse(client, dim_scan[1], views_per_volume=60, angles={"stop": 360}, **untrainable)
