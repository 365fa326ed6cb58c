"""Tells names from files, and settles which file a path means."""

from __future__ import annotations

import glob
import os
import re

from ._http import Http
from ._settings import LocalPath

LOCAL_STARTS = ("./", "../", "~/")


def is_name(value: object) -> bool:
    """By spelling alone, so that the meaning never depends on what happens to exist."""
    return isinstance(value, str) and re.fullmatch(r"[A-Za-z0-9_-]*", value) is not None


def daemon_path(path: LocalPath, http: Http) -> str:
    text = os.fspath(path)
    if not isinstance(path, str) or text.startswith(LOCAL_STARTS):
        # Not abspath, which would take "link/.." for "." and drop a folder's final slash.
        text = os.path.expanduser(text).removeprefix("./")
        return text if os.path.isabs(text) else os.path.join(os.getcwd(), text)
    if not os.path.isabs(text) and (os.path.exists(text) or glob.glob(text)):
        there = os.path.join(http.call("GET", "/v1/files")["roots"][0], text)
        if os.path.realpath(there) != os.path.realpath(text):
            raise ValueError(
                f"{text!r} could mean two files. Write {'./' + text!r} for the one in Python's "
                f"working directory, or {there!r} for the one in the daemon's first data root."
            )
    return text


def daemon_output_path(path: LocalPath, http: Http) -> str:
    text = daemon_path(path, http)
    # pathlib drops the final slash by which the daemon knows a folder.
    is_folder = not isinstance(path, str) and (os.path.isdir(text) or not os.path.splitext(text)[1])
    return os.path.join(text, "") if is_folder else text
