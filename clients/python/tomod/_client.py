"""The public face of a session."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._arguments import stored_source
from ._array import Array
from ._errors import TomodError
from ._http import route
from ._job import Job
from ._operator import ProjectorPair, linear_operator
from ._ops import python_name
from ._paths import is_name
from ._private import PrivateDaemon
from ._session import Session
from ._settings import LocalPath, read_settings

if TYPE_CHECKING:
    from ._op_types import OpTypes
else:
    OpTypes = object


class Client(OpTypes):
    """A connection to a daemon, with a method for each of its ops. Threads may share it.

    An op waits for its job, which Ctrl-C cancels. It returns an `Array`, or a dict if it has no
    `output`. `lambda_` stands for `lambda`.

    A source is a NumPy array, a SciPy sparse matrix, an `Array`, or one of these; a sink is one
    of these:

        "volume"              the name of an array: letters, digits, _ and - alone
        "scan.h5", "tiffs/"   a file or folder, starting at the daemon's first data root
        Path("scan.h5")       the same, starting at Python's working directory; so is "./scan.h5"
        {"file": ..., ...}    the HTTP API's own form, for "dataset", "overwrite" and the like

    The daemon opens files itself, so they must lie under its data roots.

    Parameters
    ----------
    url
        Default: TOMOD_URL, else http://127.0.0.1:8470.
    token, token_file
        The bearer token, or a file that holds it. Default: TOMOD_TOKEN, else TOMOD_TOKEN_FILE.
    ca_file
        The certificates to trust for https. Default: TOMOD_CA_FILE, else the system's.
    progress
        Whether a job that takes over a second shows a bar in a terminal or notebook. It needs tqdm.
    """

    __module__ = "tomod"

    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        token_file: LocalPath | None = None,
        ca_file: LocalPath | None = None,
        progress: bool = True,
    ) -> None:
        self._session = Session(read_settings(url, token, token_file, ca_file), progress)
        ops = "".join(f"\n    {name}: {op.summary}" for name, op in self._session.ops.items())
        self.__doc__ = f"{Client.__doc__}\n    Ops\n    ---{ops}"

    @property
    def url(self) -> str:
        return self._session.http.url

    def submit(self, op: str, /, *args: Any, **params: Any) -> Job:
        """Starts an op and does not wait for it: `submit("tv", scan, iterations=50)`."""
        return self._session.submit(op, *args, **params)

    def job(self, job_id: str) -> Job:
        """The job with that id, whoever started it."""
        self._session.require_open()
        return Job(self._session, self._session.http.call("GET", route("jobs", job_id)), {})

    def jobs(self) -> list[Job]:
        """The daemon's jobs, whoever started them, oldest first."""
        self._session.require_open()
        records = self._session.http.call("GET", "/v1/jobs")["jobs"]
        return [Job(self._session, record, {}) for record in records]

    def arrays(self) -> list[dict[str, Any]]:
        """The name, kind, shape, dtype, bytes and location of each array on the daemon."""
        self._session.sweep()
        return list(self._session.http.call("GET", "/v1/arrays")["arrays"])

    def put(self, array: Any, name: str | None = None) -> Array:
        """Uploads an array or a SciPy sparse matrix. With a name, it stays until it is freed."""
        if name is not None and not (name and is_name(name)):
            raise ValueError(f"{name!r} cannot name an array. Use letters, digits, _ and - alone.")
        return self._session.upload(array, name, "What is put")

    def get(self, source: str | os.PathLike[str] | Mapping[str, Any]) -> Array:
        """A handle on a named array or a file. No data are moved."""
        self._session.require_open()
        whole = stored_source(source, self._session, "source")
        if whole.pop("select", None) is not None:
            raise ValueError('Leave "select" out, and slice the handle.')
        if "array" not in whole and "file" not in whole:
            raise ValueError('The source needs "array" or "file".')
        handle = Array(self._session, whole)
        handle._describe()  # so that a wrong name fails here
        return handle

    def free(self, array: str | Array) -> None:
        """Deletes an array from the daemon now, by its name or its handle."""
        self._session.require_open()
        if isinstance(array, Array):
            array._free()
        else:
            self._session.http.call("DELETE", route("arrays", array))

    def operator(self, shape: Sequence[int], **geometry: Any) -> Any:
        """`project` and its exact transpose as a SciPy `LinearOperator`, on flattened arrays.

        `shape` is the image's or the volume's, and `geometry` has the parameters of `project`. The
        operator's `volume_shape` and `scan_shape` give the vectors their shapes back.
        """
        return linear_operator(ProjectorPair(self, shape, geometry))

    def close(self) -> None:
        """Frees this client's unnamed arrays, and cancels its jobs that would make only such.

        A daemon from `start` stops, with all its jobs.
        """
        self._session.close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(f"'Client' object has no attribute {name!r}")
        session = self._session
        known = {python_name(op): op for op in list(session.ops)}
        try:
            op = session.op(known.get(name, name))
        except TomodError as error:
            raise AttributeError(str(error)) from None

        def call(*args: Any, **params: Any) -> Any:
            return session.run(op.name, *args, **params)

        call.__name__ = call.__qualname__ = name
        call.__module__ = "tomod"
        call.__doc__ = op.docstring()
        call.__dict__["__signature__"] = op.signature()
        return call

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *map(python_name, self._session.ops)})

    def __repr__(self) -> str:
        return f"<tomod.Client {self.url}>"


def start(
    data_root: LocalPath | Sequence[LocalPath] | None = None,
    *,
    program: LocalPath | None = None,
    progress: bool = True,
    **settings: object,
) -> Client:
    """Starts a private daemon, and returns its client.

    The daemon stops on `close`, when the client and all its handles are gone, or with Python.

    Parameters
    ----------
    data_root
        The folder or folders whose files jobs may use. Default: all files, with relative paths
        from the working directory.
    program
        The daemon to run. Default: the one that pip installed, else `tomod` on the PATH.
    settings
        The daemon's flags, such as `device="cpu"` or `device_memory="8G"`.
    """
    roots = [os.getcwd(), "/"] if data_root is None else data_root
    daemon = PrivateDaemon(
        program, [roots] if isinstance(roots, (str, os.PathLike)) else roots, settings
    )
    try:
        client = Client(daemon.url, token=daemon.token, progress=progress)
    except BaseException:
        daemon.stop()
        raise
    client._session.own_daemon(daemon.stop)
    return client
