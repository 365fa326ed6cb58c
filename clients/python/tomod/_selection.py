"""NumPy's basic indexing, turned into the daemon's `select`."""

from __future__ import annotations

import operator
from typing import Any, Union

import numpy as np

# For each axis of the whole array, the index or the range that is taken of it.
Selection = tuple[Union[int, range], ...]


def select_all(shape: tuple[int, ...]) -> Selection:
    return tuple(range(length) for length in shape)


def selected_shape(selection: Selection) -> tuple[int, ...]:
    return tuple(len(taken) for taken in selection if isinstance(taken, range))


def narrow(selection: Selection, key: object) -> Selection:
    """What `key` picks of what is selected already."""
    terms = _terms_of(key)
    shape = selected_shape(selection)
    if terms.count(...) > 1:
        raise IndexError("An index can have only one ellipsis.")
    spare = len(shape) - len(terms) + terms.count(...)
    if spare < 0:
        raise IndexError(f"The index has more axes than the shape {shape}.")
    gap = terms.index(...) if ... in terms else len(terms)
    terms[gap : gap + 1] = [slice(None)] * spare
    narrowed = list(selection)
    places = [(place, taken) for place, taken in enumerate(selection) if isinstance(taken, range)]
    for axis, ((place, taken), term) in enumerate(zip(places, terms)):
        if isinstance(term, int) and not -len(taken) <= term < len(taken):
            raise IndexError(f"Index {term} is outside axis {axis} of the shape {shape}.")
        narrowed[place] = taken[term]
    return tuple(narrowed)


def selection_text(selection: Selection) -> str:
    return key_text(
        tuple(_slice_of(taken) if isinstance(taken, range) else taken for taken in selection)
    )


def key_text(key: object) -> str:
    return ",".join(_term_text(term) for term in _terms_of(key))


def _slice_of(taken: range) -> slice:
    if not taken:
        return slice(0, 0)
    # A falling range may stop below zero, where a slice would count from the end.
    stop = taken.stop if taken.stop >= 0 else None
    return slice(taken.start, stop, None if taken.step == 1 else taken.step)


def _term_text(term: Any) -> str:
    if not isinstance(term, slice):
        return "..." if term is ... else str(term)
    ends = [term.start, term.stop] + ([] if term.step is None else [term.step])
    return ":".join("" if end is None else str(operator.index(end)) for end in ends)


def _terms_of(key: object) -> list[Any]:
    terms: list[Any] = []
    for term in key if isinstance(key, tuple) else (key,):
        if term is ... or isinstance(term, slice):
            terms.append(term)
        elif isinstance(term, (int, np.integer)) and not isinstance(term, bool):
            terms.append(int(term))
        else:
            raise TypeError(
                f"The daemon selects by integers, slices and ..., not by {type(term).__name__}. "
                "For other indices, download with numpy.asarray first."
            )
    return terms
