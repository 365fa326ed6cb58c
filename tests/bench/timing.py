import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tests.support.daemon import Daemon

PATIENCE_S = 10


@dataclass
class Timing:
    """Of `size`² slices from as many views."""

    program: str
    job: str
    size: int
    slices: int
    seconds: float  # for each slice
    note: str = ""


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    """After one run that compiles the kernels, and is not counted. Slow work gets fewer runs."""
    seconds: list[float] = []
    while len(seconds) < 2 or (len(seconds) <= repeats and sum(seconds[1:]) < PATIENCE_S):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:])


def compute_seconds(daemon: Daemon, repeats: int, op: str, **params: Any) -> float:
    """The job's own account, for work that is shorter than a request."""
    jobs = [daemon.run(op, **params) for _ in range(repeats + 1)]
    return float(statistics.median(job["timing"]["compute_s"] for job in jobs[1:]))
