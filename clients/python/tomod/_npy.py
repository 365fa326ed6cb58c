"""Arrays to and from the .npy format, without a second copy of them in memory."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from http.client import HTTPResponse
from typing import Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

PIECE_BYTES = 4 << 20


class NpyBody:
    """An upload. What must be converted or gathered is, a piece at a time."""

    def __init__(self, value: object, label: str) -> None:
        if isinstance(value, np.ma.MaskedArray) and np.any(value.mask):
            raise TypeError(f"{label} has masked elements. Give them values with .filled().")
        array = np.asarray(value)
        if array.dtype.kind not in "biufc":
            what = array.dtype if isinstance(value, np.ndarray) else type(value).__name__
            raise TypeError(f"{label} must be an array of numbers, not of type {what}.")
        self._dtype = _type_to_send(array.dtype)
        is_fortran = array.flags.f_contiguous and not array.flags.c_contiguous
        self._array = np.atleast_1d(array.T if is_fortran else array)
        header = io.BytesIO()
        write_header: Callable[..., None] = npy_format.write_array_header_1_0
        write_header(
            header, {"descr": self._dtype.str, "fortran_order": is_fortran, "shape": array.shape}
        )
        self._header = header.getvalue()
        self.length = len(self._header) + array.size * self._dtype.itemsize

    def pieces(self) -> Iterator[bytes | memoryview]:
        yield self._header
        if self._array.size:
            for part in _split(self._array):
                yield _bytes_of(np.ascontiguousarray(part, self._dtype))


def _type_to_send(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The daemon keeps single precision, so more would only lengthen the transfer."""
    if dtype.kind == "f" and dtype.itemsize > 4:
        return np.dtype(np.float32)
    if dtype.kind == "c" and dtype.itemsize > 8:
        return np.dtype(np.complex64)
    return dtype


def _split(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """Views of at most PIECE_BYTES that cover the array in C order."""
    rows = PIECE_BYTES // (array.nbytes // len(array))
    if rows == 0:
        for row in array:
            yield from _split(row)
    else:
        for start in range(0, len(array), rows):
            yield array[start : start + rows]


def _bytes_of(contiguous: NDArray[Any]) -> memoryview:
    return contiguous.reshape(-1).view(np.uint8).data


def read_npy(response: HTTPResponse) -> NDArray[Any]:
    """Receives straight into the new array."""
    read_magic: Callable[..., Any] = npy_format.read_magic
    read_header: Callable[..., Any] = npy_format.read_array_header_1_0
    try:
        read_magic(response)
        shape, _, dtype = read_header(response)
    except ValueError as error:
        raise ConnectionError(f"the download has no whole .npy header ({error})") from None
    if dtype.kind not in "biufc":
        raise ConnectionError(f"the download holds {dtype}, not numbers")
    array: NDArray[Any] = np.empty(shape, dtype)
    unfilled = _bytes_of(array)
    while len(unfilled):
        count = response.readinto(unfilled[:PIECE_BYTES])
        if not count:
            raise ConnectionError(f"the download ended {len(unfilled)} bytes early")
        unfilled = unfilled[count:]
    return array
