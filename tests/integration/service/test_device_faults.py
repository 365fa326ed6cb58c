"""A device that runs out of memory at any point, hangs, or is lost."""

import itertools
import os
import socket
import time

import numpy as np
import pytest

from tests.support.daemon import npy_bytes
from tests.support.faults import (
    ALLOCATIONS,
    COMMANDS,
    COMPILER_HANGS,
    IS_LOST,
    KERNEL_HANGS,
    FaultyDaemon,
)
from tests.support.jobs import start_long_job
from tests.support.tomo import eventually

SCAN = {"input": {"file": "scan.h5"}}
CUBE = {"input": "cube"}
PAGANIN = {"delta_beta": 10, "energy_kev": 20, "distance_mm": 5}
JOBS = [
    ("fbp", SCAN | {"stripes": "all", "zingers": True}),
    ("fbp", SCAN | {"paganin": PAGANIN, "pixel_size_um": 2, "center": 23}),
    ("fbp", SCAN | {"center": 23, "output": {"file": "out.h5", "dtype": "uint8"}}),
    ("fbp", {"input": {"file": "turn.h5"}, "half_acquisition": True, "center": 8}),
    ("center_sweep", SCAN | {"range": [22, 24], "step": 1}),
    ("tv", SCAN | {"center": 23, "iterations": 2, "lambda": 0.1}),
    ("tgv", SCAN | {"center": 23, "iterations": 2, "lambda": 0.1, "couple_slices": True}),
    ("cgls", SCAN | {"center": 23, "iterations": 2}),
    ("sirt", {"input": "views", "matrix": "matrix", "size": 6, "iterations": 2}),
    ("project", CUBE | {"angles": {"count": 9}}),
    ("simulate_scan", {"shape": [9, 2, 16], "output": {"file": "out.h5"}}),
    ("system_matrix", {"size": 6, "angles": {"count": 6}}),
    ("sparsify", {"input": "views"}),
    ("spmv", {"input": "column", "matrix": "matrix", "transpose": True}),
    ("denoise_tv", CUBE | {"iterations": 2}),
    ("denoise_tgv", CUBE | {"iterations": 2}),
    ("denoise_nlm", CUBE),
    ("median", CUBE),
    ("kuwahara", CUBE),
    ("structure_tensor", CUBE | {"sigma": 1}),
    ("normalize_local", CUBE | {"sigma": 1}),
    ("deconvolve", {"input": "views", "psf": "views", "iterations": 2, "method": "fft"}),
    ("fft", {"input": "views"}),
    ("evaluate", {"expression": "2 * x", "inputs": {"x": "cube"}}),
    ("stats", CUBE | {"percentiles": [50], "bins": 4, "reference": "cube"}),
    ("combine_frames", CUBE | {"method": "median"}),
    ("affine", CUBE | {"offset": 0.5}),
    ("label", CUBE),
    ("match_template", {"input": {"array": "cube", "select": "4"}, "template": "views"}),
    ("track_speckle", CUBE | {"reference": "cube", "search": 1, "window": 3}),
]


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    with FaultyDaemon(tmp_path_factory.mktemp("root")) as daemon:
        daemon.run("simulate_scan", shape=[40, 5, 48], noise=0.01, output=SCAN["input"])
        daemon.run("phantom", shape=[8, 16, 16], noise=0.1, output="cube")
        turn = {"angles": {"count": 40, "stop": 360}, "output": {"file": "turn.h5"}}
        daemon.run("project", input="cube", center=8, width=24, **turn)
        daemon.run("system_matrix", size=6, angles={"count": 6}, output="matrix")
        daemon.upload("views", np.arange(1, 37, dtype="f4").reshape(6, 6))
        daemon.upload("column", np.arange(36, dtype="f4"))
        yield daemon


def take_outcome(daemon, job):
    """What the job made, which is then removed."""
    result, made = job["result"], None
    if result.get("output") == "out":
        if "nnz" in result:
            daemon.run("densify", matrix="out", output="out")
        made = daemon.download("out")
        daemon.delete("out")
    elif "output" in result:
        made = daemon.compute("copy", input={"file": "out.h5"})
        daemon.delete("computed")
        (daemon.root / "out.h5").unlink()
    return result, made


def held(daemon):
    """Apart from the file cache, whose entries are rounded up a little on the device."""
    device = daemon.get("/v1/device")
    used = device["device_memory"]["used"] + device["host_memory"]["used"]
    return used - device["cache"]["bytes"], device["cache"]["count"] * 256


@pytest.mark.parametrize(
    "kind",
    [ALLOCATIONS, pytest.param(COMMANDS, marks=pytest.mark.slow)],
    ids=["allocation", "command"],
)
@pytest.mark.parametrize(("op", "params"), JOBS, ids=[op for op, _ in JOBS])
def test_a_failure_at_each_point_in_turn(faulty, kind, op, params):
    params = params if op == "stats" else {"output": "out"} | params
    expected = take_outcome(faulty, faulty.run(op, **params))
    (before, _), descriptors = held(faulty), faulty.descriptors()
    names = sorted(os.listdir(faulty.root)), faulty.get("/v1/arrays")
    failures = 0
    for point in itertools.count(1):
        faulty.faults[kind] = point
        reply = faulty.attempt(op, **params)
        was_reached = faulty.faults[kind] <= 0
        faulty.faults[kind] = 0
        if reply.status == 200:  # some can do without, and the last is the next job
            np.testing.assert_equal(take_outcome(faulty, reply.json), expected)
        else:
            assert (reply.status, reply.json["error"]["code"]) == (507, "out_of_memory"), point
            assert "The driver had no memory" in reply.json["error"]["message"]
            failures += 1
        after, rounding = held(faulty)
        assert after <= before + rounding, point
        assert (sorted(os.listdir(faulty.root)), faulty.get("/v1/arrays")) == names
        if not was_reached:
            break
    assert (reply.status, faulty.descriptors()) == (200, descriptors)
    assert failures > 0


def test_the_drivers_reason_comes_through_vkfft(tmp_path, rng):
    values = rng.random(64, "f4")
    with FaultyDaemon(tmp_path, "--fft=vkfft") as daemon:
        daemon.upload("values", values)
        messages = set()
        # Each count fails a later command, until there is none.
        for point in itertools.count(1):
            daemon.faults[COMMANDS] = point
            reply = daemon.attempt("fft", input="values", output="out")
            if reply.status == 200:
                break
            assert reply.status == 507
            messages.add(reply.json["error"]["message"].split(".")[0])
        daemon.faults[COMMANDS] = 0
        np.testing.assert_allclose(daemon.download("out"), np.fft.fft(values), atol=1e-4)
    assert "The driver had no memory to run an FFT" in messages


def test_an_upload_tries_again_for_memory(faulty):
    faulty.faults[ALLOCATIONS] = 1
    faulty.upload("again", np.arange(99_999, dtype="f4"))
    assert faulty.faults[ALLOCATIONS] < 0
    np.testing.assert_equal(faulty.download("again"), np.arange(99_999))


def test_a_failed_upload_keeps_the_old_array(tmp_path, refused):
    """The daemon has run no job, since an upload beside one may go to the host."""
    with FaultyDaemon(tmp_path) as faulty:
        faulty.upload("kept", np.arange(50, dtype="f4"))
        before = faulty.download("kept"), faulty.memory_used()
        faulty.faults[COMMANDS] = 1
        reply = faulty.request("PUT", "/v1/arrays/kept", npy_bytes(np.ones(99, "f4")))
        refused(reply, 507, "out_of_memory", None)
        np.testing.assert_equal((faulty.download("kept"), faulty.memory_used()), before)


@pytest.mark.parametrize("is_busy", [True, False])
def test_a_lost_device_ends_the_daemon(tmp_path, refused, is_busy):
    with FaultyDaemon(tmp_path) as daemon:
        jobs = []
        if is_busy:
            jobs = [start_long_job(daemon, {"file": "never.h5"})]
            jobs += [daemon.submit("copy", input={"file": "never.h5"})]
        else:
            time.sleep(1.5)  # it is probed, and found well
        assert daemon.get("/v1/health")["status"] == "ok"
        daemon.faults[IS_LOST] = 1
        eventually(lambda: daemon.request("GET", "/v1/health").status != 200)
        refused(daemon.request("GET", "/v1/health"), 503, "device_lost", None, "restart")
        refused(daemon.attempt("phantom"), 503, "device_lost", None)
        assert all(daemon.job(job, 600)["error"]["code"] == "device_lost" for job in jobs)
        daemon.process.communicate(timeout=120)
        assert daemon.process.returncode == 1
        assert "is lost (OpenCL error -5)" in daemon.log()
    assert not list(tmp_path.glob("*never*")) + list(tmp_path.glob(".*"))


def test_a_hung_kernel_shows_in_the_health_and_silences_the_watchdog(tmp_path, refused):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        told = [f"NOTIFY_SOCKET={tmp_path / 'notify'}"]
        with FaultyDaemon(tmp_path, "--stall-seconds=1", environment=told) as daemon:
            systemd.settimeout(60)
            assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
            daemon.faults[KERNEL_HANGS] = 1
            job = daemon.submit("phantom")
            eventually(lambda: daemon.faults[KERNEL_HANGS] == 2)
            eventually(lambda: daemon.request("GET", "/v1/health").status != 200)
            refused(daemon.request("GET", "/v1/health"), 503, "stalled", None, "without progress")
            systemd.settimeout(1.2)
            with pytest.raises(TimeoutError):
                for _ in range(20):
                    systemd.recv(99)
            daemon.faults[KERNEL_HANGS] = 0
            assert daemon.job(job, 600)["state"] == "done"
            systemd.settimeout(60)
            assert systemd.recv(99) == b"WATCHDOG=1"


def test_neither_a_cancellation_nor_another_job_waits_for_the_compiler(tmp_path):
    with FaultyDaemon(tmp_path) as daemon:
        expected = daemon.compute("phantom", shape=[4, 4])
        daemon.faults[COMPILER_HANGS] = 1
        job = daemon.submit(
            "evaluate", input=expected, expression="x + 1", output={"file": "a.npy"}
        )
        eventually(lambda: daemon.faults[COMPILER_HANGS] == 2)
        np.testing.assert_array_equal(daemon.compute("phantom", shape=[4, 4]), expected)
        assert daemon.request("DELETE", f"/v1/jobs/{job}?wait=60").json["state"] == "cancelled"
        assert daemon.get("/v1/health")["stalled_jobs"] == 1
        daemon.faults[COMPILER_HANGS] = 0
        assert daemon.cancel(job)["state"] == "cancelled"
        assert os.listdir(tmp_path) == ["faults"]
