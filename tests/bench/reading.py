"""Compares how fast two builds read each kind of file, in turns, from the page cache.

python3 -m tests.bench.reading OLD_TOMOD NEW_TOMOD
"""

import argparse
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import tifffile

from tests.bench.compressed import SIZE, write_frames
from tests.support.compression import FILTERS
from tests.support.daemon import Daemon, Json, children_of

CODECS = ["gzip", "lz4", "bitshuffle and lz4", "blosc"]


def processor_seconds(daemon: Daemon) -> float:
    """Of the daemon, and of its zygote and the parsers that have ended, if it has those."""
    zygotes = children_of(daemon.process.pid)
    if zygotes:
        daemon.await_no_parsers()
    states = (Path(f"/proc/{pid}/stat").read_text() for pid in (daemon.process.pid, *zygotes))
    ticks = sum(int(n) for state in states for n in state.rsplit(") ", 1)[1].split()[11:15])
    return ticks / os.sysconf("SC_CLK_TCK")


def write_files(root: Path, count: int, daemon: Daemon) -> Iterator[tuple[str, Path]]:
    """One after the other, since each is large."""
    path, shape = root / "scan", (count, SIZE, SIZE)
    frame = write_frames(path, shape, {})
    yield "contiguous HDF5", path
    halves = [{"file": "scan", "select": part} for part in (f":{count // 2}", f"{count // 2}:")]
    daemon.run("join", parts=halves, output={"file": "joined.h5"})
    yield "joined HDF5", root / "joined.h5"
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=np.broadcast_to(frame, shape), chunks=(1, SIZE, SIZE))
    yield "chunked HDF5", path
    yield "joined and chunked", root / "joined.h5"
    for name in CODECS:
        write_frames(path, shape, FILTERS[name])
        yield name, path
    with h5py.File(path, "w") as file:
        storage = {"chunks": (4, SIZE // 2, SIZE), "compression": "lzf"}
        file.create_dataset("data", data=np.broadcast_to(frame, shape), **storage)
    yield "lzf in whole chunks", path
    (root / "frames").mkdir()
    for name, compression in ("TIFFs", None), ("deflated TIFFs", "zlib"):
        for index in range(count):
            tifffile.imwrite(root / f"frames/{index:04}.tif", frame, compression=compression)
        yield name, root / "frames/0000.tif"


def compare(
    label: str, pair: list[Daemon], touched: Path, turns: int, op: str, **params: Any
) -> None:
    jobs: list[list[Json]] = [[], []]
    used = [0.0, 0.0]
    for turn in range(-1, turns):
        for which in (0, 1) if turn % 2 else (1, 0):
            os.utime(touched)  # or it would come from the cache
            time.sleep(0.02)  # A daemon waits out the clock's tick after a change.
            before = processor_seconds(pair[which])
            job = pair[which].run(op, **params)
            if turn >= 0:
                jobs[which].append(job)
                used[which] += processor_seconds(pair[which]) - before
    if jobs[0][0]["result"].get("mean") != jobs[1][0]["result"].get("mean"):
        raise SystemExit(f"The builds disagree on {label}.")
    line = f"{label:34}"
    for old, new in [
        *(
            [np.median([j["timing"][key] for j in each]) for each in jobs]
            for key in ("read_s", "total_s")
        ),
        [seconds / turns for seconds in used],
    ]:
        line += f"{1e3 * old:9.1f}{1e3 * new:8.1f}{new / max(old, 1e-9):6.2f}"
    print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binaries", nargs=2)
    parser.add_argument("--frames", type=int, default=64)
    parser.add_argument("--turns", type=int, default=7)
    parser.add_argument("--only", default="", help="a word in the names of the files to time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        root = Path(folder)
        roomy, tight = (
            [stack.enter_context(Daemon(root, *flags, binary=each)) for each in options.binaries]
            for flags in (
                [],
                ["--host-memory=128M", "--device-memory=128M", f"--scratch-dir={root}"],
            )
        )
        print(f"{'Milliseconds: old, new, ratio':34}{'reading':>23}{'job':>23}{'processors':>23}")
        roomy[0].run("simulate_scan", shape=[30, 4, 32], output={"file": "small.h5"})
        compare("inspect", roomy, root, 15 * options.turns, "inspect", input={"file": "small.h5"})
        for name, path in write_files(root, options.frames, roomy[0]):
            source = {"file": str(path if path.parent == root else path.parent)}
            cases = [("", roomy, source), (", a row", roomy, source | {"select": ":,1000"})]
            if name in CODECS:
                cases.append((", to scratch", tight, source))
            os.sync()
            for part, pair, given in cases if options.only in name else []:
                compare(name + part, pair, path, options.turns, "stats", input=given)


if __name__ == "__main__":
    main()
