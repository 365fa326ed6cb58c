"""Scans of a sample that jitters and drifts."""

import numpy as np
from scipy import fft, ndimage

from tests.support.beams import Array


def shaken(views: int, seed: int = 0, jitter: float = 1.5, drift: float = 5) -> Array:
    """Rows and columns for each view. The drift is steady in one, and settles in the other."""
    time = np.linspace(0, 1, views)
    paths = np.stack([time, np.exp(-4 * time)], 1)[:, :: 1 if seed % 2 else -1]
    jumps = np.random.default_rng(seed).normal(0, jitter, (views, 2))
    return np.asarray(jumps + drift * (paths - paths.mean(0)))


def moved(frames: Array, shifts: Array) -> Array:
    """By the shift theorem, which tomod does not use."""
    spectra = fft.rfft2(frames, workers=-1)
    for spectrum, shift in zip(spectra, shifts, strict=True):
        spectrum[:] = ndimage.fourier_shift(spectrum, shift, frames.shape[2])
    return np.asarray(fft.irfft2(spectra, frames.shape[1:], workers=-1))


def shift_errors(found: Array, true: Array, degrees: Array) -> Array:
    """The root mean square in rows and in columns, apart from what moves the whole sample."""
    turn, error = np.radians(degrees), found - true
    whole = np.stack([np.cos(turn), np.sin(turn)], 1)
    columns = error[:, 1] - whole @ np.linalg.lstsq(whole, error[:, 1], rcond=None)[0]
    return np.array([error[:, 0].std(), np.sqrt(np.mean(columns**2))])


def rod_of_beads(radius: float, height: float, count: int, seed: int = 0) -> Array:
    """Balls as Beam.line_integrals takes them: a stack of large ones, with many small ones."""
    rng = np.random.default_rng(seed)
    reach, turn = 0.75 * radius * np.sqrt(rng.random(count)), rng.uniform(0, 2 * np.pi, count)
    z, size = rng.uniform(-height / 2, height / 2, count), radius * rng.uniform(0.05, 0.16, count)
    small = np.stack(
        [reach * np.cos(turn), reach * np.sin(turn), z, size, rng.uniform(-1, 2, count)], 1
    )
    large = [[0.03 * radius, 0, z, 0.95 * radius, 0.5] for z in np.arange(-height, height, radius)]
    return np.vstack([large, small])
