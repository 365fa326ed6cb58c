import h5py
import numpy as np
import pytest
from scipy import sparse

from tests.support import maths
from tests.support.daemon import Daemon
from tests.support.maths import relative_error

PARTS = ("data", "indices", "indptr")


def upload_matrix(daemon, matrix, name="matrix"):
    parts = {part: getattr(matrix, part) for part in PARTS}
    daemon.run("csr_from_parts", shape=matrix.shape, output=name, **parts)
    return name


def download_matrix(daemon, name):
    result = daemon.run("csr_parts", input=name)["result"]
    return sparse.csr_matrix(
        tuple(daemon.download(result[part]) for part in PARTS), result["shape"]
    )


def assert_same_parts(actual, expected):
    assert actual.shape == expected.shape
    for part in PARTS:
        np.testing.assert_array_equal(getattr(actual, part), getattr(expected, part))


def ragged(lengths, columns):
    """Whole numbers, so that sums are exact; the indices are unsorted and may repeat."""
    rng = np.random.default_rng(0)
    indptr = np.cumsum([0, *lengths])
    data = rng.integers(1, 9, indptr[-1]) * rng.choice([-1, 1], indptr[-1])
    return sparse.csr_matrix(
        (data.astype("f4"), rng.integers(0, columns, indptr[-1]), indptr), (len(lengths), columns)
    )


MATRICES = {
    "empty rows": ragged([0, 0, 3, 0, 1, 7, 0], 300),
    "all zero": ragged([0] * 5, 4),
    "repeats": ragged([30] * 200, 7),
    "one column": ragged([2, 0, 1], 1),
    "one full row": sparse.csr_matrix(np.arange(70_000, dtype="f4")[None] % 5 + 1),
    "a long row among short ones": ragged([1] * 300 + [9000] + [2] * 300, 5000),
    "many rows": ragged(np.arange(40_000) % 4, 50),
}


@pytest.mark.parametrize("matrix", MATRICES.values(), ids=MATRICES)
def test_equals_scipy(each_daemon, rng, matrix):
    daemon = each_daemon
    name = upload_matrix(daemon, matrix)
    described = daemon.get(f"/v1/arrays/{name}")
    assert (described["kind"], tuple(described["shape"]), described["nnz"]) == (
        "csr",
        matrix.shape,
        matrix.nnz,
    )
    assert_same_parts(download_matrix(daemon, name), matrix)
    np.testing.assert_array_equal(daemon.compute("densify", input=name), matrix.toarray())

    daemon.run("csr_transpose", matrix=name, output="transposed")
    assert_same_parts(download_matrix(daemon, "transposed"), matrix.T.tocsr())

    job = daemon.run("sparsify", input=matrix.toarray(), output="again")
    assert_same_parts(download_matrix(daemon, "again"), sparse.csr_matrix(matrix.toarray()))
    assert job["result"]["nnz"] == np.count_nonzero(matrix.toarray())

    for transpose, operator in {False: matrix, True: matrix.T}.items():
        for block, dtype in {(): "f4", (2,): "i2", (19,): "f8"}.items():
            x = rng.integers(-4, 5, (operator.shape[1], *block)).astype(dtype)
            product = daemon.compute("spmv", matrix=name, input=x, transpose=transpose)
            np.testing.assert_array_equal(product, operator @ x)


def test_threshold_keeps_nan(daemon):
    dense = np.array([[0.5, np.nan, -0.51, -0.0], [np.inf, -0.5, 0.1, 2]])
    daemon.run("sparsify", input=dense, threshold=0.5, output="matrix")
    expected = np.where(np.abs(dense) <= 0.5, 0, dense).astype("f4")
    np.testing.assert_array_equal(daemon.compute("densify", input="matrix"), expected)
    assert daemon.get("/v1/arrays/matrix")["nnz"] == 4


GOOD = {"data": [1.0, 2, 3], "indices": [0, 3, 1], "indptr": [0, 2, 2, 3]}


@pytest.mark.parametrize(
    ("part", "values", "code", "words"),
    [
        ("indices", [0, 4, 1], "invalid_value", "4 at position 1"),
        ("indices", [0, 1, -1], "invalid_value", "-1 at position 2"),
        ("indices", np.array([0, 2**32 - 1, 1], "u4"), "invalid_value", "4294967295"),
        ("indices", [0.0, 1, 2], "unsupported_type", "integers"),
        ("indices", [0, 1], "shape_mismatch", "2 indices for 3"),
        ("indptr", [0, 2, 1, 3], "invalid_value", "falls from 2 to 1"),
        ("indptr", [0, 9, 9, 3], "invalid_value", "falls from 9 to 3"),
        ("indptr", [1, 2, 2, 3], "invalid_value", "from 0"),
        ("indptr", [0, 2, 2, 4], "invalid_value", "3 stored"),
        ("indptr", [0, 2, 3], "shape_mismatch", "3 rows"),
        ("data", [[1.0, 2, 3]], "shape_mismatch", "one axis"),
    ],
)
def test_bad_parts(daemon, refused, part, values, code, words):
    parts = {name: np.array(given) for name, given in (GOOD | {part: values}).items()}
    refused(
        daemon.attempt("csr_from_parts", shape=[3, 4], output="bad", **parts),
        422,
        code,
        part,
        words,
    )
    assert daemon.request("GET", "/v1/arrays/bad").status == 404


def test_shape_may_be_left_out(daemon):
    parts = {name: np.array(given) for name, given in GOOD.items()}
    assert daemon.run("csr_from_parts", **parts)["result"]["shape"] == [3, 4]


@pytest.mark.parametrize("name", ["repeats", "all zero"])
@pytest.mark.parametrize("group", [None, "my/matrix"])
def test_files_are_scipys_parts(daemon, folder, group, name):
    matrix = MATRICES[name]
    file = {"file": str(folder / "matrix.h5"), "dataset": group}
    daemon.run("copy", input=upload_matrix(daemon, matrix), output=file)
    with h5py.File(file["file"]) as saved:
        parts = saved[group or "entry/data/data"]
        assert_same_parts(
            sparse.csr_matrix(tuple(parts[part][()] for part in PARTS), parts["shape"][()]), matrix
        )
    for source in (file, {"file": file["file"]}, "matrix"):
        daemon.run("copy", input=source, output="loaded")
        assert_same_parts(download_matrix(daemon, "loaded"), matrix)
        assert daemon.run("inspect", input=source)["result"]["layout"] == "csr"
    assert daemon.get("/v1/arrays/matrix")["name"] == "matrix"


def test_a_file_from_scipy_is_used_as_it_is_and_checked(daemon, folder, refused):
    matrix = MATRICES["empty rows"].astype(float)
    source = {"file": str(folder / "matrix.h5")}
    with h5py.File(source["file"], "w") as file:
        for part in (*PARTS, "shape"):
            file[part] = np.asarray(getattr(matrix, part), "f8" if part == "data" else "i8")
    np.testing.assert_array_equal(
        daemon.compute("spmv", matrix=source, input=np.ones(300)), matrix @ np.ones(300)
    )
    with h5py.File(source["file"], "r+") as file:
        file["indices"][2] = 300
    refused(
        daemon.attempt("spmv", matrix=source, input=np.ones(300)),
        422,
        "invalid_value",
        "matrix",
        "300 columns",
    )


def test_wrong_kinds(daemon, refused):
    name = upload_matrix(daemon, MATRICES["repeats"])
    refused(daemon.attempt("fbp", input=name), 422, "unsupported_type", "input", "densify")
    for path in ("data", "preview.png"):
        refused(daemon.request("GET", f"/v1/arrays/{name}/{path}"), 422, "unsupported_type", None)
    refused(
        daemon.attempt("spmv", matrix=np.eye(3), input=np.ones(3)),
        422,
        "unsupported_type",
        "matrix",
        "sparsify",
    )
    refused(
        daemon.attempt("spmv", matrix=name, input=np.ones(8)),
        422,
        "shape_mismatch",
        "input",
        "(200, 7)",
    )
    refused(
        daemon.attempt("copy", input=name, output={"file": "m.npy"}),
        422,
        "invalid_value",
        "output",
        "HDF5",
    )
    refused(
        daemon.attempt("csr_parts", input=name, data="a", indptr="a"),
        422,
        "invalid_value",
        "indptr",
    )
    refused(daemon.attempt("densify"), 400, "missing_parameter", "input")


@pytest.mark.parametrize(
    ("size", "width", "center"), [((33, 20), 41, 17.3), ((16, 16), 16, 7.5), ((1, 1), 3, 0)]
)
def test_system_matrix_is_josephs(daemon, rng, size, width, center):
    angles = [*rng.uniform(-360, 360, 20), 0, 45, 89.99, 90, 135, 180, 270]
    daemon.run(
        "system_matrix", size=size, width=width, center=center, angles=angles, output="matrix"
    )
    matrix = download_matrix(daemon, "matrix")
    assert matrix.has_canonical_format
    assert (
        relative_error(matrix.toarray(), maths.joseph_matrix(size, angles, width, center).toarray())
        < 1e-6
    )


def test_under_a_tight_budget(tmp_path, rng, refused):
    dense = (rng.random((900, 1000)) < 0.05) * rng.integers(1, 9, (900, 1000)).astype("f4")
    np.save(tmp_path / "dense.npy", dense)
    with Daemon(tmp_path, "--device-memory=1M", "--host-memory=2M") as daemon:
        daemon.run("sparsify", input={"file": "dense.npy"}, output="matrix")
        daemon.upload("filler", np.ones(200_000, "f4"))
        assert daemon.get("/v1/arrays/matrix")["location"] == "host"
        daemon.run("densify", input="matrix", output={"file": "back.npy"})
        refused(daemon.attempt("system_matrix", size=100), 507, "out_of_memory", None, "CSR")
    np.testing.assert_array_equal(np.load(tmp_path / "back.npy"), dense)
