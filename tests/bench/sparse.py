"""spmv against the device's copy bandwidth, and against cuSPARSE where CuPy is installed.

A product is shorter than a request, so these times are the jobs' own compute_s: from the launch to
the end of the kernel. cuSPARSE is timed over the same span.
"""

import importlib.util
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from tests.bench.timing import compute_seconds, median_seconds
from tests.support.daemon import Daemon
from tests.support.maths import relative_error

PARTS = ("data", "indices", "indptr")


def matrices(daemon: Daemon, count: int) -> Iterator[tuple[str, Any]]:
    """Each is also on the device as "matrix"."""
    size = round((count / 1.7) ** (1 / 3))
    daemon.run("system_matrix", size=size, output="matrix")
    result = daemon.run("csr_parts", input="matrix", **{part: part for part in PARTS})["result"]
    yield (
        f"projector, {size}²",
        sparse.csr_matrix(tuple(map(daemon.download, PARTS)), result["shape"]),
    )

    rng = np.random.default_rng(0)
    for name, per_row in (("banded", 100), ("banded", 10), ("scattered", 100)):
        rows = count // per_row
        if name == "banded":
            columns = (np.arange(rows, dtype="i4")[:, None] + np.arange(per_row, dtype="i4")) % rows
        else:
            columns = np.sort(rng.integers(0, rows, (rows, per_row), "i4"))
        parts = (rng.random(count, "f4"), columns.ravel(), np.arange(0, count + 1, per_row, "i4"))
        daemon.run(
            "csr_from_parts",
            shape=[rows, rows],
            output="matrix",
            **dict(zip(PARTS, parts, strict=True)),
        )
        yield f"{name}, {per_row} a row", sparse.csr_matrix(parts, (rows, rows))


def cusparse_seconds(matrix: Any, vector: Any, repeats: int) -> float:
    import cupy
    from cupyx.scipy.sparse import csr_matrix

    theirs, x = csr_matrix(matrix), cupy.asarray(vector)
    return median_seconds(lambda: (theirs @ x, cupy.cuda.Device().synchronize()), repeats)


def time_spmv(daemon: Daemon, count: int, repeats: int) -> None:
    on_gpu = daemon.get("/v1/device")["type"] == "gpu"
    has_cusparse = on_gpu and importlib.util.find_spec("cupy")
    daemon.run("phantom", shape=[count // 10**6, 1000, 1000], noise=1, output="block")
    bandwidth = (
        8 * count / compute_seconds(daemon, repeats, "copy", input="block", output="product")
    )
    print(f"Copying on the device: {bandwidth / 1e9:.0f} GB/s read and written")
    print(f"{'spmv':<24}{'stored':>10}{'ms':>9}{'of copying':>12}{'cuSPARSE ms':>13}")
    for name, matrix in matrices(daemon, count):
        vector = np.random.default_rng(1).random(matrix.shape[1], "f4")
        seconds = compute_seconds(
            daemon,
            repeats,
            "spmv",
            matrix="matrix",
            input=daemon.upload("x", vector),
            output="product",
        )
        if not relative_error(daemon.download("product"), matrix @ vector) < 1e-5:
            raise SystemExit(f"spmv differs from SciPy on {name}.")
        moved = 8 * matrix.nnz + 8 * matrix.shape[0] + 4 * matrix.shape[1]
        theirs = f"{1e3 * cusparse_seconds(matrix, vector, repeats):.3f}" if has_cusparse else "-"
        # PoCL's copy is far from a CPU's limit, so it is no yardstick.
        share = f"{moved / seconds / bandwidth:.0%}" if on_gpu else "-"
        print(
            f"{name:<24}{matrix.nnz:>10.3g}{1e3 * seconds:>9.3f}{share:>12}{theirs:>13}",
            flush=True,
        )
