import numpy as np
import pytest
from scipy import ndimage, sparse
from skimage import restoration

from tests.bench.denoising import losses, through_phase
from tests.support import images, minimisers, textures
from tests.support.images import gain_db, worst_error
from tests.support.maths import relative_error

DENOISERS = ["denoise_tv", "denoise_tgv", "denoise_nlm"]


def noisy_phantom(daemon, shape):
    clean = daemon.compute("phantom", shape=shape)
    return clean, daemon.compute("phantom", shape=shape, noise=0.1)


@pytest.mark.parametrize("shape", [(53, 47), (19, 21, 36)])
def test_tv_is_scikit_images_minimiser(each_daemon, shape):
    noisy = noisy_phantom(each_daemon, shape)[1] - 0.3
    expected = restoration.denoise_tv_chambolle(noisy.astype(float), 0.15, 0, 2000)
    job = each_daemon.run("denoise_tv", input=noisy, lambda_=0.15, output="smooth")
    smooth = each_daemon.download("smooth")
    assert relative_error(smooth - noisy, expected - noisy) < 0.01
    result = job["result"]
    assert result["converged"] and len(result["history"]) == result["iterations"] < 300
    (penalty,) = minimisers.total_variation(shape, 0.15)
    objective = 0.5 * np.sum((smooth - noisy) ** 2.0) + penalty.value(smooth)
    assert result["history"][-1] == pytest.approx(objective, rel=1e-4)


@pytest.mark.parametrize("shape", [(18, 21), (5, 6, 7)])
def test_tgv_is_the_minimiser(both_daemons, rng, shape):
    ramp = np.indices(shape).sum(0) / 10
    noisy = ramp % 2 - 1 + 0.1 * rng.standard_normal(shape)
    penalties = minimisers.generalised_variation(shape, 0.1)
    expected = minimisers.minimise(sparse.identity(noisy.size), noisy, penalties, False)
    smooth = both_daemons.compute("denoise_tgv", input=noisy, lambda_=0.1, tolerance=1e-5)
    assert relative_error(smooth - noisy, expected.reshape(shape) - noisy) < 0.01


def test_anisotropic_and_uncoupled(daemon, rng):
    noisy = rng.standard_normal((3, 14, 17))
    penalties = minimisers.total_variation(noisy.shape[1:], 0.3, isotropic=False)
    smooth = daemon.compute(
        "denoise_tv", input=noisy, lambda_=0.3, isotropic=False, couple_slices=False
    )
    for given, got in zip(noisy, smooth, strict=True):
        expected = minimisers.minimise(sparse.identity(given.size), given, penalties, False)
        assert relative_error(got.ravel(), expected) < 0.01


@pytest.mark.parametrize(
    ("shape", "patch", "search", "mode"),
    [
        ((29, 37), [2, 2], [3, 4], "reflect"),
        ((3, 2), [2, 2], [5, 5], "mirror"),
        ((6, 11, 19), [1, 1, 1], [2, 1, 2], "wrap"),
    ],
)
def test_nlm_follows_its_definition(both_daemons, rng, shape, patch, search, mode):
    noisy = rng.standard_normal(shape)
    smooth = both_daemons.compute(
        "denoise_nlm",
        input=noisy,
        patch_radius=patch,
        search_radius=search,
        strength=0.8,
        noise=0.7,
        mode=mode,
    )
    assert worst_error(smooth, images.nonlocal_means(noisy, patch, search, 0.8, 0.7, mode)) < 1e-4


@pytest.mark.parametrize(("shape", "patch", "search"), [((41, 53), 3, 11), ((9, 13, 17), 1, 2)])
def test_nlm_matches_scikit_image(both_daemons, rng, shape, patch, search):
    noisy = np.indices(shape).sum(0) // 9 % 2 - 0.5 + 0.2 * rng.standard_normal(shape)
    expected = restoration.denoise_nl_means(noisy, 2 * patch + 1, search, h=0.15, sigma=0.2)
    smooth = both_daemons.compute(
        "denoise_nlm",
        input=noisy,
        patch_radius=patch,
        search_radius=search,
        strength=0.15,
        noise=0.2,
        mode="mirror",
        weights="scikit-image",
    )
    assert worst_error(smooth, expected) < 1e-4


def test_nlm_is_as_good_as_scikit_images(daemon):
    clean, noisy = noisy_phantom(daemon, (200, 200))
    theirs = max(
        gain_db(restoration.denoise_nl_means(noisy, patch, 7, h, sigma=0.1), noisy, clean)
        for patch in (3, 5, 7)
        for h in (0.04, 0.06, 0.08, 0.1)
    )
    ours = max(
        gain_db(daemon.compute("denoise_nlm", input=noisy, patch_radius=r), noisy, clean)
        for r in (1, 2)
    )
    assert ours > theirs - 0.3


@pytest.mark.parametrize("shape", [(256, 256), (64, 96, 96)])
@pytest.mark.parametrize("op", [*DENOISERS, "median"])
def test_gains_6_db_with_no_parameters(daemon, op, shape):
    if op == "median":  # which erases a skull thinner than its window
        shape = (256,) * len(shape)
    clean, noisy = noisy_phantom(daemon, shape)
    job = daemon.run(op, input=noisy, output="smooth")
    assert gain_db(daemon.download("smooth"), noisy, clean) > 6
    assert not job["warnings"]
    if op != "median":
        assert job["result"]["noise"] == pytest.approx(0.1, rel=0.1)
        assert job["result"]["strength" if op == "denoise_nlm" else "lambda"] > 0


@pytest.mark.parametrize("op", DENOISERS)
def test_scale_and_offset_do_not_matter(daemon, op):
    noisy = noisy_phantom(daemon, (64, 70))[1]
    smooth = daemon.compute(op, input=noisy)
    assert relative_error(1e9 * daemon.compute(op, input=1e-9 * noisy), smooth) < 1e-3
    counts = np.round(30000 + 5000 * noisy).astype("u2")
    assert relative_error((daemon.compute(op, input=counts) - 30000) / 5000, smooth) < 2e-3


def test_noise_is_found_beside_a_mask_and_where_neighbours_are_alike(daemon, rng):
    def noise_in(image):
        return daemon.run("denoise_tv", input=image, iterations=1, output="out")["result"]["noise"]

    white = rng.standard_normal((300, 300))
    assert noise_in(white * (np.arange(300) < 60)) == pytest.approx(1, rel=0.05)
    assert noise_in(np.round(100 + 3 * white).astype("u1")) == pytest.approx(3, rel=0.1)
    blurred = ndimage.gaussian_filter(white, 0.6)
    assert noise_in(blurred) == pytest.approx(blurred.std(), rel=0.15)


@pytest.mark.parametrize(
    ("kind", "blur", "op"),
    [
        ("discs", "hann", "denoise_tv"),
        ("discs", "paganin", "denoise_tv"),
        ("discs", "parzen", "denoise_nlm"),
        ("grains", "hann", "denoise_tgv"),
        ("tissue", "parzen", "denoise_tv"),
    ],
)
def test_correlated_noise_gets_a_strength_within_a_decibel_of_the_best(daemon, kind, blur, op):
    degrees = np.arange(180.0)
    truth, rays = textures.scanned(daemon, textures.fine_sample(kind, 10, 128, seed=3), degrees)
    params = through_phase(rays, 2)[1] if blur == "paganin" else {"filter": blur}
    clean, noisy = (
        daemon.compute("fbp", input=scan, minus_log=True, **params)
        for scan in (np.exp(-rays), textures.with_photons(np.exp(-rays), 150))
    )
    daemon.upload("noisy", noisy)
    truth = clean if blur == "paganin" else truth
    own, loss = losses(daemon, op, truth)
    assert loss < 1 and own > textures.decibels(noisy, truth) + 1
    found = daemon.run(op, input="noisy", output="smooth")["result"]["noise"]
    assert found == pytest.approx((noisy - clean)[:, 20:-20, 20:-20].std(), rel=0.3)


@pytest.mark.slow
@pytest.mark.parametrize("op", DENOISERS)
def test_a_single_slice_with_coarse_noise_is_smoothed_enough(daemon, op):
    degrees = np.linspace(0, 180, 313, endpoint=False)
    truth, rays = textures.scanned(daemon, textures.fine_sample("discs", 20, 224, 14), degrees)
    seen, params = through_phase(rays / 64, 4)
    scan = textures.with_photons(seen, 6000)
    daemon.upload("noisy", 64e-4 * daemon.compute("fbp", input=scan, minus_log=True, **params)[10])
    assert losses(daemon, op, truth[10])[1] < 1


@pytest.mark.parametrize("op", DENOISERS)
@pytest.mark.parametrize("shape", [(64, 64), (1, 1)])
def test_a_clean_image_stays_and_that_is_said(daemon, op, shape):
    clean = daemon.compute("phantom", shape=shape)
    job = daemon.run(op, input=clean, output="same")
    assert "No noise" in job["warnings"][0]
    np.testing.assert_array_equal(daemon.download("same"), clean)


@pytest.mark.parametrize("op", DENOISERS)
def test_nan_is_refused(daemon, refused, rng, op):
    image = rng.random((20, 20))
    image[3, 4] = np.nan
    refused(daemon.attempt(op, input=image), 422, "invalid_value", "input", "NaN", "isfinite")


def test_running_out_of_iterations_is_said(daemon, rng):
    job = daemon.run("denoise_tv", input=rng.random((20, 20)), iterations=4)
    assert (job["result"]["iterations"], job["result"]["converged"]) == (4, False)
    assert "iterations" in job["warnings"][0]


@pytest.mark.parametrize("op", [*DENOISERS, "median"])
def test_helps_the_tooth(daemon, shared, folder, op):
    (folder / "tooth.h5").write_bytes((shared / "data/tooth.h5").read_bytes())
    noisy = daemon.compute("fbp", input={"file": str(folder / "tooth.h5")})
    smooth = daemon.compute(op, input=noisy)
    dentine, enamel, crack = (
        np.s_[0, 280:305, 378:398],
        np.s_[0, 220:232, 320:350],
        np.s_[0, 254:268, 275:293],
    )

    def contrasts(volume):
        levels = volume[enamel].mean(), volume[dentine].mean(), volume[crack].min(1).mean()
        return -np.diff(levels)

    assert smooth[dentine].std() < noisy[dentine].std() / 2
    kept = contrasts(smooth) / contrasts(noisy)
    assert kept[0] > 0.97 and kept[1] > (0.6 if op == "median" else 0.8)


def test_nlm_allows_for_the_noise_however_small_the_strength(daemon, rng):
    noisy = rng.standard_normal((29, 37))
    smooth = daemon.compute("denoise_nlm", input=noisy, strength=1e-30, noise=10, search_radius=1)
    assert worst_error(smooth, ndimage.uniform_filter(noisy)) < 1e-5


def test_slices_too_narrow_for_an_estimate_are_named(daemon, rng):
    job = daemon.run("denoise_tv", input=rng.random((30, 4, 40)))
    assert "too narrow" in job["warnings"][0]
    assert not daemon.run("denoise_tv", input=rng.random((30, 5, 40)))["warnings"]
