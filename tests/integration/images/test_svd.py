"""svd, against NumPy."""

import numpy as np
import pytest
from scipy import sparse

from tests.support.maths import half_turn, joseph_matrix


def as_csr(daemon, matrix):
    matrix = sparse.csr_matrix(matrix, dtype="f4")
    parts = {name: getattr(matrix, name) for name in ("data", "indices", "indptr")}
    daemon.run("csr_from_parts", shape=matrix.shape, output="matrix", **parts)
    return "matrix"


def check(daemon, matrix, rank, *, is_sparse=False):
    given = as_csr(daemon, matrix) if is_sparse else matrix
    job = daemon.run("svd", matrix=given, rank=rank, left="u", right="v")
    values = np.array(job["result"]["values"])
    left, right = daemon.download("u").astype(float), daemon.download("v").astype(float)
    expected = np.linalg.svd(matrix.astype(float), compute_uv=False)[:rank]
    np.testing.assert_allclose(values, expected, rtol=0, atol=1e-5 * expected[0])
    for unit in left.T @ left, right @ right.T:
        np.testing.assert_allclose(unit, np.eye(rank), atol=2e-5)
    for error in matrix @ right.T - left * values, matrix.T @ left - right.T * values:
        assert np.linalg.norm(error, axis=0).max() <= 3e-5 * expected[0]
    assert not job["warnings"]


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize(
    ("shape", "rank"),
    [((300, 170), 10), ((90, 1000), 1), ((20, 33), 20), ((1, 9), 1), ((51, 51), 5)],
)
def test_random_matrices(each_daemon, rng, shape, rank, is_sparse):
    check(each_daemon, rng.standard_normal(shape).astype("f4"), rank, is_sparse=is_sparse)


@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_the_scale_does_not_matter(daemon, rng, scale):
    check(daemon, (scale * rng.random((120, 80))).astype("f4"), 4)


def test_repeated_values_are_all_found(daemon, rng):
    check(daemon, np.kron(np.eye(7), rng.standard_normal((60, 50))), 16, is_sparse=True)
    check(daemon, 3 * np.eye(100, dtype="u1"), 12)
    check(daemon, joseph_matrix((16, 16), half_turn(24), 23, 11).toarray(), 15, is_sparse=True)


def test_a_matrix_of_lower_rank_gets_zeros_and_orthogonal_vectors(daemon, rng):
    check(daemon, rng.random((200, 3)) @ rng.random((3, 150)), 8)
    check(daemon, np.zeros((70, 60)), 3)
    check(daemon, np.zeros((70, 60)), 3, is_sparse=True)


def test_bad_input_is_named(daemon, refused):
    matrix = np.ones((5, 4))
    assert len(daemon.run("svd", matrix=matrix)["result"]["values"]) == 4
    refused(daemon.attempt("svd", matrix=matrix, rank=5), 422, "invalid_value", "rank", "only 4")
    matrix[2, 1] = np.nan
    refused(daemon.attempt("svd", matrix=matrix), 422, "invalid_value", "matrix", "NaN")
