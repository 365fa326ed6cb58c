"""The configuration file and the token's file: each is read rightly, or the start is refused."""

import subprocess

import pytest
import tomod

from tests.support.daemon import BINARY, Daemon, write_token
from tests.support.preload import preloading
from tests.support.tls import make_certificate
from tests.support.tomo import TOMO, Tomo

TOKEN = "0123456789abcdef"


def refusal(folder, *flags):
    """No device has that name, so a start that gets too far still ends."""
    command = [BINARY, "--listen=127.0.0.1:0", "--device=abacus", *flags]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert result.returncode in (1, 2) and result.stdout == ""
    return result.stderr


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_every_line_counts_however_it_is_written(tmp_path, line_end):
    for name in ("run #3", "a # b"):
        (tmp_path / name).mkdir()
    lines = [
        "\ufeff# " + "a long comment " * 100,
        "fft = VkFFT # faster",
        f'  token-file = "{write_token(tmp_path / "a ; b", TOKEN)}"  # indented',
        "",
        "\t; another comment",
        "sync_outputs=TRUE",
        f"data-root = {tmp_path}/{'./' * 200}run #3",
        f"data-root = '{tmp_path}/a # b'",
        "\thost-memory = 1.5G\t; no line end follows",
    ]
    (tmp_path / "conf").write_bytes(line_end.join(lines).encode())
    # Without the --data-root that Daemon adds, which would replace those of the file.
    under = ["sh", "-c", 'tomod=$1; shift 5; exec "$tomod" --listen=127.0.0.1:0 "$@"', "-"]
    with Daemon(tmp_path, f"--config={tmp_path}/conf", under=under) as daemon:
        assert daemon.request("GET", "/v1/device").status == 401
        daemon.headers = {"Authorization": f"Bearer {TOKEN}"}
        device = daemon.get("/v1/device")
        assert (device["fft"], device["host_memory"]["budget"]) == ("vkfft", 3 << 29)
        assert daemon.get("/v1/files")["roots"] == [f"{tmp_path}/run #3", f"{tmp_path}/a # b"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (b"fft = auto\r\n\r\ntoken-file token", "line 3: Write name = value"),
        (b"fft = auto\r[unused]\r", "line 2: The file has no sections"),
        (b"token-file =\n", "line 1: token-file needs a value"),
        (b"token-file = # later\n", "line 1: token-file needs a value"),
        (b'token-file = ""\n', "line 1: token-file needs a value"),
        (b'token-file = "a\n', "line 1: A quoted value"),
        (b'token-file = "a" b\n', "line 1: A quoted value"),
        (b"token-file = a\ntoken_file = b\n", "line 2: token-file is set twice"),
        (b"#\n# \0\ntoken-file = a\n", "line 2: There is a NUL"),
        ("# note\ntoken-file = a\n".encode("utf-16"), "line 1: There is a NUL byte, as in UTF-16"),
        (b"token-file = " + b"a" * 5000, "line 1: token-file must be under 4096 characters"),
        (b"sync-outputs = maybe", "line 1: sync-outputs must be false|true"),
        (b"\n" * (1 << 20) + b"token-file = a", "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_line_that_is_not_understood_stops_the_start(tmp_path, text, said):
    (tmp_path / "conf").write_bytes(text)
    assert said in refusal(tmp_path, "--config=conf")


def test_a_mistaken_flag_does_not_drop_the_token(tmp_path):
    assert "Is a directory" in refusal(tmp_path, "--config", tmp_path)
    assert "needs a value" in refusal(tmp_path, "--token-file", "")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (TOKEN.encode("utf-16"), "UTF-16"),
        (TOKEN.encode("utf-16-le"), "UTF-16"),
        (TOKEN.encode("utf-8-sig"), "byte order mark"),
        (f"{TOKEN}\rsecond".encode(), "one word"),
        (b"\r\n", "one word"),
    ],
)
def test_no_program_takes_a_part_of_a_token(daemon, tmp_path, content, said):
    write_token(tmp_path / "token", "").write_bytes(content)
    result = Tomo(tmp_path).attempt("jobs", "--server", daemon.url, "--token-file", "token")
    assert result.returncode == 4
    with pytest.raises(ValueError) as raised:
        tomod.Client(daemon.url, token_file=tmp_path / "token")
    for message in refusal(tmp_path, "--token-file=token"), result.stderr, str(raised.value):
        assert said in message and TOKEN not in message


def test_tomo_does_not_cut_the_token_in_its_environment(daemon, tmp_path):
    result = Tomo(tmp_path, TOMOD_URL=daemon.url, TOMOD_TOKEN="two words").attempt("jobs")
    assert result.returncode == 4 and "TOMOD_TOKEN must hold one word" in result.stderr


def test_a_secret_that_is_open_to_all_stops_the_start(tmp_path):
    token = write_token(tmp_path / "token", TOKEN)
    certificate, key = make_certificate(tmp_path)
    flags = f"--token-file={token}", f"--tls-certificate={certificate}", f"--tls-key={key}"
    for secret in token, key:
        for mode in 0o644, 0o602:
            secret.chmod(mode)
            assert f"chmod o= {secret}" in refusal(tmp_path, *flags)
        secret.chmod(0o640)
    with Daemon(tmp_path, *flags) as daemon:
        assert daemon.url.startswith("https://")


@pytest.mark.parametrize(
    ("flags", "syncs"),
    [
        ([], True),
        (["--sync-outputs=false", "--sync-outputs"], True),
        (["--sync-outputs", "False"], False),
    ],
)
def test_outputs_are_synced_unless_that_is_switched_off(tmp_path, flags, syncs):
    spy = preloading(
        tmp_path,
        """
        #include <fcntl.h>
        #include <stdio.h>
        #include <string.h>
        #include <unistd.h>
        int fsync(int file) { // the driver syncs files of its own, elsewhere
            char link[40], path[4096] = "";
            sprintf(link, "/proc/self/fd/%d", file);
            readlink(link, path, sizeof path - 1);
            return strstr(path, FOLDER) ? close(creat(FOLDER "/synced", 0600)) : 0;
        }
        int fdatasync(int file) { return fsync(file); }
        """,
    )
    with Daemon(tmp_path, *flags, under=spy) as daemon:
        daemon.run("phantom", shape=[4, 4], output={"file": "a.npy"})
    assert (tmp_path / "synced").exists() == syncs
    (tmp_path / "synced").unlink(missing_ok=True)
    Tomo(tmp_path, spy[0]).text(*spy[1:], TOMO, "copy", *flags, "a.npy", "-o", "b.npy")
    assert (tmp_path / "synced").exists() == syncs
