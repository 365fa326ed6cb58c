"""How often the search for the centre is wrong on hard scans, and whether it then says so."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from tests.support import maths
from tests.support.daemon import Daemon

SCANS_OF_A_KIND = 200
# The turns to choose from; then the ranges of the axis and of the sample's radius, in widths.
KINDS = {
    "half turn": ([180], (0.42, 0.58), (0.15, 0.4)),
    "full turn": ([360], (0.42, 0.58), (0.15, 0.4)),
    "wider than the detector": ([180, 360], (0.42, 0.58), (0.7, 0.9)),
    "half acquisition": ([360], (0.78, 0.96), (0.65, 0.75)),
}


def spoil(sinogram: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    """Adds noise, perhaps blurred; then stripes, a drifting beam, or neither."""
    views, width = sinogram.shape
    shape = (views, rng.choice([1, 8]), width)
    scan = sinogram[:, None] + rng.normal(0, rng.choice([0, 0.003, 0.01, 0.03]), shape)
    if rng.random() < 0.4:
        scan = gaussian_filter1d(scan, 0.8)
    across = np.linspace(-1, 1, width)
    drifts = [across, np.exp(-(((across - 0.4) / 0.6) ** 2)), np.sin(3 * across + 1) / 2]
    drift = np.linspace(0, rng.choice([0.02, 0.1, 0.3]), views)[:, None, None] * rng.choice(drifts)
    faults = [0, rng.normal(0, 0.01, shape[1:]), drift]
    return np.asarray(scan + faults[rng.integers(3)], "f4")


def plain_disc(radius: float, seed: int) -> list[maths.Disc]:
    """Without features, and on the axis or up to a fifth of the radius from it."""
    rng = np.random.default_rng(seed)
    x, y = rng.choice([0, 0.01, 0.04, 0.14]) * radius * rng.uniform(-1, 1, 2)
    return [(1.0, x, y, radius - np.hypot(x, y))]


def survey_centers(daemon: Daemon) -> None:
    print(f"Of {SCANS_OF_A_KIND} scans: median error; doubted; over a column off; and not doubted")
    samples: list[Callable[[float, int], list[maths.Disc]]] = [maths.speckled_object, plain_disc]
    for sample, (kind, (turns, axes, radii)) in product(samples, KINDS.items()):
        outcomes = []
        for seed in range(SCANS_OF_A_KIND):
            rng = np.random.default_rng(seed)
            width, views = int(rng.choice([160, 545, 1100])), rng.choice([90, 360, 720])
            angles = (np.arange(views) * rng.choice(turns) / views).tolist()
            center = width * rng.uniform(*axes)
            discs = sample(width * rng.uniform(*radii), seed)
            sinogram = maths.disc_sinogram(discs, angles, width, center)
            scan = spoil(sinogram / sinogram.max(), rng)
            job = daemon.run("find_center", input=scan, angles=angles)
            is_doubted = any("doubtful" in text for text in job["warnings"])
            outcomes.append((abs(job["result"]["center"] - center), is_doubted))
        errors, doubts = np.array(outcomes).T
        counts = doubts.sum(), (errors > 1).sum(), (errors * (1 - doubts) > 1).sum()
        label = f"{sample.__name__:16}{kind:24}{np.median(errors):6.2f}"
        print(label, *(f"{count:4.0f}" for count in counts))
