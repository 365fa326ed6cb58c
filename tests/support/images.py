"""Float64 definitions of the image ops that SciPy and scikit-image lack, and a comparison."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from tests.support.maths import Floats

MODES = ["reflect", "constant", "nearest", "mirror", "wrap"]
NUMPY_MODES = dict(zip(MODES, ["symmetric", "constant", "edge", "reflect", "wrap"], strict=True))


def worst_error(actual: NDArray[Any], expected: NDArray[Any]) -> float:
    """The greatest difference, as a share of the greatest expected magnitude."""
    assert actual.shape == expected.shape
    return float(np.abs(actual - 1.0 * expected).max() / np.abs(1.0 * expected).max())


def border(mode: str) -> dict[str, Any]:
    return {"mode": mode, "cval": -1.5 if "constant" in mode else 0}


def padded(image: Floats, widths: Any, mode: str, cval: float = 0) -> Floats:
    """One axis at a time from a table of indices, which holds for any width."""
    for axis, (before, after) in enumerate(widths):
        count = image.shape[axis]
        index = np.arange(-before, count + after)
        period = {"wrap": count, "reflect": 2 * count, "mirror": max(2 * count - 2, 1)}.get(mode)
        if period:
            index = index % period
            index = np.where(index < count, index, period - index - (mode == "reflect"))
        beyond = ((index < 0) | (index >= count)) & (mode == "constant")
        image = np.take(image, index, axis, mode="clip")
        image[(slice(None),) * axis + (beyond,)] = cval
    return image


def convolved(image: Floats, kernel: Floats, mode: str, cval: float = 0) -> Floats:
    """As scipy.ndimage.convolve, whose own borders fail for kernels far larger than the image."""
    wide = padded(image, [((n - 1) // 2, n // 2) for n in kernel.shape], mode, cval)
    windows = np.lib.stride_tricks.sliding_window_view(wide, kernel.shape)
    result: Floats = np.tensordot(windows, np.flip(kernel), kernel.ndim)
    return result


def kuwahara(image: Floats, size: Sequence[int], mode: str, cval: float = 0) -> Floats:
    wide = padded(image, [(n // 2, n // 2) for n in size], mode, cval)
    boxes = np.lib.stride_tricks.sliding_window_view(wide, [n // 2 + 1 for n in size])
    corners = np.array(
        [
            boxes[tuple(slice(k, k + n) for k, n in zip(start, image.shape, strict=True))]
            for start in itertools.product(*((0, n // 2) for n in size))
        ]
    ).reshape(-1, *image.shape, boxes[(0,) * image.ndim].size)
    best: Floats = np.take_along_axis(corners.mean(-1), corners.var(-1).argmin(0)[None], 0)[0]
    return best


def nonlocal_means(
    image: Floats,
    patch: Sequence[int],
    search: Sequence[int],
    strength: float,
    noise: float,
    mode: str,
) -> Floats:
    reach = np.add(patch, search)
    wide = padded(image, [(r, r) for r in reach], mode)
    inner = tuple(slice(r, r + n) for r, n in zip(reach, image.shape, strict=True))
    sums, weights = np.zeros_like(image), np.zeros_like(image)
    for shift in itertools.product(*(range(-r, r + 1) for r in search)):
        moved = np.roll(wide, shift, tuple(range(image.ndim)))
        distance = ndimage.uniform_filter((wide - moved) ** 2, 2 * np.array(patch) + 1)[inner]
        weight = np.exp(-np.maximum(distance - 2 * noise**2, 0) / strength**2)
        sums += weight * moved[inner]
        weights += weight
    return sums / weights


def gain_db(denoised: NDArray[Any], noisy: NDArray[Any], clean: NDArray[Any]) -> float:
    return float(20 * np.log10(np.linalg.norm(noisy - clean) / np.linalg.norm(denoised - clean)))


def speckle(rng: np.random.Generator, shape: Sequence[int], grain: float = 1.2) -> Floats:
    """Frames of intensities about 1000."""
    frames: Floats = ndimage.gaussian_filter(
        rng.standard_normal(shape), [0, grain, grain], mode="wrap"
    )
    frames = 1000 + 200 * frames / frames.std()
    return frames
