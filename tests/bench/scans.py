"""How often fbp with no parameters is wrong, or refuses, on scans with mixtures of faults."""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

from tests.support.daemon import Daemon
from tests.support.maths import radii, relative_error
from tests.support.samples import SAMPLES
from tests.support.scans import Scan

# The turns to choose from; then the ranges of the axis and of the sample's radius, in widths.
KINDS = {
    "half turn": ([180], (0.44, 0.56), (0.15, 0.42)),
    "full turn": ([360], (0.44, 0.56), (0.15, 0.42)),
    "wider than the detector": ([180, 360], (0.44, 0.56), (0.62, 0.85)),
    "half acquisition": ([360], (0.7, 0.93), (0.5, 0.65)),
}
# A slice is wrong if it is this much farther from the truth than with all parameters given.
MOST_EXCESS = 0.05
# Wide detectors get few rows and no tilt, to keep their scans cheap.
WIDE_SHARE = 0.2
# Never choose a threshold on these samples, so that they stay a fair test.
HELD_OUT = ["rock", "tissue", "concrete", "cable", "tooth"]


def draw_scan(seed: int, sample: str) -> tuple[str, Scan, list[str]]:
    rng = np.random.default_rng(seed)
    kind = list(KINDS)[seed % len(KINDS)]
    turns, axes, sizes = KINDS[kind]
    width, views = int(rng.choice([128, 200, 300])), int(rng.choice([180, 360]))
    rows = [2, 48]
    if sample != "spheres" and rng.random() < WIDE_SHARE:
        width, rows = int(rng.choice([700, 1500])), [2, 8]
    center = width * rng.uniform(*axes)
    scan = Scan(
        np.arange(views) * rng.choice(turns) / views,
        rows=int(rng.choice(rows)),
        width=width,
        center=center if rng.random() < 0.5 else width - 1 - center,
        radius=width * rng.uniform(*sizes),
        spheres=int(rng.choice([6, 12])),
        seed=seed,
        beam=rng.choice([1000, 20000]),
        sample=sample,
    )
    faults = [
        name
        for name in ("tilt", "flux", "blocked", "jitter", "stripes", "no angles")
        if rng.random() < 0.25
    ]
    if "tilt" in faults and scan.rows > 8:
        scan.tilt_deg = rng.uniform(-2.5, 2.5)
    # Without air beside the sample, nothing in the data tells the flux.
    if "flux" in faults and kind != "wider than the detector":
        scan.flux = rng.uniform(0.5, 2) * (1 - rng.choice([0, 0.3]) * np.arange(views) / views)
    if "blocked" in faults:
        first = rng.integers(views - 6)
        scan.obstacle = np.zeros((views, 1, 1))
        scan.obstacle[first : first + rng.integers(1, 6)] = rng.choice([5, 20])
    if "jitter" in faults:
        scan.jitter = rng.normal(0, rng.choice([0.3, 1]), views)
    return kind, scan, faults


def judge(daemon: Daemon, scan: Scan, faults: list[str], kind: str) -> tuple[str, Any]:
    """Slices are blurred by a pixel, so that noise and interpolation count little."""
    row, stripes = scan.rows // 4, 0.005 * ("stripes" in faults)
    source = scan.write(
        daemon.root / "scan.h5", has_angles="no angles" not in faults, stripes=stripes
    )
    reply = daemon.attempt("fbp", input=source, output="found", size=scan.width)
    if reply.status == 422:
        return "refused", reply.json["error"]["message"]
    found = daemon.download("found", str(row))
    # A dim beam is noisier, and no correction mends that. So the plain scan gets the same noise.
    beam = round(scan.beam / np.mean(1 / np.asarray(scan.flux)))
    plain = replace(scan, tilt_deg=0, flux=1, obstacle=0, beam=beam)
    given = {"center": scan.center, "size": scan.width, "rows": row, "flux": "none", "views": ":"}
    given["shifts"] = "none"
    given["half_acquisition"] = (
        reply.json["result"]["half_acquisition"] and bool(scan.degrees[-1] > 180)
        if kind == "wider than the detector"
        else kind == "half acquisition"
    )
    source = plain.write(daemon.root / "plain.h5", stripes=stripes)
    lost = np.flatnonzero(scan.obstacle).tolist()
    best = daemon.compute("fbp", input=source, skip_views=lost, **given)[0]
    ideal = replace(plain, jitter=0).line_integrals()
    truth = daemon.compute("fbp", input=ideal, angles=scan.degrees.tolist(), **given)[0]
    inside = radii(truth.shape) < 0.45 * scan.width
    ours, least = (
        relative_error(gaussian_filter(image, 1)[inside], gaussian_filter(truth, 1)[inside])
        for image in (found, best)
    )
    outcome = "wrong" if ours > least + MOST_EXCESS else "right"
    return outcome, (ours, least, reply.json["result"], reply.json["warnings"])


def survey_scans(
    daemon: Daemon, seeds: Iterable[int] = range(1000), samples: Sequence[str] = tuple(SAMPLES)
) -> None:
    outcomes: Counter[tuple[str, str]] = Counter()
    for seed in seeds:
        sample = samples[seed // len(KINDS) % len(samples)]
        kind, scan, faults = draw_scan(seed, sample)
        outcome, details = judge(daemon, scan, faults, kind)
        outcomes.update((group, outcome) for group in (kind, sample, "all"))
        if outcome != "right":
            print(f"Seed {seed}, {sample}, {kind}, {faults}: {outcome}: {details}", flush=True)
    print(f"{'':24}right refused wrong")
    for group in (*KINDS, *samples, "all"):
        print(
            f"{group:24}", *(f"{outcomes[group, name]:5}" for name in ("right", "refused", "wrong"))
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to tomod.")
    parser.add_argument("--seeds", type=int, nargs=2, default=[0, 1000], metavar=("FIRST", "STOP"))
    parser.add_argument("--samples", nargs="+", choices=SAMPLES, default=HELD_OUT)
    options, flags = parser.parse_known_args()
    with (
        tempfile.TemporaryDirectory() as root,
        Daemon(Path(root), "--sync-outputs=false", *flags) as daemon,
    ):
        survey_scans(daemon, range(*options.seeds), options.samples)


if __name__ == "__main__":
    main()
