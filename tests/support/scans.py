"""Raw scans of spheres in a cylinder, with the faults of ordinary scans."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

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

    def line_integrals(self) -> NDArray[Any]:
        """Of about 1 through the middle."""
        rng = np.random.default_rng(self.seed)
        turn, tilt = np.radians(self.degrees)[:, None, None], np.radians(self.tilt_deg)
        across = np.arange(self.width) - self.center - np.reshape(self.jitter, (-1, 1, 1))
        down = (np.arange(self.rows) - (self.rows - 1) / 2)[:, None]
        u = ((across * np.cos(tilt) - down * np.sin(tilt)) / self.radius).astype("f4")
        z = ((across * np.sin(tilt) + down * np.cos(tilt)) / self.radius).astype("f4")

        def chords(x: float, y: float, squared: Any) -> Any:
            offset = (x * np.cos(turn) - y * np.sin(turn)).astype("f4")
            return np.sqrt(np.maximum(squared - (u - offset) ** 2, 0))

        x, y = rng.uniform(-0.05, 0.05, 2)
        total = chords(x, y, np.float32(0.92**2))
        for _ in range(self.spheres):
            x, y, radius, level = rng.uniform([-0.52, -0.52, 0.06, -0.7], [0.52, 0.52, 0.16, 1.2])
            height = rng.uniform(-0.5, 0.5) * self.rows / self.radius
            total = total + level * chords(x, y, (radius**2 - (z - height) ** 2).astype("f4"))
        return np.asarray(total, "f4")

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
