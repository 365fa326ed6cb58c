"""sirt and cgls, and what all solvers share: slabs, a user's matrix, cancelling."""

import time

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import lsqr

from tests.integration.tomography.test_sparse import upload_matrix
from tests.integration.tomography.test_variation import joseph, noisy_scan, psnr, wavy_scan
from tests.support import maths, minimisers
from tests.support.daemon import Daemon
from tests.support.maths import half_turn, relative_error
from tests.support.tomo import eventually


def sirt(matrix, data, iterations, nonnegative=False):
    rows, columns = (np.ravel(abs(matrix).sum(axis)) for axis in (1, 0))
    rows, columns = (np.divide(1, s, np.zeros_like(s), where=s > 1e-6) for s in (rows, columns))
    x = np.zeros(matrix.shape[1])
    for _ in range(iterations):
        x += columns * (matrix.T @ (rows * (data - matrix @ x)))
        x = np.maximum(x, 0) if nonnegative else x
    return x


def cgls(matrix, data, iterations):
    """LSQR's iterates are those of CGLS."""
    return lsqr(matrix, data, atol=0, btol=0, conlim=0, iter_lim=iterations)[0]


@pytest.mark.parametrize("rows", [1, 18])
@pytest.mark.parametrize(
    ("op", "method", "params"),
    [
        ("sirt", sirt, {"iterations": 25}),
        ("sirt", sirt, {"iterations": 25, "nonnegative": True}),
        ("cgls", cgls, {"iterations": 5}),
    ],
)
def test_iterates_are_the_textbook_ones(each_daemon, op, method, params, rows):
    angles = half_turn(21)
    scan = wavy_scan(angles, rows, 30, 0.02)[0] * np.geomspace(1, 1000, rows)[:, None]
    matrix = maths.joseph_matrix((33, 28), angles, 30, 13.2)
    job = each_daemon.run(
        op, input=scan, size=[33, 28], center=13.2, mask=False, tolerance=0, output="out", **params
    )
    misfit = 0
    for image, data in zip(each_daemon.download("out"), scan.transpose(1, 0, 2), strict=True):
        expected = method(matrix, data.ravel(), **params)
        assert relative_error(image.ravel(), expected) < 1e-3
        misfit += np.sum((matrix @ expected - data.ravel()) ** 2) / 2
    assert job["result"]["iterations"] == params["iterations"]
    assert job["result"]["history"][-1] == pytest.approx(misfit, rel=2e-3)


def test_sirt_goes_on_from_where_it_was(daemon):
    params = {"input": noisy_scan(half_turn(20)), "mask": False}
    half = daemon.compute("sirt", iterations=10, **params)
    whole = daemon.compute("sirt", iterations=20, **params)
    assert (
        relative_error(daemon.compute("sirt", iterations=10, initial=half, **params), whole) < 1e-6
    )


def test_cgls_stays_at_the_solution(daemon, rng):
    image = rng.random((6, 6))
    sinogram = maths.project(image[None], half_turn(30), 9, 4)[:, 0]
    result = daemon.compute(
        "cgls", input=sinogram, size=6, mask=False, iterations=1000, tolerance=0
    )
    assert relative_error(result, image) < 1e-4


@pytest.mark.parametrize("op", ["sirt", "cgls", "tv", "tgv"])
def test_a_slice_does_not_depend_on_its_slab(daemon, tmp_path, op):
    scan, truth = wavy_scan(half_turn(24), 37, 40, 0.01)
    np.save(tmp_path / "scan.npy", scan)
    np.save(tmp_path / "start.npy", truth / 2)
    params = {
        "center": 19.5,
        "output": "out",
        "iterations": 6 if op == "cgls" else 40,
        "tolerance": 0.003,
    }
    whole = daemon.run(op, input=scan, initial=truth / 2, **params)["result"]
    with Daemon(tmp_path, "--device-memory=900K") as tight:
        cut = tight.run(op, input={"file": "scan.npy"}, initial={"file": "start.npy"}, **params)[
            "result"
        ]
        assert relative_error(tight.download("out"), daemon.download("out")) < 1e-3
    assert cut.get("lambda") == whole.get("lambda")
    assert cut["history"] == pytest.approx(whole["history"], rel=1e-2)


def test_straight_from_a_raw_scan(daemon):
    scan = daemon.run("simulate_scan", shape=[60, 9, 96], center=45.5, noise=0.02)["result"]
    truth = daemon.compute("phantom", shape=[9, 96, 96])[3:6] * scan["attenuation"]
    fbp, tv = (
        psnr(daemon.compute(op, input=scan["output"], rows="3:6"), truth) for op in ("fbp", "tv")
    )
    assert tv > fbp + 2


def test_cancelling_between_iterations(daemon):
    job = daemon.submit(
        "tv", input=noisy_scan(half_turn(64), 128), lambda_=1, iterations=100_000, tolerance=0
    )
    while (state := daemon.get(f"/v1/jobs/{job}"))["progress"] == 0:
        assert state["state"] in ("queued", "running"), state
        time.sleep(0.01)
    assert daemon.request("DELETE", f"/v1/jobs/{job}?wait=600").json["state"] == "cancelled"


def signed_matrix(rng, rows, columns):
    matrix = sparse.random(rows, columns, 0.08, "lil", random_state=1, data_rvs=rng.standard_normal)
    matrix[3] = matrix[:, 5] = 0
    return matrix.tocsr()


@pytest.mark.parametrize("size", [[10, 12], [3, 5, 8]])
def test_any_matrix(each_daemon, rng, size):
    matrix = signed_matrix(rng, 200, 120)
    data = matrix @ np.repeat([1.0, 0, 2], 40) + rng.normal(0, 0.1, 200)
    given = data if len(size) == 2 else data.reshape(10, 4, 5)
    params = {
        "matrix": upload_matrix(each_daemon, matrix),
        "input": given,
        "size": size,
        "mask": False,
    }
    for op, method in {"sirt": sirt, "cgls": cgls}.items():
        result = each_daemon.compute(op, iterations=8, **params)
        assert relative_error(result, method(matrix, data, 8).reshape(size)) < 1e-4
    best = minimisers.minimise(matrix, data, minimisers.total_variation(size, 0.5))
    result = each_daemon.compute("tv", lambda_=0.5, couple_slices=True, **params)
    assert relative_error(result.ravel(), best) < 0.01


@pytest.mark.parametrize("op", ["tv", "tgv"])
def test_the_projector_as_a_matrix_gives_the_same_slices(daemon, op):
    scan, _ = wavy_scan(half_turn(24), 17, 48, 0.01)
    matrix = upload_matrix(daemon, joseph(half_turn(24), 48))
    direct = daemon.run(op, input=scan, output="direct")["result"]
    through = daemon.run(op, input=scan, matrix=matrix)["result"]
    assert through["lambda"] == pytest.approx(direct["lambda"], rel=0.3)
    same_weight = daemon.compute(op, input=scan, matrix=matrix, lambda_=direct["lambda"])
    assert relative_error(same_weight, daemon.download("direct")) < 0.01


def test_a_matrix_must_fit(daemon, rng, refused):
    matrix = signed_matrix(rng, 40, 12)
    params = {"input": np.ones((5, 8)), "matrix": upload_matrix(daemon, matrix)}
    refused(daemon.attempt("sirt", **params), 422, "shape_mismatch", "size", "12 columns")
    short = params | {"input": np.ones((5, 7)), "size": [3, 4]}
    refused(
        daemon.attempt("sirt", **short), 422, "shape_mismatch", "matrix", "40 rows", "35 samples"
    )
    refused(
        daemon.attempt("sirt", input=np.ones((5, 8)), size=[2, 3, 4]), 422, "invalid_value", "size"
    )
    matrix.data[0] = np.nan
    upload_matrix(daemon, matrix)
    for op in ("sirt", "cgls", "tv"):
        refused(daemon.attempt(op, size=[3, 4], **params), 422, "invalid_value", None, "NaN")


def test_cgls_is_not_stopped_by_one_heavy_row(daemon):
    truth = maths.disc_image(maths.speckled_object(11), 24)
    matrix = sparse.vstack([joseph(half_turn(30), 24), np.full((1, 576), 300.0)]).tocsr()
    params = {
        "input": matrix @ truth.ravel(),
        "matrix": upload_matrix(daemon, matrix),
        "mask": False,
    }
    assert relative_error(daemon.compute("cgls", iterations=100, **params), truth) < 0.05


@pytest.mark.parametrize("op", ["sirt", "cgls", "tv"])
def test_a_matrix_may_have_any_unit(daemon, op):
    sinogram = noisy_scan(half_turn(16), 24)
    results = []
    for unit in (1, 2.0**-40, 2.0**30):
        matrix = upload_matrix(daemon, joseph(half_turn(16), 24) * unit)
        results.append(daemon.compute(op, input=sinogram, matrix=matrix).astype(float) * unit)
    assert max(relative_error(result, results[0]) for result in results[1:]) < 2e-3


@pytest.mark.parametrize("op", ["sirt", "cgls", "tv"])
def test_nan_in_the_start_is_refused(daemon, op, refused):
    reply = daemon.attempt(op, input=np.ones((9, 8)), initial=np.full((8, 8), np.nan))
    refused(reply, 422, "invalid_value", None, "initial")


@pytest.mark.parametrize("op", ["sirt", "denoise_tgv"])
def test_a_running_job_shows_its_history_so_far(daemon, rng, op):
    given = {"input": 1000 * rng.random((40, 60)), "tolerance": 0}
    job = daemon.submit(op, iterations=100_000, **given)
    eventually(lambda: daemon.job(job).get("solve", {}).get("stride", 0) > 1)
    solve = daemon.job(job)["solve"]
    assert "solve" not in daemon.cancel(job)
    history = daemon.run(op, iterations=solve["iterations"], **given)["result"]["history"]
    assert solve["number"] == 1 and 64 < len(solve["history"]) <= 128
    assert solve["history"] == pytest.approx(history[:: solve["stride"]], rel=1e-6)
