"""Past each limit comes a clear refusal, and up to it service."""

import contextlib
import io
import json
import resource
import socket

import h5py
import numpy as np
import pytest

from tests.support.daemon import IS_SANITIZED, Daemon, npy_bytes
from tests.support.jobs import start_long_job
from tests.support.tomo import eventually

SMALL = (
    "--max-upload=64K --max-json-depth=3 --max-json-values=50 --max-axes=3 --max-array=1M "
    "--max-unwritten=100K --max-expression=20"
)


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("root"), *SMALL.split()) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    """With the default limits, and killed if it takes 10 s more of the CPU or 300 MiB of memory."""
    with Daemon(tmp_path_factory.mktemp("root")) as daemon:
        daemon.run("copy", input=np.ones(3))
        pid = daemon.process.pid
        if not IS_SANITIZED:
            most = daemon.status_bytes("VmData") + (300 << 20)
            resource.prlimit(pid, resource.RLIMIT_DATA, (most, most))
            resource.prlimit(pid, resource.RLIMIT_CPU, (10, 10))
        yield daemon


def npy_header(shape):
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        stream, {"descr": "<f4", "fortran_order": False, "shape": shape}
    )
    return stream.getvalue()


def test_upload_size(strict, refused):
    body = npy_bytes(np.ones(70_000, "u1"))
    for sent in (body, iter([body])):
        refused(strict.request("PUT", "/v1/arrays/a", sent), 413, "too_large", None, "--max-upload")
    strict.upload("a", np.ones(65_000, "u1"))


def test_json(strict, refused):
    strict.upload("a", np.ones((2, 2), "f4"))
    nested = {"expression": "x", "inputs": {"x": {"array": "a", "select": [":"]}}}
    refused(strict.attempt("evaluate", **nested), 413, "too_large", None, "4 deep")
    reply = strict.attempt("project", input="a", angles=list(range(50)))
    refused(reply, 413, "too_large", None, "--max-json-values")
    strict.run("evaluate", expression="x", inputs={"x": {"array": "a"}})
    strict.run("project", input="a", angles=list(range(40)))
    strict.run("phantom", shape=[2, 2], output={"file": '[[[[{{,\\"' * 9 + ".npy"})


def test_expression_length(strict, refused):
    given = {"input": np.ones(2, "f4")}
    reply = strict.attempt("evaluate", expression="x".ljust(21), **given)
    refused(reply, 413, "too_large", "expression", "--max-expression")
    strict.run("evaluate", expression="x".ljust(20), **given)


def test_array_size_and_axes(strict, refused):
    reply = strict.request("PUT", "/v1/arrays/a", npy_bytes(np.ones((2, 2, 2, 2))))
    refused(reply, 413, "too_large", None, "--max-axes")
    refused(strict.attempt("phantom", shape=[513, 512]), 413, "too_large", None, "--max-array")
    strict.run("phantom", shape=[512, 512])
    np.save(strict.root / "large.npy", np.ones((2, 2, 300, 300), "f4"))
    source = {"file": "large.npy"}
    refused(strict.attempt("stats", input=source), 413, "too_large", "input", "--max-axes")
    assert strict.run("inspect", input=source)["result"]["shape"] == [2, 2, 300, 300]
    assert strict.compute("copy", input=source | {"select": "1"}).sum() == 180_000


def test_a_file_that_holds_almost_nothing(strict, refused):
    with h5py.File(strict.root / "hollow.h5", "w") as file:
        file.create_dataset("data", (200, 900), "u1", chunks=(1, 900))[0] = 7
    source = {"file": "hollow.h5"}
    refused(strict.attempt("copy", input=source), 413, "too_large", "input", "--max-unwritten")
    assert (strict.compute("copy", input=source | {"select": "0"}) == 7).all()


@pytest.mark.parametrize(
    "body",
    [
        b"[" * 10_000_000,
        b'{"shape":' + b'{"a":' * 2_000_000,
        b'{"shape":[' + b"1," * 8_000_000 + b"1]}",
        b" " * 20_000_000,
    ],
    ids=["brackets", "objects", "values", "bytes"],
)
def test_enormous_bodies(capped, refused, body):
    refused(capped.request("POST", "/v1/ops/phantom", body), 413, "too_large", None)


def test_enormous_expressions(capped, refused):
    for text in ("x+" * 5_000_000 + "x", "x+" * 5000 + "x", "(" * 10_000 + "x"):
        reply = capped.attempt("evaluate", input=np.ones(2, "f4"), expression=text)
        refused(reply, 413, "too_large", "expression")


@pytest.mark.parametrize(
    "shape", [(10**6,) * 3, (1 << 62, 2), (10**5, 4096, 4096), (10**5, 10**6), (10**12,)], ids=str
)
def test_small_files_that_declare_enormous_shapes(capped, shape):
    with h5py.File(capped.root / "huge.h5", "w") as file:
        file.create_dataset("exchange/data", shape, "u2", chunks=(1,) * len(shape))
    (capped.root / "huge.npy").write_bytes(npy_header(shape))
    before = capped.memory_used()
    for op in ("copy", "fbp", "stats", "gaussian", "find_center", "sparsify"):
        params = {"sigma": 1} if op == "gaussian" else {}
        assert capped.attempt(op, input={"file": "huge.h5"}, **params).status == 413
        assert capped.attempt(op, input={"file": "huge.npy"}, **params).status in (413, 422)
    reply = capped.attempt("fbp", input=np.ones((2, 2), "f4"), angles={"file": "huge.h5"})
    assert reply.status == 413
    assert capped.attempt("inspect", input={"file": "huge.h5"}).status in (200, 413)
    assert capped.request("PUT", "/v1/arrays/a", iter([npy_header(shape)])).status in (413, 507)
    assert capped.request("PUT", "/v1/arrays/a", npy_header(shape)).status in (400, 413)
    assert capped.memory_used() == before


@pytest.mark.parametrize(
    ("hollow", "field"), [("data_white", "flats"), ("data_dark", "darks"), ("data", "input")]
)
def test_a_small_scan_that_declares_a_billion_frames(capped, refused, hollow, field):
    with h5py.File(capped.root / "frames.h5", "w") as file:
        scan = file.create_group("exchange")
        scan.create_dataset(hollow, (10**9, 1, 8), "u1", chunks=(1, 1, 8))
        if hollow == "data":
            scan.create_dataset("image_key", (10**9,), "u1", chunks=(1,))
        else:
            scan["data"] = np.ones((6, 1, 8), "u1")
    refused(capped.attempt("fbp", input={"file": "frames.h5"}), 413, "too_large", field)


def test_a_body_too_long_to_wait_for_is_refused_unsent(capped):
    connection = capped.connect()
    connection.request("POST", "/v1/ops/fbp", headers={"Content-Length": str(1 << 40)})
    assert connection.getresponse().status == 413


def test_a_refused_body_without_end_is_cut_off(capped):
    with pytest.raises(ConnectionError):
        capped.request("POST", "/v1/ops/fbp", (b" " * (1 << 20) for _ in range(400)))
    assert capped.get("/v1/health")["status"] == "ok"


def test_connections(tmp_path, refused):
    with Daemon(tmp_path, "--max-connections=4") as daemon:
        with contextlib.ExitStack() as stack:
            held = [stack.enter_context(contextlib.closing(daemon.connect())) for _ in range(4)]
            for connection in held:
                connection.connect()
            reply = daemon.request("GET", "/v1/jobs")
            refused(reply, 429, "too_many_connections", None, "--max-connections")
            assert (reply.headers["Retry-After"], reply.headers["Connection"]) == ("1", "close")
            assert daemon.get("/v1/health")["status"] == "ok"
            for connection in held:
                connection.request("GET", "/v1/jobs")
                assert json.load(connection.getresponse()) == {"jobs": []}
        eventually(lambda: daemon.request("GET", "/v1/jobs").status == 200)


def test_silence_ends_a_connection_but_waiting_for_a_job_does_not(tmp_path):
    with Daemon(tmp_path, "--idle-seconds=1") as daemon:
        job = start_long_job(daemon, {"file": "long.h5"})
        before = daemon.memory_used()[1]
        with socket.create_connection(("127.0.0.1", daemon.port), timeout=120) as stalled:
            start = b"PUT /v1/arrays/a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nffff\r\n"
            stalled.sendall(start + npy_header((1000, 1000)))
            eventually(lambda: daemon.memory_used()[1] > before)
            assert daemon.job(job, 2)["state"] == "running"
            assert stalled.recv(1) == b""
        eventually(lambda: daemon.memory_used()[1] == before)


@pytest.mark.slow
def test_long_parameters_fill_the_queue_and_the_history_sooner(tmp_path, refused):
    with Daemon(tmp_path) as daemon:
        long_job = start_long_job(daemon, "volume")
        body = json.dumps({"input": "volume", "angles": [0, 90] * 200_000}).encode()
        replies = [daemon.request("POST", "/v1/ops/project", body) for _ in range(13)]
        refused(replies[-1], 429, "queue_full", None, "256 MiB")
        jobs = [reply.json["id"] for reply in replies if reply.status == 202]
        for job in jobs:
            daemon.cancel(job)
        assert daemon.request("GET", f"/v1/jobs/{jobs[0]}").status == 404
        assert daemon.job(jobs[-1])["state"] == "cancelled"
        daemon.cancel(long_job)
