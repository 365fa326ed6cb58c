"""A bar for a job that takes a while, where someone is watching."""

from __future__ import annotations

import sys
import time
from typing import Any

from ._http import Json

DELAY_SECONDS = 1.0
UPDATE_SECONDS = 0.25
LAYOUT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


class ProgressBar:
    def __init__(self, is_wanted: bool) -> None:
        is_watched = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self.is_shown = is_wanted and is_watched
        self._start = time.monotonic()
        self._bar: Any = None

    def show(self, record: Json) -> None:
        if not self.is_shown or time.monotonic() - self._start < DELAY_SECONDS:
            return
        if self._bar is None:
            try:
                from tqdm.auto import tqdm
            except ImportError:
                self.is_shown = False
                return
            self._bar = tqdm(
                total=1,
                initial=record["progress"],
                leave=False,
                bar_format=LAYOUT,
                desc=record["op"],
            )
        self._bar.n = record["progress"]
        self._bar.set_description_str(record["op"] + ", queued" * (record["state"] == "queued"))

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
