"""Frees the arrays that nobody named, once nothing refers to them."""

from __future__ import annotations

import atexit
import os
import threading
import weakref
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue

from ._errors import TomodError
from ._http import Http, route

ENDED_STATES = ("done", "failed", "cancelled")
RETRY_SECONDS = 1.0
CANCEL_SECONDS = 30


@dataclass(eq=False)
class Temporary:
    name: str
    maker: str | None = None  # the job that may still be about to make it
    is_makers_purpose: bool = False  # that job writes nothing that outlasts the client


class Lease:
    """Keeps a temporary array for as long as this object lives."""

    def __init__(self, temporary: Temporary, sweeper: Sweeper) -> None:
        self.temporary = temporary
        self._finalizer = weakref.finalize(self, sweeper.drop, temporary)
        self._finalizer.atexit = False  # the sweeper then frees all at once

    def end(self) -> None:
        self._finalizer()


class Sweeper:
    """The temporaries of one client in one process, and the thread that deletes them."""

    def __init__(self, http: Http) -> None:
        self.process = os.getpid()
        self._http = http
        self._live: set[Temporary] = set()
        self._dropped: deque[Temporary] = deque()
        self._calls: SimpleQueue[bool] = SimpleQueue()  # False has the thread close and end
        self._sweeping = threading.RLock()
        threading.Thread(target=self._serve, name="tomod sweeper", daemon=True).start()
        atexit.register(self.close)

    def lease(self, temporary: Temporary) -> Lease:
        self._live.add(temporary)
        return Lease(temporary, self)

    def drop(self, temporary: Temporary) -> None:
        """The collector calls this in the midst of any code, so it takes no lock and no socket."""
        self._dropped.append(temporary)
        self._calls.put(True)

    def close_soon(self) -> None:
        """As safe for the collector as `drop`."""
        self._calls.put(False)

    def sweep(self) -> None:
        """On return, all that was dropped is gone, unless it is unmade or out of reach."""
        with self._sweeping, suppress(TomodError):
            for _ in range(len(self._dropped)):
                temporary = self._dropped[0]
                if temporary not in self._live or self._delete(temporary):
                    self._dropped.popleft()
                else:
                    self._dropped.rotate(-1)

    def close(self) -> None:
        if self.process != os.getpid():  # a forked child must leave its parent's arrays
            return
        self.close_soon()
        with self._sweeping:
            with suppress(TomodError):
                for temporary in self._live.copy():
                    if temporary.maker and temporary.is_makers_purpose:
                        job = route("jobs", temporary.maker)
                        self._ask("DELETE", f"{job}?wait={CANCEL_SECONDS}")
                    self._delete(temporary)
            self._live.clear()
        self._http.disconnect()
        atexit.unregister(self.close)

    def _delete(self, temporary: Temporary) -> bool:
        if temporary.maker:
            state = self._ask("GET", route("jobs", temporary.maker))
            if state and state not in ENDED_STATES:
                return False
        self._ask("DELETE", route("arrays", temporary.name))
        self._live.discard(temporary)
        return True

    def _ask(self, method: str, path: str) -> str | None:
        """The reply's state, if it has one. What the daemon no longer knows needs no freeing."""
        try:
            return self._http.call(method, path).get("state")
        except TomodError as error:
            if error.code not in ("no_such_array", "no_such_job"):
                raise
            return None

    def _serve(self) -> None:
        while True:
            with suppress(Empty):
                if not self._calls.get(timeout=RETRY_SECONDS if self._dropped else None):
                    break
            if self._calls.empty():  # one sweep serves a burst of calls
                self.sweep()
        self.close()
