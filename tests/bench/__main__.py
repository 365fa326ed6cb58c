"""Times the main ops over HTTP, on arrays that are on the device. See docs/performance.md."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from skimage.transform import iradon

from tests.bench.sparse import time_spmv
from tests.bench.timing import median_seconds
from tests.support.daemon import Daemon
from tests.support.maths import half_turn, radii, relative_error


def report(name: str, size: int, slices: int, seconds: float, note: str = "") -> None:
    rate = size**3 * slices / seconds / 1e9
    each = 1e3 * seconds / slices
    print(f"{name:<22}{size:>6}{slices:>8}{each:>12.3f}{rate:>10.1f}  {note}", flush=True)


def time_ops(daemon: Daemon, size: int, slices: int, repeats: int) -> dict[str, float]:
    """Returns the seconds that each takes for a slice. Noise keeps zeros out of the data."""
    daemon.run("phantom", shape=[slices, size, size], noise=0.01, output="volume")
    jobs = {
        "project": partial(daemon.run, "project", input="volume", output="scan"),
        "backproject": partial(daemon.run, "backproject", input="scan", output="slices"),
        "fbp": partial(daemon.run, "fbp", input="scan", mask=False, output="slices"),
    }
    seconds = {}
    for name, job in jobs.items():
        seconds[name] = median_seconds(job, repeats)
        report(name, size, slices, seconds[name])
    middle = str(slices // 2)
    error = daemon.download("slices", middle) - daemon.download("volume", middle)
    if not np.median(np.abs(error[radii(error.shape) < 0.3 * size])) < 0.02:
        raise SystemExit("The slices are not the phantom, so these times mean nothing.")
    return {name: total / slices for name, total in seconds.items()}


def time_solvers(daemon: Daemon, size: int, slices: int, pair: float, repeats: int) -> None:
    """An iteration is the difference between runs of 12 and of 2, over 10."""
    for op, params in {"tv": {"lambda_": 1}, "tgv": {"lambda_": 1}, "sirt": {}, "cgls": {}}.items():
        run = partial(
            daemon.run, op, input="scan", rows=f":{slices}", tolerance=0, output="slices", **params
        )
        few, many = (median_seconds(partial(run, iterations=n), repeats) for n in (2, 12))
        each = (many - few) / 10
        report(
            f"{op}, an iteration",
            size,
            slices,
            each,
            f"{each / slices / pair:.2f} of project + backproject",
        )


def compare_with_scikit_image(daemon: Daemon, size: int, ours: float, repeats: int) -> None:
    """Its axis is at column size // 2 and pixel size // 2, so the check uses an odd size."""
    sinogram = daemon.download("scan", ":,0").T
    theta = np.array(half_turn(size))
    seconds = median_seconds(
        partial(iradon, sinogram, theta, circle=False, output_size=size), repeats
    )
    odd = size // 2 * 2 - 1
    sinogram = daemon.compute("project", input={"array": "volume", "select": "0"}, width=odd)
    theirs = iradon(sinogram.T, np.array(half_turn(odd)))
    inside = radii(theirs.shape) < 0.45 * odd
    difference = relative_error(daemon.compute("fbp", input=sinogram)[inside], theirs[inside])
    if not difference < 0.01:
        raise SystemExit(f"Our slice differs from scikit-image's by {difference:.1e}.")
    note = f"fbp is {seconds / ours:.0f} times faster; slices differ by {difference:.1e}"
    report("scikit-image iradon", size, 1, seconds, note)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to tomod.")
    parser.add_argument("--sizes", type=int, nargs="+", help="default: 2048 on a GPU, else 512")
    parser.add_argument("--slices", type=int, help="default: 128 on a GPU, else 64")
    parser.add_argument("--repeats", type=int, default=5)
    options, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as root, Daemon(Path(root), *flags) as daemon:
        device = daemon.get("/v1/device")
        on_gpu = device["type"] == "gpu"
        print(f"{device['name']}, {device['compute_units']} compute units, {device['platform']}")
        print(
            f"{'size² from size views':<22}{'size':>6}{'slices':>8}{'ms a slice':>12}{'GU/s':>10}"
        )
        for size in options.sizes or [2048 if on_gpu else 512]:
            time_ops(daemon, size, 1, options.repeats)
            slices = options.slices or (128 if on_gpu else 64)
            seconds = time_ops(daemon, size, slices, options.repeats)
            if not on_gpu:
                compare_with_scikit_image(daemon, size, seconds["fbp"], options.repeats)
            pair = seconds["project"] + seconds["backproject"]
            time_solvers(
                daemon, size, min(slices, 64 if on_gpu else 16), pair, options.repeats // 2 + 1
            )
        time_spmv(daemon, 10**8 if on_gpu else 10**7, 4 * options.repeats)
        trivial = partial(daemon.run, "phantom", shape=[2, 2], output="trivial")
        print(f"A trivial job's round trip: {1e3 * median_seconds(trivial, 200):.2f} ms")


if __name__ == "__main__":
    main()
