"""Small sound files of every kind, and ways to damage them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import tifffile

from tests.support.compression import FILTERS
from tests.support.daemon import Daemon

SECTOR = 512
COUNTS = np.arange(100, 868, dtype="u2").reshape(6, 8, 16)


def write_hdf5(path: Path, libver: str = "earliest", **storage: object) -> None:
    with h5py.File(path, "w", libver=(libver, "v110")) as file:
        data = file.create_dataset("exchange/data", data=COUNTS, **storage)
        data.attrs.update(axes="theta:y:x", units="counts", element_size_um=[1.0, 1, 1])
        file["exchange/data_white"] = np.full((2, 8, 16), 1000, "u2")
        file["exchange/theta"] = np.arange(6) * 30.0
        file["exchange/theta"].attrs["units"] = "degrees"


def write_virtual(path: Path, source: str, step: int) -> None:
    """With a step of 2, the frames are mapped in turns and not as blocks."""
    layout = h5py.VirtualLayout(COUNTS.shape, "u2")
    frames = h5py.VirtualSource(source, "exchange/data", COUNTS.shape)
    for part in (np.s_[::2], np.s_[1::2]) if step == 2 else (np.s_[:3], np.s_[3:]):
        layout[part] = frames[part]
    with h5py.File(path, "w", libver=("earliest", "v110")) as file:
        file.create_virtual_dataset("exchange/data", layout).attrs["units"] = "counts"


def write_samples(daemon: Daemon, folder: Path) -> dict[str, str]:
    """For each file that may be damaged, the file to read then. Each of those gives COUNTS."""
    write_hdf5(folder / "plain.h5")
    write_hdf5(folder / "chunked.h5", chunks=(1, 4, 16))
    write_hdf5(folder / "new.h5", "v110", chunks=(1, 8, 16), compression="gzip", shuffle=True)
    write_hdf5(folder / "source.h5", chunks=(1, 8, 16))
    (folder / "frames.raw").touch()
    write_hdf5(folder / "external.h5", external=[(folder / "frames.raw", 0, COUNTS.nbytes)])
    for name in ("gzip", "lzf"):
        write_hdf5(folder / f"{name}.h5", chunks=(1, 8, 16), **FILTERS[name])
    write_virtual(folder / "blocks.h5", "plain.h5", 1)
    write_virtual(folder / "turns.h5", "gzip.h5", 2)
    write_virtual(folder / "nested.h5", "blocks.h5", 2)
    write_virtual(folder / "master.h5", "source.h5", 1)
    with h5py.File(folder / "link.h5", "w") as file:
        file["exchange"] = h5py.ExternalLink("plain.h5", "exchange")
    np.save(folder / "plain.npy", COUNTS)
    for compression in (None, "zlib"):
        path = folder / f"{compression or 'plain'}.tif"
        tifffile.imwrite(path, COUNTS, photometric="minisblack", compression=compression)
    for name in ("plain.mrc", "plain.ome.tif"):
        daemon.run("copy", input=COUNTS, output={"file": str(folder / name)})
    parts = [{"file": str(folder / f"part{index}.h5")} for index in range(2)]
    for part, frames in zip(parts, np.split(COUNTS, 2), strict=True):
        daemon.run("copy", input=frames, output=part)
    daemon.run("join", parts=parts, output={"file": str(folder / "joined.h5")})
    readers = {"source.h5": "master.h5", "part0.h5": "joined.h5", "part1.h5": "joined.h5"}
    names = sorted(path.name for path in folder.iterdir() if path.suffix != ".raw")
    return {name: readers.get(name, name) for name in names}


def damaged(sound: bytes, rng: np.random.Generator) -> bytes:
    """The damage lands near bytes that are not zero, since most of an HDF5 file is padding."""
    data = np.frombuffer(sound, "u1").copy()
    places = rng.choice(np.flatnonzero(data), 8)
    at, sector = places[0], places[0] // SECTOR * SECTOR

    def flip(where: Any) -> None:
        data[where] ^= np.uint8(1 << rng.integers(8))

    harms: list[Callable[[], object]] = [
        lambda: flip(at),
        lambda: flip(np.minimum(at + rng.integers(8), data.size - 1)),
        lambda: flip(places),
        lambda: data[sector : sector + SECTOR].fill(0),
        lambda: data[at : at + 8].fill(255),
        lambda: rng.shuffle(data[at : at + 32]),
    ]
    if rng.random() < 0.02:
        return sound[:at]
    harms[rng.integers(len(harms))]()
    return data.tobytes() if data.tobytes() != sound else damaged(sound, rng)
