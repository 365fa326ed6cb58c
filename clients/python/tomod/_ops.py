"""An op as the daemon describes it, in Python's terms."""

from __future__ import annotations

import keyword
import textwrap
from collections.abc import Mapping, Sequence
from inspect import Parameter, Signature
from typing import Any

from ._http import Json


def python_name(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


class Op:
    def __init__(self, described: Json) -> None:
        self.name: str = described["name"]
        self.summary: str = described["summary"]
        self.params: dict[str, Json] = {param["name"]: param for param in described["params"]}
        self.sinks = [name for name, param in self.params.items() if param["type"] == "sink"]
        self._gives: str = described["gives"]
        # The first parameter, and the required ones straight after it. Never an output, which a
        # slip would overwrite.
        self._positional: list[str] = []
        for name, param in self.params.items():
            may_follow = all(self.params[before]["required"] for before in self._positional)
            if name in self.sinks or (self._positional and not (may_follow and param["required"])):
                break
            self._positional.append(name)

    def bind(self, args: Sequence[object], kwargs: Mapping[str, object]) -> dict[str, Any]:
        """The arguments by the daemon's names. All other checks are left to it."""
        if len(args) > len(self._positional):
            allowed = f"only {', '.join(self._positional)}" if self._positional else "nothing"
            raise TypeError(f"{self.name} takes {allowed} by position. Name the other arguments.")
        given = dict(zip(self._positional, args))
        for spelling, value in kwargs.items():
            name = spelling[:-1] if spelling == python_name(spelling[:-1]) else spelling
            if name in given:
                raise TypeError(f"{self.name} got {python_name(name)} twice.")
            given[name] = value
        return given

    def signature(self) -> Signature:
        return Signature(
            [
                Parameter(
                    python_name(name),
                    Parameter.POSITIONAL_OR_KEYWORD
                    if name in self._positional
                    else Parameter.KEYWORD_ONLY,
                    default=Parameter.empty if param["required"] else param["default"],
                )
                for name, param in self.params.items()
            ]
        )

    def docstring(self) -> str:
        lines = [self.summary, "", "Parameters", "----------"]
        for name, param in self.params.items():
            choices = param["schema"].get("enum")
            kind = f"{{{', '.join(map(repr, choices))}}}" if choices else param["type"]
            default = "" if param["default"] is None else f", default {param['default']!r}"
            lines += [f"{python_name(name)} : {kind}{default}", _indent(param["help"])]
        returned = "Array" if "output" in self.sinks else "dict"
        lines += ["", "Returns", "-------", returned, _indent(self._gives)]
        lines += ["", "help(tomod.Client) says what a source and a sink may be."]
        return "\n".join(lines)


def _indent(text: str) -> str:
    return textwrap.fill(text, 76, initial_indent="    ", subsequent_indent="    ")
