import numpy as np
import pytest
from scipy import stats
from skimage import metrics

from tests.support.images import worst_error

PERCENTILES = [0, 0.1, 37.3, 50, 99.99, 100]


def measure(daemon, values, **params):
    return daemon.run("stats", input=values, **params)["result"]


def check_against_numpy(result, values, bins):
    values = values.astype(float)
    for name in ("min", "max", "sum", "mean", "std"):
        assert result[name] == pytest.approx(getattr(np, name)(values), rel=1e-9), name
    assert result["count"] == values.size
    np.testing.assert_allclose(result["percentiles"], np.percentile(values, PERCENTILES), 1e-9)
    counts, edges = np.histogram(values, bins)
    np.testing.assert_array_equal(result["histogram"]["counts"], counts)
    np.testing.assert_allclose(result["histogram"]["edges"], edges, 1e-12)


@pytest.mark.parametrize("count", [1, 5, 4099, 700_001])
def test_floats_match_numpy(each_daemon, rng, count):
    values = (rng.standard_normal(count) * 10.0 ** rng.integers(-3, 3, count)).astype("f4")
    check_against_numpy(
        measure(each_daemon, values, percentiles=PERCENTILES, bins=100), values, 100
    )


@pytest.mark.parametrize(("dtype", "bins"), [("i1", 51), ("u2", 65535), ("u4", 7), ("i4", 5000)])
def test_integers_match_numpy(daemon, rng, dtype, bins):
    limits = np.iinfo(dtype)
    values = np.append(rng.integers(limits.min, limits.max, 9000), [limits.min, limits.max]).astype(
        dtype
    )
    check_against_numpy(measure(daemon, values, percentiles=PERCENTILES, bins=bins), values, bins)


@pytest.mark.parametrize(("offset", "scale"), [(1e6, 0.1), (0, 1e30), (0, 1e-30)])
def test_sums_are_stable(both_daemons, rng, offset, scale):
    values = (offset + scale * rng.standard_normal((30, 300, 300))).astype("f4")
    result = measure(both_daemons, values)
    assert result["mean"] / values.mean(dtype=float) == pytest.approx(1, rel=1e-9)
    assert result["std"] / values.std(dtype=float) == pytest.approx(1, rel=1e-9)


def test_values_that_are_not_finite_are_counted_and_left_out(both_daemons, rng):
    values = 5 + rng.standard_normal(30_000, "f4")
    values[:7000], values[9000], values[-1] = np.nan, np.inf, -np.inf
    job = both_daemons.run("stats", input=values, percentiles=PERCENTILES, bins=9)
    assert job["result"]["non_finite"] == 7002 and "7002" in job["warnings"][0]
    check_against_numpy(job["result"], values[np.isfinite(values)], 9)
    nothing = measure(both_daemons, values[:99], percentiles=50, bins=2)
    assert [nothing[name] for name in ("count", "min", "mean", "percentiles")] == [
        0,
        None,
        None,
        [None],
    ]


def test_a_histograms_range_and_a_lone_number(daemon):
    values = np.array([-1, -0.0, 0, 0.25, 0.5, 0.75, 1, 2], "f4")
    assert measure(daemon, values, bins=4, range=[0, 1])["histogram"]["counts"] == [2, 1, 1, 2]
    assert measure(daemon, values, bins=2, range=[-1, 0])["histogram"]["counts"] == [1, 2]
    assert measure(daemon, values.clip(0).astype("u1"), bins=2, range=[5, 9])["histogram"][
        "counts"
    ] == [0, 0]
    lone = measure(daemon, np.array(3.0), percentiles=10)
    assert (lone["shape"], lone["mean"], lone["percentiles"]) == ([], 3, [3])


@pytest.mark.parametrize("shape", [(41, 67), (9, 20, 23), (2, 30, 31)])
def test_comparison_matches_scikit_image(both_daemons, rng, shape):
    reference = rng.integers(30000, 30100, shape, "u2")
    image = (reference + 20 * rng.standard_normal(shape)).astype("f4")
    a, b, span = image.astype(float), reference.astype(float), float(np.ptp(reference))
    result = measure(both_daemons, image, reference=reference)
    assert result["dot"] == pytest.approx(np.vdot(a, b), rel=1e-9)
    assert result["rmse"] == pytest.approx(metrics.mean_squared_error(a, b) ** 0.5, rel=1e-9)
    assert result["psnr"] == pytest.approx(metrics.peak_signal_noise_ratio(b, a, data_range=span))
    by_slice = 0 if shape[0] < 7 else None
    assert result["ssim"] == pytest.approx(
        metrics.structural_similarity(a, b, data_range=span, channel_axis=by_slice), abs=1e-5
    )
    result = measure(both_daemons, a - 30050, reference=b - 30050, data_range=255)
    expected = metrics.structural_similarity(
        a - 30050, b - 30050, data_range=255, channel_axis=by_slice
    )
    assert result["ssim"] == pytest.approx(expected, abs=1e-5)


def test_what_is_undefined_is_null_and_shapes_must_agree(daemon, refused):
    line = np.arange(9.0)
    result = measure(daemon, line, reference=line)
    assert (result["rmse"], result["psnr"], result["ssim"]) == (0, None, None)
    refused(
        daemon.attempt("stats", input=line, reference=line[1:]),
        422,
        "shape_mismatch",
        "reference",
        "(8,)",
        "(9,)",
    )
    refused(daemon.attempt("stats", input=line, range=[0, 1]), 400, "missing_parameter", "bins")


@pytest.mark.parametrize("shape", [(20, 11, 37), (13, 2, 3, 5), (300, 9)])
def test_combine_frames(both_daemons, rng, shape):
    frames = (100 * rng.standard_normal(shape)).round().astype("f4")
    frames[3] += 5000 * (rng.random(shape[1:]) < 0.3)
    exact = frames.astype(float)
    expected = {
        "mean": exact.mean(0),
        "median": np.median(exact, 0),
        "sigma_clip": np.apply_along_axis(
            lambda line: stats.sigmaclip(line, 2.5, 2.5)[0].mean(), 0, exact
        ),
    }
    for method, values in expected.items():
        assert (
            worst_error(
                both_daemons.compute("combine_frames", input=frames, method=method, sigma=2.5),
                values,
            )
            < 1e-5
        )


@pytest.mark.parametrize("method", ["mean", "median", "sigma_clip"])
def test_combining_keeps_constants_and_nan(daemon, method):
    frames = np.full((11, 2, 3), 0.1, "f4")
    frames[4, 1, 1] = np.nan
    np.testing.assert_allclose(
        daemon.compute("combine_frames", input=frames, method=method), frames[4], 1e-6
    )
    np.testing.assert_array_equal(
        daemon.compute("combine_frames", input=np.array([[65535], [65534]], "u2"), method=method),
        [65534.5],
    )


def test_too_few_frames_to_clip_is_said(daemon):
    assert (
        "median"
        in daemon.run("combine_frames", input=np.ones((10, 2, 2)), method="sigma_clip")["warnings"][
            0
        ]
    )
