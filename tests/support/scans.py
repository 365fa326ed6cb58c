"""Raw scans of simple samples, with the faults of ordinary scans."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from tests.support.samples import SAMPLES, Body, spheres

BEAM, DARK = 20000, 100


@dataclass
class Scan:
    """Lengths are in pixels. `jitter`, `flux` and `obstacle` may have a value for each view."""

    degrees: NDArray[Any] = field(default_factory=lambda: np.arange(180.0))
    rows: int = 2
    width: int = 128
    center: float = 66.3
    radius: float = 50
    spheres: int = 12
    seed: int = 0
    tilt_deg: float = 0
    jitter: Any = 0.0
    flux: Any = 1.0
    obstacle: Any = 0.0
    beam: float = BEAM
    sample: str = "spheres"

    def line_integrals(self) -> NDArray[Any]:
        """Of about 1 through the middle."""
        rng, height = np.random.default_rng(self.seed), self.rows / self.radius
        bodies = (
            spheres(rng, height, self.spheres)
            if self.sample == "spheres"
            else SAMPLES[self.sample](rng, height)
        )
        total = np.zeros((len(self.degrees), self.rows, self.width), "f4")
        for body in bodies:
            self.add_chords(total, body)
        return total

    def add_chords(self, total: NDArray[Any], body: Body) -> None:
        """For speed, this works only on a window round the body in each view."""
        turn, tilt = np.radians(self.degrees)[:, None, None], np.radians(self.tilt_deg)
        axis = self.center + np.reshape(self.jitter, (-1, 1, 1))
        offset = body.x * np.cos(turn) - body.y * np.sin(turn)
        down = np.arange(self.rows) - (self.rows - 1) / 2
        slack = 2 + (abs(tilt) + abs(body.lean)) * (self.rows + self.radius)
        rows = np.flatnonzero(abs(down - body.z * self.radius) < body.tall * self.radius + slack)
        width = min(int(2 * (body.long * self.radius + slack)), self.width)
        first = np.clip(axis + offset * self.radius - width / 2, 0, self.width - width).astype(int)
        across = ((first + np.arange(width) - axis) / self.radius).astype("f4")
        down = (down[rows, None] / self.radius).astype("f4")
        u = across * math.cos(tilt) - down * math.sin(tilt) - offset.astype("f4")
        z = across * math.sin(tilt) + down * math.cos(tilt) - float(body.z)
        u -= (body.lean * np.cos(turn)).astype("f4") * z
        half = np.hypot(body.long * np.cos(turn + body.turn), body.short * np.sin(turn + body.turn))
        inside = 1 - (z / float(body.tall)) ** 2 - (u / half.astype("f4")) ** 2
        depth = (body.level * body.long * body.short / half).astype("f4")
        windows = sliding_window_view(total, width, 2, writeable=True)
        views = np.arange(len(total))[:, None]
        windows[views, rows, first[:, 0]] += depth * np.sqrt(np.maximum(inside, 0))

    def write(self, path: Path, *, has_angles: bool = True, stripes: float = 0) -> dict[str, str]:
        """A Data Exchange file with Poisson noise, as a source."""
        rng = np.random.default_rng(self.seed)
        pattern = rng.normal(0, stripes, (self.rows, self.width))
        absorbed = self.line_integrals() + self.obstacle + pattern
        counts = rng.poisson(self.beam * np.reshape(self.flux, (-1, 1, 1)) * np.exp(-absorbed))
        with h5py.File(path, "w") as file:
            file["exchange/data"] = (counts + DARK).astype("u2")
            file["exchange/data_white"] = np.full((1, *pattern.shape), self.beam + DARK, "u2")
            file["exchange/data_dark"] = np.full((1, *pattern.shape), DARK, "u2")
            if has_angles:
                file["exchange/theta"] = self.degrees
                file["exchange/theta"].attrs["units"] = "deg"
        return {"file": str(path)}
