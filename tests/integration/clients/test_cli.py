"""tomo, with a private daemon and with a named one."""

import contextlib
import json
import os
import pty
import re
import signal
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support.daemon import CHECKOUT, Daemon, write_token
from tests.support.maths import relative_error
from tests.support.tomo import TOMO, Tomo, clean_environment, eventually

ENDLESS = ["--iterations", 100000, "--tolerance", 0]


@pytest.fixture
def tomo(daemon, folder):
    client = Tomo(folder, TOMOD_URL=daemon.url, http_proxy="http://127.0.0.1:1")
    client.text("simulate_scan", "-o", "scan.h5", "--shape", "60,4,48", "--center", 25.5)
    return client


@pytest.fixture
def alone(tomo):
    return Tomo(tomo.folder)


def children_of(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1].startswith("Z")
    except OSError:
        return True


@pytest.mark.parametrize("name", ["dent é $(x) 'a' \"b\" [1].h5", os.fsdecode(b"latin \xe9.h5")])
def test_a_private_daemon_takes_paths_from_the_working_directory(daemon, alone, name):
    expected = daemon.compute("fbp", input={"file": str(alone.folder / "scan.h5")})
    (alone.folder / "scan.h5").rename(alone.folder / name)
    alone.folder /= "below"
    alone.folder.mkdir()
    result = alone.attempt("fbp", f"../{name}", "-o", f"new/{name}")
    assert (result.returncode, result.stderr) == (0, "")
    assert float(re.search(r"^center: (.*)$", result.stdout, re.M)[1]) == pytest.approx(
        25.5, abs=0.2
    )
    assert relative_error(alone.volume(f"new/{name}"), expected) < 1e-5


def test_words_become_parameters(tomo):
    (tomo.folder / "angles.txt").write_text("\n".join(str(3 * k) for k in range(60)))
    job = tomo.json(
        *("fbp", "--select", ":,1:3", "--no-mask", "--zingers", "scan.h5", "--center=24,25.5"),
        *("--size", "[20, 30]", "--rows", "-2:", "--angles", "angles.txt", "--angle-unit", "deg"),
        *("--paganin.delta_beta", ".5", "--paganin.energy_kev", 20, "--paganin.distance_mm", 9),
        *("--pixel_size_um", 1, "--minus_log", "true", "--dtype", "uint8", "--range", "-1,1e3"),
        *("--overwrite", "-o", "slices/"),
    )
    expected = {
        "input": {"file": f"{tomo.folder}/scan.h5", "select": ":,1:3"},
        "output": {
            "file": f"{tomo.folder}/slices/",
            "dtype": "uint8",
            "range": [-1, 1000],
            "overwrite": True,
        },
        "angles": {"file": f"{tomo.folder}/angles.txt"},
        "paganin": {"delta_beta": 0.5, "energy_kev": 20, "distance_mm": 9},
        **{"mask": False, "zingers": True, "minus_log": True},
        **{"center": [24, 25.5], "size": [20, 30], "rows": "-2:"},
    }
    assert {name: job["params"][name] for name in expected} == expected


def test_a_parameters_own_word_names_no_file_and_no_array(daemon, tomo, alone):
    tomo.text("simulate_scan", "-o", "wide.h5", "--shape", "60,2,96")
    (tomo.folder / "auto").write_text("0 0\n" * 60)
    daemon.upload("auto", np.zeros((60, 2), "f4"))
    meant = {"./auto": {"file": f"{tomo.folder}/./auto"}, "@auto": {"array": "auto"}}
    for word, value in ({"auto": "auto", "none": "none"} | meant).items():
        assert tomo.json("fbp", "wide.h5", "--shifts", word)["request"]["shifts"] == value
    daemon.delete("auto")
    assert "jitter" in alone.text("fbp", "wide.h5", "--shifts", "auto", "-o", "aligned.h5")


def test_arrays_go_up_through_ops_and_down(tomo, rng):
    values = rng.random((3, 5, 7), "f4")
    np.save(tomo.folder / "a.npy", values)
    tomo.text("put", "cli_a", "a.npy")
    tomo.text(
        *("evaluate", "@cli_a", "--select", "1", "--expression", "-x + 2 * b", "-o", "@cli_b"),
        *("--inputs.b.select", "0", "--inputs.b", "a.npy"),
    )
    assert re.search(r"^cli_b +dense +float32 .* \[5, 7\]$", tomo.text("arrays"), re.M)
    tomo.text("get", "cli_b", "-o", "b.npy", "--select", "::2")
    np.testing.assert_allclose(
        np.load(tomo.folder / "b.npy"), (2 * values[0] - values[1])[::2], atol=1e-6
    )
    assert tomo.attempt("get", "cli_a", "-o", "b.npy").returncode == 5
    tomo.text("get", "@cli_a", "-o", "a.png", "--axis", 2, "--min=0", "--max=1")
    np.testing.assert_allclose(Image.open(tomo.folder / "a.png"), 255 * values[:, :, 3], atol=1)
    stats = tomo.json("stats", "@cli_a", "--percentiles", 50)["result"]
    assert stats["percentiles"] == pytest.approx([np.median(values)])
    tomo.text("free", "cli_a", "cli_b")
    assert tomo.attempt("get", "cli_a", "-o", "b.npy", "--overwrite").returncode == 3
    assert np.load(tomo.folder / "b.npy").shape == (3, 7) and not list(tomo.folder.glob(".*"))


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("fpb scan.h5", 2, 'mean "fbp"'),
        ("fbp scan.h5 --centre 3", 2, "mean --center"),
        ("fbp scan.h5 --center", 2, "needs a value"),
        ("fbp scan.h5 --center 1 --center 2", 2, "second center"),
        ("fbp scan.h5 v.h5", 2, "-o"),
        ("fbp scan.h5 --binning many", 2, "binning"),
        ("fbp scan.h5 -o @v --dtype uint8", 2, "no file"),
        ("fbp scan.h5 --device cpu", 2, "private daemon"),
        ("fbp scan.h5 --pixel-mm 0.2", 2, "--cone.pixel_mm?"),
        ("fbp --half_acquisition auto absent.h5 --direction -1", 3, "absent.h5"),
        ("fbp scan.h5 -o @v --slurm 2", 2, "file"),
        ("median scan.h5 -o v.h5 --slurm 2", 2, "reconstructions"),
        ("fbp absent.h5", 3, "absent.h5"),
        ("wait absent", 3, "no job"),
        ("fbp scan.h5 --rows 9:", 4, "rows: "),
        ("phantom -o scan.h5", 5, "--overwrite"),
        ("fbp ../../outside.h5", 6, "data roots"),
        ("phantom --shape 16000,16000,16000", 7, "memory"),
    ],
)
def test_failures(tomo, words, status, said):
    result = tomo.attempt(*words.split(), "--json")
    assert result.returncode == status and said in result.stderr, result.stderr
    assert json.loads(result.stdout)["error"]["message"] in result.stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("fbp scan.h5", "-o"),
        ("fbp @a -o v.h5", "--server"),
        ("fbp scan.h5 -o v.h5 --detach", "--server"),
        ("jobs", "--server"),
        ("device --host-memory lots", "512M"),
    ],
)
def test_what_a_private_daemon_cannot_do_is_refused(alone, words, said):
    result = alone.attempt(*words.split())
    assert result.returncode == 2 and said in result.stderr


def test_no_daemon_answers(alone):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
    result = alone.attempt("jobs", "--server", address)
    assert result.returncode == 8 and address in result.stderr


def test_warnings_go_to_standard_error(tomo):
    result = tomo.attempt(
        "fbp", "scan.h5", "--center", 90, "--half_acquisition", "false", "--quiet", "-o", "v.npy"
    )
    assert (result.returncode, result.stdout) == (0, "")
    assert result.stderr.startswith("tomo: warning: The centre is off the detector")


def test_token(tmp_path):
    write_token(tmp_path / "token", "secret\n")
    with Daemon(tmp_path, "--token-file", str(tmp_path / "token")) as daemon:
        tomo = Tomo(tmp_path, TOMOD_URL=daemon.url + "/")
        assert tomo.attempt("jobs").returncode == 6
        assert tomo.json("jobs", "--token-file", "token") == {"jobs": []}
        for variable in ({"TOMOD_TOKEN": "secret"}, {"TOMOD_TOKEN_FILE": "token"}):
            assert Tomo(tmp_path, **variable).text("arrays", "--server", daemon.url) == ""


def test_jobs_are_detached_listed_awaited_and_cancelled(tomo):
    endless = tomo.text("sirt", "scan.h5", *ENDLESS, "--detach", "-o", "never.h5").strip()
    next_one = tomo.text("fbp", "scan.h5", "-o", "never.h5", "--detach").strip()
    assert re.search(rf"^{next_one} +fbp +queued .*never\.h5$", tomo.text("jobs"), re.M)
    assert "cancelled" in tomo.text("cancel", endless)
    assert tomo.json("wait", next_one)["result"]["shape"] == [4, 48, 48]
    assert tomo.attempt("wait", endless).returncode == 130


@pytest.mark.parametrize("client", ["tomo", "alone"])
def test_a_terminal_shows_the_time_left_and_an_interrupt_cancels(daemon, request, client):
    tomo = request.getfixturevalue(client)
    ours, theirs = pty.openpty()
    with tomo.start("sirt", "scan.h5", "-o", "never.h5", *ENDLESS, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while not re.search(rb"sirt \[[#-]{40}\] +\d+% +[\d:]+ left", shown):
            shown += os.read(ours, 4096)
        helpers = children_of(process)
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):
            while more := os.read(ours, 4096):
                shown += more
        assert process.wait(120) == 130
    os.close(ours)
    assert b"was cancelled" in shown and os.listdir(tomo.folder) == ["scan.h5"]
    assert len(helpers) == (client == "alone") and all(map(has_ended, helpers))
    assert all(job["state"] != "running" for job in daemon.get("/v1/jobs")["jobs"])


@pytest.mark.parametrize("victim", ["tomo", "tomod"])
def test_neither_outlives_the_other(alone, victim):
    with alone.start("sirt", "scan.h5", "-o", "never.h5", *ENDLESS) as process:
        eventually(lambda: list(alone.folder.glob(".tomod-*")))
        (private,) = children_of(process)
        os.kill(process.pid if victim == "tomo" else int(private), signal.SIGKILL)
        messages = process.communicate(timeout=120)[1]
    eventually(lambda: has_ended(private))
    assert victim == "tomo" or (process.returncode == 8 and "killed" in messages)
    assert not (alone.folder / "never.h5").exists()


def test_help_shows_every_parameter_of_every_op(daemon, alone):
    ops = daemon.get("/v1/ops")["ops"]
    assert alone.json("ops") == ops
    for op in ops:
        text = alone.text(op["name"], "--help")
        names = {param["name"] for param in op["params"]} - {"input", "output"}
        assert all(f"  --{name} " in text for name in names) and "(null)" not in text


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("denoise_t", ["denoise_tv", "denoise_tgv"]),
        ("fbp scan.h5 --fi", ["--filter"]),
        ("fbp --paganin.d", ["--paganin.delta_beta", "--paganin.distance_mm"]),
        ("fbp a.h5 b.h5 --skip-d", ["--skip-done"]),
        ("fbp --filter ha", ["hamming", "hann"]),
        ("fbp --dtype u", ["uint8", "uint16"]),
        ("fbp --direction -", ["-1"]),
        ("fbp --laminography_deg a", ["auto"]),
        ("fbp --shifts n", ["none"]),
        ("fbp sc", []),
    ],
)
def test_completion(line, offers):
    script = '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _tomo; echo "${COMPREPLY[@]}"'
    command = ["bash", "-c", script, CHECKOUT / "clients/cli/completion.bash", TOMO, *line.split()]
    assert subprocess.check_output(command, text=True, env=clean_environment()).split() == offers


def test_no_control_character_reaches_the_log_or_the_terminal(daemon, tomo):
    controls = "\x1b\x7f\x85\x9b"
    name = f"é€{controls}" + os.fsdecode(b"\x9b.h5")
    missing = tomo.attempt("copy", name, "-o", "copy.h5")
    assert "é€????\uef9b.h5" in missing.stderr
    assert "é€      \uef9b.h5" in daemon.log()
    assert "a????\uef9b.npy" in tomo.attempt("put", "a", f"a{name[2:-3]}.npy").stderr
    output = f"{controls}.npy"
    assert "/????.npy" in tomo.text("phantom", "-o", output)
    printed = tomo.text("phantom", "-o", output, "--overwrite", "--json")
    assert printed.strip().isprintable()
    assert json.loads(printed)["result"]["output"]["file"].endswith(output)
