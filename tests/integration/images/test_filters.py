import numpy as np
import pytest
from scipy import ndimage
from skimage import feature

from tests.support import images, minimisers
from tests.support.images import MODES, border, worst_error

SHAPES = [(37, 53), (7, 19, 41)]


@pytest.mark.parametrize("mode", MODES)
def test_gaussian_and_mean(both_daemons, rng, mode):
    for shape in [*SHAPES, (2, 3), (1, 40, 1), (30, 40, 152)]:
        image = rng.standard_normal(shape)
        for sigma, truncate in ((1.3, 4), ([0, 5, 0.7][-len(shape) :], 2.5)):
            got = both_daemons.compute(
                "gaussian", input=image, sigma=sigma, truncate=truncate, **border(mode)
            )
            assert (
                worst_error(
                    got, ndimage.gaussian_filter(image, sigma, truncate=truncate, **border(mode))
                )
                < 1e-5
            )
        for size in (3, [2, 1, 12][-len(shape) :], [9, 4, 1][-len(shape) :]):
            got = both_daemons.compute("mean", input=image, size=size, **border(mode))
            assert worst_error(got, ndimage.uniform_filter(image, size, **border(mode))) < 1e-5


@pytest.mark.parametrize("size", [[3, 3, 3], [2, 5], [4, 5, 5], [1, 1]])
def test_median_is_exact(both_daemons, rng, size):
    for shape in (SHAPES[len(size) - 2], (3,) * len(size)):
        image = rng.standard_normal(shape, "f4").round(1)
        for mode in MODES:
            got = both_daemons.compute("median", input=image, size=size, **border(mode))
            np.testing.assert_array_equal(got, ndimage.median_filter(image, size, **border(mode)))


@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "i4"])
def test_median_keeps_integers(daemon, rng, dtype):
    image = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (21, 30), dtype, endpoint=True)
    got = daemon.compute("median", input=image)
    assert got.dtype == dtype
    np.testing.assert_array_equal(got, ndimage.median_filter(image, 3))


def test_median_removes_a_nan_and_a_window_may_pass_the_image(daemon, rng):
    image = rng.standard_normal((4, 5), "f4")
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 20, "symmetric"), (41, 41))
    np.testing.assert_array_equal(
        daemon.compute("median", input=image, size=41), np.median(windows, (2, 3))
    )
    image[2, 2] = -np.nan
    expected = ndimage.median_filter(np.nan_to_num(image, nan=np.inf), 3)
    np.testing.assert_array_equal(daemon.compute("median", input=image), expected)


@pytest.mark.parametrize("mode", MODES)
def test_kuwahara(both_daemons, rng, mode):
    for shape, size in zip(SHAPES, ([5, 7], [3, 5, 3]), strict=True):
        image = rng.standard_normal(shape, "f4").astype(float)
        got = both_daemons.compute("kuwahara", input=image, size=size, **border(mode))
        differs = np.abs(got - images.kuwahara(image, size, **border(mode))) > 1e-5
        assert differs.sum() <= 1  # two corners may vary alike, to rounding


def test_kuwahara_keeps_a_step_sharp(daemon, rng):
    step = 10000.0 + (np.indices((40, 40))[1] >= 17)
    assert (
        np.abs(
            daemon.compute("kuwahara", input=step + 0.05 * rng.standard_normal(step.shape)) - step
        ).max()
        < 0.1
    )


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("shape", SHAPES)
def test_normalize_local_and_structure_tensor(daemon, rng, shape, mode):
    image = 3 + rng.standard_normal(shape)
    detail = image - ndimage.gaussian_filter(image, 2, **border(mode))
    expected = detail / np.sqrt(ndimage.gaussian_filter(detail**2, 2, mode=mode))
    assert (
        worst_error(
            daemon.compute("normalize_local", input=image, sigma=2, **border(mode)), expected
        )
        < 1e-4
    )
    expected = np.array(feature.structure_tensor(image, 1.5, order="rc", **border(mode)))
    assert (
        worst_error(
            daemon.compute("structure_tensor", input=image, sigma=1.5, **border(mode)), expected
        )
        < 1e-4
    )


def test_normalize_local_leaves_flat_areas_zero(daemon):
    for level in (0, 1234.567):
        assert not daemon.compute("normalize_local", input=np.full((50, 60), level)).any()


@pytest.mark.parametrize("shape", [(9, 11), (4, 5, 32), (1, 1, 1)])
def test_gradient_and_divergence(both_daemons, rng, shape):
    axes = len(shape)
    forward = minimisers.differences(shape)
    image, field = rng.standard_normal(shape), rng.standard_normal((axes, *shape))
    flat = field.reshape(axes, -1)

    def check(op, given, expected, expected_shape, **params):
        got = both_daemons.compute(op, input=given, **params)
        np.testing.assert_allclose(got, np.reshape(expected, expected_shape), atol=1e-5)

    check("gradient", image, [d @ image.ravel() for d in forward], field.shape)
    check("divergence", field, -sum(d.T @ f for d, f in zip(forward, flat, strict=True)), shape)

    pairs = [(i, i) for i in range(axes)] + list(zip(*np.triu_indices(axes, 1), strict=True))
    strain = [
        -(forward[i].T @ flat[j] + forward[j].T @ flat[i]) / (2 if i == j else 2**0.5)
        for i, j in pairs
    ]
    check("gradient", field, strain, (len(pairs), *shape), symmetric=True)
    tensor = rng.standard_normal((len(pairs), *shape))
    back = both_daemons.compute("divergence", input=tensor, symmetric=True)
    assert np.vdot(back, field) == pytest.approx(-np.vdot(tensor, strain), abs=1e-4)


def test_selections_and_integers_are_read_as_they_are(daemon, rng):
    volume = rng.integers(-999, 999, (9, 20, 33), "i2")
    daemon.upload("volume", np.asfortranarray(volume))
    for select, part in (("2:7", volume[2:7]), ("::-2,3,1:", volume[::-2, 3, 1:])):
        got = daemon.compute("gaussian", input={"array": "volume", "select": select})
        assert worst_error(got, ndimage.gaussian_filter(part.astype(float), 1)) < 1e-5


@pytest.mark.parametrize(
    ("op", "shape", "params", "code", "field", "words"),
    [
        ("gaussian", (9,), {}, "shape_mismatch", "input", "(y, x) or (z, y, x)"),
        ("gaussian", (9, 9), {"sigma": [1, 2, 3]}, "shape_mismatch", "sigma", "2 axes"),
        ("gaussian", (9, 9), {"sigma": -1}, "invalid_value", "sigma", "from 0"),
        ("gaussian", (9, 9), {"cval": 2}, "invalid_value", "cval", "constant"),
        ("mean", (9, 9), {"mode": "reflekt"}, "invalid_value", "mode", '"reflect"'),
        ("median", (9, 9), {"mode": "constant", "cval": -1}, "invalid_value", "cval", "uint8"),
        ("median", (9, 9, 9), {"size": 65536}, "too_large", "size", "65536"),
        ("kuwahara", (9, 9), {"size": 4}, "invalid_value", "size", "odd"),
        ("divergence", (3, 9, 9), {}, "shape_mismatch", "input", "(2, y, x)"),
    ],
)
def test_refusals(daemon, refused, op, shape, params, code, field, words):
    reply = daemon.attempt(op, input=np.ones(shape, "u1"), **params)
    refused(reply, 413 if code == "too_large" else 422, code, field, words)


@pytest.mark.parametrize(
    ("op", "params"),
    [
        ("kuwahara", {}),
        ("normalize_local", {"sigma": 2}),
        ("structure_tensor", {}),
        ("denoise_tv", {}),
        ("denoise_tgv", {}),
        ("denoise_nlm", {}),
        ("combine_frames", {"method": "sigma_clip", "sigma": 1.5}),
        ("track_speckle", {}),
    ],
)
def test_squares_stay_within_float32_or_the_input_is_refused(daemon, refused, rng, op, params):
    image = rng.random((20, 30), "f4")
    power = {"normalize_local": 0, "track_speckle": 0, "structure_tensor": 2}.get(op, 1)

    def given(scale):
        others = {"reference": scale * np.roll(image, 1, 0)} if op == "track_speckle" else {}
        return {"input": scale * image, **others, **params}

    usual = daemon.compute(op, **given(1))
    for scale in (2.0**-49, 2.0**49):
        assert worst_error(daemon.compute(op, **given(scale)) / scale**power, usual) < 1e-4
    for scale in (1e-25, 1e23):
        refused(daemon.attempt(op, **given(scale)), 422, "invalid_value", "input", "evaluate")


def test_kuwahara_takes_any_constant_and_passes_over_boxes_with_nan(daemon, rng):
    counts = rng.integers(0, 3, (9, 11), "u1") * rng.integers(1, 80, (9, 11), "u1")
    got = daemon.compute("kuwahara", input=counts, mode="constant", cval=-0.5)
    assert worst_error(got, images.kuwahara(counts.astype(float), (5, 5), "constant", -0.5)) < 1e-5
    image = rng.random((9, 11))
    image[4, 5] = 1e6
    expected = images.kuwahara(image, (5, 5), "reflect")
    image[4, 5] = expected[4, 5] = np.nan
    np.testing.assert_allclose(daemon.compute("kuwahara", input=image), expected, 1e-5)
