import os
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest

from tests.support.daemon import CHECKOUT, Daemon

SHARED = Path(os.environ.get("TOMOD_SHARED", CHECKOUT.parent / "shared"))
DEVICES_SEEN = set()


def pytest_configure():
    # A shell starts a background job with SIGINT ignored, which the tested clients would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_sessionfinish(session):
    getattr(session.config, "workeroutput", {})["devices"] = sorted(DEVICES_SEEN)


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    DEVICES_SEEN.update(getattr(node, "workeroutput", {}).get("devices", []))


def pytest_terminal_summary(terminalreporter):
    if DEVICES_SEEN:
        terminalreporter.write_line(f"ran on: {', '.join(sorted(DEVICES_SEEN))}")


@pytest.fixture(scope="session")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("root")) as running:
        DEVICES_SEEN.add(running.get("/v1/device")["name"])
        yield running


@pytest.fixture(scope="session")
def clfft_daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("root"), "--fft=clfft", "--kernels=cpu") as running:
        yield running


@pytest.fixture(scope="session")
def gpu_kernels_daemon(tmp_path_factory):
    """PoCL can run the kernels that are meant for GPUs."""
    with Daemon(tmp_path_factory.mktemp("root"), "--kernels=gpu", "--fft=vkfft") as running:
        yield running


@pytest.fixture(
    params=["daemon", pytest.param("clfft_daemon", marks=pytest.mark.slow), "gpu_kernels_daemon"]
)
def each_daemon(request, daemon):
    """Every variant of the kernels and the FFT."""
    if request.param == "clfft_daemon":
        device = daemon.get("/v1/device")
        if device["type"] == "cpu" and "avx512" not in device["name"]:
            pytest.skip("without AVX-512 the usual daemon has these kernels")
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["daemon", "gpu_kernels_daemon"])
def both_daemons(request):
    """For kernels whose other variants differ only in the width of their vectors."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def folder(daemon, request):
    """An empty folder in the shared daemon's data root."""
    name = request.node.path.stem + request.node.name.removeprefix("test")
    path = daemon.root / "".join(c if c.isalnum() else "_" for c in name)[:200]
    path.mkdir()
    return path


@pytest.fixture
def rng():
    return np.random.default_rng(20260101)


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data/tooth.h5").exists():
        pytest.skip(f"NO REAL SCANS in {SHARED}/data: set TOMOD_SHARED (docs/development.md)")
    return SHARED


@pytest.fixture
def write_scan(folder):
    """Writes a Data Exchange file and returns it as a source."""

    def write(data, name="scan.h5", units="degrees", **others):
        with h5py.File(folder / name, "w") as file:
            file["exchange/data"] = data
            for key, value in others.items():
                file[f"exchange/{key}"] = value
            if "theta" in others and units:
                file["exchange/theta"].attrs["units"] = units
        return {"file": str(folder / name)}

    return write


@pytest.fixture(scope="session")
def refused():
    """Checks a reply's status, code and field, and that its message has the given words."""

    def check(reply, status, code, field, *words):
        error = reply.json["error"]
        assert (reply.status, error["code"], error["field"]) == (status, code, field), error
        for word in words:
            assert word in error["message"]

    return check
