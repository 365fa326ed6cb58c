import numpy as np
import pytest
from scipy.signal import windows
from skimage.transform import iradon

from tests.support import maths
from tests.support.daemon import Daemon
from tests.support.maths import half_turn, radii, relative_error


@pytest.fixture(scope="module")
def fused_gpu_daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("root"), "--kernels=gpu") as running:
        yield running


@pytest.mark.parametrize(
    ("views", "rows", "width", "size", "center"),
    [(45, 1, 65, (65, 65), 32), (30, 17, 50, (41, 70), 20.3), (7, 35, 64, (33, 33), 0)],
)
def test_matches_float64(each_daemon, rng, views, rows, width, size, center):
    scan = rng.random((views, rows, width), "f4")
    slices = each_daemon.compute("fbp", input=scan, size=size, center=center, mask=False)
    assert relative_error(slices, maths.fbp(scan, half_turn(views), size, center)) < 2e-5


@pytest.mark.parametrize("width", [1, 2, 3, 300, 2100])
def test_any_width(daemon, rng, width):
    scan = rng.random((5, 17, width), "f4")
    slices = daemon.compute("fbp", input=scan, size=[3, width], mask=False)
    expected = maths.fbp(scan, half_turn(5), (3, width), (width - 1) / 2)
    assert relative_error(slices, expected) < 2e-5


def test_a_lone_slice_from_views_in_any_order(each_daemon, rng):
    """A GPU's kernel sorts a block's pixels along the detector, anew in each eighth of a turn."""
    angles = rng.permutation(np.arange(0, 360, 9) + np.repeat([0, 4.5], 20)).tolist()
    scan = rng.random((40, 1, 200), "f4")
    image = each_daemon.compute("fbp", input=scan, angles=angles, size=[131, 129], mask=False)
    assert relative_error(image, maths.fbp(scan, angles, (131, 129), 99.5)) < 2e-5


def test_many_batches_of_views(each_daemon, rng):
    scan = rng.random((601, 17, 64), "f4")
    slices = each_daemon.compute("fbp", input=scan, size=9, mask=False)
    assert relative_error(slices, maths.fbp(scan, half_turn(601), (9, 9), 31.5)) < 1e-4


def test_matches_scikit_image(daemon):
    angles = half_turn(120)
    sinogram = maths.disc_sinogram(maths.speckled_object(55), angles, 129, 64)
    inside = radii((129, 129)) < 60
    image = daemon.compute("fbp", input=sinogram)
    assert relative_error(image[inside], iradon(sinogram.T, np.array(angles))[inside]) < 1e-4


# Symmetric windows of 2 n + 1 points, whose right half runs from zero frequency to the cutoff.
WINDOWS = {
    "ramp": np.ones,
    "shepp-logan": lambda points: np.sinc(np.linspace(-0.5, 0.5, points)),
    "cosine": lambda points: np.sin(np.linspace(0, np.pi, points)),
    "hamming": windows.hamming,
    "hann": windows.hann,
    "tukey": windows.tukey,
    "lanczos": lambda points: np.sinc(np.linspace(-1, 1, points)),
    "parzen": lambda points: windows.parzen(1000 * (points - 1) + 1)[::1000],
}


@pytest.mark.parametrize("cutoff", [1, 0.5])
@pytest.mark.parametrize("name", WINDOWS)
def test_filter_is_the_ramp_times_its_window(daemon, name, cutoff):
    # One view at 0 degrees: each row of the slice is pi times the filtered view.
    width, length = 64, 128
    view = np.zeros((1, width))
    view[0, 30] = 1
    row = daemon.compute("fbp", input=view, filter=name, cutoff=cutoff, size=[1, 64], mask=False)

    kept = int(cutoff * length / 2)
    window = np.pad(WINDOWS[name](2 * kept + 1)[kept:], (0, length // 2 - kept))
    lag = np.abs(np.fft.fftfreq(length, 1 / length))
    ramp = np.fft.rfft(np.where(lag == 0, 0.25, -(lag % 2) / (np.pi * np.maximum(lag, 1)) ** 2))
    expected = np.fft.irfft(np.fft.rfft(view, length) * ramp.real * window)[:, :width]
    assert relative_error(row, np.pi * expected) < 1e-4


ANGLE_LISTS = {
    "even": half_turn(200),
    "both ends": np.linspace(0, 180, 181).tolist(),
    "full turn backwards": np.linspace(360, 0, 301).tolist(),
    "fine then coarse": [*np.arange(0, 90, 0.2), *np.arange(90.0, 180)],
    "golden": (np.arange(400) * 111.246).tolist(),
    "half seen twice": np.arange(0, 270.0).tolist(),
}


@pytest.mark.parametrize("angles", ANGLE_LISTS.values(), ids=ANGLE_LISTS)
def test_discs_come_back_whatever_the_angles(daemon, angles):
    discs = [(1, -20, 10, 14), (1, 22, -12, 14)]  # lopsided, so that wrong weights show
    sinogram = maths.disc_sinogram(discs, angles, 101, 47.2)
    job = daemon.run("fbp", input=sinogram, angles=angles, center=47.2, output="image")
    image = daemon.download("image")
    core = maths.disc_image([(1, x, y, r - 3) for _, x, y, r in discs], 101) > 0
    air = maths.disc_image([(1, x, y, r + 4) for _, x, y, r in discs], 101) == 0
    assert job["warnings"] == []
    assert image[core].std() < 0.01
    assert image[core].mean() == pytest.approx(1, abs=0.002)
    assert image[air & (radii(image.shape) < 44)].std() < 0.01


@pytest.mark.parametrize(("views", "width"), [(3938, 128), (500, 545)])
def test_a_disc_of_one_at_awkward_sizes(each_daemon, views, width):
    sinogram = maths.disc_sinogram(
        [(1, 0, 0, 0.4 * width)], half_turn(views), width, (width - 1) / 2
    )
    image = each_daemon.compute("fbp", input=sinogram)
    assert np.abs(image[radii(image.shape) < 0.35 * width] - 1).max() < 0.01


def test_a_missing_wedge_adds_nothing_and_is_warned_of(daemon):
    angles = np.arange(120.0).tolist()
    sinogram = maths.disc_sinogram([(1, 0, 0, 20)], angles, 64, 31.5)
    job = daemon.run("fbp", input=sinogram, angles=angles, output="image")
    assert daemon.download("image")[30:34, 30:34].mean() == pytest.approx(2 / 3, rel=0.01)
    assert "120 of 180 degrees" in job["warnings"][0]


def test_padding_keeps_a_wide_sample_flat(daemon):
    sinogram = maths.disc_sinogram([(1, 0, 0, 70)], half_turn(100), 100, 49.5)
    image = daemon.compute("fbp", input=sinogram)
    assert np.ptp(image[radii(image.shape) < 48]) < 0.5  # zeros would leave a bright rim


@pytest.mark.parametrize("size", [(100, 100), (45, 130), (97, 64)])
def test_mask_zeroes_just_the_corners(each_daemon, rng, size):
    scan = rng.random((11, 17, 64), "f4")
    whole = each_daemon.compute("fbp", input=scan, size=size, mask=False)
    masked = each_daemon.compute("fbp", input=scan, size=size)
    np.testing.assert_array_equal(masked, whole * (radii(size) <= min(size) / 2))


@pytest.mark.parametrize(
    ("rows", "picked"), [("3:20:4", np.s_[3:20:4]), (-1, np.s_[-1:]), ("::-1", np.s_[::-1])]
)
def test_rows(daemon, rng, rows, picked):
    scan = rng.random((12, 21, 30), "f4")
    centers = np.linspace(13, 16, 21)
    whole = daemon.compute("fbp", input=scan, center=centers.tolist())
    for listed in (centers, centers[picked]) if len(centers[picked]) < 21 else (centers,):
        part = daemon.compute("fbp", input=scan, rows=rows, center=listed.tolist())
        assert relative_error(part, whole[picked]) < 1e-6


def test_pixel_size_gives_values_per_centimetre(daemon, rng):
    sinogram = rng.random((12, 30), "f4")
    per_pixel = daemon.compute("fbp", input=sinogram)
    job = daemon.run("fbp", input=sinogram, pixel_size_um=2.5, output="image")
    assert relative_error(daemon.download("image"), per_pixel / 2.5e-4) < 1e-6
    assert job["result"]["units"] == "1/cm"


def test_slices_of_very_different_scale_do_not_mix(each_daemon, rng):
    scan = rng.random((20, 16, 64), "f4")
    scales = np.where(np.arange(16) % 3, 1e-12, 1e12).astype("f4")
    scaled = each_daemon.compute("fbp", input=scan * scales[:, None])
    assert (
        relative_error(scaled / scales[:, None, None], each_daemon.compute("fbp", input=scan))
        < 1e-4
    )


@pytest.mark.parametrize(
    ("width", "rows"),
    [
        (9, 1),
        (128, 17),
        pytest.param(200, 1, marks=pytest.mark.slow),
        (1025, 2),
        pytest.param(2560, 6, marks=pytest.mark.slow),
    ],
)
def test_the_gpus_fused_filter(fused_gpu_daemon, rng, width, rows):
    """Its transforms have two to four passes, the last of two to sixteen points."""
    scan = rng.random((5, rows, width))
    slices = fused_gpu_daemon.compute("fbp", input=scan, size=[3, width], mask=False)
    assert relative_error(slices, maths.fbp(scan, half_turn(5), (3, width), (width - 1) / 2)) < 1e-4


@pytest.mark.parametrize("rows", [2, 19])
@pytest.mark.parametrize("variant", ["daemon", "clfft_daemon", "fused_gpu_daemon"])
def test_the_filter_corrects_as_prepare_does(request, rng, variant, rows):
    """Each fault counts once: at an edge, in an odd last view, and in a group's last row."""
    daemon = request.getfixturevalue(variant)
    data = rng.uniform(500, 3000, (11, rows, 101)).astype("f4")
    flats = rng.uniform(3000, 4000, (2, rows, 101))
    data[10, -1, 100] = data[0, 0, 0] = data[3, 1, 50] = 1
    data[10, 0, 7] = np.nan
    flats[:, -1, 97] = 0
    scan = {"input": data, "flats": flats, "darks": 0 * flats + 100, "flat_timing": "ends"}
    warnings = daemon.run("prepare", output="prepared", **scan)["warnings"]
    assert [text.split()[0] for text in warnings] == ["1", "11", "3"]
    expected = maths.fbp(daemon.download("prepared"), half_turn(11), (9, 101), 50)
    job = daemon.run("fbp", size=[9, 101], mask=False, output="slices", **scan)
    assert job["warnings"] == warnings
    assert relative_error(daemon.download("slices"), expected) < 2e-5
