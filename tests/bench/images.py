"""The ops on volumes, against the device's copy bandwidth and against ndimage.

That is CuPy's on a GPU, where it is installed, and SciPy's on a CPU. Ours are the jobs' compute_s,
from the first launch to the end of the last kernel; the peer is timed over the same span.
"""

import importlib.util
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from tests.bench.timing import compute_seconds, median_seconds
from tests.support.daemon import Daemon
from tests.support.maths import relative_error

# The volumes that a TV iteration cannot avoid: it reads f, x and p's three, and writes x and p's.
TV_VOLUMES = 9
SHORT_JOB_REPEATS = 20


class Peer:
    def __init__(self, volume: Any, on_gpu: bool) -> None:
        self.name, self.ndimage = "SciPy", ndimage
        self.arrays: Any = np
        self.wait: Callable[[], object] = lambda: None
        if on_gpu and importlib.util.find_spec("cupy"):
            self.name, self.arrays = "CuPy", importlib.import_module("cupy")
            self.ndimage = importlib.import_module("cupyx.scipy.ndimage")
            self.wait = self.arrays.cuda.Device().synchronize
        self.volume = self.arrays.asarray(volume)

    def copy_bandwidth(self, repeats: int) -> float:
        """Bytes read and written a second, in a copy so long that its launch does not count."""
        source = self.arrays.ones(2**30 if self.name == "CuPy" else 2**26, "f4")
        target = source.copy()
        seconds = median_seconds(lambda: (self.arrays.copyto(target, source), self.wait()), repeats)
        return float(2 * source.nbytes / seconds)

    def run(self, function: str, repeats: int, **params: Any) -> tuple[float, Any]:
        out = self.arrays.empty_like(self.volume)
        given = {k: self.arrays.asarray(v) if k == "matrix" else v for k, v in params.items()}
        work = partial(getattr(self.ndimage, function), self.volume, output=out, **given)
        seconds = median_seconds(lambda: (work(), self.wait()), repeats)
        return seconds, out.get() if self.name == "CuPy" else out


def show(job: str, seconds: float, remark: str = "") -> None:
    print(f"{job:<44}{1e3 * seconds:>10.3f}  {remark}", flush=True)


def time_images(daemon: Daemon, repeats: int) -> None:
    on_gpu = daemon.get("/v1/device")["type"] == "gpu"
    side = 512 if on_gpu else 256
    for seed, name in enumerate("ab"):
        daemon.run("phantom", shape=[side] * 3, noise=0.1, seed=seed, output=name)
    peer = Peer(daemon.download("a"), on_gpu)
    ours = partial(compute_seconds, daemon, SHORT_JOB_REPEATS if on_gpu else repeats, input="a")
    volume_bytes = 4 * side**3
    bandwidth = max(peer.copy_bandwidth(repeats), 2 * volume_bytes / ours("copy", output="out"))
    print(f"{side}³ float32; copying moves {bandwidth / 1e9:.0f} GB/s\n{'':<44}{'ms':>10}")

    def show_share(job: str, seconds: float, volumes: int) -> None:
        share = volumes * volume_bytes / seconds / bandwidth
        show(job, seconds, f"{share:.0%} of copying, or {1 / share:.2f} times its bytes' time")

    show_share(
        "evaluate x * b + 2",
        ours("evaluate", expression="x * b + 2", inputs={"b": "b"}, output="out"),
        3,
    )
    daemon.run("phantom", shape=[4, 4], output="out")
    whole, fixed = ours("stats"), ours("stats", input="out")
    show_share("stats", whole, 1)
    show_share("stats, less the time for 16 values", whole - fixed, 1)
    few, many = (ours("denoise_tv", iterations=n, tolerance=0, output="out") for n in (8, 32))
    show_share("denoise_tv, one iteration", (many - few) / 24, TV_VOLUMES)

    turn = Rotation.from_euler("zyz", [30, 20, 10], degrees=True).as_matrix()
    middle = np.full(3, (side - 1) / 2)
    affine = {"matrix": turn.tolist(), "offset": (middle - turn @ middle).tolist(), "order": 1}
    compared: list[tuple[str, str, str, dict[str, Any]]] = [
        ("gaussian, sigma 2", "gaussian", "gaussian_filter", {"sigma": 2}),
        ("median, size 3", "median", "median_filter", {"size": 3}),
        ("affine, a turn about all axes", "affine", "affine_transform", affine),
        (
            "affine, a shift",
            "affine",
            "affine_transform",
            {"matrix": np.eye(3).tolist(), "offset": 0.3, "order": 1},
        ),
    ]
    for job, op, function, params in compared:
        seconds = ours(op, output="out", **params)
        theirs, expected = peer.run(function, repeats if peer.name == "CuPy" else 1, **params)
        if not relative_error(daemon.download("out", "::8"), expected[::8]) < 2e-3:
            raise SystemExit(f"{job} differs from {peer.name}.")
        show(job, seconds, f"{peer.name} {1e3 * theirs:.3f}: {theirs / seconds:.1f} times as long")

    daemon.run("evaluate", expression="x > 0.25", input="a", output="b")
    others: list[tuple[str, str, dict[str, Any]]] = [
        ("denoise_tv, to its end", "denoise_tv", {}),
        ("denoise_tgv, to its end", "denoise_tgv", {}),
        ("denoise_nlm", "denoise_nlm", {}),
        ("fft", "fft", {}),
        ("label", "label", {"input": "b"}),
    ]
    for job, op, params in others:
        show(job, compute_seconds(daemon, 1, op, **{"input": "a", "output": "out"} | params))
    for name in ("a", "b", "out"):
        daemon.delete(name)
