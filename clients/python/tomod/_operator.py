"""The projector and its exact transpose, for one geometry."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from ._client import Client

# Without these, each slice is projected by itself, and all alike.
CROSSING = {
    "cone",
    "vectors",
    "tilt_deg",
    "laminography_deg",
    "center_row",
    "voxel_size_um",
    "height",
}


class ProjectorPair:
    """Both directions take and give a first axis that counts the items of a batch."""

    def __init__(self, client: Client, shape: Sequence[int], geometry: dict[str, Any]) -> None:
        self.volume_shape = tuple(int(length) for length in shape)
        if len(self.volume_shape) not in (2, 3):
            raise ValueError(f"The shape must be (y, x) or (z, y, x), not {self.volume_shape}.")
        self._client = client
        self._forward = {name: value for name, value in geometry.items() if value is not None}
        if isinstance(self._forward.get("vectors"), np.ndarray):
            self._forward["vectors"] = client.put(self._forward["vectors"])
        trial = client.project(np.zeros(self.volume_shape, "u1"), **self._forward)
        self.scan_shape = trial.shape
        self._forward["method"] = trial.result.get("method")
        self._back = {k: v for k, v in self._forward.items() if k not in ("width", "height")}
        self._back["size"] = self.volume_shape[-2:]
        self._stacks = (
            not CROSSING & self._forward.keys() and np.ndim(geometry.get("center", 0)) == 0
        )
        if CROSSING & self._forward.keys() and len(self.volume_shape) == 3:
            self._back["depth"] = self.volume_shape[0]
        if not {"angles", "vectors"} & geometry.keys():
            self._back["angles"] = (trial.job or {})["params"]["angles"]

    def project(self, volumes: NDArray[Any]) -> NDArray[Any]:
        if not self._stacks:
            return np.stack([np.asarray(self._client.project(v, **self._forward)) for v in volumes])
        slices = volumes.reshape(-1, *self.volume_shape[-2:])
        scan = np.asarray(self._client.project(slices, **self._forward))
        return scan.reshape(len(scan), len(volumes), *self.scan_shape[1:]).swapaxes(0, 1)

    def backproject(self, scans: NDArray[Any]) -> NDArray[Any]:
        if not self._stacks:
            return np.stack([np.asarray(self._client.backproject(s, **self._back)) for s in scans])
        scan = scans.swapaxes(0, 1).reshape(self.scan_shape[0], -1, self.scan_shape[-1])
        return np.asarray(self._client.backproject(scan, **self._back)).reshape(
            -1, *self.volume_shape
        )


def linear_operator(pair: ProjectorPair) -> Any:
    from scipy.sparse.linalg import LinearOperator

    rows, columns = math.prod(pair.scan_shape), math.prod(pair.volume_shape)

    def forward(vectors: NDArray[Any]) -> NDArray[Any]:
        return (
            pair.project(np.asarray(vectors).T.reshape(-1, *pair.volume_shape)).reshape(-1, rows).T
        )

    def back(vectors: NDArray[Any]) -> NDArray[Any]:
        return (
            pair.backproject(np.asarray(vectors).T.reshape(-1, *pair.scan_shape))
            .reshape(-1, columns)
            .T
        )

    operator = LinearOperator(
        (rows, columns), forward, back, matmat=forward, rmatmat=back, dtype=np.float32
    )
    operator.volume_shape, operator.scan_shape = pair.volume_shape, pair.scan_shape
    return operator
