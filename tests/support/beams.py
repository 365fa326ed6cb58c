"""Cones, helices and laminography in float64, as docs/geometry.md defines them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates

from tests.support.maths import ramp_matrix

Array = NDArray[Any]


@dataclass
class Beam:
    """Lengths are in voxels, and a pixel is a voxel at the axis. `rise` is for a turn."""

    degrees: Array = field(default_factory=lambda: np.arange(120) * 3.0)
    rows: int = 48
    width: int = 64
    center: float = 32.3
    center_row: float = 23.5
    source: float = 200
    tilt_deg: float = 0
    laminography_deg: float = 0
    rise: float = 0
    shifts: Array | None = None  # the rows and columns by which each view is displaced

    def params(self, voxel_mm: float = 0.1, zoom: float = 2.5) -> dict[str, Any]:
        params: dict[str, Any] = {"angles": self.degrees.tolist(), "center": self.center}
        params |= {"center_row": self.center_row, "tilt_deg": self.tilt_deg}
        params |= {"laminography_deg": self.laminography_deg}
        if np.isfinite(self.source):
            params["cone"] = {
                "source_axis_mm": self.source * voxel_mm,
                "source_detector_mm": self.source * voxel_mm * zoom,
                "pixel_mm": voxel_mm * zoom,
                "rise_mm": self.rise * voxel_mm,
            }
        return params

    def frame(self, view: int) -> tuple[Array, Array]:
        """Where the middle ray meets the axis; the directions of a row, a column and that ray."""
        angle = self.degrees[view]
        turn, lean, tilt = np.radians([angle, self.laminography_deg, self.tilt_deg])

        def rotation(by: float, i: int, k: int) -> Array:
            matrix = np.eye(3)
            matrix[np.ix_([i, k], [i, k])] = [[np.cos(by), -np.sin(by)], [np.sin(by), np.cos(by)]]
            return matrix

        axes = rotation(-tilt, 0, 1) @ rotation(lean, 1, 2) @ rotation(turn, 0, 1)[[0, 2, 1]]
        middle = (self.degrees.min() + self.degrees.max()) / 2
        return np.array([0, 0, self.rise * (angle - middle) / 360]), axes

    def rays(self, view: int) -> tuple[Array, Array]:
        """A point and a unit direction for each pixel, as (row, column, xyz)."""
        origin, axes = self.frame(view)
        shift = np.zeros(2) if self.shifts is None else self.shifts[view]
        row, column = np.indices((self.rows, self.width)) - shift[:, None, None]
        offset = np.stack([column - self.center, row - self.center_row], -1) @ axes[:2]
        way = axes[2] + offset / self.source
        return origin + offset, way / np.linalg.norm(way, axis=-1, keepdims=True)

    def vectors(self, zoom: float = 2.5) -> Array:
        table = []
        for view in range(len(self.degrees)):
            origin, axes = self.frame(view)
            shift = [(self.width - 1) / 2 - self.center, (self.rows - 1) / 2 - self.center_row]
            source = origin - self.source * axes[2]
            middle = source + zoom * (origin + shift @ axes[:2] - source)
            table.append(np.concatenate([source, middle, *zoom * axes[:2]]))
        return np.array(table)

    def line_integrals(self, balls: Array) -> Array:
        """Of balls, which are rows of (x, y, z, radius, level)."""
        frames = np.zeros((len(self.degrees), self.rows, self.width))
        for view, frame in enumerate(frames):
            points, ways = self.rays(view)
            for *middle, radius, level in balls:
                to = middle - points
                miss = np.einsum("ijk,ijk->ij", to, to) - np.einsum("ijk,ijk->ij", to, ways) ** 2
                frame += 2 * level * np.sqrt(np.maximum(radius**2 - miss, 0))
        return frames.astype("f4")

    def joseph(self, volume: Array) -> Array:
        frames = np.zeros((len(self.degrees), self.rows, self.width))
        middle = (np.array(volume.shape[::-1]) - 1) / 2
        for view, frame in enumerate(frames):
            points, ways = self.rays(view)
            nearest = np.abs(ways).argmax(-1)
            for axis in np.unique(nearest):
                point, way = points[nearest == axis] + middle, ways[nearest == axis]
                steps = (np.arange(volume.shape[2 - axis])[:, None] - point[:, axis]) / way[:, axis]
                places = (point + steps[..., None] * way).T[::-1]
                samples = map_coordinates(volume, places, float, order=1, mode="grid-constant")
                frame[nearest == axis] = samples.sum(1) / abs(way[:, axis])
        return frames

    def fdk(self, frames: Array, shape: tuple[int, int, int]) -> Array:
        """For even steps over a full circle, and a detector that is not tilted."""
        total, points = np.zeros(shape), voxel_places(shape)
        for view, frame in enumerate(frames):
            origin, axes = self.frame(view)
            across, up, along = np.moveaxis((points - origin) @ axes.T, -1, 0)
            zoom = 1 / (1 + along / self.source)
            filtered = (frame * (self.rays(view)[1] @ axes[2])) @ ramp_matrix(self.width).T
            places = [self.center_row + zoom * up, self.center + zoom * across]
            total += zoom**2 * map_coordinates(filtered, places, order=1, mode="grid-constant")
        return np.asarray(total * np.pi / len(frames) * np.cos(np.radians(self.laminography_deg)))


def voxel_places(shape: tuple[int, int, int]) -> Array:
    """As (z, y, x, xyz), from the middle."""
    return np.asarray(np.moveaxis(np.indices(shape)[::-1], 0, -1) - (np.array(shape[::-1]) - 1) / 2)


def render(shape: tuple[int, int, int], balls: Array) -> Array:
    """Edges are one voxel wide."""
    points, volume = voxel_places(shape), np.zeros(shape)
    for *middle, radius, level in balls:
        volume += level * np.clip(radius + 0.5 - np.linalg.norm(points - middle, axis=-1), 0, 1)
    return volume.astype("f4")


def nested_balls(radius: float, seed: int = 0) -> Array:
    """A large ball with a dozen small ones in it."""
    rng = np.random.default_rng(seed)
    places, sizes = rng.uniform(-0.42, 0.42, (12, 3)), rng.uniform(0.08, 0.2, (12, 1))
    small = np.hstack([radius * places, radius * sizes, rng.uniform(-0.6, 1, (12, 1))])
    return np.vstack([[0.04 * radius, -0.03 * radius, 0, 0.92 * radius, 1], small])
