"""Variational problems in float64, solved by ADMM with exact linear solves.

That shares nothing with the daemon's primal-dual method. It suits a few thousand unknowns.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from tests.support.maths import Floats


@dataclass
class Penalty:
    """weight * the sum, over pixels, of the length of the vector that `components` give."""

    weight: float
    components: list[Any]
    isotropic: bool = True

    def value(self, unknowns: NDArray[Any]) -> float:
        field = np.array([matrix @ unknowns.ravel().astype(float) for matrix in self.components])
        return self.weight * float(np.linalg.norm(field, 2 if self.isotropic else 1, axis=0).sum())

    def shrink(self, field: Floats, step: float) -> Floats:
        field = field.reshape(len(self.components), -1)
        length = np.linalg.norm(field, axis=0) if self.isotropic else np.abs(field)
        kept: Floats = field * np.maximum(0, 1 - step * self.weight / np.maximum(length, 1e-300))
        return kept.ravel()


def differences(shape: Sequence[int]) -> list[Any]:
    """Forward ones along each axis, zero at its end."""

    def along(axis: int) -> Any:
        factors = [sparse.identity(length) for length in shape]
        length = shape[axis]
        factors[axis] = sparse.eye(length, k=1) - sparse.diags([1.0] * (length - 1) + [0.0])
        return reduce(sparse.kron, factors).tocsr()

    return [along(axis) for axis in range(len(shape))]


def total_variation(shape: Sequence[int], weight: float, isotropic: bool = True) -> list[Penalty]:
    return [Penalty(weight, differences(shape), isotropic)]


def generalised_variation(shape: Sequence[int], weight: float, alpha: float = 2) -> list[Penalty]:
    """On the image followed by its slopes along each axis."""
    forward = differences(shape)
    axes, count = len(shape), forward[0].shape[0]
    image, *slopes = (sparse.eye(count, (1 + axes) * count, k * count) for k in range(1 + axes))
    first = [d @ image - slope for d, slope in zip(forward, slopes, strict=True)]
    second = [
        (forward[i].T @ slopes[j] + forward[j].T @ slopes[i]) / 2
        for i in range(axes)
        for j in range(axes)
    ]
    return [Penalty(weight, first), Penalty(alpha * weight, second)]


def minimise(
    matrix: Any, data: Floats, penalties: list[Penalty], nonnegative: bool = True
) -> Floats:
    """The x of least |matrix x - data|² / 2 + penalties. Fails unless ADMM has settled."""
    count = matrix.shape[1]
    maps = [sparse.vstack(penalty.components).tocsr() for penalty in penalties]
    image = sparse.eye(count, maps[0].shape[1]).tocsr()
    maps.append(image)
    rho = 20 * max(penalties[0].weight, 0.5) * matrix.sum(1).max() / 2 / np.abs(data).max()
    normal = (matrix @ image).T @ (matrix @ image) + rho * sum(k.T @ k for k in maps)
    inverse = linalg.inv(normal.toarray())
    pull = image.T @ (matrix.T @ data.ravel())
    splits = [np.zeros(k.shape[0]) for k in maps]
    duals = [np.zeros(k.shape[0]) for k in maps]
    previous = splits[-1]
    for iteration in range(1, 6001):
        unknowns = inverse @ (
            pull + rho * sum(k.T @ (z - u) for k, z, u in zip(maps, splits, duals, strict=True))
        )
        for index, k in enumerate(maps):
            moved = 1.7 * (k @ unknowns) - 0.7 * splits[index] + duals[index]
            if index < len(penalties):
                splits[index] = penalties[index].shrink(moved, 1 / rho)
            else:
                splits[index] = np.maximum(moved, 0) if nonnegative else moved
            duals[index] = moved - splits[index]
        if iteration % 100 == 0:
            if np.linalg.norm(splits[-1] - previous) < 3e-4 * np.linalg.norm(previous):
                return splits[-1]
            previous = splits[-1]
    raise AssertionError("ADMM has not settled")
