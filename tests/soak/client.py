"""One of many clients. It runs jobs of every sort, cancels some, and checks all that come back."""

from __future__ import annotations

import time
from collections import Counter
from typing import Any

import h5py
import numpy as np
import tifffile
from numpy.typing import NDArray
from scipy import ndimage

from tests.support.daemon import Daemon, Json

CANCELLED_SHARE = 0.12
ROWS, WIDTH, VIEWS = 24, 96, 96
# A cone, so that each row of the scan has a disc of its own.
RADII = np.linspace(20, 40, ROWS)
SCAN = {"file": "cone.h5"}
Array = NDArray[Any]


def write_scan(daemon: Daemon) -> None:
    offsets = np.arange(WIDTH) - (WIDTH - 1) / 2
    chords = 2 * np.sqrt(np.maximum(RADII[:, None] ** 2 - offsets**2, 0))
    with h5py.File(daemon.root / SCAN["file"], "w") as file:
        views = np.broadcast_to(chords.astype("f4"), (VIEWS, ROWS, WIDTH))
        file.create_dataset("views", data=views, chunks=(1, ROWS, WIDTH), compression="gzip")


def check_discs(slices: Array, radii: Array) -> None:
    slices = slices.reshape(len(radii), WIDTH, WIDTH)
    np.testing.assert_allclose(slices[:, 40:56, 40:56], 1, atol=0.02)
    np.testing.assert_allclose(np.sqrt(slices.sum((1, 2)) / np.pi), radii, atol=0.25)


def check_close(found: Any, expected: Any) -> None:
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * np.abs(expected).max())


class CancelledError(Exception):
    pass


class Client:
    def __init__(self, daemon: Daemon, number: int) -> None:
        self.daemon = daemon
        self.rng = np.random.default_rng(number)
        self.given, self.made, self.kept = (f"{role}{number}" for role in ("in", "out", "kept"))
        self.endings = Counter[str]()
        # Together these are more than the device holds, so they move between the memories.
        self.kept_values = self.send(self.kept, 8, 96, 96)
        self.tasks = [
            self.arithmetic,
            self.filtering,
            self.transform,
            self.statistics,
            self.one_slice,
            self.volume_to_file,
            self.sparse_chain,
            self.transposes,
            self.mistake,
        ]

    def do_one_task(self) -> None:
        try:
            self.endless() if self.rng.random() < 0.01 else self.pick(self.tasks)()
        except CancelledError:
            assert self.daemon.request("GET", f"/v1/arrays/{self.made}").status == 404
        for name in (self.given, self.made):
            self.daemon.request("DELETE", f"/v1/arrays/{name}")

    def leave(self) -> None:
        np.testing.assert_array_equal(self.daemon.download(self.kept), self.kept_values)
        self.daemon.delete(self.kept)

    def pick(self, options: list[Any]) -> Any:
        return options[self.rng.integers(len(options))]

    def send(self, name: str, *shape: int) -> Array:
        values = self.rng.random(shape, np.float32)
        self.daemon.upload(name, values)
        return values

    def finish(self, job_id: str, cancel_after: float | None = None) -> Json:
        if cancel_after is not None:
            time.sleep(cancel_after)
            self.daemon.cancel(job_id)
        job = self.daemon.job(job_id, 900)
        self.endings[job["state"]] += 1
        if job["state"] == "cancelled" and cancel_after is not None:
            raise CancelledError
        assert job["state"] == "done", job
        return dict(job["result"])

    def run(self, op: str, **params: Any) -> Json:
        cancels = self.rng.random() < CANCELLED_SHARE
        job_id = self.daemon.submit(op, **params)
        return self.finish(job_id, self.rng.exponential(0.02) if cancels else None)

    def compute(self, op: str, **params: Any) -> Array:
        self.run(op, output=self.made, **params)
        return self.daemon.download(self.made)

    def arithmetic(self) -> None:
        plane = self.send(self.given, 96, 96)
        inputs = {"a": self.kept, "b": self.given}
        found = self.compute("evaluate", expression="3 * a - b", inputs=inputs)
        check_close(found, 3 * self.kept_values - plane)

    def filtering(self) -> None:
        image = self.send(self.given, self.rng.integers(5, 200), 77)
        if self.rng.random() < 0.5:
            found = self.compute("median", input=self.given, size=3)
            np.testing.assert_array_equal(found, ndimage.median_filter(image, 3))
        else:
            found = self.compute("gaussian", input=self.given, sigma=1.5)
            check_close(found, ndimage.gaussian_filter(image, 1.5))

    def transform(self) -> None:
        index = self.rng.integers(8)
        found = self.compute("fft", input={"array": self.kept, "select": str(index)})
        check_close(found, np.fft.fft2(self.kept_values[index]))

    def statistics(self) -> None:
        result = self.run("stats", input=self.kept)
        check_close(result["mean"], self.kept_values.mean(dtype="f8"))
        assert np.float32(result["max"]) == self.kept_values.max()

    def one_slice(self) -> None:
        row = int(self.rng.integers(ROWS))
        check_discs(self.compute("fbp", input=SCAN, rows=row), RADII[row : row + 1])

    def volume_to_file(self) -> None:
        path = self.daemon.root / (self.made + self.pick([".npy", ".tif", ".h5"]))
        first = int(self.rng.integers(8))
        try:
            self.run("fbp", input=SCAN, rows=f"{first}:", output={"file": path.name})
        except CancelledError:
            assert not path.exists()
            raise
        if path.suffix == ".h5":
            with h5py.File(path) as file:
                slices = file["entry/data/data"][()]
        else:
            slices = np.load(path) if path.suffix == ".npy" else tifffile.imread(path)
        check_discs(slices, RADII[first:])
        path.unlink()

    def sparse_chain(self) -> None:
        """The second job is sent before the first has run, and its input is then deleted."""
        matrix = self.rng.random((40, 96), np.float32) * (self.rng.random((40, 96)) < 0.1)
        self.daemon.upload(self.given, matrix)
        first = self.daemon.submit("sparsify", input=self.given, output=self.given)
        vector = {"array": self.kept, "select": "3,5"}
        second = self.daemon.submit("spmv", matrix=self.given, input=vector, output=self.made)
        self.daemon.request("DELETE", f"/v1/arrays/{self.given}")
        self.finish(first)
        self.finish(second)
        check_close(self.daemon.download(self.made), matrix @ self.kept_values[3, 5])

    def transposes(self) -> None:
        views = self.send(self.given, 30, 8, 96)
        projected = self.compute("project", input=self.kept, angles={"count": 30})
        self.daemon.delete(self.made)
        smeared = self.compute("backproject", input=self.given, size=96)
        check_close(np.vdot(projected, views), np.vdot(smeared, self.kept_values))

    def mistake(self) -> None:
        reply = self.daemon.attempt("fbp", input=SCAN, rows=ROWS + 1, output=self.made)
        assert (reply.status, reply.json["error"]["field"]) == (422, "rows"), reply.body
        self.endings["failed"] += 1

    def endless(self) -> None:
        params = {"input": SCAN, "iterations": 100_000, "tolerance": 0, "output": self.made}
        self.finish(self.daemon.submit("sirt", **params), self.rng.uniform(0.2, 1))
        raise AssertionError("It ended by itself.")
