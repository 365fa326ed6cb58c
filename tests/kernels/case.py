"""A request with its inputs, which can be put to any daemon."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from tests.support.daemon import Daemon

Array = NDArray[Any]


def noise(*shape: int, dtype: str = "float32") -> Array:
    """From 1 to 2, or to 100 for integers. A shape always gives the same values."""
    values = np.random.default_rng(shape).random(shape)
    return (1 + values * (99 if np.dtype(dtype).kind in "iu" else 1)).astype(dtype)


@dataclass
class Strided:
    """The array as every other element of a larger one, up to the very last."""

    array: Array

    def send(self, daemon: Daemon, name: str) -> Any:
        larger = np.zeros([2 * length for length in self.array.shape], self.array.dtype)
        larger[(slice(1, None, 2),) * larger.ndim] = self.array
        return {"array": daemon.upload(name, larger), "select": ",".join(["1::2"] * larger.ndim)}


@dataclass
class Sparse:
    array: Array

    def send(self, daemon: Daemon, name: str) -> Any:
        daemon.run("sparsify", input=self.array, output=name)
        return name


@dataclass
class InFile:
    array: Array

    def send(self, daemon: Daemon, name: str) -> Any:
        np.save(daemon.root / f"{name}.npy", self.array)
        return {"file": f"{name}.npy"}


def send(daemon: Daemon, name: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {key: send(daemon, key, member) for key, member in value.items()}
    if isinstance(value, tuple):
        return [send(daemon, f"{name}{i}", item) for i, item in enumerate(value)]
    if isinstance(value, np.ndarray):
        return daemon.upload(name, value)
    return value.send(daemon, name) if isinstance(value, Strided | Sparse | InFile) else value


def label(value: Any) -> str:
    if isinstance(value, Strided | Sparse | InFile):
        return f"{type(value).__name__.lower()}_{label(value.array)}"
    if isinstance(value, np.ndarray):
        return "x".join(map(str, value.shape)) + f"_{value.dtype}".replace("_float32", "")
    return value if isinstance(value, str) else ""


class Case:
    """`error` is how far two devices may differ, relative to the largest value. `only` names the
    one variant for a case that takes long."""

    def __init__(
        self, op: str, quick: bool = False, error: float = 1e-4, only: str = "", **params: Any
    ) -> None:
        self.op, self.quick, self.error, self.only, self.params = op, quick, error, only, params
        self.name = "-".join(filter(None, [op, *map(label, params.values())]))

    def run(self, daemon: Daemon) -> dict[str, Array]:
        """The arrays that it makes, and the numbers in its result."""
        result = daemon.run(self.op, **send(daemon, "", self.params))["result"]
        if "nnz" in result:
            result = daemon.run("csr_parts", input=result["output"])["result"]
        found = dict(gather(daemon, result))
        for array in daemon.get("/v1/arrays")["arrays"]:
            daemon.delete(array["name"])
        return found


def gather(daemon: Daemon, result: dict[str, Any]) -> Iterator[tuple[str, Array]]:
    for key, value in result.items():
        if key == "file":
            yield from read_datasets(daemon.root / value).items()
        elif isinstance(value, dict):
            yield from gather(daemon, value)
        elif key in ("array", "output", "best_rotation", "data", "indices", "indptr"):
            yield key, daemon.download(value)
        elif np.asarray(value).dtype.kind in "iuf":
            yield key, np.asarray(value)


def read_datasets(path: Path) -> dict[str, Array]:
    names: list[str] = []
    with h5py.File(path) as file:
        file.visit(names.append)
        found = {name: file[name][()] for name in names if getattr(file[name], "ndim", 0) > 1}
    path.unlink()
    return found
