"""What the client raises and warns."""

from __future__ import annotations

import inspect
import warnings


class TomodError(Exception):
    """A refused request, or a job that failed or was cancelled.

    Its text is the daemon's message. `code` is a stable name such as "no_such_file", and `field`
    is the parameter at fault, or None.
    """

    __module__ = "tomod"

    def __init__(self, message: str, code: str = "", field: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.field = field


class UnreachableError(TomodError, ConnectionError):
    """No daemon answers, or the connection to it broke."""

    __module__ = "tomod"


class TomodWarning(UserWarning):
    """Something that a job assumed, repaired or doubted."""

    __module__ = "tomod"


def warn_caller(sentence: str) -> None:
    """Blames the user's line, however deep in this package the job was awaited."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    del frame  # or it would keep the caller's handles until the next collection
    warnings.warn(sentence, TomodWarning, stacklevel=level)
