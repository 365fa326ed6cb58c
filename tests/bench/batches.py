"""A batch of tomo against the same jobs sent to a warm daemon."""

import shutil
import statistics
import time
from collections.abc import Callable

from tests.support.daemon import Daemon
from tests.support.tomo import Tomo

SCANS = 20


def time_batch(daemon: Daemon, flags: list[str], size: int, rows: int, repeats: int) -> None:
    """The ways take turns, so that a change in the machine's load falls on all of them."""
    folder = daemon.root / "batch"
    names = [f"scan_{number:02}.h5" for number in range(SCANS)]
    for number, name in enumerate(names):
        shape, center = [size, rows, size], size / 2 + number / 4
        daemon.run("simulate_scan", shape=shape, center=center, output={"file": f"batch/{name}"})
    jobs = [
        {"input": {"file": f"batch/{name}"}, "output": {"file": f"batch/rec/{name}"}}
        for name in names
    ]
    words = ["fbp", *names, "-o", "rec/{name}.h5"]

    def one_by_one() -> None:
        for job in jobs:
            daemon.run("fbp", **job)

    def all_at_once() -> None:
        for job in [daemon.submit("fbp", **job) for job in jobs]:
            assert daemon.get(f"/v1/jobs/{job}?wait=600")["state"] == "done"

    ways: dict[str, Callable[[], object]] = {
        "Jobs, one by one": one_by_one,
        "Jobs, all at once": all_at_once,
        "Batch": lambda: Tomo(folder, TOMOD_URL=daemon.url).text(*words),
        "Batch, private daemon": lambda: Tomo(folder).text(*words, *flags),
    }
    seconds: dict[str, list[float]] = {way: [] for way in ways}
    for _ in range(repeats + 1):
        for way, work in ways.items():
            for name in names:
                (folder / name).touch()  # The daemon must not have the scan in its cache.
            start = time.perf_counter()
            work()
            seconds[way].append(time.perf_counter() - start)
            shutil.rmtree(folder / "rec")
    shutil.rmtree(folder)

    print(f"{SCANS} scans of {size} views of {rows} x {size}, file to file")
    medians = {way: statistics.median(times[1:]) for way, times in seconds.items()}
    for way, median in medians.items():
        print(f"{way:<24}{median:8.2f} s{median / medians['Jobs, one by one']:8.2f}x")
