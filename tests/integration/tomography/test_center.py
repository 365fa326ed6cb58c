import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from tests.support import maths
from tests.support.maths import half_turn

# Angles, width, centre, the object's radius, and noise as a share of the largest line integral.
SCANS = {
    "half turn": (half_turn(360), 256, 131.3, 110, 0),
    "few views": (half_turn(60), 256, 120.8, 100, 0),
    "noisy": (half_turn(400), 400, 190.6, 170, 0.02),
    "far off centre": (half_turn(500), 545, 160.3, 150, 0.01),
    "both ends": (np.linspace(-90, 90, 181).tolist(), 300, 155.1, 130, 0.01),
    "backwards": (half_turn(300)[::-1], 256, 140.45, 100, 0.005),
    "shuffled": (np.random.default_rng(3).permutation(half_turn(300)).tolist(), 256, 99.9, 90, 0),
    "full turn": (np.arange(0, 360, 0.9).tolist(), 256, 110.7, 100, 0.02),
    "full turn, odd count": (np.arange(0, 360, 360 / 301).tolist(), 256, 133.2, 100, 0.01),
    "wider than the detector": (half_turn(400), 256, 122.4, 200, 0.002),
    "wide": (half_turn(1500), 2048, 1003.7, 900, 0.01),
}


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    ("angles", "width", "center", "radius", "noise"), SCANS.values(), ids=SCANS
)
def test_finds_the_axis(daemon, rng, angles, width, center, radius, noise, seed):
    sinogram = maths.disc_sinogram(maths.speckled_object(radius, seed), angles, width, center)
    scan = sinogram[:, None] + rng.normal(0, noise * sinogram.max(), (len(angles), 2, width))
    job = daemon.run("find_center", input=scan, angles=angles)
    assert job["result"]["center"] == pytest.approx(center, abs=0.25)
    assert job["result"]["confidence"] > 0.6
    assert job["warnings"] == []


def test_axis_near_the_edge_in_a_full_turn(daemon, rng):
    angles = np.arange(0, 360, 0.5).tolist()
    sinogram = maths.disc_sinogram(maths.speckled_object(240), angles, 300, 255.6)
    sinogram += rng.normal(0, 0.005 * sinogram.max(), sinogram.shape)
    job = daemon.run("find_center", input=sinogram, angles=angles)
    assert job["result"]["center"] == pytest.approx(255.6, abs=0.25)


def test_empty_rows_and_faulty_columns_do_not_mislead(daemon, rng):
    scan = rng.normal(0, 0.5, (300, 40, 256))
    scan[:, 20:] += maths.disc_sinogram(maths.speckled_object(100), half_turn(300), 256, 135.4)[
        :, None
    ]
    scan[:, :, 60] += 500
    assert daemon.run("find_center", input=scan)["result"]["center"] == pytest.approx(
        135.4, abs=0.25
    )


@pytest.mark.parametrize("kind", ["noise", "blank", "wedge"])
def test_says_when_it_cannot_know(daemon, rng, kind):
    angles = np.arange(0, 130 if kind == "wedge" else 180.0).tolist()
    sinogram = {
        "noise": rng.normal(size=(180, 200)),
        "blank": np.ones((180, 200)),
        "wedge": maths.disc_sinogram(maths.speckled_object(80), angles, 200, 95),
    }[kind]
    job = daemon.run("fbp", input=sinogram, angles=angles, center="auto")
    assert job["result"]["confidence"] < 0.3
    assert any("doubtful" in text for text in job["warnings"])


def test_default_is_auto_for_a_file_and_the_middle_for_an_array(daemon, write_scan):
    scan = maths.disc_sinogram(maths.speckled_object(40), half_turn(90), 100, 55)[:, None]
    assert daemon.run("fbp", input=scan)["result"]["center"] == 49.5
    assert daemon.run("fbp", input=write_scan(scan))["result"]["center"] == pytest.approx(
        55, abs=0.2
    )


@pytest.mark.parametrize("shape", [(2, 1), (2, 2), (3, 5), (40, 9), (5, 17)])
def test_tiny_scans_give_a_column(daemon, rng, shape):
    result = daemon.run("find_center", input=rng.random(shape))["result"]
    assert 0 <= result["center"] <= shape[1] - 1
    assert 0 <= result["confidence"] <= 1


@pytest.mark.parametrize(("width", "views"), [(32, 30), (48, 60), (64, 60), (96, 90), (128, 60)])
def test_a_thin_shell_on_a_small_detector(daemon, folder, width, views):
    """Near the middle, the shell is in the same columns from both sides, as a defect would be."""
    for offset in (0, 0.02, 0.042, -0.06):
        center, source = (width - 1) / 2 + offset * width, {"file": f"{folder}/{offset}.h5"}
        daemon.run("simulate_scan", shape=[views, 4, width], center=center, output=source)
        found = daemon.run("find_center", input=source)["result"]["center"]
        assert found == pytest.approx(center, abs=0.4)


def test_a_sample_in_a_few_rows_of_a_tall_scan(daemon, rng):
    scan = rng.normal(0, 0.5, (200, 100, 128))
    scan[:, 88:92] += maths.disc_sinogram(maths.speckled_object(50), half_turn(200), 128, 66.3)[
        :, None
    ]
    assert daemon.run("find_center", input=scan)["result"]["center"] == pytest.approx(
        66.3, abs=0.25
    )


@pytest.mark.parametrize(
    ("params", "rows", "centers"),
    [
        ({"row": 1, "range": [30, 33], "step": 1.5}, "1", [30, 31.5, 33]),
        ({"center": 32, "range": 0.5, "step": 0.25}, "3", [31.5, 31.75, 32, 32.25, 32.5]),
        ({"row": 2, "range": [31, 32], "binning": 2, "stripes": "sort"}, "2:4", [31, 31.5, 32]),
        ({"range": [50, 50], "half_acquisition": True, "angles": {"stop": 360}}, "3", [50]),
    ],
)
def test_sweep_gives_the_slice_of_each_centre(daemon, rng, params, rows, centers):
    scan = rng.random((40, 6, 64))
    job = daemon.run("center_sweep", input=scan, filter="hann", output="sweep", **params)
    assert job["result"]["centers"] == centers
    shared = {k: v for k, v in params.items() if k not in ("row", "range", "step", "center")}
    for center, image in zip(centers, daemon.download("sweep"), strict=True):
        alone = daemon.compute("fbp", input=scan, rows=rows, center=center, filter="hann", **shared)
        assert maths.relative_error(image, alone[0]) < 1e-5


def test_sweep_starts_from_the_centre_that_is_found(daemon, write_scan, refused):
    discs = maths.speckled_object(40)
    source = write_scan(maths.disc_sinogram(discs, half_turn(150), 100, 55), theta=half_turn(150))
    centers = daemon.run("center_sweep", input=source, output="sweep")["result"]["centers"]
    errors = [
        maths.relative_error(s, maths.disc_image(discs, 100)) for s in daemon.download("sweep")
    ]
    assert (len(centers), np.argmin(errors)) == (21, 10)
    assert centers[10] == pytest.approx(55, abs=0.25)
    refused(
        daemon.attempt("center_sweep", input=source, range=[9, 5]), 422, "invalid_value", "range"
    )
    refused(daemon.attempt("center_sweep", input=source, row=1), 422, "invalid_value", "row")


@pytest.mark.parametrize("stop", [180, 360])
@pytest.mark.parametrize("fault", ["stuck", "saturated", "fading", "sloping"])
def test_faults_of_the_detector_and_the_beam_beside_a_faint_sample(daemon, rng, stop, fault):
    angles = np.arange(360) * stop / 360
    sinogram = maths.disc_sinogram(maths.speckled_object(200), angles, 545, 260.3) / 2000
    scan = sinogram[:, None] + rng.normal(0, 0.003, (360, 8, 545))
    time = np.linspace(0, 1, 360)[:, None, None]
    if fault in ("stuck", "saturated"):
        scan[:, 2:6, 100:104] = 7 if fault == "stuck" else -2
    else:
        scan += time * (0.2 if fault == "fading" else np.linspace(-0.05, 0.05, 545))
    job = daemon.run("find_center", input=scan, angles=angles.tolist())
    assert job["result"]["center"] == pytest.approx(260.3, abs=0.25)


ACROSS = np.linspace(-1, 1, 545)
DRIFTS = {
    "slope": 0.02 * ACROSS,
    "steep slope": 0.15 * ACROSS,
    "hump": 0.02 * np.exp(-(((ACROSS - 0.4) / 0.6) ** 2)),
}


def faint_scan(rng, stop, radius, seed, noise, drift):
    """The sample's line integrals reach 0.2, and the beam drifts evenly over the scan."""
    angles = np.arange(360) * stop / 360
    sinogram = maths.disc_sinogram(maths.speckled_object(radius, seed), angles, 545, 260.3)
    sinogram = 0.2 * sinogram / sinogram.max() + np.linspace(0, 1, 360)[:, None] * drift
    scan = sinogram[:, None] + rng.normal(0, noise, (360, 4, 545))
    return {"input": scan, "angles": angles.tolist()}


@pytest.mark.parametrize("stop", [180, 360])
@pytest.mark.parametrize("drift", DRIFTS.values(), ids=DRIFTS)
def test_a_drifting_beam_does_not_shift_the_axis(daemon, rng, stop, drift):
    for seed in range(3):
        job = daemon.run("find_center", **faint_scan(rng, stop, 200, seed, 0.002, drift))
        assert job["result"]["center"] == pytest.approx(260.3, abs=0.25)
        assert job["warnings"] == []


@pytest.mark.slow
@pytest.mark.parametrize("stop", [180, 360])
@pytest.mark.parametrize("noise", [0.003, pytest.param(0.02, marks=pytest.mark.slow)])
def test_the_inside_of_a_faint_sample_gives_its_axis_or_a_warning(daemon, rng, stop, noise):
    """It is wider than the detector, so there are no edges to go by."""
    for seed in range(4):
        for drift in (0 * ACROSS, 0.05 * ACROSS, *DRIFTS.values()):
            job = daemon.run("find_center", **faint_scan(rng, stop, 400, seed, noise, drift))
            is_doubted = any("doubtful" in text for text in job["warnings"])
            assert abs(job["result"]["center"] - 260.3) < 1 or is_doubted
            assert drift.any() or noise > 0.01 or not is_doubted


@pytest.mark.parametrize(("stop", "center"), [(180, 260.3), (360, 260.3), (360, 470.3)])
@pytest.mark.parametrize("fault", ["blurred noise", "stripes", "drift"])
def test_a_sample_without_features_gives_its_axis_or_a_warning(daemon, rng, stop, center, fault):
    """Opposite views then share only their outline, and what matches by chance."""
    angles = np.arange(360) * stop / 360
    for x in (0, 3, 12, 40):
        scan = maths.disc_sinogram([(1, x, -x / 2, 400)], angles, 545, center) / 800
        scan += {
            "blurred noise": gaussian_filter1d(rng.normal(0, 0.01, scan.shape), 0.8),
            "stripes": rng.normal(0, 0.01, 545),
            "drift": np.linspace(0, 1, 360)[:, None] * DRIFTS["slope"],
        }[fault] + rng.normal(0, 1e-4, scan.shape)  # see the docs for scans with no noise
        job = daemon.run("find_center", input=scan, angles=angles.tolist())
        is_doubted = any("doubtful" in text for text in job["warnings"])
        assert abs(job["result"]["center"] - center) < 1 or is_doubted


@pytest.mark.parametrize(("stop", "center"), [(180, 260.3), (360, 260.3), (360, 470.3)])
def test_without_features_the_outline_gives_the_axis(daemon, rng, stop, center):
    angles = np.arange(360) * stop / 360
    sinogram = maths.disc_sinogram([(1, 12, -6, 400)], angles, 545, center) / 800
    scan = sinogram[:, None] + rng.normal(0, 0.002, (360, 8, 545))
    job = daemon.run("find_center", input=scan, angles=angles.tolist())
    assert job["result"]["center"] == pytest.approx(center, abs=0.25)


def test_a_full_turn_that_is_taken_for_half_a_turn_is_doubtful(daemon):
    sinogram = maths.disc_sinogram(maths.speckled_object(100), np.arange(360.0), 256, 130)
    assert "doubtful" in daemon.run("find_center", input=sinogram)["warnings"][0]
