"""What ten times the rows cost, in time and memory. Both scans are larger than the budgets."""

import os
import time
from pathlib import Path

import numpy as np

from tests.bench.compressed import write_frames
from tests.support.daemon import Daemon

BUDGETS = ["--device-memory=128M", "--host-memory=64M"]
REST_SECONDS = 10  # for the system to finish with the last files


def measure(scan: Path, flags: list[str], size: int, jobs: int) -> tuple[float, float]:
    """The mean seconds of the jobs, and the peak resident MiB of a daemon that is new for them."""
    volumes = [scan.parent / f"volume{index}.npy" for index in range(jobs)]
    params = {"input": {"file": scan.name}, "center": size / 2}
    with Daemon(scan.parent, *flags, *BUDGETS, f"--scratch-dir={scan.parent}") as daemon:
        daemon.run("fbp", rows=":32", **params)  # loads the kernels
        os.sync()
        time.sleep(REST_SECONDS)
        done = [daemon.run("fbp", output={"file": volume.name}, **params) for volume in volumes]
        peak = daemon.status_bytes("VmHWM")
    for volume in volumes:
        volume.unlink()
    if not all(job["bytes_read"] for job in done):
        raise SystemExit("The scan came from the daemon's cache.")
    return sum(job["timing"]["total_s"] for job in done) / jobs, peak / 2**20


def time_growth(root: Path, flags: list[str], size: int, rows: int, repeats: int) -> None:
    """Ten small jobs against a large one, in turns. The ten keep their volumes, or each would get
    the last one's pages, which in a virtual machine are far cheaper than new ones."""
    few, many = root / "few.h5", root / "many.h5"
    for compression in (None, "lzf", "gzip"):
        storage = {"compression": compression, "shuffle": True} if compression else {}
        write_frames(few, (size, rows, size), storage)
        write_frames(many, (size, 10 * rows, size), storage)
        measure(few, flags, size, 1)  # compiling takes memory too
        pairs = [
            (measure(few, flags, size, 10), measure(many, flags, size, 1)) for _ in range(repeats)
        ]
        (few_s, few_mib), (many_s, many_mib) = np.median(pairs, axis=0)
        ratios = [large[0] / small[0] for small, large in pairs]
        print(
            f"{rows} and {10 * rows} rows of {size}², {compression or 'uncompressed'}: "
            f"{few_s:.2f} and {many_s:.2f} s, or {np.median(ratios):.1f} times "
            f"({min(ratios):.1f} to {max(ratios):.1f}), in {few_mib:.0f} and {many_mib:.0f} MiB",
            flush=True,
        )
    few.unlink()
    many.unlink()
