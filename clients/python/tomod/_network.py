"""A small U-Net that learns to predict one noisy volume from another. It needs PyTorch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

SLICE_REACH = 2  # The network sees so many slices to each side.
PIXEL_REACH = 24
PATCH, BATCH = 64, 16
TILE_PIXELS = 2**21
LEARNING_RATE = 3e-3


def _stage(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1),
        nn.LeakyReLU(0.1),
        nn.Conv2d(outputs, outputs, 3, padding=1),
        nn.LeakyReLU(0.1),
    )


class Network(nn.Module):  # type: ignore[misc]
    """Three levels, with neighbouring slices as channels. Sides must be multiples of 4."""

    def __init__(self, channels: int, mean: float, spread: float) -> None:
        super().__init__()
        self.mean, self.spread = mean, spread
        self.fine = _stage(2 * SLICE_REACH + 1, channels)
        self.middle, self.coarse = (
            _stage(channels, 2 * channels),
            _stage(2 * channels, 2 * channels),
        )
        self.middle_up, self.fine_up = (
            _stage(4 * channels, channels),
            _stage(2 * channels, channels),
        )
        self.last = nn.Conv2d(channels, 1, 1)

    def forward(self, slices: torch.Tensor) -> torch.Tensor:
        def joined(beside: torch.Tensor, below: torch.Tensor) -> torch.Tensor:
            return torch.cat([beside, functional.interpolate(below, scale_factor=2.0)], 1)

        fine = self.fine((slices - self.mean) / self.spread)
        middle = self.middle(functional.avg_pool2d(fine, 2))
        middle = self.middle_up(joined(middle, self.coarse(functional.avg_pool2d(middle, 2))))
        return self.last(self.fine_up(joined(fine, middle)))[:, 0] * self.spread + self.mean

    def denoise(self, slab: NDArray[Any]) -> NDArray[Any]:
        """All of a slab but SLICE_REACH slices at each end."""
        depth, rows, columns = slab.shape
        device = self.last.weight.device
        result = np.empty((depth - 2 * SLICE_REACH, rows, columns), np.float32)
        height = max(TILE_PIXELS // columns // 4, PIXEL_REACH) * 4
        for top in range(0, rows, height):
            first = max(top - PIXEL_REACH, 0)
            tile = torch.from_numpy(slab[:, first : top + height + PIXEL_REACH]).to(device)
            tile = functional.pad(tile[None], (0, -columns % 4, 0, -tile.shape[1] % 4), "replicate")
            for z, image in enumerate(result[:, top : top + height]):
                with torch.no_grad():
                    made = self(tile[:, z : z + 2 * SLICE_REACH + 1])[0, top - first :]
                image[:] = made[: len(image), :columns].cpu().numpy()
        return result


def _places(rng: np.random.Generator, shape: Sequence[int], side: int, held: slice) -> NDArray[Any]:
    """A batch of (half, slab, slice, row, column), mostly within the slices' inscribed circle."""
    _, slabs, depth, rows, columns = shape
    tops = np.r_[: held.start - side + 1, held.stop : rows - side + 1]
    ends = [2, slabs, depth - 2 * SLICE_REACH, len(tops), columns - side + 1]
    places = rng.integers(0, ends, (4 * BATCH, 5))
    places[:, 3] = tops[places[:, 3]]
    middles = (places[:, 3:] + side / 2) / [rows, columns] - 0.5
    return np.asarray(places[np.argsort(np.hypot(*middles.T) > 0.47, kind="stable")[:BATCH]])


def train(
    halves: NDArray[Any], held: slice, *, steps: int, channels: int, device: torch.device, seed: int
) -> Network:
    """`halves` are (half, slab, slice, row, column). The rows `held` are never shown."""
    rng = np.random.default_rng(seed)
    side = min(PATCH, held.start, halves.shape[4]) // 4 * 4
    volumes = torch.from_numpy(halves).to(device)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        network = Network(channels, float(volumes.mean()), float(volumes.std()) or 1)
    network.to(device)
    adam = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(adam, LEARNING_RATE, total_steps=steps)
    for step in range(steps):
        patches = torch.stack(
            [
                volumes[:, slab, z : z + 2 * SLICE_REACH + 1, y : y + side, x : x + side].roll(
                    half, 0
                )
                for half, slab, z, y, x in _places(rng, halves.shape, side, held).tolist()
            ]
        )
        patches = patches.flip([axis for axis in (2, 3, 4) if step >> (axis - 2) & 1])
        with torch.enable_grad():
            error = (network(patches[:, 0]) - patches[:, 1, SLICE_REACH]) / network.spread
            adam.zero_grad()
            error.square().mean().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        adam.step()
        schedule.step()
    return network
