"""Turns what "tomod --list-ops" prints into the types that editors show for the Python client."""

import json
import keyword
import sys
from typing import Any

HEAD = """# `make docs` generates this file from the op table.
# fmt: off
# ruff: noqa: E501

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Protocol

from numpy.typing import ArrayLike

from ._array import Array

class SparseMatrix(Protocol):
    def tocsr(self) -> Any: ...

Sink = str | PathLike[str] | Mapping[str, Any]
Source = Array | ArrayLike | Sink | SparseMatrix

class OpTypes:"""
PLAIN = {"integer": "int", "number": "float", "boolean": "bool", "string": "str"}


def forms_of(schema: dict[str, Any]) -> list[str]:
    members = schema.get("properties", {})
    if "anyOf" in schema:
        return [form for choice in schema["anyOf"] for form in forms_of(choice)]
    if "enum" in schema or "const" in schema:
        return [f"Literal[{json.dumps(schema.get('enum', [schema.get('const')]))[1:-1]}]"]
    if "file" in members:
        return ["Source" if "array" in members else "Sink"]
    if schema.get("type") == "array":
        has_numbers = schema["items"].get("type") in ("integer", "number", "array")
        return ["ArrayLike" if has_numbers else "Sequence[Any]"]
    return [PLAIN.get(schema.get("type", ""), "Mapping[str, Any]")]


def method(op: dict[str, Any]) -> str:
    """Only the first parameter, and the required ones straight after it, go by position."""
    lines = [f"    def {op['name']}(", "        self,"]
    is_positional = True
    for index, param in enumerate(op["params"]):
        follows = all(each["required"] for each in op["params"][: index + 1])
        if is_positional and (param["type"] == "sink" or (index > 0 and not follows)):
            lines.append("        *,")
            is_positional = False
        name = param["name"] + "_" * keyword.iskeyword(param["name"])
        kinds = " | ".join(dict.fromkeys(forms_of(param["schema"])))
        lines.append(f"        {name}: {kinds}{'' if param['required'] else ' | None = ...'},")
    has_output = any(param["name"] == "output" for param in op["params"])
    lines.append(f"    ) -> {'Array' if has_output else 'dict[str, Any]'}:")
    return "\n".join([*lines, f'        """{op["summary"]}"""'])


if __name__ == "__main__":
    listed = json.load(sys.stdin)
    print(HEAD, *map(method, listed["ops"]), sep="\n")
