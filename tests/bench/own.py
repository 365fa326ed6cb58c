"""tomod's own jobs, over HTTP. They leave the arrays "volume" and "scan" for the peers."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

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


def precisions(daemon: Daemon) -> list[str]:
    return ["single", "half"] if daemon.get("/v1/device")["matrix_units"] else ["single"]


def label(job: str, precision: str) -> str:
    return job if precision == "single" else f"{job}, half"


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
        for precision in precisions(daemon):
            job = partial(daemon.run, op, precision=precision, output="result", **params)
            seconds = median_seconds(job, repeats) / slices
            results.append(daemon.download("result", f":,{row}" if op == "project" else str(row)))
            error = relative_error(results[-1], results[0])
            if not error < 1e-3:
                raise SystemExit(f"{op} in half precision is off by {error:.1e}.")
            note = f"differs by {error:.0e}" if error else ""
            yield Timing("tomod", label(op, precision), size, slices, seconds, note)
    check_is_phantom(daemon, results[0], row)


def time_masked(daemon: Daemon, size: int, slices: int, repeats: int) -> Iterator[Timing]:
    job = partial(daemon.run, "fbp", input="scan", output="result")
    yield Timing("tomod", "fbp, masked", size, slices, median_seconds(job, repeats) / slices)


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
    for op, precision in itertools.product(SOLVERS, precisions(daemon)):
        job = partial(daemon.run, op, precision=precision, **common | SOLVERS[op])
        few, many = (median_seconds(partial(job, iterations=n), repeats) for n in (2, 12))
        yield Timing(
            "tomod", label(f"{op} iteration", precision), size, slices, (many - few) / 10 / slices
        )
