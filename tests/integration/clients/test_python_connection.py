"""Reaching the daemon: tokens, https, broken connections, and servers that are something else."""

import json
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import tomod

from tests.support.daemon import CHECKOUT, Daemon, npy_bytes, write_token
from tests.support.tls import make_certificate


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in "TOMOD_URL", "TOMOD_TOKEN", "TOMOD_TOKEN_FILE", "TOMOD_CA_FILE":
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    write_token(root / "token", "sesame\n")
    flags = "--token-file", str(root / "token"), "--idle-seconds=1", "--host-memory=128M"
    with Daemon(root, *flags, "--device-memory=128M") as running:
        yield running


@contextmanager
def stand_in(replies, tls=None):
    """Serves fixed replies by the start of the path. A pair is a body and its claimed length."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = next(reply for start, reply in replies.items() if self.path.startswith(start))
            body = json.dumps(reply).encode() if isinstance(reply, dict) else reply
            body, length = body if isinstance(body, tuple) else (body, len(body))
            self.send_response(200)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_the_token_comes_from_arguments_before_the_environment(guarded, monkeypatch):
    def is_let_in(**arguments):
        try:
            return tomod.Client(**arguments).arrays() == []
        except tomod.TomodError as error:
            assert error.code == "unauthorized" and "TOMOD_TOKEN" in str(error)
            return False

    monkeypatch.setenv("TOMOD_URL", guarded.url.removeprefix("http://") + "/")
    assert not is_let_in()
    monkeypatch.setenv("TOMOD_TOKEN_FILE", str(guarded.root / "token"))
    assert is_let_in()
    monkeypatch.setenv("TOMOD_TOKEN", "wrong")
    assert not is_let_in()
    assert is_let_in(token="sesame") and is_let_in(token_file=guarded.root / "token")
    with pytest.raises(ValueError, match="one word") as raised:
        tomod.Client(token="open\nsesame")
    assert "sesame" not in str(raised.value)


def test_a_connection_is_kept_and_replaced_after_the_idle_timeout(guarded, monkeypatch):
    opened, connect = [], socket.create_connection
    monkeypatch.setattr(
        socket, "create_connection", lambda *args: opened.append(connect(*args)) or opened[-1]
    )
    with tomod.Client(guarded.url, token="sesame") as client:
        for use in lambda: client.put([1, 2], "a"), lambda: client.copy("a", output="a"):
            assert opened[-1].recv(1, socket.MSG_PEEK) == b""  # until the daemon hangs up
            assert np.asarray(use()).tolist() == [1, 2]
        client.free("a")
    assert 3 <= len(opened) < 8  # of ten requests


def test_a_large_upload_that_is_refused_says_why(guarded):
    with tomod.Client(guarded.url, token="sesame") as client:
        with pytest.raises(tomod.TomodError) as raised:
            client.put(np.broadcast_to(np.float32(1), (2**26 + 2**20,)), "a" * 200)
        assert "128" in str(raised.value) and client.arrays() == []


def test_no_daemon(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(tomod.UnreachableError, match=f"No daemon answers at {url}"):
            tomod.Client(url)
    for reply in b"<html>", {"other": 1}:
        with stand_in({"/": reply}) as url, pytest.raises(ConnectionError, match="is not tomod"):
            tomod.Client(url)
    with pytest.raises(ValueError, match="not a daemon's URL"):
        tomod.Client("ftp://127.0.0.1")


def test_a_download_that_is_cut_short_is_an_error():
    whole = npy_bytes(np.ones(100, np.float32))
    replies = {
        "/v1/ops": {"ops": []},
        "/v1/arrays/a/data": (whole[:-40], len(whole)),
        "/v1/arrays/a": {"shape": [100], "dtype": "float32"},
    }
    with stand_in(replies) as url, pytest.raises(tomod.UnreachableError, match="40 bytes early"):
        np.asarray(tomod.Client(url).get("a"))


def test_both_clients_trust_the_named_authority_and_know_no_op_beforehand(tmp_path, monkeypatch):
    certificate, key = make_certificate(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    op = {"name": "novel", "summary": "", "gives": "", "params": []}
    job = {"id": "1", "op": "novel", "state": "done", "result": {"answer": 42}, "warnings": []}
    with stand_in({"/v1/ops/": job, "/v1/ops": {"ops": [op]}, "/v1/jobs": job}, tls) as url:
        monkeypatch.setenv("TOMOD_URL", url)
        script = [CHECKOUT / "clients/curl/fbp.sh", "a.h5", "b.h5"]
        with pytest.raises(tomod.UnreachableError, match=r"not trusted.*TOMOD_CA_FILE"):
            tomod.Client()
        assert b"certificate" in subprocess.run(script, capture_output=True).stderr
        assert tomod.Client(ca_file=certificate).novel() == {"answer": 42}
        monkeypatch.setenv("TOMOD_CA_FILE", str(certificate))
        assert tomod.Client().novel() == {"answer": 42}
        assert json.loads(subprocess.check_output(script)) == {"answer": 42}
        with pytest.raises(ValueError, match="missing"):
            tomod.Client(ca_file=tmp_path / "missing")
