"""How long a one-slice job and a cancellation wait while a heavy job of each kind runs."""

import time
from typing import Any

import numpy as np

from tests.support.daemon import Daemon

WATCHED_S = 2.0
Case = tuple[str, dict[str, Any]]


def heavy_jobs(daemon: Daemon, size: int) -> list[Case]:
    """On a scan of 64 rows that are `size` wide, and a cube of a quarter of that."""
    scan = {"file": "waiting.h5"}
    daemon.run("simulate_scan", shape=[size, 64, size], output=scan | {"overwrite": True})
    daemon.run("phantom", shape=[size // 4] * 3, noise=0.1, output="cube")
    daemon.run("phantom", shape=[16, size, size], noise=0.1, output="slab")
    daemon.run("phantom", shape=[31, 31, 31], noise=0.1, output="block")
    daemon.upload("psf", np.ones((9, 9, 9), "f4"))
    daemon.upload("many_views", np.ones((16 * size, 32, 16), "f4"))
    matrix = {"size": size // 8, "angles": {"count": size // 8}}
    daemon.run("system_matrix", output="matrix", **matrix)
    daemon.run("phantom", shape=[size // 8] * 2, output="views")
    endless = {"iterations": 10000, "tolerance": 0}
    paganin = {"delta_beta": 100, "energy_kev": 20, "distance_mm": 50}
    return [
        ("simulate_scan", {"shape": [size, 256, size], "output": {"file": "never.h5"}}),
        ("fbp", {"input": scan, "output": {"file": "never.h5"}}),
        ("fbp", {"input": scan, "stripes": "all", "zingers": True}),
        ("fbp", {"input": scan, "paganin": paganin, "pixel_size_um": 1}),
        ("center_sweep", {"input": scan, "step": 0.1}),
        ("project", {"input": "slab", "angles": {"count": 4 * size}}),
        ("backproject", {"input": "many_views", "size": size // 2}),
        ("cgls", {"input": scan, **endless}),
        ("tv", {"input": scan, **endless}),
        ("tgv", {"input": scan, "lambda": 1, "rows": ":16", "couple_slices": True, **endless}),
        ("sirt", {"input": "views", "matrix": "matrix", "size": size // 8, **endless}),
        ("system_matrix", matrix | {"size": size // 4}),
        ("csr_transpose", {"matrix": "matrix"}),
        ("denoise_tgv", {"input": "cube", **endless}),
        ("denoise_nlm", {"input": "cube"}),
        ("median", {"input": "cube", "size": 11}),
        ("gaussian", {"input": "cube", "sigma": 100}),
        ("convolve", {"input": "cube", "kernel": "block", "method": "direct"}),
        ("deconvolve", {"input": "cube", "psf": "psf", "iterations": 10000}),
        ("fft", {"input": {"array": "cube", "select": "1:,1:,3:"}}),
        ("label", {"input": "cube"}),
        ("combine_frames", {"input": "cube", "method": "median"}),
        ("stats", {"input": "cube", "reference": "cube", "percentiles": [1, 50, 99]}),
        ("match_template", {"input": "cube", "template": "block"}),
        ("track_speckle", {"input": "slab", "reference": "slab", "search": 20}),
    ]


def watch(daemon: Daemon, op: str, params: dict[str, Any]) -> tuple[float, float]:
    """The longest wait of a one-slice job, and that of the cancellation: 0 if it came late."""
    output = {} if op == "stats" else {"output": "heavy"}
    job = f"/v1/jobs/{daemon.submit(op, **output | params)}"
    end, longest = time.perf_counter() + WATCHED_S, 0.0
    while (start := time.perf_counter()) < end and daemon.get(job)["progress"] < 1:
        daemon.run("fbp", input="sinogram", output="slice")
        longest = max(longest, time.perf_counter() - start)
    start = time.perf_counter()
    ended = daemon.request("DELETE", f"{job}?wait=600").json
    assert ended["state"] != "failed", ended["error"]
    (daemon.root / "never.h5").unlink(missing_ok=True)
    return longest, (time.perf_counter() - start) * (ended["state"] == "cancelled")


def time_waiting(daemon: Daemon, size: int) -> None:
    daemon.run("phantom", shape=[256, 256], output="sinogram")
    daemon.run("fbp", input="sinogram", output="slice")
    print(f"{'During':<16}{'one slice, ms':>14}{'cancelling, ms':>16}")
    for op, params in heavy_jobs(daemon, size):
        watch(daemon, op, params)  # compiles the kernels
        one_slice, cancelling = watch(daemon, op, params)
        print(f"{op:<16}{1e3 * one_slice:14.0f}{1e3 * cancelling:16.0f}", flush=True)
    time_beside_endless(daemon, size)


def time_beside_endless(daemon: Daemon, size: int) -> None:
    """Slices of the scan that `heavy_jobs` has made, each with its own row and survey."""
    scan, endless = {"file": "waiting.h5"}, {"iterations": 100_000, "tolerance": 0}
    daemon.run("fbp", input=scan, rows=0, output="slice")
    jobs = [
        daemon.submit("sirt", input=scan, rows=9, **endless),
        daemon.submit("tv", input=scan, lambda_=1, output={"file": "never.h5"}, **endless),
        daemon.submit("cgls", input=scan, method="direct", **endless),
    ]
    time.sleep(4 * WATCHED_S)
    before, seconds = [daemon.job(job)["progress"] for job in jobs], []
    for row in range(20):
        start = time.perf_counter()
        daemon.run("fbp", input=scan, rows=row, output="slice")
        seconds.append(1e3 * (time.perf_counter() - start))
    ended = [daemon.cancel(job) for job in jobs]
    if not all(job["progress"] > known for job, known in zip(ended, before, strict=True)):
        raise SystemExit("An endless job did not advance.")
    print(
        f"A slice of {size}² from a file, beside three endless jobs that all advance: "
        f"median {np.median(seconds):.0f} ms, longest {max(seconds):.0f}"
    )
