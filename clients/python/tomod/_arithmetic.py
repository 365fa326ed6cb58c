"""Python's operators on handles, each as one job of `evaluate`."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from ._array import Array


def _literal(value: Any) -> str:
    if isinstance(value, (numbers.Integral, np.bool_)):
        return f"({int(value)})"
    if isinstance(value, numbers.Real):
        return f"({float(value)!r})"
    return f"({float(value.real)!r} + {float(value.imag)!r}j)"


def binary(form: str) -> Callable[[Array, Any], Array]:
    """In the form, x is the handle and {} is the other operand."""

    def apply(handle: Array, other: Any) -> Any:
        if isinstance(other, (numbers.Complex, np.bool_)):
            return handle._session.run("evaluate", form.format(_literal(other)), input=handle)
        if not (hasattr(other, "__array__") or isinstance(other, (list, tuple))):
            return NotImplemented
        return handle._session.run("evaluate", form.format("y"), inputs={"x": handle, "y": other})

    return apply


def unary(expression: str) -> Callable[[Array], Array]:
    def apply(handle: Array) -> Any:
        return handle._session.run("evaluate", expression, input=handle)

    return apply
