"""Following an SWMR file: how soon a frame shows, how fast frames go, and the wait at the end."""

import time
from typing import Any

import h5py
import numpy as np

from tests.support.daemon import Daemon
from tests.support.detector import Swmr
from tests.support.maths import relative_error

SINGLE_FRAMES = 30


def await_preview(daemon: Daemon, job: str, views: int) -> None:
    while (record := daemon.job(job)).get("live", {}).get("previewed", 0) < views:
        if record["state"] not in ("queued", "running"):
            raise SystemExit(f"The job ended early: {record.get('error')}")
        time.sleep(0.002)


def write_unflushed(writer: Swmr, frames: Any) -> None:
    writer.data.resize(writer.frames + len(frames), 0)
    for frame in frames:
        writer.data.id.write_direct_chunk((writer.frames, 0, 0), frame.data)
        writer.frames += 1


def follow_once(
    daemon: Daemon, frames: Any, flats: Any, output: Any
) -> tuple[list[float], float, float]:
    """The middle of the scan is flushed at once, so that the writer's own speed does not count."""
    views, degrees = len(frames), np.arange(len(frames)) * 180 / len(frames)
    for name in "followed.h5", "growing.h5":
        (daemon.root / name).unlink(missing_ok=True)
    writer = Swmr(daemon.root / "growing.h5", flats, limit=views)
    job = daemon.submit(
        "fbp", input={"file": "growing.h5"}, follow={"preview": "live"}, output=output
    )
    delays, rate = [], 0.0
    for first, end in [
        (0, 1),
        (1, 2),
        (2, views - SINGLE_FRAMES),
        *((i, i + 1) for i in range(views - SINGLE_FRAMES, views - 1)),
    ]:
        write_unflushed(writer, frames[first:end])
        writer.data.flush()
        start = time.perf_counter()
        writer.add_angles(degrees[first:end])
        await_preview(daemon, job, end)
        if end - first > 1:
            rate = frames[first:end].nbytes / (time.perf_counter() - start)
        elif first > 1:
            delays.append(time.perf_counter() - start)
            time.sleep(0.013 * (first % 7))
    writer.add(frames[-1:], degrees[-1:])
    start = time.perf_counter()
    writer.close()
    if daemon.job(job, 600)["state"] != "done":
        raise SystemExit(str(daemon.job(job)["error"]))
    return delays, rate, time.perf_counter() - start


def time_following(daemon: Daemon, width: int) -> None:
    rows, made = width // 2, {"file": "made.h5"}
    daemon.run("simulate_scan", shape=[width, rows, width], center=width / 2 + 5, output=made)
    with h5py.File(daemon.root / "made.h5") as file:
        frames, flats = file["exchange/data"][()], file["exchange/data_white"][()]
    (daemon.root / "made.h5").unlink()
    output = {"file": "followed.h5"}
    for turn in ("compiling", "warm", "warm"):
        # Writing is slower into memory that has long been free, so both writes follow a scan.
        follow_once(daemon, frames, flats, "volume")
        alone = daemon.run("copy", input="volume", output=output)["timing"]["total_s"]
        daemon.delete("volume")
        delays, rate, last = follow_once(daemon, frames, flats, output)
        print(
            f"Following {width} frames of {rows} x {width}, {turn}: {rate / 1e9:.2f} GB/s; "
            f"a frame shows in {1e3 * np.median(delays):.0f} ms, at most {1e3 * max(delays):.0f}; "
            f"the volume is done {last:.2f} s after the last frame; writing it takes {alone:.2f} s",
            flush=True,
        )
    part = {"slices": f"{rows // 2}:{rows // 2 + 1}"}
    later = daemon.compute("fbp", input={"file": "growing.h5"}, **part)
    followed = daemon.compute("copy", input={"file": "followed.h5", "select": part["slices"]})
    if not relative_error(followed, later) < 1e-3:
        raise SystemExit("The followed volume is not the one that is made afterwards.")
    (daemon.root / "followed.h5").unlink()
    (daemon.root / "growing.h5").unlink()
