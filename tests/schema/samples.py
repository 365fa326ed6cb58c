"""Small arrays and files for generated requests to name, and a request that works for each op."""

import h5py
import numpy as np

from tests.support.daemon import Daemon, Json

RNG = np.random.default_rng(0)
SCAN = RNG.uniform(0.2, 1, (12, 4, 16)).astype("f4")
ARRAYS = {
    "scan": SCAN,
    "counts": (SCAN * 60000).astype("u2"),
    "image": SCAN[:, 0],
    "patch": SCAN[:3, 0, :3],
    "frames": SCAN[:2] + 1,
    "complex": (SCAN + 1j).astype("c8"),
    "broken": np.where(SCAN > 0.9, np.nan, np.where(SCAN < 0.3, np.inf, SCAN)),
    "zeros": np.zeros_like(SCAN),
    "one": np.ones((1, 1, 1), "f4"),
    "scalar": np.array(2, "f4"),
    "empty": np.zeros((0, 4, 16), "f4"),
    "four_axes": SCAN.reshape(2, 6, 4, 16),
    "line": np.arange(16, dtype="f4"),
    "columns": np.arange(16, dtype="i4"),
    "starts": np.array([0, 9, 16], "i4"),
    "places": SCAN[:2] * 9,
}
NAMES = [*ARRAYS, "csr", "absent"]
FILES = ["scan.h5", "scan.npy", "scan.tif", "slices", "angles.txt", "", "absent.h5", "scan.h5/a"]

# What these ops need instead of {"input": "scan"}.
WORKING: dict[str, Json] = {
    "inspect": {"input": {"file": "scan.h5"}},
    "join": {"parts": [{"file": "scan.h5"}, {"file": "scan.h5"}]},
    "phantom": {"shape": [4, 16, 16]},
    "simulate_scan": {"shape": [4, 16], "angles": {"count": 12}},
    "project": {"input": "scan", "angles": {"count": 12}},
    "sparsify": {"input": "image"},
    "densify": {"input": "csr"},
    "csr_from_parts": {"data": "line", "indices": "columns", "indptr": "starts"},
    "csr_parts": {"input": "csr"},
    "csr_transpose": {"input": "csr"},
    "spmv": {"input": "line", "matrix": "csr"},
    "svd": {"matrix": "csr"},
    "align": {"input": "zeros"},
    "stitch": {"parts": ["scan", "counts"], "overlap": 2},
    "system_matrix": {"size": 8, "angles": {"count": 12}},
    "convolve": {"input": "scan", "kernel": "patch"},
    "deconvolve": {"input": "scan", "psf": "patch"},
    "divergence": {"input": "places"},
    "evaluate": {"input": "scan", "expression": "2 * x"},
    "resample": {"input": "scan", "shape": [5, 9]},
    "warp": {"input": "image", "coordinates": "places"},
    "match_template": {"input": "scan", "template": "patch"},
    "track_speckle": {"input": "scan", "reference": "counts", "window": 3, "search": 1},
}


def provide(daemon: Daemon) -> None:
    for name, array in ARRAYS.items():
        daemon.upload(name, array)
    daemon.run("sparsify", input="image", output="csr")
    for file in ("scan.npy", "scan.tif", "slices/"):
        daemon.run("copy", input="scan", output={"file": file})
    np.savetxt(daemon.root / "angles.txt", np.arange(12) * 15, header="angle")
    with h5py.File(daemon.root / "scan.h5", "w") as scan:
        scan["exchange/data"] = ARRAYS["counts"]
        scan["exchange/data_white"] = np.full((2, 4, 16), 61000, "u2")
        scan["exchange/data_dark"] = np.full((2, 4, 16), 100, "u2")
        scan["exchange/theta"] = np.arange(12) * 15.0
