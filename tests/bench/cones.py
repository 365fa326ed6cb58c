"""Cone beams, in voxels times views a second, beside ASTRA on a GPU and RTK on a CPU."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

from tests.bench.own import check_is_phantom
from tests.bench.timing import median_seconds
from tests.support import rtk
from tests.support.beams import Beam, nested_balls
from tests.support.daemon import Daemon
from tests.support.maths import radii, relative_error

ZOOM = 2
SOURCE = 3  # from the axis, in sides of the volume
MOST_DIFFERENCE = 0.01

Report = Callable[[str, Callable[[], object]], None]


def beam(size: int) -> dict[str, Any]:
    """A voxel is a millimetre."""
    return {
        "angles": (np.arange(size) * 360 / size).tolist(),
        "cone": {
            "source_axis_mm": SOURCE * size,
            "source_detector_mm": ZOOM * SOURCE * size,
            "pixel_mm": ZOOM,
        },
        "center": (size - 1) / 2,
        "center_row": (size - 1) / 2,
        "tilt_deg": 0,
    }


def compare(name: str, theirs: Any, ours: Any) -> None:
    """Within the field of view, and blurred by a pixel, since textures interpolate coarsely."""
    inside = radii(ours.shape) < 0.45 * len(ours)
    error = relative_error(gaussian_filter(theirs, 1)[inside], gaussian_filter(ours, 1)[inside])
    if not error < MOST_DIFFERENCE:
        raise SystemExit(f"{name} differs from ours by {error:.1e}.")
    print(f"{name} differs from ours by {error:.0e}.")


def time_astra(daemon: Daemon, size: int, report: Report) -> None:
    import astra
    import cupy

    volume = cupy.asarray(daemon.download("volume"))
    scan, slices = cupy.zeros_like(volume), cupy.zeros_like(volume)
    angles, source = -np.radians(beam(size)["angles"]), SOURCE * size
    rays = astra.create_proj_geom(
        "cone", ZOOM, ZOOM, size, size, angles, source, (ZOOM - 1) * source
    )
    projector = astra.create_projector("cuda3d", rays, astra.create_vol_geom(size, size, size))
    finish = cupy.cuda.Device().synchronize
    forward = partial(astra.projector3d.direct_FP, projector, volume, out=scan)
    back = partial(astra.projector3d.direct_BP, projector, scan, out=slices)
    report("ASTRA's projection", lambda: (forward(), finish()))
    report("ASTRA's backprojection, no filter", lambda: (back(), finish()))
    compare("ASTRA's projection", scan[:, size // 7].get(), daemon.download("scan", f"{size // 7}"))


def time_rtk(daemon: Daemon, size: int, report: Report) -> None:
    frames, volumes = daemon.download("scan"), []
    report("RTK's FDK", lambda: volumes.append(rtk.fdk(frames, beam(size))[size // 3].copy()))
    compare("RTK's FDK", volumes[-1], daemon.compute("fbp", input="scan")[size // 3])


def time_cones(daemon: Daemon, size: int, repeats: int) -> None:
    def report(name: str, work: Callable[[], object]) -> None:
        seconds = median_seconds(work, repeats)
        print(f"{name:36}{seconds:8.3f} s {size**4 / seconds / 1e9:8.4g} G updates/s", flush=True)

    print(f"A cone beam: {size}³ voxels from {size} views of {size}²")
    daemon.run("phantom", shape=[size] * 3, noise=0.01, output="volume")
    report("project", partial(daemon.run, "project", input="volume", output="scan", **beam(size)))
    job = partial(daemon.run, input="scan", output="result")
    report("backproject", partial(job, "backproject"))
    report("fbp, no mask", partial(job, "fbp", mask=False))
    report("fbp", partial(job, "fbp"))
    check_is_phantom(daemon, daemon.download("result", str(size // 2)), size // 2)
    report("fbp, tilted", partial(job, "fbp", tilt_deg=1))
    report("fbp, laminography", partial(job, "fbp", laminography_deg=30))
    daemon.delete("result")
    try:
        (time_astra if daemon.get("/v1/device")["type"] == "gpu" else time_rtk)(
            daemon, size, report
        )
    except ImportError as failure:
        print(f"The peer does not run here: {failure}")
    daemon.delete("volume")
    daemon.delete("scan")


def calibration_errors(daemon: Daemon, orbit: Beam, radius: float, seed: int) -> list[float]:
    rng = np.random.default_rng(seed)
    scan = replace(orbit, center=orbit.center + rng.uniform(-2, 2), tilt_deg=rng.uniform(-2, 2))
    frames, direction = scan.line_integrals(nested_balls(radius, seed)), rng.choice([-1, 1])
    frames += rng.normal(0, 0.01 * frames.max(), frames.shape).astype("f4")
    found = daemon.run(
        "find_center",
        input=frames,
        angles=(direction * scan.degrees).tolist(),
        cone=scan.params()["cone"],
        laminography_deg="auto" if scan.laminography_deg else 0,
    )["result"]
    names = ("center", "tilt_deg", "laminography_deg")
    errors = [abs(found.get(name, 0) - getattr(scan, name)) for name in names]
    return [*errors, found["direction"] != direction, found["confidence"] < 0.5]


def survey_calibration(daemon: Daemon, scans: int) -> None:
    print(f"The largest errors of {scans} scans: centre, tilt, lean, and 1 for a wrong direction.")
    print("Those that were doubted are only counted.")
    for width in (96, 256):
        rows, low = 2 * width // 3, width // 3
        full = Beam(np.arange(180) * 2.0, rows, width, width / 2, (rows - 1) / 2, 2.7 * width)
        helix = replace(full, degrees=np.arange(300) * 3.0, rows=low, center_row=(low - 1) / 2)
        orbits = {
            "full": full,
            "short": replace(full, degrees=np.arange(205.0)),
            "offset": replace(full, width=7 * width // 12, center=0.1 * width),
            "helix": replace(helix, rise=0.27 * width),
            "laminography": replace(full, laminography_deg=30),
        }
        for name, orbit in orbits.items():
            errors = np.array(
                [calibration_errors(daemon, orbit, 0.31 * width, seed) for seed in range(scans)]
            )
            sure = errors[errors[:, -1] == 0, :-1]
            print(f"{width:4} {name:14}", sure.max(0).round(2), scans - len(sure), flush=True)
