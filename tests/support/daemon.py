"""Starts a tomod on loopback and talks to it, for the tests and the benchmark.

TOMOD names the binary, and TOMOD_DEVICE is passed on as --device.
"""

from __future__ import annotations

import contextlib
import http.client
import io
import json
import os
import re
import signal
import ssl
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

CHECKOUT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("TOMOD", str(CHECKOUT / "build/bin/tomod"))
# A sanitizer's own memory says nothing about the daemon's.
IS_SANITIZED = "TOMOD_SANITIZED" in os.environ

Json = dict[str, Any]


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)


def npy_bytes(array: NDArray[Any]) -> bytes:
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def write_token(path: Path, token: str) -> Path:
    path.touch(0o600)
    path.write_text(token)
    return path


def children_of(pid: int) -> list[int]:
    """Those that the process's main thread started."""
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def status_bytes(pid: int, name: str) -> int:
    """Such as VmRSS; see proc(5). A process that has ended has none."""
    with contextlib.suppress(OSError, IndexError):
        status = Path(f"/proc/{pid}/status").read_text()
        return int(re.findall(rf"{name}:\s*(\d+)", status)[0]) << 10
    return 0


def bytes_read_by(pid: int) -> int:
    return int(re.findall(r"\d+", Path(f"/proc/{pid}/io").read_text())[0])


class Daemon:
    def __init__(
        self, root: Path, *flags: str, binary: str = BINARY, under: Sequence[str] = ()
    ) -> None:
        """`under` is a command that ends by executing its arguments, as env and prlimit do."""
        self.root = root
        self.tls: ssl.SSLContext | None = None
        self.headers: dict[str, str] = {}
        self._log = tempfile.TemporaryFile("a+", errors="replace")
        device = os.environ.get("TOMOD_DEVICE", "auto")
        own = ["--listen", "127.0.0.1:0", "--data-root", str(root), "--device", device]
        self.process = subprocess.Popen(
            [*under, binary, *own, *flags], stdout=subprocess.PIPE, stderr=self._log, text=True
        )
        assert self.process.stdout
        line = self.process.stdout.readline()
        assert re.fullmatch(r"listening on https?://(127.0.0.1|\[::1\]):\d+\n", line), self.log()
        self.url = line.split()[-1]
        self.port = int(line.rsplit(":", 1)[1])

    def __enter__(self) -> Daemon:
        return self

    def __exit__(self, *exception: object) -> None:
        if self.process.returncode is None:
            assert self.stop() == 0, self.log()[-6000:]

    def log(self) -> str:
        self._log.seek(0)
        return self._log.read()

    def stop(self, number: int = signal.SIGTERM) -> int:
        self.process.send_signal(number)
        try:
            self.process.communicate(timeout=120)
        finally:
            self.process.kill()
        return self.process.returncode

    def connect(self) -> http.client.HTTPConnection:
        if self.tls:
            return http.client.HTTPSConnection(
                "127.0.0.1", self.port, timeout=900, context=self.tls
            )
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=900)

    def request(self, method: str, path: str, body: Any = None, **headers: str) -> Reply:
        if isinstance(body, dict):
            body = json.dumps(body).encode()
        connection = self.connect()
        try:
            connection.request(method, path, body, self.headers | headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path: str) -> Any:
        reply = self.request("GET", path)
        assert reply.status == 200, reply.body
        return reply.json

    def memory_used(self) -> tuple[int, int]:
        """On the device and on the host."""
        device = self.get("/v1/device")
        return device["device_memory"]["used"], device["host_memory"]["used"]

    def zygote(self) -> int:
        (pid,) = children_of(self.process.pid)
        return pid

    def parsers(self) -> list[int]:
        return children_of(self.zygote())

    def await_no_parsers(self) -> None:
        """A job does not wait for its parser to die."""
        end = time.monotonic() + 120
        while self.parsers():
            assert time.monotonic() < end, "A parser outlives its job."
            time.sleep(0.002)

    def status_bytes(self, name: str) -> int:
        return status_bytes(self.process.pid, name)

    def forget_peak(self) -> None:
        """Starts VmHWM anew."""
        Path(f"/proc/{self.process.pid}/clear_refs").write_text("5")

    def run_with_peak(self, op: str, **params: Any) -> tuple[Json, int]:
        """The job, and the bytes that it added to the daemon and took in its parser."""
        self.await_no_parsers()
        self.forget_peak()
        before, in_parser = self.status_bytes("VmRSS"), 0
        job = self.job(self.submit(op, **params))
        while job["state"] in ("queued", "running"):
            in_parser = max([in_parser, *(status_bytes(pid, "VmHWM") for pid in self.parsers())])
            job = self.job(job["id"], 0.002)
        assert job["state"] == "done", job["error"]
        return job, self.status_bytes("VmHWM") - before + in_parser

    def bytes_read(self) -> int:
        """From any file, by the system's count. A parser's count passes to the zygote."""
        self.await_no_parsers()
        return bytes_read_by(self.process.pid) + bytes_read_by(self.zygote())

    def descriptors(self) -> int:
        """Those that are not connections, which close in their own time."""
        count = 0
        for link in Path(f"/proc/{self.process.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                count += not os.readlink(link).startswith("socket:")
        return count

    def parser_sockets(self) -> int:
        """The Unix sockets of the daemon and its zygote."""
        table = Path(f"/proc/{self.process.pid}/net/unix").read_text().splitlines()[1:]
        names, count = {f"socket:[{row.split()[6]}]" for row in table}, 0
        for pid in (self.process.pid, self.zygote()):
            for link in Path(f"/proc/{pid}/fd").iterdir():
                with contextlib.suppress(FileNotFoundError):
                    count += os.readlink(link) in names
        return count

    def upload(self, name: str, array: NDArray[Any]) -> str:
        reply = self.request("PUT", f"/v1/arrays/{name}", npy_bytes(array))
        assert reply.status == 200, reply.body
        return name

    def download(self, name: str, select: str = "") -> NDArray[Any]:
        reply = self.request("GET", f"/v1/arrays/{name}/data?select={select}")
        assert reply.status == 200, reply.body
        array: NDArray[Any] = np.load(io.BytesIO(reply.body))
        return array

    def delete(self, name: str) -> None:
        assert self.request("DELETE", f"/v1/arrays/{name}").status == 200

    def attempt(self, op: str, wait: float = 900, **params: Any) -> Reply:
        """Uploads the parameters that are arrays first. `lambda_` stands for `lambda`."""
        body = {
            name.rstrip("_"): self.upload(f"given_{name}", value)
            if isinstance(value, np.ndarray)
            else value
            for name, value in params.items()
        }
        return self.request("POST", f"/v1/ops/{op}?wait={wait}", body)

    def submit(self, op: str, **params: Any) -> str:
        reply = self.attempt(op, wait=0, **params)
        assert reply.status == 202, reply.body
        return str(reply.json["id"])

    def job(self, job_id: str, wait: float = 0) -> Json:
        job: Json = self.get(f"/v1/jobs/{job_id}?wait={wait}")
        return job

    def cancel(self, job_id: str) -> Json:
        """Also waits until the job's thread has let go of everything."""
        job: Json = self.request("DELETE", f"/v1/jobs/{job_id}?wait=900").json
        deadline = time.monotonic() + 120
        while self.get("/v1/health")["stalled_jobs"]:
            assert time.monotonic() < deadline, self.log()
            time.sleep(0.02)
        return job

    def run(self, op: str, **params: Any) -> Json:
        reply = self.attempt(op, **params)
        assert reply.status == 200, reply.json.get("error")
        job: Json = reply.json
        return job

    def compute(self, op: str, **params: Any) -> NDArray[Any]:
        self.run(op, output="computed", **params)
        return self.download("computed")
