import functools

import numpy as np
import pytest
from scipy import ndimage
from skimage import restoration

from tests.support import images
from tests.support.images import MODES, border, worst_error
from tests.support.maths import relative_error


@pytest.mark.parametrize("method", ["direct", "fft"])
@pytest.mark.parametrize(
    ("shape", "taps"),
    [
        pytest.param((37, 53), (4, 11), marks=pytest.mark.slow),
        ((13, 23, 23), (3, 10, 2)),
        pytest.param((13, 23, 24), (4, 1, 2), marks=pytest.mark.slow),
        ((13, 23, 24), (4, 3, 1)),
    ],
)
def test_matches_scipy(both_daemons, rng, shape, taps, method):
    image, kernel = rng.standard_normal(shape), rng.standard_normal(taps)
    for mode in MODES:
        got = both_daemons.compute(
            "convolve", input=image, kernel=kernel, method=method, **border(mode)
        )
        assert worst_error(got, ndimage.convolve(image, kernel, **border(mode))) < 1e-5


@pytest.mark.parametrize("method", ["direct", "fft", "separable"])
def test_lists_and_kernels_larger_than_the_image(daemon, rng, method):
    image, lines = rng.standard_normal((2, 5, 3)), [rng.standard_normal(n) for n in (7, 26, 30)]
    kernel = functools.reduce(np.multiply.outer, lines)
    for mode in MODES:
        expected = images.convolved(image, kernel, **border(mode))
        for given in ({"kernel": kernel}, {"kernels": [line.tolist() for line in lines]}):
            got = daemon.compute("convolve", input=image, method=method, **given, **border(mode))
            assert worst_error(got, expected) < 1e-4


def test_method_follows_the_cost(daemon, rng):
    daemon.upload("image", rng.standard_normal((300, 300)))
    kernels = {
        "direct": rng.random((3, 3)),
        "separable": np.outer(*rng.random((2, 41))),
        "fft": rng.random((150, 150)),
    }
    for method, kernel in kernels.items():
        assert (
            daemon.run("convolve", input="image", kernel=kernel, output="out")["result"]["method"]
            == method
        )


def test_a_flat_kernel_goes_over_each_slice(daemon, rng):
    volume, kernel = rng.standard_normal((3, 20, 20)), rng.standard_normal((3, 2))
    assert (
        worst_error(
            daemon.compute("convolve", input=volume, kernel=kernel),
            ndimage.convolve(volume, kernel[None]),
        )
        < 1e-5
    )
    assert not daemon.compute("convolve", input=volume, kernel=0 * kernel).any()


@pytest.mark.parametrize("method", ["direct", "fft"])
def test_a_nan_reaches_no_farther_than_the_weights(daemon, rng, method):
    image, kernel = rng.standard_normal((37, 53)), rng.standard_normal((4, 11))
    image[20, 20], kernel[0, 0] = np.nan, 0
    got = daemon.compute("convolve", input=image, kernel=kernel, method=method)
    np.testing.assert_allclose(got, ndimage.convolve(image, kernel), atol=1e-4)


@pytest.mark.parametrize("method", ["direct", "fft"])
@pytest.mark.parametrize(
    ("shape", "taps"), [((37, 53), (5, 11)), ((37, 53), (4, 10)), ((13, 23, 23), (3, 9, 3))]
)
def test_deconvolve_matches_scikit_image(daemon, rng, shape, taps, method):
    """Its second convolution is the first one's transpose only for odd sizes, hence the padding."""
    image, psf = 0.1 + rng.random(shape), rng.random(taps)
    odd = np.pad(psf, [(0, 1 - n % 2) for n in taps]) / psf.sum()
    expected = restoration.richardson_lucy(image, odd, 12, clip=False)
    got = daemon.compute(
        "deconvolve", input=image, psf=psf, iterations=12, method=method, mode="constant"
    )
    assert worst_error(got, expected) < 1e-4


@pytest.mark.parametrize("method", ["separable", "fft"])
@pytest.mark.parametrize("scale", [1, 1e-12])
def test_deconvolve_undoes_a_known_blur(daemon, method, scale):
    points = np.zeros((13, 23, 23))
    points[6, 8, 9], points[6, 12, 15] = 2 * scale, scale
    psf = functools.reduce(np.multiply.outer, ([1, 4, 2], [1, 2, 4, 6, 3, 2, 1, 1], [3, 5, 1]))
    blurred = ndimage.convolve(points, psf / psf.sum())
    sharp = daemon.compute("deconvolve", input=blurred, psf=psf, iterations=150, method=method)
    assert relative_error(sharp, points) < 0.05 < 0.9 < relative_error(blurred, points)


@pytest.mark.parametrize("method", ["direct", "fft"])
@pytest.mark.parametrize("mode", [None, "mirror", "nearest", "wrap"])
def test_deconvolve_leaves_an_even_image_even(daemon, rng, mode, method):
    lopsided = rng.random((4, 10)) * np.geomspace(50, 1, 10)
    even = np.full((37, 53), 3.0)
    got = daemon.compute("deconvolve", input=even, psf=lopsided, mode=mode, method=method)
    assert worst_error(got, even) < 1e-4


def test_deconvolve_undoes_convolve_up_to_the_edges(daemon):
    y, x = np.indices((30, 40))
    sharp, psf = 2 + np.sin(y / 2) * np.cos(x / 3), np.outer([1, 5, 2], [1, 2, 6, 1, 1]) / 88
    blurred = ndimage.convolve(sharp, psf)
    got = daemon.compute("deconvolve", input=blurred, psf=psf, iterations=100)
    assert worst_error(got, sharp) < worst_error(blurred, sharp) / 10


def test_deconvolve_says_that_it_drops_negative_values(daemon, rng):
    image, psf = rng.standard_normal((30, 30)), rng.random((3, 3))
    job = daemon.run("deconvolve", input=image, psf=psf, mode="reflect", output="sharp")
    assert "negative" in job["warnings"][0]
    clipped = daemon.compute("deconvolve", input=image.clip(0), psf=psf, mode="reflect")
    np.testing.assert_array_equal(daemon.download("sharp"), clipped)


@pytest.mark.parametrize(
    ("op", "params", "status", "code", "field", "words"),
    [
        ("convolve", {}, 400, "missing_parameter", "kernel", "exactly one"),
        ("convolve", {"kernels": [1, 2]}, 422, "shape_mismatch", "kernels", "2 lists"),
        ("convolve", {"kernel": np.ones((2, 2, 2))}, 422, "shape_mismatch", "kernel", "three axes"),
        (
            "convolve",
            {"kernel": np.eye(3), "method": "separable"},
            422,
            "invalid_value",
            "method",
            "not separable",
        ),
        ("convolve", {"kernel": np.full((2, 2), np.nan)}, 422, "invalid_value", "kernel", "NaN"),
        ("deconvolve", {"psf": np.zeros((3, 3))}, 422, "no_signal", "psf", "positive"),
    ],
)
def test_refusals(daemon, refused, op, params, status, code, field, words):
    refused(daemon.attempt(op, input=np.ones((9, 9)), **params), status, code, field, words)


@pytest.mark.parametrize(("op", "field"), [("convolve", "kernel"), ("deconvolve", "psf")])
def test_outliers_do_not_swamp_the_rest(daemon, rng, op, field):
    counts = rng.poisson(0.5, (30, 40)).astype("u4")
    params = {"input": counts, field: np.eye(3), "output": "found"}
    if op == "deconvolve":
        params["iterations"] = 1
    assert not daemon.run(op, method="fft", **params)["warnings"]
    counts[:, 20] = 2**32 - 1  # a gap between a detector's modules
    assert "without an FFT" in daemon.run(op, method="fft", **params)["warnings"][0]
    wanted = ndimage.convolve(counts.astype(float), np.eye(3))
    if op == "deconvolve":
        daemon.run(op, method="direct", **params | {"output": "wanted"})
        wanted = daemon.download("wanted")
    np.testing.assert_allclose(daemon.download("found"), wanted, rtol=1e-5)
