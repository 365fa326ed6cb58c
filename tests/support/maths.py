"""What the results should be, in float64 and by other routes than the kernels take.

Angles are in degrees. Volumes are (z, y, x) and scans (angle, row, column).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats = NDArray[np.float64]
Angles = Sequence[float] | Floats
# Density, x, y and radius, in pixels from the axis.
Disc = tuple[float, float, float, float]


def relative_error(actual: NDArray[Any], expected: NDArray[Any]) -> float:
    assert actual.shape == expected.shape
    return float(np.linalg.norm(actual - expected.astype(float)) / np.linalg.norm(expected))


def half_turn(count: int) -> list[float]:
    return [180 * k / count for k in range(count)]


def centred(count: int) -> Floats:
    return np.arange(count, dtype=np.float64) - (count - 1) / 2


def radii(shape: Sequence[int]) -> Floats:
    distance: Floats = np.hypot(centred(shape[-2])[:, None], centred(shape[-1]))
    return distance


def joseph_matrix(shape: Sequence[int], angles: Angles, width: int, center: float) -> Any:
    """Follows each ray through the lines of the image, interpolating within each line."""
    ny, nx = shape
    blocks = []
    for angle in np.radians(angles):
        along, across, extent, lines, strides = np.cos(angle), -np.sin(angle), nx, ny, (1, nx)
        if abs(across) > abs(along):
            along, across, extent, lines, strides = across, along, ny, nx, (nx, 1)
        column, line = np.indices((width, lines))
        position = (column - center - across * centred(lines)) / along + (extent - 1) / 2
        pixel = np.floor(position).astype(int) + np.array([0, 1])[:, None, None]
        weight = (1 - np.abs(position - pixel)) / abs(along)
        inside = (pixel >= 0) & (pixel < extent)
        rays = np.broadcast_to(column, pixel.shape)[inside]
        pixels = (pixel * strides[0] + line * strides[1])[inside]
        blocks.append(sparse.csr_matrix((weight[inside], (rays, pixels)), (width, ny * nx)))
    return sparse.vstack(blocks).tocsr()


def project(volume: NDArray[Any], angles: Angles, width: int, center: float) -> Floats:
    matrix = joseph_matrix(volume.shape[1:], angles, width, center)
    rays: Floats = matrix @ volume.reshape(len(volume), -1).T.astype(float)
    return rays.reshape(len(angles), width, -1).transpose(0, 2, 1)


def backproject(scan: NDArray[Any], angles: Angles, shape: Sequence[int], center: float) -> Floats:
    _, rows, width = scan.shape
    matrix = joseph_matrix(shape, angles, width, center)
    pixels: Floats = matrix.T @ scan.transpose(0, 2, 1).reshape(-1, rows).astype(float)
    return pixels.T.reshape(rows, *shape)


def ramp_matrix(width: int) -> Floats:
    """The ramp filter as a matrix: a circular convolution, its padding folded into the ends."""
    length = 2 ** int(np.ceil(np.log2(2 * width)))
    source = np.arange(length) - (length - width) // 2
    lag = np.abs((np.arange(width)[:, None] - source + length // 2) % length - length // 2)
    taps = np.where(lag == 0, 0.25, -(lag % 2) / (np.pi * np.maximum(lag, 1)) ** 2)
    matrix: Floats = np.add.reduceat(taps, [0, *np.flatnonzero((source > 0) & (source < width))], 1)
    return matrix


def smear(views: Floats, angles: Angles, shape: Sequence[int], center: float) -> Floats:
    """Backprojects (angle, column) with linear interpolation, for evenly spread angles."""
    image = np.zeros(shape)
    columns = np.arange(-1, views.shape[1] + 1)
    for view, angle in zip(views, np.radians(angles), strict=True):
        u = center + centred(shape[1]) * np.cos(angle) - centred(shape[0])[:, None] * np.sin(angle)
        image += np.interp(u, columns, np.concatenate([[0], view, [0]]))
    return image * np.pi / len(angles)


def fbp(scan: NDArray[Any], angles: Angles, shape: Sequence[int], center: float) -> Floats:
    filtered = scan.astype(float) @ ramp_matrix(scan.shape[2]).T
    return np.array([smear(row, angles, shape, center) for row in filtered.transpose(1, 0, 2)])


def disc_sinogram(discs: Sequence[Disc], angles: Angles, width: int, center: float) -> Floats:
    """Exact line integrals, averaged over the width of each column."""
    turn = np.radians(angles)[:, None]
    sinogram = np.zeros((len(turn), width))
    for density, x, y, radius in discs:
        edges = np.arange(width + 1) - 0.5 - center - x * np.cos(turn) + y * np.sin(turn)
        t = np.clip(edges / radius, -1, 1)
        sinogram += density * radius**2 * np.diff(np.arcsin(t) + t * np.sqrt(1 - t**2))
    return sinogram


def disc_image(discs: Sequence[Disc], size: int) -> Floats:
    """The same discs, averaged over 4 x 4 points in each pixel."""
    points = centred(4 * size) / 4
    image = np.zeros((4 * size, 4 * size))
    for density, x, y, radius in discs:
        image += density * (np.hypot(points - x, points[:, None] - y) < radius)
    mean: Floats = image.reshape(size, 4, size, 4).mean((1, 3))
    return mean


def speckled_object(radius: float, seed: int = 0) -> list[Disc]:
    """A disc off the axis with smaller ones inside, all within `radius` of the axis."""
    rng = np.random.default_rng(seed)
    spots = rng.uniform([-0.4, -0.45, -0.45, 0.03], [0.8, 0.45, 0.45, 0.14], (14, 4))
    return [(1.0, 0.08 * radius, -0.1 * radius, 0.85 * radius)] + [
        (density, x * radius, y * radius, r * radius) for density, x, y, r in spots
    ]


def paganin(transmission: NDArray[Any], length: float, pad: int) -> Floats:
    """Filters (angle, row, column) with `length` in pixels, and gives line integrals."""
    padded = np.pad(transmission.astype(float), ((0, 0), (pad, pad), (pad, pad)), "edge")
    down, across = (2 * np.pi * np.fft.fftfreq(n, 1.0) for n in padded.shape[1:])
    spectra = np.fft.fft2(padded) / (1 + length**2 * (down[:, None] ** 2 + across**2))
    integrals: Floats = -np.log(np.fft.ifft2(spectra).real[:, pad:-pad, pad:-pad])
    return integrals
