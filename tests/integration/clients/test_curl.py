"""The scripts in clients/curl."""

import json
import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from PIL import Image

from tests.support import maths
from tests.support.daemon import CHECKOUT, Daemon, write_token

SCRIPTS = CHECKOUT / "clients/curl"
ODD = 'l\'été "[1-2]" {a,b} $x #1'
TOKEN = r"se\nsame"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    write_token(root / "the token", TOKEN + "\n")
    with Daemon(root, "--token-file", str(root / "the token")) as running:
        running.headers = {"Authorization": f"Bearer {TOKEN}"}
        yield running


@pytest.fixture
def script(daemon, folder, monkeypatch):
    """Runs one in an empty folder, and checks that it leaves no array behind."""
    monkeypatch.setenv("TOMOD_URL", daemon.url)
    monkeypatch.setenv("TOMOD_TOKEN", TOKEN)
    monkeypatch.chdir(folder)

    def run(name, *arguments, status=0):
        result = subprocess.run([SCRIPTS / name, *arguments], capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        assert daemon.get("/v1/arrays") == {"arrays": []}
        return result.stderr if status else json.loads(result.stdout or "null")

    return run


def test_fbp_and_preview(script, folder, rng):
    scan, source, sink = rng.random((12, 2, 16)), folder / f"{ODD}.npy", folder / f"{ODD} 2.npy"
    np.save(source, scan)
    assert script("fbp.sh", source, sink, '{"center": 7, "mask": false}')["center"] == 7
    expected = maths.fbp(scan, maths.half_turn(12), (16, 16), 7)
    assert maths.relative_error(np.load(sink), expected) < 1e-4
    script("preview.sh", sink, "1", f"{ODD}.png")
    assert np.corrcoef(np.ravel(Image.open(f"{ODD}.png")), expected[1].ravel())[0, 1] > 0.99


def test_tv_recovers_a_disc_from_few_views(script, folder):
    disc = (maths.radii((24, 24)) < 7).astype(float)[None]
    np.save(f"{ODD}.npy", maths.project(disc, maths.half_turn(10), 24, 11.5))
    more = '{"center": 11.5, "lambda": 0.01}'
    assert script("tv.sh", folder / f"{ODD}.npy", folder / "out.npy", more)["lambda"] == 0.01
    assert maths.relative_error(np.load("out.npy"), disc) < 0.05


@pytest.mark.parametrize("method", ["tv", "tgv", "nlm"])
def test_denoise(script, daemon, folder, rng, method):
    clean = (maths.radii((48, 48)) < 14).astype(float)
    np.save(f"{ODD}.npy", clean + rng.normal(0, 0.1, clean.shape))
    script("denoise.sh", method, folder / f"{ODD}.npy", folder / "out.npy")
    assert daemon.get("/v1/jobs")["jobs"][-1]["op"] == f"denoise_{method}"
    assert np.std(np.load("out.npy") - clean) < 0.06


def test_csr_round_trip(script, rng):
    matrix = rng.normal(size=(6, 9)).astype(np.float32)
    np.save(f"{ODD}.npy", matrix)
    kept = np.abs(matrix) > 0.5
    told = script("csr.sh", f"{ODD}.npy", f"{ODD} 2.npy", "0.5")
    assert told == {"shape": [6, 9], "nnz": kept.sum()}
    np.testing.assert_array_equal(np.load(f"{ODD} 2.npy"), matrix * kept)
    assert script("csr.sh", f"{ODD}.npy", "all.npy")["nnz"] == 54
    assert "must not exist" in script("csr.sh", f"{ODD}.npy", "all.npy", status=1)
    assert "threshold" in script("csr.sh", f"{ODD}.npy", "none.npy", "much", status=1)
    assert "not a .npy" in script("csr.sh", SCRIPTS / "csr.sh", "none.npy", status=1)


def test_mistakes_are_explained(script):
    for name in "fbp.sh", "tv.sh", "denoise.sh", "csr.sh", "preview.sh":
        assert script(name, "one", status=2).startswith(f"Usage: {name}")
    assert "tv|tgv|nlm" in script("denoise.sh", "blur", "a.h5", "b.h5", status=2)
    assert "one JSON object" in script("tv.sh", "a.h5", "b.h5", "size=3", status=2)
    assert 'Did you mean "lambda"' in script("tv.sh", "a.h5", "b.h5", '{"lamda": 1}', status=1)
    assert script("tv.sh", "a.h5", "b.h5", status=1).startswith('error: There is no file "a.h5"')


def test_the_token_is_on_no_command_line(script, daemon, folder, monkeypatch):
    spy = folder / "curl"
    spy.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" >>arguments\nexec {shutil.which("curl")} "$@"')
    spy.chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    np.save("a.npy", np.eye(2))
    assert script("csr.sh", "a.npy", "b.npy")["nnz"] == 2
    monkeypatch.delenv("TOMOD_TOKEN")
    assert "token" in script("csr.sh", "a.npy", "c.npy", status=1)
    monkeypatch.setenv("TOMOD_TOKEN_FILE", str(daemon.root / "the token"))
    assert script("csr.sh", "a.npy", "c.npy")["nnz"] == 2
    arguments = (folder / "arguments").read_text()
    assert "/v1/ops/sparsify" in arguments and TOKEN not in arguments


def test_ctrl_c_cancels_the_job(script, daemon, folder):
    np.save("a.npy", np.eye(64))
    more = '{"center": 31, "lambda": 1, "iterations": 100000, "tolerance": 0, "size": 256}'
    # The script is waiting once it asks after the job, which this curl reports.
    (folder / "curl").write_text(
        f'#!/bin/sh\ncase "$*" in *wait=*) : >waiting ;; esac\nexec {shutil.which("curl")} "$@"'
    )
    (folder / "curl").chmod(0o755)
    process = subprocess.Popen(
        [SCRIPTS / "tv.sh", folder / "a.npy", folder / "b.npy", more],
        env=os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (folder / "waiting").exists() and process.poll() is None:
        time.sleep(0.02)
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(timeout=300) != 0
    last = daemon.get("/v1/jobs")["jobs"][-1]["id"]
    assert daemon.get(f"/v1/jobs/{last}?wait=300")["state"] == "cancelled"
