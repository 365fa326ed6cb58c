"""Times tomod and the installed peers side by side. See docs/performance.md."""

import argparse
import itertools
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from tests.bench import files, own, report
from tests.bench.arrays import time_many_arrays
from tests.bench.batches import time_batch
from tests.bench.centers import survey_centers
from tests.bench.compressed import time_compressed
from tests.bench.cones import survey_calibration, time_cones
from tests.bench.corrections import survey_hard_scans, survey_rings
from tests.bench.denoising import survey_network, survey_strengths
from tests.bench.following import time_following
from tests.bench.growth import time_growth
from tests.bench.images import time_images
from tests.bench.peers import Case, time_peers
from tests.bench.scans import survey_scans
from tests.bench.sparse import time_spmv
from tests.bench.timing import Timing, median_seconds
from tests.bench.waiting import time_waiting
from tests.support.daemon import Daemon

USUAL_PARTS = ["projectors", "peers", "interactive", "solvers", "cones", "sparse", "images"]
LONG_PARTS = [
    "waiting",
    "follow",
    "arrays",
    "batch",
    "centers",
    "calibration",
    "scans",
    "denoising",
    "network",
    "corrections",
    "compressed",
    "growth",
    "file",
    "tiff",
    "zarr",
    "tv",
]


def parse_options() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to tomod.")
    parser.add_argument(
        "--sizes", type=int, nargs="+", help="default: 512 to 4096 on a GPU, else 512"
    )
    parser.add_argument("--slices", type=int, help="default: 128 on a GPU, else 64")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument(
        "--parts",
        nargs="+",
        choices=USUAL_PARTS + LONG_PARTS,
        default=USUAL_PARTS,
        help="default: those before waiting; file, zarr and tv need 52 GB under TMPDIR on a GPU",
    )
    parser.add_argument("--plot", type=Path, help="draw the times against the size in this file")
    return parser.parse_known_args()


def find_limits(device: dict[str, Any]) -> Any:
    try:
        from tests.bench.limits import measure_limits
    except ImportError:
        print("Without PyOpenCL the hardware's limits are not measured.")
        return None
    limits = measure_limits(device)
    print(
        f"Limits: {limits.float_products / 1e12:.3g} T float32 multiply-adds a second, "
        f"{limits.matrix_products / 1e12:.3g} T on matrix units, "
        f"bus {limits.bus_bytes / 1e9:.3g} GB/s"
    )
    return limits


def time_case(case: Case, parts: list[str], repeats: int, is_main: bool) -> Iterator[Timing]:
    given = (case.daemon, case.size, case.slices, repeats)
    yield from itertools.chain(own.time_projectors(*given), own.time_one_slice(*given))
    if "peers" in parts:
        yield from time_peers(case, repeats)
    if "interactive" in parts and is_main:
        yield from own.time_stripes(*given)
        yield from own.time_retuning(case.daemon, case.size, repeats)
    if "solvers" in parts and is_main:
        slices = min(case.slices, 64 if case.device["type"] == "gpu" else 16)
        yield from own.time_solvers(case.daemon, case.size, slices, repeats // 2 + 1)
    for array in case.daemon.get("/v1/arrays")["arrays"]:
        case.daemon.delete(array["name"])


def main() -> None:
    options, given = parse_options()
    flags = ["--sync-outputs=false", *given]  # The peers do not wait for the disk either.
    with tempfile.TemporaryDirectory() as root, Daemon(Path(root), *flags) as daemon:
        device = daemon.get("/v1/device")
        on_gpu = device["type"] == "gpu"
        print(f"{device['name']}, {device['compute_units']} compute units, {device['platform']}")
        sizes = options.sizes or ([512, 1024, 2048, 4096] if on_gpu else [512])
        main_size = 2048 if 2048 in sizes else sizes[0]
        if {"projectors", "peers", "interactive", "solvers"} & set(options.parts):
            limits, timings = find_limits(device), list[Timing]()
            print(report.HEADING)
            for size in sizes:
                case = Case(daemon, device, size, options.slices or (128 if on_gpu else 64))
                for timing in time_case(case, options.parts, options.repeats, size == main_size):
                    print(report.line_for(timing, timings, limits), flush=True)
                    timings.append(timing)
            if options.plot:
                report.plot(timings, limits, device["name"], options.plot)
        if "projectors" in options.parts and not on_gpu:
            own.time_against_scipy(daemon, options.repeats)
        if "interactive" in options.parts:
            trivial = partial(daemon.run, "phantom", shape=[2, 2], output="trivial")
            print(f"A trivial job's round trip: {1e3 * median_seconds(trivial, 200):.2f} ms")
        if "cones" in options.parts:
            time_cones(daemon, 1024 if on_gpu else 256, options.repeats)
        if "sparse" in options.parts:
            time_spmv(daemon, 10**8 if on_gpu else 10**7, 4 * options.repeats)
        if "images" in options.parts:
            time_images(daemon, 4 * options.repeats if on_gpu else 2)
        if "waiting" in options.parts:
            time_waiting(daemon, 2048)
        if "arrays" in options.parts:
            time_many_arrays(Path(root), flags)
        if "batch" in options.parts:
            size = main_size if options.sizes or not on_gpu else 1024
            time_batch(daemon, flags, size, options.slices or 64, options.repeats)
        if "follow" in options.parts:
            time_following(daemon, 2048 if on_gpu else 256)
        if "centers" in options.parts:
            survey_centers(daemon)
        if "calibration" in options.parts:
            survey_calibration(daemon, 20)
        if "scans" in options.parts:
            survey_scans(daemon)
        if "denoising" in options.parts:
            survey_strengths(daemon, 224)
        if "network" in options.parts:
            survey_network(daemon, *((512, 64) if on_gpu else (128, 24)))
        if "corrections" in options.parts:
            survey_hard_scans(daemon, 512 if on_gpu else 128)
            for size in 512, 1024:
                survey_rings(daemon, size)
        if "compressed" in options.parts:
            time_compressed(Path(root), flags, 256 if on_gpu else 32, options.repeats)
        if "growth" in options.parts:
            time_growth(Path(root), flags, 512, 256, options.repeats)
        if "tiff" in options.parts:
            files.time_output(daemon, [main_size, main_size // 2, main_size], file="slices/")
        if "zarr" in options.parts:
            files.time_output(daemon, [main_size] * 3, file="v.ome.zarr", dtype="uint16")
        if "tv" in options.parts:
            files.time_default_tv(daemon, main_size)
        if "file" in options.parts:
            files.time_file_to_file(daemon, main_size, syncs=False)
            with Daemon(Path(root), *given) as syncing:
                files.time_file_to_file(syncing, main_size, syncs=True)


if __name__ == "__main__":
    main()
