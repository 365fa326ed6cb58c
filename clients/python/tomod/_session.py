"""What a client shares with its handles and jobs, which may outlive it."""

from __future__ import annotations

import os
import uuid
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ._arguments import Arguments
from ._array import Array
from ._errors import TomodError, UnreachableError
from ._http import Http, Json, JsonBody, route
from ._interrupts import interrupt_deferred
from ._job import Job
from ._npy import NpyBody
from ._ops import Op
from ._settings import Settings
from ._temporaries import Sweeper, Temporary


class Session:
    def __init__(self, settings: Settings, shows_progress: bool) -> None:
        self.shows_progress = shows_progress
        self._stop_daemon: Callable[[], object] = lambda: None
        self.http = Http(settings)
        try:
            described = self.http.call("GET", "/v1/ops")
            if "ops" not in described:
                raise UnreachableError(
                    f"What answers at {settings.url} is not tomod.", "unreachable"
                )
        except TomodError:
            self.http.disconnect()
            raise
        self.ops = {op["name"]: Op(op) for op in described["ops"]}
        self._is_closed = False
        self._start_sweeper()

    def close(self) -> None:
        self._is_closed = True
        self._sweeper.close()
        self._stop_daemon()

    def own_daemon(self, stop: Callable[[], None]) -> None:
        """Handles keep the session, so the daemon lasts as long as any of them."""
        self._stop_daemon = weakref.finalize(self, stop)

    def require_open(self) -> None:
        if self._is_closed:
            raise ValueError("The client is closed, and its unnamed arrays are freed.")

    def sweep(self) -> None:
        self.require_open()
        if self._sweeper.process != os.getpid():  # no thread survives a fork
            self._start_sweeper()
        self._sweeper.sweep()

    def op(self, name: str) -> Op:
        if name not in self.ops:  # the daemon names the nearest, or has been upgraded
            self.ops[name] = Op(self.http.call("GET", route("ops", name)))
        return self.ops[name]

    def upload(self, value: Any, name: str | None, label: str) -> Array:
        if hasattr(value, "tocsr"):  # how SciPy's formats are known without importing it
            matrix = value.tocsr()
            parts = {part: getattr(matrix, part) for part in ("data", "indices", "indptr")}
            made: Array = self.run("csr_from_parts", **parts, shape=matrix.shape, output=name)
            return made
        body = NpyBody(value, label)
        self.sweep()
        lease = None
        if name is None:
            name = f"upload_{uuid.uuid4().hex[:16]}"
            lease = self._sweeper.lease(Temporary(name))
        described = self.http.transfer("PUT", route("arrays", name), self.http.read_json, body)
        return Array(self, {"array": name}, lease, described)

    def submit(self, op: str, /, *args: object, **kwargs: object) -> Job:
        with self._started(self.op(op), args, kwargs) as job:
            return job

    def run(self, op: str, /, *args: object, **kwargs: object) -> Any:
        with self._started(self.op(op), args, kwargs) as job:
            return job.wait()

    @contextmanager
    def _started(
        self, op: Op, args: tuple[object, ...], kwargs: dict[str, object]
    ) -> Iterator[Job]:
        """A job that is cancelled if the block raises, as on Ctrl-C."""
        arguments = Arguments(self)
        job = None
        try:
            params = arguments.encode(op, op.bind(args, kwargs))
            self.sweep()  # so that the job has the memory of the handles that are gone
            with interrupt_deferred():  # a job whose id is lost could not be cancelled
                job = self._post(op, params)
            arguments.drop_uploads()
            yield job
        except BaseException as error:
            arguments.drop_uploads()
            if job:
                job._abandon()
                if not isinstance(error, UnreachableError):
                    job._try_to_cancel()
            raise

    def _post(self, op: Op, params: Json) -> Job:
        try:
            record = self.http.call("POST", route("ops", op.name), JsonBody(params))
        except TomodError as error:
            if error.code == "no_such_array":
                error.args = (f"{error} If a file or a folder was meant, write it with a slash.",)
            raise
        places = {sink: record["params"][sink] for sink in op.sinks if record["params"].get(sink)}
        made_up = {
            sink: place
            for sink, place in places.items()
            if sink not in params and isinstance(place, str)
        }
        leases = {
            sink: self._sweeper.lease(Temporary(name, record["id"], made_up == places))
            for sink, name in made_up.items()
        }
        return Job(self, record, leases)

    def _start_sweeper(self) -> None:
        self._sweeper = Sweeper(self.http)
        weakref.finalize(self, self._sweeper.close_soon)
