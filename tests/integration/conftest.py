import os
from pathlib import Path

import h5py
import numpy as np
import pytest

from tests.support.daemon import CHECKOUT, Daemon

SHARED = Path(os.environ.get("TOMOD_SHARED", CHECKOUT.parent / "shared"))
DEVICES_SEEN = set()


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"ran on: {', '.join(sorted(DEVICES_SEEN))}")


@pytest.fixture(scope="session")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("root")) as running:
        DEVICES_SEEN.add(running.get("/v1/device")["name"])
        yield running


@pytest.fixture(scope="session", params=["default", "clfft", "gpu-kernels"])
def each_daemon(request, daemon, tmp_path_factory):
    """Every variant of the kernels and the FFT. PoCL can run those that are meant for GPUs."""
    if request.param == "default":
        yield daemon
        return
    flags = (
        ["--fft=clfft", "--kernels=cpu"]
        if request.param == "clfft"
        else ["--kernels=gpu", "--fft=vkfft"]
    )
    with Daemon(tmp_path_factory.mktemp("root"), *flags) as running:
        yield running


@pytest.fixture
def folder(daemon, request):
    """An empty folder in the shared daemon's data root."""
    path = daemon.root / "".join(c if c.isalnum() else "_" for c in request.node.name)[:200]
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
