"""Denoising by a network that learns from the scan (Hendriksen, Pelt and Batenburg, 2020)."""

from __future__ import annotations

import json
import math
import os
import secrets
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import torch
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from ._array import Array
from ._client import Client
from ._errors import TomodError, TomodWarning, warn_caller
from ._halves import Halves
from ._network import SLICE_REACH, Network, train
from ._paths import daemon_output_path, is_name

SLAB_VOXELS = 2**26
TRAINING_VOXELS = 2**27
TRAINING_SLABS = 4
SMALLEST_SIDE = 32
RIVALS = ("denoise_tv", "denoise_nlm")
NOTABLE_SHARE = 0.005
FULL_STEPS = 3000  # Fewer make a trial, whose result is given however poor it is.
UNLISTABLE = 0o711


def _training_slabs(halves: Halves) -> NDArray[Any]:
    """As (half, slab, slice, y, x): the whole volume, or slabs that are spread over it."""
    depth, plane = len(halves.slices), math.prod(halves.shape[-2:])
    if depth * plane <= TRAINING_VOXELS:
        return halves.slab(-SLICE_REACH, depth + SLICE_REACH)[:, None]
    count = min(TRAINING_SLABS, depth)
    each = max(TRAINING_VOXELS // plane // count - 2 * SLICE_REACH, 1)
    starts = [((2 * i + 1) * depth // count - each) // 2 for i in range(count)]
    return np.stack([halves.slab(z - SLICE_REACH, z + each + SLICE_REACH) for z in starts], 1)


def _scores(
    client: Client, network: Network, slabs: NDArray[Any], is_volume: bool
) -> dict[str, float]:
    """Each method gets the even views' volume, and is compared with the odd views'.

    The two differ by twice the variance of their noise, and a perfect result would differ by it
    once. The score is the share of that way which a method goes.
    """
    inner = slice(SLICE_REACH, -SLICE_REACH)
    squares = dict.fromkeys(("none", "network", *RIVALS), 0.0)
    for even, odd in zip(*slabs, strict=True):
        made = {"none": even[inner], "network": network.denoise(even)}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", TomodWarning)
            for op in RIVALS:
                smooth = np.asarray(getattr(client, op)(even if is_volume else even[inner]))
                made[op] = smooth[inner] if is_volume else smooth
        for name, volume in made.items():
            error = (volume - odd[inner])[odd[inner] != 0]
            squares[name] += float(np.square(error, dtype=float).sum())
    noise = squares.pop("none") / 2
    return {name: round(2 - error / noise, 4) if noise else 0.0 for name, error in squares.items()}


def _write_volume(halves: Halves, network: Network, path: Path) -> None:
    """A .npy file, with the description that tomod reads after the elements."""
    depth, step = len(halves.slices), max(SLAB_VOXELS // math.prod(halves.shape[-2:]), 4)
    notes = {"shape": halves.shape, "units": halves.found.get("units")}
    if size := halves.found.get("voxel_size_um"):
        notes["spacing_um"] = [size * halves.slices.step, size, size]
    with path.open("wb") as file:
        write_header: Any = npy_format.write_array_header_1_0
        write_header(file, {"descr": "<f4", "fortran_order": False, "shape": halves.shape})
        for first in range(0, depth, step):
            slab = halves.slab(first - SLICE_REACH, min(first + step, depth) + SLICE_REACH)
            smooth = (network.denoise(slab[0]) + network.denoise(slab[1])) / 2
            smooth[~slab[:, SLICE_REACH:-SLICE_REACH].any(0)] = 0  # outside the mask
            file.write(smooth.astype("<f4").data)
        file.write(json.dumps(notes).encode())


def _shared_folder(client: Client, output: Any) -> Path | None:
    """The folder of an output that is a file, if this machine has it too.

    A file that is in the way is refused here, so that no training is lost.
    """
    file = (
        output.get("file") if isinstance(output, Mapping) else None if is_name(output) else output
    )
    if file is None:
        return None
    http = client._session.http
    root = http.call("GET", "/v1/files")["roots"][0]
    path = Path(root, daemon_output_path(file, http))
    is_local = urlsplit(client.url).hostname in ("localhost", "127.0.0.1", "::1")
    if (
        is_local
        and os.path.isfile(path)
        and not (isinstance(output, Mapping) and output.get("overwrite"))
    ):
        raise TomodError(
            f'{path} exists. Give "overwrite": True to replace it.', "would_overwrite", "output"
        )
    return path.parent if is_local and os.access(path.parent, os.W_OK) else None


def noise2inverse(
    client: Client,
    scan: Any,
    output: Any = None,
    *,
    steps: int = FULL_STEPS,
    channels: int = 24,
    device: str | torch.device | None = None,
    seed: int = 0,
    **params: Any,
) -> Array:
    """Reconstructs a scan, and denoises it with a network that learns from the scan alone.

    The volumes of the even and of the odd views are each other's targets. `scan`, `output` and
    `params` are those of `fbp`. The result's "scores" say what share of the noise's power the
    network, `denoise_tv` and `denoise_nlm` each remove, as judged by views and rows that they did
    not see.

    Parameters
    ----------
    steps, channels
        The length of the training, and the width of the network.
    device
        PyTorch's device. Default: its GPU, if it has one.
    """
    if steps < 10 or channels < 1:
        raise ValueError("steps must be at least 10, and channels at least 1.")
    folder = _shared_folder(client, output)
    halves = Halves(client, scan, params)
    rows, columns = halves.shape[-2:]
    if min(rows, columns) < SMALLEST_SIDE:
        raise ValueError(f"The slices must have {SMALLEST_SIDE} pixels to a side, to learn from.")
    held = slice(rows * 9 // 16, rows * 11 // 16)
    place = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
    slabs = _training_slabs(halves)
    network = train(slabs, held, steps=steps, channels=channels, device=place, seed=seed)
    scores = _scores(client, network, slabs[..., held, :], len(halves.slices) > 1)
    del slabs
    if scores["network"] < 0 and steps >= FULL_STEPS:
        raise TomodError(
            "On held-out views, the network adds more error than it removes noise. The scan has "
            "too little noise for it, so use fbp.",
            "ambiguous_scan",
            "input",
        )
    with tempfile.TemporaryDirectory(prefix=".noise2inverse-", dir=folder) as scratch:
        path = Path(scratch, f"{secrets.token_hex(16)}.npy")
        _write_volume(halves, network, path)
        if folder:  # The daemon may be another user's. Only it learns the file's name.
            path.parent.chmod(UNLISTABLE)
        volume: Array = client.copy(path if folder else np.load(path, "r"), output=output)
    volume.result = halves.found | volume.result | {"scores": scores}
    volume.warnings = [*halves.warnings, *volume.warnings]
    best = max(scores, key=lambda name: scores[name])
    if scores[best] > scores["network"] + NOTABLE_SHARE:
        volume.warnings.append(
            f"On held-out views, {best} removes {scores[best]:.1%} of the noise and the network "
            f"{scores['network']:.1%}. Use {best}, or train for more steps."
        )
        warn_caller(volume.warnings[-1])
    return volume
