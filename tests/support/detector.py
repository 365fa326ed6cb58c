"""Writers that make a scan grow, one step at a time, as detectors do."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
import tifffile
from numpy.typing import NDArray

Array = NDArray[Any]


class Swmr:
    """A Data Exchange file, whose datasets are `planned` long at once, or grow up to `limit`."""

    def __init__(
        self, path: Path, flats: Array, planned: int = 0, limit: int = 0, **storage: Any
    ) -> None:
        self.path, self.frames, self.angles = path, 0, 0
        self.file = h5py.File(path, "w", libver=("v110", "v110"))
        frame, most = flats.shape[1:], planned or limit or None
        storage = {"chunks": (1, *frame)} | storage
        self.file["exchange/data_white"] = flats
        self.data = self.file.create_dataset(
            "exchange/data", (planned, *frame), flats.dtype, maxshape=(most, *frame), **storage
        )
        self.theta = self.file.create_dataset(
            "exchange/theta", (planned,), "f8", maxshape=(most,), chunks=(16,)
        )
        self.theta.attrs["units"] = "degrees"
        self.file.swmr_mode = True

    @staticmethod
    def _append(dataset: Any, start: int, values: Array) -> int:
        end = start + len(values)
        dataset.resize(max(end, len(dataset)), 0)
        dataset[start:end] = values
        dataset.flush()
        return end

    def add_frames(self, frames: Array) -> None:
        self.frames = self._append(self.data, self.frames, frames)

    def add_angles(self, degrees: Array) -> None:
        self.angles = self._append(self.theta, self.angles, degrees)

    def add(self, frames: Array, degrees: Array) -> None:
        self.add_frames(frames)
        self.add_angles(degrees)

    def close(self) -> None:
        self.file.close()


class Master:
    """A virtual dataset whose sources of `each` frames appear one by one."""

    def __init__(self, path: Path, flats: Array, degrees: Array, each: int) -> None:
        self.path, self.each, self.sources = path, each, 0
        shape = (each, *flats.shape[1:])
        layout = h5py.VirtualLayout((len(degrees), *shape[1:]), flats.dtype)
        for i in range(len(degrees) // each):
            layout[i * each : (i + 1) * each] = h5py.VirtualSource(f"part{i}.h5", "data", shape)
        with h5py.File(path, "w") as file:
            file.create_virtual_dataset("exchange/data", layout)
            file["exchange/data_white"], file["exchange/theta"] = flats, degrees
            file["exchange/theta"].attrs["units"] = "degrees"

    def add(self, frames: Array, degrees: Array) -> None:
        for part in np.split(frames, len(frames) // self.each):
            with h5py.File(self.path.parent / f"part{self.sources}.h5", "w") as file:
                file["data"] = part
            self.sources += 1

    def close(self) -> None:
        """The master file was closed at once."""


class Tiffs:
    def __init__(self, path: Path, flats: Array) -> None:
        self.path, self.frames = path, 0
        path.mkdir()
        for i, flat in enumerate(flats):
            tifffile.imwrite(path / f"flat_{i}.tif", flat)

    def add(self, frames: Array, degrees: Array) -> None:
        for frame in frames:
            tifffile.imwrite(self.path / f"tomo_{self.frames}.tif", frame)
            self.frames += 1

    def close(self) -> None:
        """Nothing shows that a folder is complete."""
