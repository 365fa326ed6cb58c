"""Turns a call's Python values into a job's JSON, and uploads the arrays among them."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ._array import Array
from ._http import Json
from ._ops import Op
from ._paths import daemon_output_path, daemon_path, is_name
from ._selection import key_text

if TYPE_CHECKING:
    from ._session import Session


class Arguments:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._uploads: dict[int, Array] = {}  # by identity, so that none is sent twice

    def encode(self, op: Op, given: Mapping[str, object]) -> Json:
        unknown = given.keys() - op.params.keys()
        if unknown:  # the daemon will name the nearest parameter, and needs no uploads for that
            return dict.fromkeys(sorted(unknown), 0)
        return {
            name: self._value(op.params[name]["schema"], value, name)
            for name, value in given.items()
            if value is not None
        }

    def drop_uploads(self) -> None:
        """A job that has been submitted gets its inputs even so."""
        while self._uploads:
            self._uploads.popitem()[1]._end_lease()

    def _value(self, schema: Json, value: object, label: str) -> Any:
        """Led by the schema, so that sources are found inside parameters of any future type."""
        forms = _forms(schema)
        members = {key for form in forms for key in form.get("properties", ())}
        items = next((form["items"] for form in forms if "items" in form), None)
        words = [word for form in forms for word in form.get("enum", ())]
        if value is None or (isinstance(value, str) and value in words):
            return value
        if items is not None and isinstance(value, (list, tuple)):
            if items.get("type") in ("number", "integer"):
                return _plain(value, label)
            return [self._value(items, item, f"{label}[{i}]") for i, item in enumerate(value)]
        if {"file", "array"} <= members:
            # Where a list will do, as for angles, an upload would only round it to float32.
            if items is None or isinstance(value, (Array, str, os.PathLike, Mapping)):
                return self._source(value, label)
        elif "file" in members:
            return self._sink(value, label)
        elif isinstance(value, Mapping):
            return {
                key: self._value(_member_schema(forms, key), item, f"{label}[{key!r}]")
                for key, item in value.items()
            }
        return _plain(value, label)

    def _source(self, value: object, label: str) -> Any:
        if isinstance(value, (str, os.PathLike, Mapping)):
            return stored_source(value, self._session, label)
        if not isinstance(value, Array):
            if id(value) not in self._uploads:
                self._uploads[id(value)] = self._session.upload(value, None, label)
            value = self._uploads[id(value)]
        return value._source_for(self._session)

    def _sink(self, value: object, label: str) -> Any:
        if is_name(value):
            return value
        if isinstance(value, (str, os.PathLike)):
            value = {"file": value}
        if not isinstance(value, Mapping):
            raise TypeError(
                f"{label} must be a name, a path or a dict, not of type {type(value).__name__}."
            )
        sink = dict(value)
        if isinstance(sink.get("file"), (str, os.PathLike)):
            sink["file"] = daemon_output_path(sink["file"], self._session.http)
        return _plain(sink, label)


def stored_source(
    value: str | os.PathLike[str] | Mapping[str, Any], session: Session, label: str
) -> Json:
    """For what the daemon has already: a name, a path, or the API's own object."""
    if isinstance(value, Mapping):
        source = dict(value)
    else:
        source = {"array" if is_name(value) else "file": value}
    if isinstance(source.get("file"), (str, os.PathLike)):
        source["file"] = daemon_path(source["file"], session.http)
    if not isinstance(source.get("select"), (str, type(None))):
        source["select"] = key_text(source["select"])
    return {key: _plain(item, f"{label}[{key!r}]") for key, item in source.items()}


def _forms(schema: Json) -> list[Json]:
    if "anyOf" not in schema:
        return [schema]
    return [form for choice in schema["anyOf"] for form in _forms(choice)]


def _member_schema(forms: list[Json], key: str) -> Json:
    for form in forms:
        schema = form.get("properties", {}).get(key) or form.get("additionalProperties")
        if isinstance(schema, dict):
            return schema
    return {}


def _plain(value: Any, label: str) -> Any:
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, (float, np.floating)):
        if not math.isfinite(value):
            raise ValueError(f"{label} must be finite, but has {value}.")
        return float(value)
    if isinstance(value, Mapping):
        return {key: _plain(item, f"{label}[{key!r}]") for key, item in value.items()}
    if isinstance(value, (list, tuple, range)):
        return [_plain(item, label) for item in value]
    if isinstance(value, slice):
        return key_text(value)
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return np.dtype(value).name
    if hasattr(value, "__array__"):
        array = np.asanyarray(value)
        if array.dtype.kind in "biuf":
            return _plain(array.tolist(), label)
    raise TypeError(f"{label} cannot take a value of type {type(value).__name__}.")
