"""tomod under PyTorch, which is installed apart: the projector with gradients, and a denoiser."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from ._client import Client
from ._noise2inverse import noise2inverse
from ._operator import ProjectorPair

__all__ = ["Projector", "noise2inverse"]


class _Linear(torch.autograd.Function):  # type: ignore[misc]
    """The gradient of each direction is the other, so derivatives of any order work."""

    @staticmethod
    def forward(
        context: Any, tensor: torch.Tensor, pair: ProjectorPair, is_back: bool
    ) -> torch.Tensor:
        context.pair, context.is_back = pair, is_back
        own, other = (pair.volume_shape, pair.scan_shape)[:: -1 if is_back else 1]
        batch = tensor.shape[: -len(own)]
        if tuple(tensor.shape[-len(own) :]) != own or not tensor.is_floating_point():
            raise ValueError(
                f"The tensor must be floats whose last axes are {own}, and is {tensor.dtype} of "
                f"{tuple(tensor.shape)}."
            )
        if tensor.numel() == 0:
            return tensor.new_zeros(*batch, *other)
        items = tensor.detach().to("cpu", torch.float32).numpy().reshape(-1, *own)
        made = (pair.backproject if is_back else pair.project)(items).reshape(*batch, *other)
        return torch.from_numpy(made).to(tensor).contiguous()

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        return _Linear.apply(gradient, context.pair, not context.is_back), None, None


class Projector(torch.nn.Module):  # type: ignore[misc]
    """Projects tensors of `shape`, with any batch axes before it. `geometry` is that of `project`.

    The result has the tensor's device and type, and is computed in float32 by the daemon.
    """

    def __init__(self, client: Client, shape: Sequence[int], **geometry: Any) -> None:
        super().__init__()
        self._pair = ProjectorPair(client, shape, geometry)
        self.volume_shape, self.scan_shape = self._pair.volume_shape, self._pair.scan_shape

    def forward(self, volumes: torch.Tensor) -> torch.Tensor:
        return _Linear.apply(volumes, self._pair, False)

    def backproject(self, scans: torch.Tensor) -> torch.Tensor:
        """The exact transpose."""
        return _Linear.apply(scans, self._pair, True)
