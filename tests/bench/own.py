"""tomod's own jobs, over HTTP. They leave the arrays "volume" and "scan" for the peers."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import fft

from tests.bench.timing import Timing, median_seconds
from tests.support.daemon import Daemon
from tests.support.maths import radii, relative_error

JOBS: dict[str, dict[str, Any]] = {
    "project": {"input": "volume"},
    "backproject": {"input": "scan"},
    "fbp": {"input": "scan", "mask": False},
}
SOLVERS: dict[str, dict[str, Any]] = {
    "tv": {"lambda_": 1},
    "tgv": {"lambda_": 1},
    "sirt": {},
    "cgls": {},
}


# The suffixes of a job's name, with their parameters.
VARIANTS = {
    "direct": {"method": "direct"},
    "half": {"method": "direct", "precision": "half"},
    "fourier": {"method": "fourier"},
}
MOST_DIFFERENCE = {"direct": 1e-9, "half": 1e-3, "fourier": 0.05}


def variants(daemon: Daemon) -> list[str]:
    has_halves = daemon.get("/v1/device")["matrix_units"]
    return [name for name in VARIANTS if has_halves or name != "half"]


def check_is_phantom(daemon: Daemon, image: Any, row: int) -> None:
    error = image - daemon.download("volume", str(row))
    if not np.median(np.abs(error[radii(error.shape) < 0.3 * len(error)])) < 0.02:
        raise SystemExit("The slices are not the phantom, so these times mean nothing.")


def time_projectors(daemon: Daemon, size: int, slices: int, repeats: int) -> Iterator[Timing]:
    """Noise keeps zeros out of the data."""
    daemon.run("phantom", shape=[slices, size, size], noise=0.01, output="volume")
    daemon.run("project", input="volume", output="scan")
    row = slices // 2
    for op, params in JOBS.items():
        results = []
        for variant in variants(daemon):
            job = partial(daemon.run, op, output="result", **params | VARIANTS[variant])
            seconds = median_seconds(job, repeats) / slices
            results.append(daemon.download("result", f":,{row}" if op == "project" else str(row)))
            error = relative_error(results[-1], results[0])
            if not error < MOST_DIFFERENCE[variant]:
                raise SystemExit(f"{op}, {variant} is off by {error:.1e}.")
            note = f"differs by {error:.0e}" if error else ""
            yield Timing("tomod", f"{op}, {variant}", size, slices, seconds, note)
    check_is_phantom(daemon, results[-1], row)


def time_against_scipy(daemon: Daemon, repeats: int) -> None:
    """On a CPU, whose speed may change from moment to moment. So the two take turns."""
    size, slices, cores = 2048, 32, daemon.get("/v1/device")["compute_units"]
    daemon.run("phantom", shape=[slices, size, size], noise=0.01, output="volume")
    daemon.run("project", input="volume", method="fourier", output="scan")
    image = daemon.download("volume", "0").astype("c8")
    ours = partial(daemon.run, "fbp", input="scan", output="result")
    theirs = partial(fft.fft2, image, workers=cores)
    turns = [(median_seconds(ours, 2) / slices, median_seconds(theirs, 9)) for _ in range(repeats)]
    check_is_phantom(daemon, daemon.download("result", str(slices // 2)), slices // 2)
    ratios = sorted(one / other for one, other in turns)
    print(
        f"fbp at {size}: {1e3 * np.median([one for one, _ in turns]):.1f} ms a slice, which is "
        f"{np.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f}) of SciPy's fft2"
    )
    for name in ("volume", "scan", "result"):
        daemon.delete(name)


def time_one_slice(daemon: Daemon, size: int, slices: int, repeats: int) -> Iterator[Timing]:
    row = slices // 2
    source = {"array": "scan", "select": f":,{row}"}
    job = partial(daemon.run, "fbp", input=source, mask=False, output="result")
    yield Timing("tomod", "fbp", size, 1, median_seconds(job, 4 * repeats))
    check_is_phantom(daemon, daemon.download("result"), row)


def time_stripes(daemon: Daemon, size: int, slices: int, repeats: int) -> Iterator[Timing]:
    job = partial(daemon.run, "prepare", input="scan", output="result")
    without, removing = (median_seconds(partial(job, stripes=s), repeats) for s in ("none", "all"))
    yield Timing("tomod", "stripes: all adds", size, slices, (removing - without) / slices)


def time_retuning(daemon: Daemon, size: int, repeats: int) -> Iterator[Timing]:
    """From a request for a new centre on a cached row of a raw file, to its picture."""
    scan = daemon.run("simulate_scan", shape=[size, 2, size], noise=0.01)["result"]["output"]
    shifts = itertools.count()

    def retune() -> None:
        daemon.run("fbp", input=scan, rows=1, center=size / 2 + next(shifts) / 4, output="result")
        picture = daemon.request("GET", "/v1/arrays/result/preview.png?size=1024")
        assert picture.body.startswith(b"\x89PNG")

    yield Timing("tomod", "new centre to PNG", size, 1, median_seconds(retune, 4 * repeats))


def time_solvers(daemon: Daemon, size: int, slices: int, repeats: int) -> Iterator[Timing]:
    """An iteration is the difference between runs of 12 and of 2, over 10."""
    common = {"input": "scan", "rows": f":{slices}", "tolerance": 0, "output": "result"}
    for op, variant in itertools.product(SOLVERS, variants(daemon)):
        job = partial(daemon.run, op, **common | SOLVERS[op] | VARIANTS[variant])
        few, many = (median_seconds(partial(job, iterations=n), repeats) for n in (2, 12))
        yield Timing(
            "tomod", f"{op} iteration, {variant}", size, slices, (many - few) / 10 / slices
        )
