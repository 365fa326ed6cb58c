"""The volumes of a scan's even and odd views, which have one sample and separate noise."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._array import Array
from ._client import Client
from ._errors import TomodWarning
from ._selection import key_text

# What the whole scan shows is given to both halves, so that they agree.
PINNED = ("center", "tilt_deg", "direction", "laminography_deg", "skip_views", "beam_hardening")
NOT_FOR_ALIGN = ("filter", "cutoff", "size", "mask", "method", "precision")


def _as_slice(value: object, name: str) -> slice:
    parts = (value if isinstance(value, str) else key_text(value)).split(":")
    if len(parts) not in (2, 3):
        raise ValueError(f'{name} must be "start:stop:step", not {value!r}.')
    return slice(*(int(part) if part.strip() else None for part in parts))


class Halves:
    def __init__(self, client: Client, scan: Any, params: dict[str, Any]) -> None:
        self._client = client
        is_stored = isinstance(scan, (str, dict, Array)) or hasattr(scan, "__fspath__")
        self._scan = scan if is_stored else client.put(scan)
        self._params = params = {name: value for name, value in params.items() if value is not None}
        chosen = _as_slice(params.pop("slices", ":"), "slices")
        self._views = _as_slice(params.get("views", ":"), "views")
        if (self._views.start or 0) < 0 or (self._views.step or 1) < 0:
            raise ValueError("views must run forwards, from a view that is counted from 0.")
        if isinstance(params.get("shifts"), str) and params["shifts"] == "auto":
            params["shifts"] = client.align(
                self._scan, **{name: params[name] for name in params.keys() - NOT_FOR_ALIGN}
            )
            self._pin(params["shifts"].result)
        job = client.submit("fbp", self._scan, dry_run=True, **params)
        self.found: dict[str, Any] = job.wait()
        self.warnings: list[str] = job._record["warnings"]
        self._pin(self.found)
        if self.found.get("half_acquisition"):
            params["half_acquisition"] = True
        used = job._record["params"]["angles"]
        if "angles" not in params and isinstance(used, dict) and "stop" in used:
            params["angles"] = {name: used[name] for name in used.keys() - {"count"}}
        shape = tuple(self.found["shape"])
        if len(shape) > 3:
            raise ValueError(
                "noise2inverse takes one volume. Pick its part of the series with views."
            )
        self.slices = range(shape[0] if len(shape) == 3 else 1)[chosen]
        if not self.slices or self.slices.step < 0:
            raise ValueError("slices must pick some slices, and run forwards.")
        self.shape = (len(self.slices), *shape[-2:])[3 - len(shape) :]

    def _pin(self, found: dict[str, Any]) -> None:
        self._params |= {name: found[name] for name in PINNED if name in found}

    def slab(self, first: int, end: int) -> NDArray[Any]:
        """(half, slice, y, x). The volume's first and last slices repeat past its ends."""
        some = self.slices[max(first, 0) : end]
        start, step = self._views.start or 0, self._views.step or 1
        halves = []
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", TomodWarning)  # The whole scan has had them.
            for offset in 0, step:
                part = {"views": key_text(slice(start + offset, self._views.stop, 2 * step))}
                part["slices"] = f"{some.start}:{some[-1] + 1}:{some.step}"
                volume = np.asarray(self._client.fbp(self._scan, **self._params | part))
                halves.append(volume.reshape(-1, *self.shape[-2:]))
        return np.take(halves, np.arange(first, end) - max(first, 0), 1, mode="clip")
