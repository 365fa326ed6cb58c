"""Bearing with a daemon that restarts while a job of its journal is awaited."""

from __future__ import annotations

import logging
import math
import os
import time

from ._errors import TomodError, UnreachableError
from ._http import REPLY_SECONDS

RESTART_SECONDS = 600.0
# A daemon that has just come back may have more clients at its door than it lets in.
AWAY_CODES = ("unreachable", "stopping", "device_lost", "too_many_connections")

log = logging.getLogger("tomod")


def restart_seconds() -> float:
    try:
        seconds = float(os.environ.get("TOMOD_RESTART_SECONDS", ""))
    except ValueError:
        return RESTART_SECONDS
    return seconds if seconds >= 0 else RESTART_SECONDS


class Absence:
    """How long the daemon has failed to answer about one job."""

    def __init__(self, job_id: str) -> None:
        self._id = job_id
        self._first = self._latest = -math.inf

    def end(self) -> None:
        self._latest = -math.inf

    def bear(self, error: TomodError) -> None:
        """Returns if the error means that the daemon is away, and it has not been for too long."""
        if error.code not in AWAY_CODES:
            raise error
        now, patience = time.monotonic(), restart_seconds()
        if now - self._latest > 2 * REPLY_SECONDS:  # after such a gap, it may have been back
            self._first = now
            log.warning(
                "The daemon is away. Job %s is in its journal, so the client waits up to %g s for "
                "it to come back.",
                self._id,
                patience,
            )
        self._latest = now
        if now - self._first >= patience:
            self.end()
            raise UnreachableError(
                f"{error} The daemon has been away for {patience:g} s. When it is back, the job "
                f'goes on. Follow it with client.job("{self._id}").wait().',
                "unreachable",
            ) from None
