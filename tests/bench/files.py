"""From file to file, against plain reading and writing."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np

from tests.support.daemon import Daemon

BLOCK = 2**24
BLOCKS = 64  # more than a cache holds, as real data are
THREADS = 8


def plain_seconds(path: Path, size: int, threads: int, writes: bool, syncs: bool = False) -> float:
    """By system calls. Like tomod, it goes through the page cache."""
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
    if syncs:
        os.fsync(descriptor)
    os.close(descriptor)
    seconds = time.perf_counter() - start
    if writes:
        path.unlink()
    return seconds


def time_file_to_file(daemon: Daemon, size: int, syncs: bool) -> None:
    scan, volume = daemon.root / "raw.h5", daemon.root / "volume.h5"
    for rows in (128, size):  # the first compiles the kernels
        output = {"file": scan.name, "overwrite": True}
        scan.unlink(missing_ok=True)
        truth = daemon.run("simulate_scan", shape=[size, rows, size], noise=0.01, output=output)
        # A virtual machine's memory is slow the first time, so plain writing goes before and after.
        writing = plain_seconds(volume, 4 * rows * size**2, THREADS, writes=True, syncs=syncs)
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
    writing = min(writing, plain_seconds(volume, 4 * size**3, 1, writes=True, syncs=syncs))
    print(
        f"{size}³ of uint16, file to float32 file, {'synced' if syncs else 'unsynced'}: "
        f"{seconds:.2f} s, which is "
        f"{seconds / max(reading, writing):.2f} of the longer of plain reading ({reading:.2f} s) "
        f"and writing ({writing:.2f} s). Its stages: {job['timing']}"
    )


def time_output(daemon: Daemon, shape: list[int], **sink: str) -> None:
    """Against float32 HDF5. The two take turns, and the first turn is not counted."""
    scan, sinks = {"file": "raw.h5"}, [{"file": "volume.h5"}, sink]
    seconds: list[list[float]] = [[], []]
    daemon.run("simulate_scan", shape=shape, noise=0.01, output=scan)
    for which in 3 * [0, 1]:
        start = time.perf_counter()
        daemon.run("fbp", input=scan, output=sinks[which])
        seconds[which].append(time.perf_counter() - start)
        path = daemon.root / sinks[which]["file"]
        stored = sum(each.stat().st_size for each in path.rglob("*"))
        if which:
            shutil.rmtree(path)
        else:
            path.unlink()
    (daemon.root / scan["file"]).unlink()
    hdf5, other = (float(np.mean(each[1:])) for each in seconds)
    print(
        f"A scan of {shape} to {sink}, {stored / 1e9:.1f} GB: {other:.2f} s, which is "
        f"{other / hdf5:.2f} of the same to HDF5 ({hdf5:.2f} s)"
    )


def time_default_tv(daemon: Daemon, size: int) -> None:
    scan, volume = daemon.root / "raw.h5", daemon.root / "volume.h5"
    for rows in (32, size):  # the first compiles the kernels
        daemon.run(
            "simulate_scan", shape=[size, rows, size], noise=0.01, output={"file": scan.name}
        )
        start = time.perf_counter()
        result = daemon.run("tv", input={"file": scan.name}, output={"file": volume.name})["result"]
        seconds = time.perf_counter() - start
        scan.unlink()
        volume.unlink()
    if not result["converged"]:
        raise SystemExit("tv did not converge.")
    print(f"tv of {size}³, file to file: {seconds:.1f} s in {result['iterations']} iterations")
