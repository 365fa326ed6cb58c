"""Textured samples and discs in a cylinder, and their noisy scans."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from tests.support.daemon import Daemon
from tests.support.maths import radii

Array = NDArray[Any]
KINDS = ("grains", "foam", "tissue", "discs")
THICKEST = 1.5  # line integral


def field(rng: np.random.Generator, shape: tuple[int, ...], scale: float) -> Array:
    """Unit noise, smoothed over so many elements."""
    spectrum = fft.rfftn(rng.standard_normal(shape, np.float32), workers=-1)
    for axis, length in enumerate(shape):
        frequencies = fft.fftfreq(length)[: spectrum.shape[axis]].astype("f4")
        blur = np.exp(-2 * (np.pi * scale * frequencies) ** 2)
        spectrum *= blur.reshape(-1, *[1] * (len(shape) - 1 - axis))
    values: Array = fft.irfftn(spectrum, shape, workers=-1)
    values /= values.std()
    return values


def fine_sample(kind: str, rows: int, size: int, seed: int, grain: float = 1) -> Array:
    """On a grid twice as fine as the volume's. `grain` scales the texture."""
    rng, shape = np.random.default_rng(seed), (2 * rows, 2 * size, 2 * size)

    def smooth(voxels: float) -> Array:
        return field(rng, shape, 2 * grain * voxels)

    if kind == "grains":
        values = (smooth(5) > 0) + 0.5 * (smooth(3) > 1)
    elif kind == "foam":
        values = 1.0 * (abs(smooth(6)) < 0.2)
    elif kind == "tissue":
        values = 1 + 0.15 * smooth(1.5) + 0.2 * smooth(8) + 0.4 * (abs(smooth(4)) < 0.15)
    else:
        values, (z, y, x) = np.ones(shape, "f4"), np.ogrid[: shape[0], : shape[1], : shape[2]]
        for _ in range(12 + 40 * rows // size):
            middle = rng.uniform(
                [0, 0.45 * size, 0.45 * size], [2 * rows, 1.55 * size, 1.55 * size]
            )
            squared = (z - middle[0]) ** 2 + (y - middle[1]) ** 2 + (x - middle[2]) ** 2
            values[squared < (size * rng.uniform(0.03, 0.15)) ** 2] = rng.choice([0, 0.5, 1.6, 2])
    return np.asarray(values * (radii(shape) < 0.9 * size), "f4")


def halved(array: Array, axes: tuple[int, ...]) -> Array:
    for axis in axes:
        array = array.reshape(*array.shape[:axis], -1, 2, *array.shape[axis + 1 :]).mean(axis + 1)
    return array


def scanned(daemon: Daemon, fine: Array, degrees: Array) -> tuple[Array, Array]:
    """The volume and its line integrals, of up to THICKEST."""
    rays = (
        halved(
            daemon.compute("project", input=fine, angles=degrees.tolist(), method="auto"), (1, 2)
        )
        / 2
    )
    scale = THICKEST / rays.max()
    return scale * halved(fine, (0, 1, 2)), scale * rays


def with_photons(transmission: Array, photons: float, seed: int = 0) -> Array:
    counts = np.random.default_rng(seed).poisson(photons * transmission.clip(0))
    return np.asarray(counts.clip(1) / photons, "f4")


def decibels(found: Array, truth: Array) -> float:
    """Against the truth's range, within the sample."""
    error = (found - truth)[..., radii(truth.shape) < 0.42 * truth.shape[-1]]
    return float(20 * np.log10(np.ptp(truth) / np.sqrt(np.mean(error**2))))
