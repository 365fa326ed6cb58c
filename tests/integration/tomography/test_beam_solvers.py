"""The solvers on cones, helices, laminography and vectors."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse.linalg import LinearOperator, lsqr

from tests.support.beams import Beam, nested_balls, render
from tests.support.daemon import Daemon
from tests.support.maths import relative_error

SPARSE = Beam(np.arange(30) * 12.0 + 1, 32, 40, 20.3, 15.5, 120)
BALLS, SHAPE = nested_balls(14), (32, 40, 40)
TRUTH = render(SHAPE, BALLS)
HELIX = replace(SPARSE, degrees=np.arange(100) * 11.0, rows=14, center_row=6.5, rise=13)


def test_cgls_is_scipys_least_squares(daemon):
    frames, given = SPARSE.line_integrals(BALLS), SPARSE.params()

    def apply(op, shape):
        return lambda x: daemon.compute(op, input=x.reshape(shape).astype("f4"), **given).ravel()

    operator = LinearOperator(
        (frames.size, TRUTH.size), apply("project", SHAPE), apply("backproject", frames.shape)
    )
    expected = lsqr(operator, frames.ravel().astype(float), atol=0, btol=0, iter_lim=5)[0]
    found = daemon.compute("cgls", input=frames, iterations=5, mask=False, **given)
    assert relative_error(found.ravel(), expected) < 1e-3


def test_sirt_follows_its_formula(daemon):
    frames, given = SPARSE.line_integrals(BALLS), SPARSE.params()
    rows = SPARSE.joseph(np.ones(SHAPE))
    columns = daemon.compute("backproject", input=np.ones_like(frames), **given)
    step = daemon.compute("backproject", input=(frames / rows).astype("f4"), **given) / columns
    found = daemon.compute("sirt", input=frames, iterations=1, mask=False, **given)
    assert relative_error(found, step) < 1e-4


@pytest.mark.parametrize(
    ("op", "beam"),
    [("tv", SPARSE), pytest.param("tgv", SPARSE, marks=pytest.mark.slow), ("tv", HELIX)],
    ids=["tv", "tgv", "helix"],
)
def test_few_views_with_no_parameters(daemon, op, beam):
    frames = beam.line_integrals(BALLS)
    job = daemon.run(op, input=frames, depth=32, output="found", **beam.params())
    assert job["params"]["couple_slices"]
    assert job["result"]["converged"]
    assert relative_error(daemon.download("found"), TRUTH) < 0.09


def test_tv_by_vectors_reaches_the_same_minimiser(daemon):
    frames, given = SPARSE.line_integrals(BALLS), {"lambda_": 2, "mask": False}
    expected = daemon.compute("tv", input=frames, **SPARSE.params(), **given)
    vectors = daemon.upload("vectors", SPARSE.vectors().astype("f4"))
    assert (
        relative_error(daemon.compute("tv", input=frames, vectors=vectors, **given), expected)
        < 5e-3
    )


def test_a_start_and_some_slices(daemon):
    frames, given = SPARSE.line_integrals(BALLS), SPARSE.params() | {"lambda_": 2}
    first = daemon.run("tv", input=frames, output="first", mask=False, **given)["result"]
    again = daemon.run("tv", input=frames, initial="first", output="again", **given)["result"]
    assert again["iterations"] < 0.7 * first["iterations"]
    some = daemon.compute("tv", input=frames, slices="20:23", **given)
    assert relative_error(some, daemon.download("again")[20:23]) < 0.01


def test_a_files_sample_may_be_higher_than_the_volume(daemon, folder):
    beam, balls = replace(SPARSE, rows=12, center_row=5.5, source=60), BALLS
    np.save(folder / "frames.npy", beam.line_integrals(balls))
    source = {"file": str(folder / "frames.npy")}
    found = daemon.compute("cgls", input=source, direction=1, mask=False, **beam.params())
    assert relative_error(found[1:-1], TRUTH[11:21]) < 0.2


@pytest.mark.parametrize("op", ["sirt", "cgls", "tv", "tgv"])
def test_vectors_on_the_host_give_the_same_result(daemon, folder, op):
    given = SPARSE.params() | {"input": SPARSE.line_integrals(BALLS), "iterations": 4}
    given |= {"lambda_": 2} if op in {"tv", "tgv"} else {}
    with Daemon(folder, "--device-memory=1100K") as small:
        assert relative_error(small.compute(op, **given), daemon.compute(op, **given)) < 1e-4


def test_past_both_memories_a_solver_is_refused_with_its_size(folder):
    with Daemon(folder, "--device-memory=64M", "--host-memory=256M") as small:
        given = replace(SPARSE, source=2000).params() | {"size": 300, "depth": 300}
        reply = small.attempt("tv", input=SPARSE.line_integrals(BALLS), **given)
    assert reply.status == 507
    assert "MiB on the host" in reply.json["error"]["message"]
