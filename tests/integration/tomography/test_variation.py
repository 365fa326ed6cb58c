"""tv and tgv."""

import re

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import lsq_linear
from skimage.data import shepp_logan_phantom

from tests.support import maths, minimisers
from tests.support.daemon import Daemon
from tests.support.maths import half_turn, relative_error

SIZE = 36
JITTERED = np.random.default_rng(0).normal(np.repeat(half_turn(12), 4), 0.005).tolist()


def noisy_scan(angles, size=SIZE, radius=None, noise=0.01, seed=0):
    discs = maths.speckled_object(radius or 0.48 * size, seed)
    sinogram = maths.disc_sinogram(discs, angles, size, (size - 1) / 2)
    return sinogram + np.random.default_rng(seed).normal(0, noise * sinogram.max(), sinogram.shape)


def joseph(angles, size=SIZE):
    return maths.joseph_matrix((size, size), angles, size, (size - 1) / 2)


def psnr(image, truth):
    return 10 * np.log10(truth.max() ** 2 / np.mean((image - truth) ** 2))


# Angles, the object's radius, and parameters.
PROBLEMS = {
    "few views": (half_turn(12), 17, {"lambda_": 1}),
    "strong": (half_turn(30), 17, {"lambda_": 30}),
    "weak": (half_turn(50), 17, {"lambda_": 0.1}),
    "anisotropic": (half_turn(20), 17, {"lambda_": 2, "isotropic": False}),
    "signed": (half_turn(20), 17, {"lambda_": 1, "nonnegative": False}),
    "uneven": (np.random.default_rng(0).uniform(0, 360, 30).tolist(), 17, {"lambda_": 1}),
    "crowded on one side": ([*np.arange(0, 90.0), *np.arange(90, 180.0, 10)], 17, {"lambda_": 3}),
    "repeats with jitter": (JITTERED, 17, {"lambda_": 3}),
    "missing wedge": (np.arange(0, 120, 4.0).tolist(), 17, {"lambda_": 1}),
    "wider than the detector": (half_turn(30), 26, {"lambda_": 2}),
}


@pytest.mark.parametrize(("angles", "radius", "params"), PROBLEMS.values(), ids=PROBLEMS)
def test_tv_reaches_the_minimiser_at_any_scale(daemon, angles, radius, params):
    sinogram = noisy_scan(angles, radius=radius)
    penalties = minimisers.total_variation(
        (SIZE, SIZE), params["lambda_"], params.get("isotropic", True)
    )
    best = minimisers.minimise(joseph(angles), sinogram, penalties, params.get("nonnegative", True))
    for scale in (1, 1e-3, 1e-25, 1e25):
        scaled = params | {"lambda_": params["lambda_"] * scale, "angles": angles, "mask": False}
        image = daemon.compute("tv", input=sinogram * scale, iterations=100, **scaled)
        assert relative_error(image.ravel().astype(float) / scale, best) < 0.01


@pytest.mark.parametrize("nonnegative", [False, True])
def test_no_weight_is_least_squares(daemon, nonnegative):
    # The minimiser of noisy data is mostly amplified noise, which no solver reaches soon; so it is
    # the misfit that is compared there, and the image where the data are exact.
    angles = half_turn(60)
    matrix = joseph(angles, 24)
    params = {"lambda_": 0, "nonnegative": nonnegative, "mask": False}
    sinogram = noisy_scan(angles, 24)
    least = lsq_linear(matrix.toarray(), sinogram.ravel(), (0 if nonnegative else -np.inf, np.inf))
    image = daemon.compute("tv", input=sinogram, **params)
    assert np.sum((matrix @ image.ravel() - sinogram.ravel()) ** 2) / 2 < 1.01 * least.cost

    truth = maths.disc_image(maths.speckled_object(11), 24)
    exact = (matrix @ truth.ravel()).reshape(60, 24)
    assert relative_error(daemon.compute("tv", input=exact, **params), truth) < 0.01


def test_tgv_reaches_the_minimiser(each_daemon):
    angles = half_turn(20)
    sinogram = noisy_scan(angles, 24)
    best = minimisers.minimise(
        joseph(angles, 24), sinogram, minimisers.generalised_variation((24, 24), 1, 1.5)
    )
    stack = np.repeat(sinogram[:, None], 17, 1)
    slices = each_daemon.compute(
        "tgv", input=stack, lambda_=1, alpha=1.5, mask=False, iterations=100
    )
    assert max(relative_error(image.ravel(), best) for image in slices) < 0.005


def wavy_scan(angles, rows, size, noise):
    """Discs that move and change from row to row, and their images."""
    objects = [
        [(1, 0, 0, 0.4 * size), (np.cos(z / 4), 0.15 * size * np.sin(z / 5), 1, 0.17 * size)]
        for z in range(rows)
    ]
    scan = np.stack([maths.disc_sinogram(d, angles, size, (size - 1) / 2) for d in objects], 1)
    scan += np.random.default_rng(0).normal(0, noise * scan.max(), scan.shape)
    return scan, np.array([maths.disc_image(d, size) for d in objects])


@pytest.mark.parametrize(
    ("op", "rows", "size"), [("tv", 19, 9), ("tv", 2, 16), ("tgv", 18, 5), ("tgv", 2, 12)]
)
def test_coupled_slices_reach_the_minimiser(daemon, op, rows, size):
    angles = half_turn(10)
    scan, _ = wavy_scan(angles, rows, size, 0.05)
    penalty = minimisers.total_variation if op == "tv" else minimisers.generalised_variation
    matrix = sparse.block_diag([joseph(angles, size)] * rows).tocsr()
    best = minimisers.minimise(matrix, scan.transpose(1, 0, 2), penalty((rows, size, size), 0.7))
    params = {"input": scan, "lambda_": 0.7, "mask": False}
    assert relative_error(daemon.compute(op, couple_slices=True, **params).ravel(), best) < 0.005
    assert relative_error(daemon.compute(op, **params).ravel(), best) > 0.02


def test_coupled_slabs_leave_no_seam(daemon, tmp_path):
    scan, _ = wavy_scan(half_turn(24), 90, 48, 0.03)
    scan[3, 40, 5] = np.nan
    params = {"input": scan, "lambda_": 4, "couple_slices": True, "output": "out"}
    whole = daemon.run("tv", **params)
    with Daemon(tmp_path, "--device-memory=4M") as tight:
        cut = tight.run("tv", **params)
        errors = list(map(relative_error, tight.download("out"), daemon.download("out")))
    assert 0 < max(errors) < 0.005
    assert cut["warnings"] == whole["warnings"]
    assert cut["result"]["history"][-1] == pytest.approx(whole["result"]["history"][-1], rel=0.002)


@pytest.mark.slow
@pytest.mark.parametrize("op", ["tv", "tgv"])
def test_strongly_coupled_slabs_agree_or_are_refused(daemon, tmp_path, refused, op):
    scan, _ = wavy_scan(half_turn(16), 200, 24, 0.03)
    scan[3, 40, 5] = np.nan
    params = {"input": scan, "lambda_": 100, "couple_slices": True, "center": 11.5}
    whole = daemon.run(op, output="out", **params)
    with Daemon(tmp_path, "--device-memory=2M") as tight:
        reply = tight.attempt(op, **params)
    refused(reply, 507, "out_of_memory", None, "overlap", "--device-memory")
    for_all = float(re.search(r"([\d.]+) MiB for the whole", reply.json["error"]["message"])[1])
    with Daemon(tmp_path, f"--device-memory={0.95 * for_all}M") as tight:
        cut = tight.run(op, output="out", **params)
        errors = list(map(relative_error, tight.download("out"), daemon.download("out")))
    assert 0 < max(errors) < 0.007
    assert cut["warnings"] == whole["warnings"]


def test_slabs_that_disagree_are_solved_again(daemon, tmp_path):
    """The few rows that set the first overlap hold a dense grain, so it is too narrow."""
    scan, _ = wavy_scan(half_turn(16), 200, 24, 0.03)
    scan[:, 197:] += maths.disc_sinogram([(40, 0, 0, 2)], half_turn(16), 24, 11.5)[:, None]
    scan[3, 40, 5] = np.nan
    params = {"input": scan, "lambda_": 60, "couple_slices": True, "center": 11.5}
    whole = daemon.run("tv", output="out", **params)
    with Daemon(tmp_path, "--device-memory=4M") as tight:
        assert tight.run("tv", dry_run=True, **params)["result"]["halo"] == 8
        cut = tight.run("tv", output={"file": "cut.npy"}, **params)
    expected = daemon.download("out")
    misfits = ((np.load(tmp_path / "cut.npy") - expected) ** 2).mean((1, 2))
    assert 0 < np.sqrt(misfits.max() / (expected**2).mean()) < 0.005
    assert [path.name for path in tmp_path.iterdir()] == ["cut.npy"]
    assert cut["warnings"] == whole["warnings"]
    assert cut["result"]["history"][-1] == pytest.approx(whole["result"]["history"][-1], rel=0.01)


def test_history_is_the_objective_and_tolerance_stops(daemon):
    angles = half_turn(20)
    scan, _ = wavy_scan(angles, 3, SIZE, 0.01)

    def run(**params):
        job = daemon.run("tv", input=scan, lambda_=2, mask=False, output="out", **params)
        slices = daemon.download("out")
        misfit = np.sum((maths.project(slices, angles, SIZE, 17.5) - scan) ** 2) / 2
        variation = sum(map(minimisers.total_variation((SIZE, SIZE), 2)[0].value, slices))
        assert len(job["result"]["history"]) == job["result"]["iterations"]
        assert job["result"]["history"][-1] == pytest.approx(misfit + variation, rel=1e-4)
        return job["result"], job["warnings"]

    settled, warnings = run()
    assert (settled["converged"], settled["lambda"], warnings) == (True, 2, [])
    assert 5 < settled["iterations"] < 100
    assert run(tolerance=0.01)[0]["iterations"] < settled["iterations"]
    everything, warnings = run(tolerance=0, iterations=150)
    assert (everything["iterations"], warnings) == (150, [])
    short, warnings = run(iterations=3)
    assert short["history"] == pytest.approx(everything["history"][:3], rel=1e-5)
    assert not short["converged"]
    assert "after 3 iterations" in warnings[0]


def test_warm_start(daemon, refused):
    params = {
        "input": noisy_scan(half_turn(20), 64),
        "lambda_": 2,
        "mask": False,
        "pixel_size_um": 5,
    }
    best = daemon.compute("tv", tolerance=0, **params)
    cold, warm = (
        daemon.compute("tv", iterations=2, initial=start, **params) for start in (None, best)
    )
    assert relative_error(warm, best) < 0.2 * relative_error(cold, best)
    assert relative_error(daemon.compute("tv", initial=0 * best, **params), best) < 0.005
    refused(
        daemon.attempt("tv", initial=best[1:], **params),
        422,
        "shape_mismatch",
        "initial",
        "(63, 64)",
    )


def head_scan(views, noise):
    """Projected five times finer than it is reconstructed."""
    fine = shepp_logan_phantom()
    sinogram = (
        maths.project(fine[None], half_turn(views), 400, 199.5).reshape(views, 80, 5).mean(2) / 5
    )
    sinogram += np.random.default_rng(0).normal(0, noise * sinogram.max(), sinogram.shape)
    return sinogram, fine.reshape(80, 5, 80, 5).mean((1, 3))


@pytest.mark.parametrize(
    ("views", "noise", "seed"),
    [
        (40, 0.01, 5),
        pytest.param(24, 0.003, 6, marks=pytest.mark.slow),
        pytest.param(100, 0.05, 7, marks=pytest.mark.slow),
        pytest.param(72, 0.001, 8, marks=pytest.mark.slow),
        (50, 0.002, "head"),
        pytest.param(90, 0.02, "head", marks=pytest.mark.slow),
    ],
)
def test_automatic_weight_is_within_a_decibel_of_the_best(daemon, views, noise, seed):
    if seed == "head":
        sinogram, truth = head_scan(views, noise)
    else:
        sinogram = noisy_scan(half_turn(views), 128, noise=noise, seed=seed)
        truth = maths.disc_image(maths.speckled_object(0.48 * 128, seed), 128)
    daemon.upload("scan", sinogram)
    job = daemon.run("tv", input="scan", output="auto")
    automatic = psnr(daemon.download("auto"), truth)
    grid = [psnr(daemon.compute("tv", input="scan", lambda_=2.0**k), truth) for k in range(-4, 9)]
    assert 0 < np.argmax(grid) < len(grid) - 1
    assert automatic > max(grid) - 1
    assert job["warnings"] == []
    again = daemon.compute("tv", input="scan", lambda_=job["result"]["lambda"])
    assert relative_error(again, daemon.download("auto")) < 1e-6
    if views == 40:
        assert automatic > psnr(daemon.compute("fbp", input="scan"), truth) + 10


def test_tgv_beats_tv_on_ramps(daemon, rng):
    # Projected four times finer than it is reconstructed.
    y, x = np.meshgrid(maths.centred(384) / 192, maths.centred(384) / 192, indexing="ij")
    fine = (np.hypot(x, y) < 0.9) * (0.7 + 0.7 * x) + (np.hypot(x - 0.2, y) < 0.45) * (0.4 - y)
    truth = fine.reshape(96, 4, 96, 4).mean((1, 3))
    sinogram = maths.project(fine[None], half_turn(48), 384, 191.5).reshape(48, 96, 4).mean(2) / 4
    sinogram += rng.normal(0, 0.01 * sinogram.max(), sinogram.shape)
    tv, tgv = (psnr(daemon.compute(op, input=sinogram), truth) for op in ("tv", "tgv"))
    assert tgv > tv + 0.3


def test_degenerate_data(daemon, refused):
    job = daemon.run("tv", input=np.zeros((16, 2, 20)), output="out")
    assert not daemon.download("out").any()
    assert job["result"]["converged"]
    assert np.isfinite(daemon.compute("tgv", input=np.ones((3, 1)), couple_slices=True)).all()
    assert np.isfinite(daemon.compute("tv", input=np.ones((9, 8)), center=500)).all()
    refused(
        daemon.attempt("tv", input=np.ones((2, 9))), 422, "invalid_value", "lambda", "three views"
    )


@pytest.mark.parametrize("coupled", [False, True])
@pytest.mark.parametrize("filled", [[0, 1], [2, 3, 4, 26, 27]])
def test_weight_is_chosen_where_the_sample_is(daemon, filled, coupled):
    sinogram = noisy_scan(half_turn(30), 48)
    alone = daemon.run("tv", input=sinogram)["result"]["lambda"]
    scan = np.zeros((30, 30, 48))
    scan[:, filled] = sinogram[:, None]
    chosen = daemon.run("tv", input=scan, couple_slices=coupled)["result"]["lambda"]
    assert alone / 4 < chosen < 2 * alone


def test_a_bright_background_does_not_stop_it_early(daemon):
    features = maths.disc_image(maths.speckled_object(20), 48)
    sinogram = maths.project(features[None] + 300, half_turn(30), 70, 34.5)[:, 0]
    image = daemon.compute("tv", input=sinogram, size=48, lambda_=1, mask=False)
    assert relative_error(image - 300, features) < 0.04


def test_a_row_of_air_does_not_keep_it_running(daemon, rng):
    sinogram = noisy_scan(half_turn(64), 256, noise=0)
    scan = np.stack([sinogram, 0 * sinogram], 1) + rng.normal(
        0, 0.02 * sinogram.max(), (64, 2, 256)
    )
    job = daemon.run("tv", input=scan, lambda_=150)
    assert job["result"]["iterations"] < 70
    assert job["warnings"] == []


@pytest.mark.parametrize("op", ["tv", "tgv"])
def test_fused_passes_leave_no_seams(daemon, gpu_kernels_daemon, rng, op):
    """Each kernel cuts a slice into strips at other places, and differently for a slice alone."""
    scan = rng.random((5, 6, 1075), "f4")
    params = {"lambda_": 0.05, "size": [53, 1075], "mask": False, "iterations": 4, "tolerance": 0}
    first, *others = (
        each.compute(op, input=given, **params)[-1]
        for each in (daemon, gpu_kernels_daemon)
        for given in (scan, scan[:, -1:])
    )
    assert max(np.abs(other - first).max() for other in others) < 1e-4 * np.abs(first).max()
