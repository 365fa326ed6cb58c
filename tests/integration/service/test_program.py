"""The daemon as a program: flags, the configuration file and the scripts."""

import os
import re
import subprocess

import numpy as np
import pytest

from tests.support.daemon import BINARY, CHECKOUT, Daemon


def execute(*command, **environment):
    return subprocess.run(
        command, capture_output=True, text=True, timeout=600, env=os.environ | environment
    )


def test_list_devices_and_choose_by_each_handle(daemon, tmp_path):
    device = daemon.get("/v1/device")
    line = next(
        s for s in execute(BINARY, "--list-devices").stdout.splitlines() if device["name"] in s
    )
    for handle in (*line.split()[:2], device["name"][2:12].upper()):
        with Daemon(tmp_path, "--device", handle) as other:
            assert other.get("/v1/device")["name"] == device["name"]


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--devise", "cpu"], 2, 'mean "device"'),
        (["--device-memory", "lots"], 2, "512M"),
        (["--fft", "fftw"], 2, "auto|clfft|vkfft"),
        (["--data-root", "/no/such/folder"], 2, "/no/such/folder"),
        (["--config", "/no/such.conf"], 2, "/no/such.conf"),
        (["--listen"], 2, "needs a value"),
        (["--listen", "8470"], 1, "HOST:PORT"),
        (["--listen", "0.0.0.0:0"], 1, "--token-file"),
        (["--listen", "127.0.0.1:0", "--device", "abacus"], 1, "abacus"),
        (["--token-file", "/dev/null"], 1, "one word"),
    ],
)
def test_bad_flags(flags, status, words):
    result = execute(BINARY, *flags)
    assert (result.returncode, result.stdout) == (status, "")
    assert words in result.stderr


def test_port_in_use(daemon):
    result = execute(BINARY, "--listen", f"127.0.0.1:{daemon.port}")
    assert result.returncode == 1
    assert "in use" in result.stderr


def test_configuration_file(tmp_path):
    config = tmp_path / "tomod.conf"
    config.write_bytes(
        b"\xef\xbb\xbf# note\r\ndevice_memory = 1.5G\r\nhost-memory=2G\r\nfft = vkfft\r\n"
    )
    with Daemon(tmp_path, "--host-memory", "64M", "--config", str(config)) as daemon:
        device = daemon.get("/v1/device")
    assert (device["device_memory"]["budget"], device["host_memory"]["budget"]) == (
        3 << 29,
        64 << 20,
    )
    assert device["fft"] == "vkfft"
    config.write_text("fft = auto\nmax-que = 3\n")
    assert 'line 2: There is no setting "max-que"' in execute(BINARY, "--config", config).stderr


def test_sample_configuration_shows_every_default():
    sample = dict(
        re.findall(r"^#([a-z-]+) = ?(.*)$", (CHECKOUT / "config/tomod.conf").read_text(), re.M)
    )
    entry = r"^  --([a-z-]+) \S+\n.*?(?: Default: (\S+)\.)?$"
    flags = dict(re.findall(entry, execute(BINARY, "--help").stdout, re.M))
    assert sample | {"config": ""} == flags


def test_several_data_roots(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
    with Daemon(tmp_path / "a", "--data-root", str(tmp_path / "b")) as daemon:
        daemon.run("phantom", output={"file": str(tmp_path / "b/one.npy")})
        daemon.run("copy", input={"file": "../b/one.npy"}, output={"file": "two.npy"})
    assert np.load(tmp_path / "a/two.npy").shape == (256, 256)


def test_script_reports_failure_and_keeps_odd_names(daemon):
    name = 'it\'s a "scan" $(x) \\n.h5'
    script = [CHECKOUT / "clients/curl/fbp.sh", name, f"from {name}"]
    result = execute(*script, TOMOD_URL=daemon.url)
    assert result.returncode == 1
    assert result.stderr.startswith(f'error: There is no file "{name}"')
    daemon.run("simulate_scan", shape=[40, 2, 32], output={"file": name})
    assert execute(*script, TOMOD_URL=daemon.url).returncode == 0
    assert (daemon.root / f"from {name}").exists()
