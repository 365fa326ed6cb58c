"""Reading a scan of compressed frames, beside h5py."""

import os
import time
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from tests.support.compression import FILTERS
from tests.support.daemon import Daemon

SIZE = 2048
TIMED_FILTERS = ["gzip", "lzf", "lz4", "bitshuffle and lz4", "blosc"]


def write_frames(path: Path, shape: tuple[int, int, int], storage: dict[str, Any]) -> NDArray[Any]:
    """Each is the same noisy frame, which is returned, and is a chunk if there are filters."""
    frame = np.random.default_rng(0).poisson(2000, shape[1:]).astype("u2")
    with h5py.File(path, "w") as file:
        chunks = (1, *frame.shape) if storage else None
        data = file.create_dataset("data", shape, "u2", chunks=chunks, **storage)
        data[0] = frame
        skipped, packed = data.id.read_direct_chunk((0, 0, 0)) if storage else (0, None)
        for view in range(1, shape[0]):
            if packed:
                data.id.write_direct_chunk((view, 0, 0), packed, skipped)
            else:
                data[view] = frame
    return frame


def seconds_to_read(daemon: Daemon, scan: Path, select: str, mean: float, repeats: int) -> float:
    seconds = []
    for _ in range(1 + repeats):
        os.utime(scan)  # or it would come from the daemon's cache
        job = daemon.run("stats", input={"file": scan.name, "select": select})
        if not (job["bytes_read"] and abs(job["result"]["mean"] / mean - 1) < 1e-6):
            raise SystemExit("The scan was not read, or not rightly.")
        seconds.append(job["timing"]["total_s"])
    return float(np.median(seconds[1:]))


def time_compressed(root: Path, flags: list[str], frames: int, repeats: int) -> None:
    scan, row = root / "compressed.h5", SIZE // 2
    print(f"Seconds for {frames} frames of {SIZE}²: a row, all, all through scratch; h5py's row")
    for name in TIMED_FILTERS:
        codec = FILTERS[name]["compression"]
        if isinstance(codec, int) and not h5py.h5z.filter_avail(codec):
            print(f"{name:20} has no plugin to write it with")
            continue
        frame = write_frames(scan, (frames, SIZE, SIZE), FILTERS[name])
        os.sync()
        with Daemon(root, *flags) as daemon:
            one = seconds_to_read(daemon, scan, f":,{row}", frame[row].mean(), repeats)
            whole = seconds_to_read(daemon, scan, ":", frame.mean(), repeats)
        with Daemon(root, *flags, "--host-memory=128M", f"--scratch-dir={root}") as daemon:
            spared = seconds_to_read(daemon, scan, ":", frame.mean(), repeats)
        start = time.perf_counter()
        with h5py.File(scan) as file:
            file["data"][:, row]
        peer = time.perf_counter() - start
        print(f"{name:20}{one:8.3f}{whole:8.3f}{spared:8.3f}{peer:8.2f}", flush=True)
        scan.unlink()
