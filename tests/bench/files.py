"""From file to file: against plain reading and writing, and as the scan grows."""

import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np

from tests.support.daemon import Daemon

BLOCK = 2**24
BLOCKS = 64  # more than a cache holds, as real data are
THREADS = 8


def plain_seconds(path: Path, size: int, threads: int, writes: bool) -> float:
    """Through the page cache and without a sync, as tomod does it."""
    pool = memoryview(bytearray(np.random.default_rng(0).bytes(BLOCK)) * BLOCKS)

    def move(first: int) -> None:
        for index in range(first, size // BLOCK, threads):
            block = pool[index % BLOCKS * BLOCK :][:BLOCK]
            (os.pwritev if writes else os.preadv)(descriptor, [block], index * BLOCK)

    start = time.perf_counter()
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT if writes else os.O_RDONLY)
    if writes:
        os.posix_fallocate(descriptor, 0, size)
    with ThreadPoolExecutor(threads) as crew:
        list(crew.map(move, range(threads)))
    os.close(descriptor)
    seconds = time.perf_counter() - start
    if writes:
        path.unlink()
    return seconds


def time_file_to_file(daemon: Daemon, size: int) -> None:
    scan, volume = daemon.root / "raw.h5", daemon.root / "volume.h5"
    for rows in (128, size):  # the first compiles the kernels
        output = {"file": scan.name, "overwrite": True}
        scan.unlink(missing_ok=True)
        truth = daemon.run("simulate_scan", shape=[size, rows, size], noise=0.01, output=output)
        # A virtual machine's memory is slow the first time, so plain writing goes before and after.
        writing = plain_seconds(volume, 4 * rows * size**2, THREADS, writes=True)
        start = time.perf_counter()
        job = daemon.run("fbp", input={"file": scan.name}, output={"file": volume.name})
        seconds = time.perf_counter() - start
        with h5py.File(volume) as file:
            middle = file["entry/data/data"][
                rows // 2, size // 2 - 8 : size // 2 + 8, size // 2 - 8 : size // 2 + 8
            ]
        volume.unlink()
        if not abs(middle.mean() / truth["result"]["attenuation"] - 0.2) < 0.1:
            raise SystemExit("The volume is not the phantom.")
    reading = plain_seconds(scan, scan.stat().st_size, THREADS, writes=False)
    scan.unlink()
    writing = min(writing, plain_seconds(volume, 4 * size**3, 1, writes=True))
    print(
        f"{size}³ of uint16, file to float32 file: {seconds:.2f} s, which is "
        f"{seconds / max(reading, writing):.2f} of the longer of plain reading ({reading:.2f} s) "
        f"and writing ({writing:.2f} s). Its stages: {job['timing']}"
    )


def time_growth(root: Path, flags: list[str], size: int, rows: int) -> None:
    """A new daemon each time, for its peak memory. Both scans are larger than the budgets."""
    flags = [*flags, "--device-memory=128M", "--host-memory=64M", f"--scratch-dir={root}"]
    for compression in (None, "lzf"):
        measured = []
        for count in (rows, 10 * rows):
            frame = np.random.default_rng(0).poisson(2000, (count, size)).astype("u2")
            with h5py.File(root / "grown.h5", "w") as file:
                storage = {"chunks": (1, count, size), "compression": compression, "shuffle": True}
                data = file.create_dataset(
                    "data", (size, count, size), "u2", **storage if compression else {}
                )
                for view in range(size):
                    data[view] = frame
            params = {"input": {"file": "grown.h5"}, "center": size / 2}
            with Daemon(root, *flags) as daemon:
                daemon.run("fbp", rows=":32", **params)
                seconds = []
                for _ in range(
                    10 * rows // count
                ):  # as long in all, since a machine's speed varies
                    (root / "grown.npy").unlink(missing_ok=True)
                    job = daemon.run("fbp", output={"file": "grown.npy"}, **params)
                    assert job["bytes_read"] > 0
                    seconds.append(job["timing"]["total_s"])
                status = Path(f"/proc/{daemon.process.pid}/status").read_text()
            peak = re.findall(r"VmHWM:\s*(\d+)", status) or re.findall(r"VmRSS:\s*(\d+)", status)
            measured.append((float(np.mean(seconds)), int(peak[0]) / 1024))
            for name in ("grown.h5", "grown.npy"):
                (root / name).unlink()
        (few_s, few_mib), (many_s, many_mib) = measured
        print(
            f"{rows} and {10 * rows} rows of {size}², {compression or 'uncompressed'}: "
            f"{few_s:.2f} and {many_s:.2f} s ({many_s / few_s:.1f} times), "
            f"{few_mib:.0f} and {many_mib:.0f} MiB"
        )
