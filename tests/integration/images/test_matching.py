import numpy as np
import pytest
from scipy import ndimage
from skimage import feature

from tests.support.images import speckle, worst_error


@pytest.mark.parametrize(("shape", "taps"), [((37, 53), (4, 11)), ((13, 23, 23), (3, 10, 2))])
def test_match_agrees_with_scikit_image(both_daemons, rng, shape, taps):
    image, template = 2 + rng.standard_normal(shape), rng.standard_normal(taps)
    for mode, theirs in (("constant", "constant"), ("reflect", "symmetric")):
        got = both_daemons.compute("match_template", input=image, template=template, mode=mode)
        assert worst_error(got, feature.match_template(image, template, True, theirs)) < 1e-4


def test_the_mask_weighs_the_correlation(daemon, rng):
    image, template = 30000 + rng.integers(0, 99, (37, 53), "u2"), rng.standard_normal((4, 11))
    mask = rng.random(template.shape) * (rng.random(template.shape) < 0.7)
    got = daemon.compute("match_template", input=image, template=template, mask=mask)
    for y, x in rng.integers(6, 30, (20, 2)):
        covariance = np.cov(
            image[y - 2 : y + 2, x - 5 : x + 6].ravel(), template.ravel(), aweights=mask.ravel()
        )
        assert got[y, x] == pytest.approx(
            covariance[0, 1] / np.diag(covariance).prod() ** 0.5, abs=1e-4
        )


def test_flat_areas_score_zero(daemon, rng):
    image = np.zeros((37, 53))
    image[2:6, 3:14] = template = 1000 * rng.random((4, 11))
    job = daemon.run("match_template", input=image, template=template, output="score")
    assert job["result"]["position"] == [4, 8] and job["result"]["score"] == pytest.approx(
        1, abs=1e-4
    )
    assert not daemon.download("score")[10:].any()


@pytest.mark.parametrize(
    ("taps", "rotations", "planted"),
    [
        ((7, 21), list(range(0, 360, 15)), 5),
        ((9, 9, 11), [0, [0, 40, 0], [70, 40, 30], [30, 40, 70], [30, -40, 70], 100], 3),
    ],
)
def test_finds_a_known_place_and_rotation(daemon, rng, taps, rotations, planted):
    template = ndimage.gaussian_filter(rng.standard_normal(taps), 1)
    shape, place = (30, 44, 50)[-len(taps) :], np.array([14, 25, 21][-len(taps) :])
    turned = np.pad(template, [(12 - n // 2,) * 2 for n in taps])
    for angle, axes in zip(
        np.atleast_1d(rotations[planted]), [(-2, -1), (0, 2), (1, 2)], strict=False
    ):
        turned = ndimage.rotate(turned, angle, axes, reshape=False)
    image = 0.2 * template.std() * rng.standard_normal(shape)
    image[tuple(slice(p - 12, p + 13) for p in place)] += turned
    job = daemon.run(
        "match_template", input=image, template=template, rotations=rotations, output="score"
    )
    result = job["result"]
    assert (result["position"], result["rotation"]) == (place.tolist(), rotations[planted])
    score, best = daemon.download("score"), daemon.download(result["best_rotation"])
    assert 0.85 < result["score"] == pytest.approx(score.max())
    assert (best.dtype, best.shape, best[tuple(place)]) == ("i4", shape, planted)


def shifted(frames, shift):
    return np.fft.ifft2(ndimage.fourier_shift(np.fft.fft2(frames), (0, *shift))).real


@pytest.mark.parametrize("shift", [(0, 0), (1.3, -2.6), (-0.5, 0.25), (3.8, 0.1)])
def test_speckle_finds_a_known_shift(both_daemons, rng, shift):
    reference = speckle(rng, (12, 50, 61))
    absorbed = 0.6 * shifted(reference, shift) + 2 * rng.standard_normal(reference.shape)
    found = both_daemons.compute("track_speckle", input=absorbed, reference=reference)
    assert found.shape == (2, 50, 61)
    assert np.abs(found[:, 8:-8, 8:-8].T - shift).max() < 0.1


def test_speckle_follows_a_field_in_one_frame(daemon, rng):
    reference = speckle(rng, (1, 120, 130))[0]
    grid = np.indices(reference.shape)
    field = np.array([grid[1] / 60 - 1, 1.5 * np.sin(grid[0] / 40)])
    sample = ndimage.map_coordinates(reference, grid - field, mode="wrap")
    found = daemon.compute("track_speckle", input=sample, reference=reference, window=15, search=3)
    assert np.sqrt(np.mean((found - field)[:, 10:-10, 10:-10] ** 2)) < 0.1


def test_speckle_fits_only_to_a_minimum(daemon, rng):
    reference = speckle(rng, (12, 40, 40), grain=2.5)
    job = daemon.run(
        "track_speckle",
        input=shifted(reference, (0, 4.5)),
        reference=reference,
        search=1,
        output="found",
    )
    assert job["result"]["unfitted"] > 1000 and "search" in job["warnings"][0]
    assert np.abs(daemon.download("found")).max() <= 2
    flat = np.full((30, 30), 7.0)
    job = daemon.run("track_speckle", input=flat, reference=flat, output="found")
    assert job["result"]["unfitted"] == flat.size and not daemon.download("found").any()


@pytest.mark.parametrize(
    ("op", "params", "code", "field"),
    [
        ("match_template", {"template": np.ones((3, 3))}, "no_signal", "template"),
        ("match_template", {"template": np.eye(3), "mask": np.eye(3)}, "no_signal", "template"),
        ("match_template", {"template": np.eye(3), "mask": np.eye(4)}, "shape_mismatch", "mask"),
        (
            "match_template",
            {"template": np.eye(3), "rotations": [[1, 2, 3]]},
            "shape_mismatch",
            "rotations",
        ),
        ("track_speckle", {"reference": np.eye(8)}, "shape_mismatch", "reference"),
        ("track_speckle", {"reference": np.eye(9), "window": 4}, "invalid_value", "window"),
    ],
)
def test_refusals(daemon, refused, op, params, code, field):
    refused(daemon.attempt(op, input=np.eye(9), **params), 422, code, field)


def test_the_masks_scale_does_not_matter(daemon, rng):
    given = {"input": rng.random((37, 53)), "template": rng.random((4, 11))}
    mask = rng.random((4, 11))
    usual = daemon.compute("match_template", mask=mask, **given)
    for scale in (1e-30, 1e30):
        got = daemon.compute("match_template", mask=scale * mask, **given)
        assert worst_error(got, usual) < 1e-5


def test_scores_that_an_outlier_wipes_out_are_said(daemon, rng):
    image = rng.integers(0, 99, (37, 53), "u4")
    given = {"input": image, "template": image[2:6, 3:14]}
    assert not daemon.run("match_template", **given)["warnings"]
    image[30, 40] = 2**32 - 1
    assert "outliers" in daemon.run("match_template", **given)["warnings"][0]
