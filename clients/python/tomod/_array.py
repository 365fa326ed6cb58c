"""The handle on an array that the daemon holds or can read."""

from __future__ import annotations

import copy
import math
from http.client import HTTPResponse
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._arithmetic import binary, unary
from ._errors import TomodError
from ._http import Json, route
from ._npy import read_npy
from ._selection import Selection, narrow, select_all, selected_shape, selection_text
from ._temporaries import Lease

if TYPE_CHECKING:
    from ._session import Session

LARGEST_PICTURE = 768


class Array:
    """A handle on an array on the daemon, or in one of its files. Ops and `Client` make them.

    Pass it to the next op, slice it, calculate with it, or download it with `numpy.asarray`. A
    slice moves no data.

    Attributes
    ----------
    result : dict
        What the op found out, such as "center". Its further outputs are handles here.
    warnings : list of str
        The op's warnings.
    job : dict or None
        The daemon's record of the job that made it, with "id", "params" and "timing".
    """

    __module__ = "tomod"

    def __init__(
        self,
        session: Session,
        source: Json,
        lease: Lease | None = None,
        described: Json | None = None,
    ) -> None:
        self.result: dict[str, Any] = {}
        self.warnings: list[str] = []
        self.job: dict[str, Any] | None = None
        self._session = session
        self._whole = source
        self._selection: Selection | None = None
        self._lease = lease
        # A name that the user chose may get another array at any time, so it is asked afresh.
        self._described = described if lease or "file" in source else None

    @property
    def name(self) -> str | None:
        """The daemon's name for the array that this is, or is part of. None for a file."""
        return self._whole.get("array")

    @property
    def file(self) -> str | None:
        """The path as the daemon was given it, if this is a file."""
        return self._whole.get("file")

    @property
    def shape(self) -> tuple[int, ...]:
        if self._selection is not None:
            return selected_shape(self._selection)
        return tuple(self._describe()["shape"])

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        dtype: np.dtype[Any] = np.dtype(self._describe()["dtype"])
        return dtype

    @property
    def kind(self) -> str:
        """Either "dense" or "csr"."""
        return str(self._describe().get("kind", "dense"))

    def to_scipy(self) -> Any:
        """Downloads a CSR matrix as a `scipy.sparse.csr_array`."""
        from scipy.sparse import csr_array

        parts = self._session.run("csr_parts", input=self)
        arrays = tuple(np.asarray(parts[name]) for name in ("data", "indices", "indptr"))
        return csr_array(arrays, shape=tuple(parts["shape"]))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("The array is on the daemon, so it cannot be had without a copy.")
        self._require_dense("numpy.asarray")
        array = self._download()
        return array if dtype is None else array.astype(dtype, copy=False)

    def __getitem__(self, key: Any) -> Array:
        self._require_dense("Slicing")
        part = copy.copy(self)
        so_far = select_all(self.shape) if self._selection is None else self._selection
        part._selection = narrow(so_far, key)
        return part

    __add__, __radd__ = binary("x + {}"), binary("{} + x")
    __sub__, __rsub__ = binary("x - {}"), binary("{} - x")
    __mul__, __rmul__ = binary("x * {}"), binary("{} * x")
    __truediv__, __rtruediv__ = binary("x / {}"), binary("{} / x")
    __floordiv__, __rfloordiv__ = binary("x // {}"), binary("{} // x")
    __mod__, __rmod__ = binary("x % {}"), binary("{} % x")
    __pow__, __rpow__ = binary("x ** {}"), binary("{} ** x")
    __and__, __rand__ = binary("x & {}"), binary("{} & x")
    __or__, __ror__ = binary("x | {}"), binary("{} | x")
    __lt__, __le__ = binary("x < {}"), binary("x <= {}")
    __gt__, __ge__ = binary("x > {}"), binary("x >= {}")
    __eq__, __ne__ = binary("x == {}"), binary("x != {}")  # type: ignore[assignment]
    __neg__, __abs__, __invert__ = unary("-x"), unary("abs(x)"), unary("~x")
    __hash__ = object.__hash__

    def __len__(self) -> int:
        if not (shape := self.shape):
            raise TypeError("An array without axes has no length.")
        return shape[0]

    def __float__(self) -> float:
        return float(self._only_element())

    def __int__(self) -> int:
        return int(self._only_element())

    def __bool__(self) -> bool:
        return bool(self._only_element())

    def __repr__(self) -> str:
        where = repr(self.name or self.file)
        if self._selection is not None:
            where += f"[{selection_text(self._selection)}]"
        try:
            kind = "" if self.kind == "dense" else f" {self.kind}"
            return f"<tomod.Array {where}: {self.shape} {self.dtype}{kind}>"
        except (TomodError, ValueError) as error:
            return f"<tomod.Array {where}: {error}>"

    def _repr_png_(self) -> bytes | None:
        """For Jupyter: the image, or the middle one of a stack."""
        shape = self.shape
        if self.kind != "dense" or len(shape) < 2 or 0 in shape:
            return None
        shown = self
        if self.file or self._selection is not None or len(shape) > 3:
            middle = tuple(length // 2 for length in shape[:-2])
            shown = self._session.run("copy", input=self[middle])
        size = min(max(shape[-2:]), LARGEST_PICTURE)
        path = f"{shown._route()}/preview.png?size={size}"
        return self._session.http.transfer("GET", path, HTTPResponse.read)

    def _source_for(self, session: Session) -> Json:
        self._session.require_open()
        if session.http.url != self._session.http.url:
            raise ValueError(
                f"The array is on {self._session.http.url}, not on {session.http.url}. Move it "
                "with numpy.asarray."
            )
        if self._selection is None:
            return self._whole
        return {**self._whole, "select": selection_text(self._selection)}

    def _end_lease(self) -> None:
        if self._lease:
            self._lease.end()

    def _free(self) -> None:
        if self.file or self._selection is not None:
            raise ValueError("Only a whole array can be freed, not a slice or a file.")
        self._session.http.call("DELETE", self._route())

    def _route(self) -> str:
        self._session.require_open()
        return route("arrays", self._whole["array"])

    def _describe(self) -> Json:
        described = self._described
        if described is None and self.file:
            described = self._session.run("inspect", input=self._whole)
            if "shape" not in described:  # a matrix, of which inspect lists only the parts
                described = self._session.run("copy", input=self._whole)._describe()
        if described is None:
            described = self._session.http.call("GET", self._route())
        if self._lease or self.file:
            self._described = described
        return described

    def _download(self) -> NDArray[Any]:
        if self.file:
            loaded: Array = self._session.run("copy", input=self)
            return loaded._download()
        select = quote(selection_text(self._selection or ()))
        return self._session.http.transfer("GET", f"{self._route()}/data?select={select}", read_npy)

    def _only_element(self) -> Any:
        if self.size != 1:
            raise TypeError(f"An array of shape {self.shape} is not one number.")
        return self._download().item()

    def _require_dense(self, action: str) -> None:
        if self.kind != "dense":
            raise TypeError(f"{action} needs a dense array. Use .to_scipy() or the op densify.")
