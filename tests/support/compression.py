"""Compressed HDF5, written by the filters' own plugins."""

import contextlib
from pathlib import Path
from typing import Any

import h5py
import pytest
from numpy.typing import NDArray

with contextlib.suppress(ImportError):
    import hdf5plugin  # noqa: F401 (where Debian's plugins are not installed)

FILTERS: dict[str, dict[str, Any]] = {
    "gzip": {"compression": "gzip"},
    "gzip, shuffled and summed": {"compression": "gzip", "shuffle": True, "fletcher32": True},
    "lzf": {"compression": "lzf", "shuffle": True},
    "lz4": {"compression": 32004},
    "lz4 in blocks": {"compression": 32004, "compression_opts": (1000,)},
    "bitshuffle": {"compression": 32008, "compression_opts": (0, 0)},
    "bitshuffle and lz4": {"compression": 32008, "compression_opts": (0, 2)},
    "bitshuffle in blocks": {"compression": 32008, "compression_opts": (128, 2)},
    "blosc": {"compression": 32001, "compression_opts": (0, 0, 0, 0, 5, 1, 1)},
    "blosc, bitshuffled zstd": {"compression": 32001, "compression_opts": (0, 0, 0, 0, 3, 2, 5)},
}


def save(
    path: Path, array: NDArray[Any], chunks: tuple[int, ...], **options: Any
) -> dict[str, str]:
    number = options.get("compression")
    if isinstance(number, int) and not h5py.h5z.filter_avail(number):
        pytest.skip(f"NO PLUGIN to write HDF5 filter {number} with")
    with h5py.File(path, "w") as file:
        file.create_dataset("frames", data=array, chunks=chunks, **options)
    return {"file": str(path)}
