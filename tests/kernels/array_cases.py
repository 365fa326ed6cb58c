"""Copies, expressions, statistics and sparse matrices."""

import numpy as np

from tests.kernels.case import Array, Case, Sparse, Strided, noise


def with_holes(values: Array) -> Array:
    values.flat[[0, -1]] = np.nan
    return values


def thinned(rows: int, columns: int, share: float) -> Array:
    """Keeps that share of the elements, and the whole last row."""
    values = noise(rows, columns)
    values[:-1][values[:-1] > 1 + share] = 0
    return values


COPIES = [
    Case("copy", input=Strided(noise(2, 1, 3, 129, dtype="uint8"))),
    Case("copy", input=Strided(noise(3, 2, dtype="complex64"))),
    Case("copy", input=with_holes(noise(3, 173)), output={"file": "a.h5", "dtype": "uint16"}),
    Case("copy", input=noise(1, 7, dtype="int16"), output={"file": "a.h5", "dtype": "float32"}),
]

EXPRESSIONS = [
    *(Case("evaluate", input=noise(n), expression="2*x") for n in (1, 15, 16, 17, 513)),
    Case(
        "evaluate",
        quick=True,
        expression="a*b+c",
        inputs={"a": noise(3, 17, dtype="uint8"), "b": noise(3, 1), "c": Strided(noise(17))},
    ),
    Case("evaluate", input=Strided(noise(3, 5, dtype="int16")), expression="x>50"),
    Case("evaluate", input=noise(2, 9, dtype="complex64"), expression="x*x"),
]

STATISTICS = [
    Case("stats", input=noise(1), bins=1),
    Case("stats", quick=True, input=noise(3, 11, dtype="uint8"), bins=3, percentiles=[50]),
    Case("stats", input=with_holes(noise(4099)), bins=7),
    Case("stats", input=noise(4127), percentiles=[100]),
    Case("stats", input=noise(11, 23), reference=Strided(noise(11, 23, dtype="uint16"))),
    Case("stats", input=noise(7, 7, 7), reference=noise(7, 7, 7) ** 2),
]

SPARSE = [
    Case("sparsify", input=Strided(thinned(33, 33, 0.1))),
    Case("sparsify", input=np.zeros((1, 1), "float32")),
    Case("densify", input=Sparse(thinned(5, 65, 0.3))),
    Case("csr_transpose", input=Sparse(thinned(7, 17, 0.6))),
    Case("spmv", matrix=Sparse(noise(1, 1)), input=noise(1)),
    Case("spmv", quick=True, matrix=Sparse(thinned(65, 257, 0.01)), input=noise(257)),
    Case("spmv", matrix=Sparse(thinned(3, 67, 0.9)), input=noise(67, 17)),
    Case("spmv", matrix=Sparse(thinned(3, 5, 0.5)), input=Strided(noise(3, 2)), transpose=True),
    Case("svd", matrix=Strided(noise(35, 3)), rank=2),
    Case("svd", matrix=Sparse(noise(2, 259)), rank=1),
    Case("system_matrix", size=[3, 5], angles=[10, 100, 225], width=43, center=2.3),
]

CASES = COPIES + EXPRESSIONS + STATISTICS + SPARSE
