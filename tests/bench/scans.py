"""How often fbp with no parameters is wrong, or refuses, on scans with mixtures of faults."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

from tests.support.daemon import Daemon
from tests.support.maths import radii, relative_error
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


def draw_scan(seed: int) -> tuple[str, Scan, list[str]]:
    rng = np.random.default_rng(seed)
    kind = list(KINDS)[seed % len(KINDS)]
    turns, axes, sizes = KINDS[kind]
    width, views = int(rng.choice([128, 200, 300])), int(rng.choice([180, 360]))
    center = width * rng.uniform(*axes)
    scan = Scan(
        np.arange(views) * rng.choice(turns) / views,
        rows=int(rng.choice([2, 48])),
        width=width,
        center=center if rng.random() < 0.5 else width - 1 - center,
        radius=width * rng.uniform(*sizes),
        spheres=int(rng.choice([6, 12])),
        seed=seed,
        beam=rng.choice([1000, 20000]),
    )
    faults = [
        name
        for name in ("tilt", "flux", "blocked", "jitter", "stripes", "no angles")
        if rng.random() < 0.25
    ]
    if "tilt" in faults and scan.rows > 2:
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
    plain = replace(scan, tilt_deg=0, flux=1, obstacle=0, rows=scan.rows)
    given = {"center": scan.center, "size": scan.width, "rows": row, "flux": "none", "views": ":"}
    given["half_acquisition"] = (
        reply.json["result"]["half_acquisition"]
        if kind == "wider than the detector"
        else kind == "half acquisition"
    )
    best = daemon.compute(
        "fbp", input=plain.write(daemon.root / "plain.h5", stripes=stripes), **given
    )[0]
    ideal = replace(plain, jitter=0).line_integrals()
    truth = daemon.compute("fbp", input=ideal, angles=scan.degrees.tolist(), **given)[0]
    inside = radii(truth.shape) < 0.45 * scan.width
    ours, least = (
        relative_error(gaussian_filter(image, 1)[inside], gaussian_filter(truth, 1)[inside])
        for image in (found, best)
    )
    return "wrong" if ours > least + MOST_EXCESS else "right", (ours, least, reply.json["result"])


def survey_scans(daemon: Daemon, seeds: range = range(1000)) -> None:
    outcomes: Counter[tuple[str, str]] = Counter()
    for seed in seeds:
        kind, scan, faults = draw_scan(seed)
        outcome, details = judge(daemon, scan, faults, kind)
        outcomes[kind, outcome] += 1
        if outcome != "right":
            print(
                f"Seed {seed}, {kind}, {faults}: {outcome}: {details}",
                flush=True,
            )
    print(f"{'':24}right refused wrong")
    for kind in KINDS:
        print(
            f"{kind:24}", *(f"{outcomes[kind, name]:5}" for name in ("right", "refused", "wrong"))
        )
