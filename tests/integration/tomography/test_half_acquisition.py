import numpy as np
import pytest

from tests.support import maths
from tests.support.maths import radii, relative_error

TURNS = {
    "even": np.arange(720) / 2,
    "odd": np.arange(701) * 360 / 701,
    "both ends, backwards": np.linspace(180, -180, 721),
}


@pytest.mark.parametrize("angles", TURNS.values(), ids=TURNS)
@pytest.mark.parametrize("center", [255.6, 30.25, 280])
def test_a_disc_comes_back_with_the_overlap_found(daemon, rng, angles, center):
    sinogram = maths.disc_sinogram([(1, 0, 0, 230)], angles, 300, center)
    job = daemon.run(
        "fbp", input=sinogram, angles=angles.tolist(), half_acquisition=True, output="out"
    )
    assert job["result"]["center"] == pytest.approx(center, abs=0.25)
    assert job["result"]["overlap"] == pytest.approx(2 * min(center, 299 - center) + 1, abs=0.5)
    assert job["warnings"] == []
    image = daemon.download("out")
    assert len(image) == pytest.approx(2 * max(center, 299 - center), abs=1.5)
    assert np.abs(image[radii(image.shape) < 220] - 1).max() < 0.01


@pytest.mark.parametrize("center", [220.3, 35.3, 190.3, 235.3])
@pytest.mark.parametrize(("x", "y"), [(9, -6), (2, 1), (-20, 12)])
def test_a_disc_beside_the_axis_comes_back(daemon, center, x, y):
    """No edge enters the overlap, and a shift changes the disc's outline little but for a slope."""
    angles = TURNS["even"].tolist()
    sinogram = maths.disc_sinogram([(1, x, y, 160)], angles, 256, center)
    job = daemon.run("fbp", input=sinogram, angles=angles, half_acquisition=True, output="out")
    assert job["result"]["center"] == pytest.approx(center, abs=0.25)
    image = daemon.download("out")
    assert np.abs(image[maths.disc_image([(1, x, y, 150)], len(image)) > 0] - 1).max() < 0.01


@pytest.mark.parametrize("angles", TURNS.values(), ids=TURNS)
@pytest.mark.parametrize("center", [255.6, 21.3])
def test_a_noisy_sample_wider_than_the_detector(daemon, rng, angles, center):
    discs = maths.speckled_object(240)
    sinogram = maths.disc_sinogram(discs, angles, 300, center)
    scan = sinogram[:, None] + rng.normal(0, 0.002 * sinogram.max(), (len(angles), 2, 300))
    params = {"angles": angles.tolist(), "half_acquisition": True, "size": 500}
    job = daemon.run("fbp", input=scan, output="out", **params)
    assert job["result"]["center"] == pytest.approx(center, abs=0.25)
    assert job["warnings"] == []
    assert relative_error(daemon.download("out")[1], maths.disc_image(discs, 500)) < 0.06


def test_prepare_gives_the_half_turn_of_a_wider_detector(daemon):
    discs, angles, centers = maths.speckled_object(70), 2.0 * np.arange(180), [80.5, 77.2]
    scan = np.stack([maths.disc_sinogram(discs, angles, 100, center) for center in centers], 1)
    params = {"angles": angles.tolist(), "half_acquisition": True, "center": centers}
    joined = daemon.compute("prepare", input=scan, **params)
    expected = maths.disc_sinogram(discs, angles[:90], 162, 80.5)
    assert relative_error(joined[:, 0], expected) < 1e-6
    assert relative_error(joined[:, 1], expected) < 3e-3
    assert daemon.compute(
        "sirt", input=scan, iterations=2, binning=2, **params | {"center": 80}
    ).shape == (1, 80, 80)


def test_it_is_suggested_and_needs_a_full_turn(daemon, refused):
    sinogram = maths.disc_sinogram(maths.speckled_object(70), TURNS["even"], 100, 85)
    params = {"input": sinogram, "center": 85, "angles": {"stop": 360}}
    assert "half_acquisition" in daemon.run("fbp", **params)["warnings"][0]
    assert daemon.run("fbp", half_acquisition=False, **params)["warnings"] == []
    reply = daemon.attempt("fbp", half_acquisition=True, **params | {"angles": {"stop": 300}})
    refused(reply, 422, "invalid_value", "half_acquisition", "all the way round")
    reply = daemon.attempt("fbp", half_acquisition=True, **params | {"center": 104})
    refused(reply, 422, "invalid_value", "center", "on the detector")
