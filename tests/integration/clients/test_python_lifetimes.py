"""The Python client: when arrays are freed, and how jobs end."""

import gc
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tomod

from tests.support.daemon import CHECKOUT, Daemon

IMAGE = np.arange(64 * 64, dtype=np.float32).reshape(64, 64)
ENDLESS = {"iterations": 100_000, "tolerance": 0, "size": 256}


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """One of its own, since these tests look at every array and job."""
    with Daemon(tmp_path_factory.mktemp("root")) as running:
        yield running


@pytest.fixture
def client(daemon):
    gc.disable()  # freeing must not wait for a collection of cycles
    with tomod.Client(daemon.url) as connected:
        yield connected
    gc.enable()
    for name in names(daemon):
        daemon.delete(name)


def names(daemon):
    return {array["name"] for array in daemon.get("/v1/arrays")["arrays"]}


def eventually(condition):
    deadline = time.monotonic() + 300
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def start_python(daemon, code):
    preamble = (
        "import os, signal, sys, numpy, tomod; client = tomod.Client()\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    )
    environment = {"TOMOD_URL": daemon.url, "PYTHONPATH": str(CHECKOUT / "clients/python")}
    return subprocess.Popen(
        [sys.executable, "-c", preamble + code],
        env=os.environ | environment,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_a_dropped_handle_is_freed_with_no_further_call(client, daemon):
    handle = client.copy(IMAGE)
    assert eventually(lambda name=handle.name: names(daemon) == {name})
    row = handle[3]
    del handle
    assert len(client.arrays()) == 1
    np.testing.assert_array_equal(row, IMAGE[3])
    del row
    assert eventually(lambda: not names(daemon))


def test_failures_leave_nothing_even_while_their_tracebacks_live(client):
    kept = []
    for params in {"cutoff": -1}, {"flats": np.ones((2, 99))}, {"center": 1j}:
        with pytest.raises((tomod.TomodError, TypeError)) as raised:
            client.fbp(IMAGE, **params)
        kept.append(raised)
        assert client.arrays() == []


def test_further_outputs_are_freed_too(client):
    match = client.match_template(IMAGE % 7, template=IMAGE[:3, :3], rotations=[0, 90])
    best = match.result["best_rotation"]
    assert (best.shape, best.dtype) == ((64, 64), np.int32)
    del match
    assert [array["name"] for array in client.arrays()] == [best.name]
    del best
    client.sparsify(IMAGE).to_scipy()
    assert client.arrays() == []


def test_close_keeps_only_what_was_named(client, daemon):
    unnamed = client.copy(client.put(IMAGE, "put"))
    client.copy(unnamed, output="made")
    job = client.submit("sirt", IMAGE, **ENDLESS)
    client.close()
    assert names(daemon) == {"put", "made"}
    assert daemon.get(f"/v1/jobs/{job.id}")["state"] == "cancelled"
    with pytest.raises(ValueError, match="closed"):
        np.asarray(unnamed)


def test_named_arrays(client, daemon):
    handle = client.put(IMAGE, "a")
    client.copy(handle[:2], output="a")
    assert handle.shape == (2, 64)
    np.testing.assert_array_equal(client.get("a"), IMAGE[:2])
    with pytest.raises(ValueError, match="slice"):
        client.free(handle[0])
    client.free(handle)
    client.free(client.put(IMAGE, "b").name)
    assert not names(daemon)
    with pytest.raises(tomod.TomodError, match='no array "a"'):
        client.get("a")


def test_a_handle_outlives_its_client(daemon):
    handle = tomod.Client(daemon.url).copy(IMAGE)
    gc.collect()
    np.testing.assert_array_equal(handle, IMAGE)
    del handle
    assert eventually(lambda: not names(daemon))


def test_threads_share_a_client_while_the_collector_frees_cycles(client):
    def work(number):
        cycle = [client.copy(IMAGE + number)]
        cycle.append(cycle)
        return float(cycle[0][0, 0])

    usual = gc.get_threshold()
    gc.set_threshold(10)
    gc.enable()
    try:
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(work, range(100))) == list(range(100))
    finally:
        gc.set_threshold(*usual)
    gc.collect()
    assert client.arrays() == []


def test_submit_follow_and_cancel(client, daemon):
    job = client.submit("sirt", IMAGE, output="held", **ENDLESS)
    volume = np.stack([IMAGE] * 5)
    client.submit("copy", volume, output="held")  # waits, since it writes the same name
    behind = client.submit("copy", "held")
    forgotten = client.submit("copy", "held").id
    with pytest.raises(TimeoutError, match="still queued"):
        behind.wait(timeout=0.01)
    assert eventually(lambda: job.progress > 0) and job.state == "running"
    assert job.id in [listed.id for listed in client.jobs()]
    client.job(job.id).cancel()
    with pytest.raises(tomod.TomodError) as raised:
        job.wait()
    assert raised.value.code == job.state == "cancelled"
    np.testing.assert_array_equal(behind.wait(), volume)
    assert daemon.get(f"/v1/jobs/{forgotten}?wait=300")["state"] == "done"
    client.free("held")
    assert eventually(lambda: names(daemon) == {behind.wait().name})


def test_ctrl_c_cancels_the_job(daemon):
    earlier = len(daemon.get("/v1/jobs")["jobs"])
    process = start_python(daemon, f"client.sirt(numpy.eye(64), output='named', **{ENDLESS})")
    assert eventually(lambda: len(daemon.get("/v1/jobs")["jobs"]) > earlier)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=300)[1].endswith("KeyboardInterrupt\n")
    assert daemon.get("/v1/jobs")["jobs"][-1]["state"] == "cancelled"
    assert not names(daemon)


def test_exit_frees_but_a_forked_childs_exit_does_not(daemon):
    code = """
handle = client.copy(numpy.arange(3))
if os.fork() == 0:
    sys.exit(int(client.copy(handle)[2]))
assert os.waitstatus_to_exitcode(os.wait()[1]) == 2
assert [array["name"] for array in client.arrays()] == [handle.name]
assert "scipy" not in sys.modules
"""
    process = start_python(daemon, code)
    complaints = process.communicate(timeout=300)[1]
    assert process.returncode == 0, complaints
    assert not names(daemon)
