"""The Python client: a private daemon, arithmetic, operators, and progress."""

import gc
import os
import pty
import re
import signal
import subprocess
import sys
import termios
import time
from pathlib import Path

import numpy as np
import pytest
import tomod
from scipy.sparse.linalg import lsqr

from tests.support.daemon import BINARY, CHECKOUT, children_of, status_bytes
from tests.support.maths import joseph_matrix, relative_error

CONE = {"source_axis_mm": 9, "source_detector_mm": 18, "pixel_mm": 0.2}
ENVIRONMENT = os.environ | {"PYTHONPATH": str(CHECKOUT / "clients/python")}


def test_a_private_daemon_lasts_as_long_as_its_handles(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("a.npy", np.arange(4.0))
    before = set(children_of(os.getpid()))
    handle = tomod.start(program=BINARY, device_memory="64M").copy("a.npy")
    (pid,) = set(children_of(os.getpid())) - before
    gc.collect()
    assert np.asarray(handle).tolist() == [0, 1, 2, 3]
    del handle
    gc.collect()
    assert not Path(f"/proc/{pid}").exists()


def test_a_private_daemon_keeps_to_its_root_and_its_owner(tmp_path):
    with tomod.start(tmp_path, program=BINARY) as client:
        with pytest.raises(tomod.TomodError, match="data root"):
            client.inspect(CHECKOUT / "README.md")
        with pytest.raises(tomod.TomodError, match="token"):
            tomod.Client(client.url)
    with pytest.raises(tomod.UnreachableError, match="device-memory"):
        tomod.start(tmp_path, program=BINARY, device_memroy="1G")


def test_a_private_daemon_ends_with_a_python_that_is_killed(tmp_path):
    script = (
        "import sys, tomod; client = tomod.start(program=sys.argv[1]); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-c", script, BINARY], cwd=tmp_path, env=ENVIRONMENT, **pipes
    ) as python:
        python.stdout.readline()
        (pid,) = children_of(python.pid)
        python.send_signal(signal.SIGKILL)
    deadline = time.monotonic() + 60
    while status_bytes(pid, "VmRSS"):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_parameters_own_word_names_no_array(client):
    scan = client.project(client.phantom(shape=[48, 48]))
    for word in "auto", "none":
        assert client.fbp(scan, shifts=word).job["request"]["shifts"] == word


def test_arithmetic_is_numpys(client, rng):
    a, b = rng.uniform(1, 9, (3, 5)).astype("f4"), rng.integers(1, 5, 5, "i4")
    for formula in (
        lambda x, y: (1 - x[::-1]) / y * np.float32(2.5) + 2 / abs(-x) ** -2,
        lambda x, y: x // y + 7 % y + (-2) ** 2 * x - b,
        lambda x, y: (x > 3) & ~(y == 2) | (x <= y),
        lambda x, y: x * (1 - 2j),
    ):
        found = formula(client.put(a), client.put(b))
        assert isinstance(found, tomod.Array)
        np.testing.assert_allclose(np.asarray(found), formula(a, b), rtol=1e-5)
    with pytest.raises(TypeError):
        client.put(a) + "b"


def test_the_operator_is_josephs_and_lsqr_on_it_is_cgls(client, rng):
    angles = np.arange(20) * 9.0
    operator = client.operator((10, 12), angles=angles, width=17, center=7.6)
    matrix = joseph_matrix((10, 12), angles, 17, 7.6).toarray()
    assert relative_error(operator @ np.eye(120), matrix) < 1e-5
    assert relative_error(operator.T @ np.eye(340), matrix.T) < 1e-5
    scan = rng.random(operator.scan_shape, "f4")
    found = lsqr(operator, scan.ravel(), atol=0, btol=0, iter_lim=6)[0]
    given = {"angles": angles, "center": 7.6, "size": [10, 12], "mask": False, "tolerance": 0}
    expected = client.cgls(scan, iterations=6, method="direct", **given)
    assert relative_error(found.reshape(operator.volume_shape), np.asarray(expected)) < 3e-3


@pytest.mark.parametrize(
    ("shape", "geometry"),
    [((4, 5), {}), ((2, 4, 4), {"center": [1.2, 2]}), ((3, 4, 4), {"cone": CONE, "height": 4})],
)
def test_gradients(client, shape, geometry):
    torch = pytest.importorskip("torch", reason="NO PYTORCH (python3-torch)")
    from tomod.torch import Projector

    torch.manual_seed(0)
    projector = Projector(client, shape, angles=[0, 50, 100], **geometry)
    volumes = torch.rand(2, 1, *shape, dtype=torch.float64, requires_grad=True)
    scans = projector(volumes)
    alone = client.project(volumes[1, 0].detach().numpy(), angles=[0, 50, 100], **geometry)
    assert scans.shape == (2, 1, *alone.shape)
    assert relative_error(scans[1, 0].detach().numpy(), np.asarray(alone)) < 1e-5
    tolerances = {"eps": 1e-2, "atol": 1e-3, "rtol": 1e-3}
    assert torch.autograd.gradcheck(projector, volumes[0], **tolerances)
    assert torch.autograd.gradcheck(
        projector.backproject, scans.detach().requires_grad_(), fast_mode=True, **tolerances
    )


def test_a_terminal_gets_a_bar_and_a_pipe_does_not(daemon):
    pytest.importorskip("tqdm")
    script = """
import sys, tomod
client = tomod.Client(sys.argv[1])
scan = client.project(client.phantom(shape=[256, 256]))
job = client.submit("sirt", scan, iterations=100000, tolerance=0)
try:
    job.wait(timeout=2)
except TimeoutError:
    job.cancel()
"""
    command, (screen, terminal) = [sys.executable, "-c", script, daemon.url], pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run(command, env=ENVIRONMENT, stderr=terminal, check=True)
    os.write(terminal, b"end")
    assert re.search(rb"sirt: +\d+%", os.read(screen, 4096))
    assert subprocess.run(command, env=ENVIRONMENT, capture_output=True).stderr == b""
    for descriptor in screen, terminal:
        os.close(descriptor)
