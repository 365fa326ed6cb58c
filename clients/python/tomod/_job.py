"""Following a job, and taking what it made."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from contextlib import closing
from typing import TYPE_CHECKING, Any

from ._absence import AWAY_CODES, Absence, log
from ._array import Array
from ._errors import TomodError, warn_caller
from ._http import Json, error_from, route
from ._progress import UPDATE_SECONDS, ProgressBar
from ._temporaries import CANCEL_SECONDS, ENDED_STATES, Lease

if TYPE_CHECKING:
    from ._session import Session

# Short, since not every system lets Ctrl-C into a blocked socket. The reply comes as the job ends.
POLL_SECONDS = 2.0
# A daemon that is stopping answers a wait at once, and one that is away refuses at once.
SHORTEST_ROUND_SECONDS = 0.5


class Job:
    """A job on the daemon, from `Client.submit`, `Client.job` or `Client.jobs`.

    A job in the daemon's journal outlasts a restart. Meanwhile `wait` goes on waiting, and `state`
    and `progress` are those last seen.
    """

    __module__ = "tomod"

    def __init__(self, session: Session, record: Json, leases: Mapping[str, Lease]) -> None:
        self.id: str = record["id"]
        self.op: str = record["op"]
        self._session = session
        self._record = record
        self._leases = leases  # by sink, for the names that the daemon made up
        self._absence = Absence(self.id)

    @property
    def state(self) -> str:
        """One of "queued", "running", "done", "failed" and "cancelled", as of now."""
        return str(self._poll()["state"])

    @property
    def progress(self) -> float:
        """From 0 to 1, as of now."""
        return float(self._poll()["progress"])

    def wait(self, timeout: float | None = None) -> Any:
        """Returns, warns and raises what a call of the op would have.

        After `timeout` seconds it raises TimeoutError. Neither that nor Ctrl-C ends the job.
        """
        with closing(ProgressBar(self._session.shows_progress)) as bar:
            record = self._await_end(timeout, bar)
        for sentence in record["warnings"]:
            warn_caller(sentence)
        if record["state"] == "failed":
            raise error_from(record["error"])
        if record["state"] == "cancelled":
            raise TomodError(f"Job {self.id} ({self.op}) was cancelled.", "cancelled")
        return self._outcome(record)

    def cancel(self) -> None:
        """Stops the job, which then leaves no output. One that has ended stays as it is."""
        self._read(CANCEL_SECONDS, "DELETE")

    def __repr__(self) -> str:
        try:
            record = self._read()
        except (TomodError, ValueError) as error:
            return f"<tomod.Job {self.id} {self.op}: {error}>"
        progress = f" {record['progress']:.0%}" if record["state"] == "running" else ""
        return f"<tomod.Job {self.id} {self.op}: {record['state']}{progress}>"

    def _await_end(self, timeout: float | None, bar: ProgressBar) -> Json:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            start = time.monotonic()
            longest = UPDATE_SECONDS if bar.is_shown else POLL_SECONDS
            record = self._poll(min(max(deadline - start, 0), longest))
            if record["state"] in ENDED_STATES:
                return record
            bar.show(record)
            if time.monotonic() >= deadline:
                raise TimeoutError(f"Job {self.id} is still {record['state']} after {timeout} s.")
            next_round = start + min(SHORTEST_ROUND_SECONDS, longest)
            time.sleep(max(min(next_round, deadline) - time.monotonic(), 0))

    def _poll(self, wait: float = 0) -> Json:
        try:
            record = self._read(wait)
        except TomodError as error:
            if not self._record.get("journaled"):
                raise
            self._absence.bear(error)
            return self._record
        self._absence.end()
        return record

    def _read(self, wait: float = 0, method: str = "GET") -> Json:
        record = self._record
        if record["state"] not in ENDED_STATES:
            self._session.require_open()
            record = self._session.http.call(method, f"{route('jobs', self.id)}?wait={wait:.3f}")
        if self._record["state"] not in ENDED_STATES:  # another thread may have seen the end
            self._record = record
        if record["state"] in ENDED_STATES:
            for lease in self._leases.values():
                lease.temporary.maker = None
        return record

    def _try_to_cancel(self) -> None:
        try:
            self.cancel()
        except TomodError as error:
            if self._record.get("journaled") and error.code in AWAY_CODES:
                log.warning(
                    "The daemon is away, so the job is not cancelled. When the daemon is back, "
                    'stop the job with client.job("%s").cancel().',
                    self.id,
                )

    def _abandon(self) -> None:
        """Frees the outputs now, although a traceback may keep this object for long."""
        for lease in self._leases.values():
            lease.end()

    def _outcome(self, record: Json) -> Any:
        result = dict(record["result"])
        outputs = {
            sink: self._handle(record, sink)
            for sink in self._session.op(self.op).sinks
            if result.get(sink)
        }
        main = outputs.pop("output", None)
        result.update(outputs)
        if main is None:
            return result
        main.result = result
        return main

    def _handle(self, record: Json, sink: str) -> Array:
        result = record["result"]
        place = result[sink]
        if isinstance(place, str):
            source = {"array": place}
        else:
            source = {key: place[key] for key in ("file", "dataset") if place.get(key)}
        is_described = sink == "output" and {"shape", "dtype"} <= result.keys()
        handle = Array(
            self._session, source, self._leases.get(sink), result if is_described else None
        )
        handle.result = dict(result)
        handle.warnings = record["warnings"]
        handle.job = record
        return handle
