"""Clients that wait for a journaled job ride out a restart of the daemon."""

import json
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from tests.support.daemon import CHECKOUT, Daemon
from tests.support.jobs import start_long_job
from tests.support.tomo import TOMO, clean_environment, eventually

RUN_OP = f'. "{CHECKOUT}/clients/curl/common.sh"; run_op stats \'{{"input": "held"}}\''
CLIENTS = {
    "tomo": [TOMO, "--json", "stats", "@held"],
    "python": [sys.executable, "-c", "import tomod; print(tomod.Client().stats('held'))"],
    "curl": ["sh", "-c", RUN_OP],
}


@pytest.fixture
def start_client():
    with ExitStack() as stack:

        def start(command, url, **variables):
            variables |= {"TOMOD_URL": url, "PYTHONPATH": str(CHECKOUT / "clients/python")}
            client = subprocess.Popen(
                command,
                env=clean_environment(**variables),
                text=True,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
            stack.enter_context(client)
            stack.callback(client.kill)
            return client

        yield start


def test_clients_wait_for_the_next_daemon_unless_they_are_interrupted(tmp_path, start_client):
    (root := tmp_path / "data").mkdir()
    np.save(root / "in.npy", np.full(3, 1234.0))
    flags = [f"--state-dir={tmp_path / 'state'}"]
    with Daemon(root, *flags) as first:
        blocker = start_long_job(first, "held")
        first.submit("copy", input={"file": "in.npy"}, output="held")
        patient = [start_client(command, first.url) for command in CLIENTS.values()]
        interrupted = [start_client(CLIENTS[name], first.url) for name in ("tomo", "python")]
        eventually(lambda: len(first.get("/v1/jobs")["jobs"]) == 7)
    for client in patient + interrupted:
        assert "The daemon is away" in client.stderr.readline()
    for client in interrupted:
        client.send_signal(signal.SIGINT)
        assert "is not cancelled" in client.stderr.read()
    with Daemon(root, *flags, f"--listen=127.0.0.1:{first.port}") as second:
        second.cancel(blocker)
        for client in patient:
            assert "1234" in client.stdout.read()
            assert (client.stderr.read(), client.wait()) == ("", 0)
        assert len(second.get("/v1/jobs")["jobs"]) == 7


@pytest.mark.parametrize("name", CLIENTS)
@pytest.mark.parametrize("fate", ["journaled", "not journaled", "unanswered"])
def test_clients_give_up_and_never_send_a_job_twice(daemon, start_client, name, fate):
    ops, posts = daemon.get("/v1/ops"), []
    job = {"id": "j1", "op": "stats", "state": "queued", "params": {}}

    class Proxy(BaseHTTPRequestHandler):
        """It loses its daemon as the job is sent."""

        protocol_version = "HTTP/1.1"

        def answer(self, status, value):
            body = json.dumps(value).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self):
            self.answer(*(502, {"error": "Bad gateway"}) if posts else (200, ops))

        def do_POST(self):
            posts.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.close_connection = fate == "unanswered"
            if not self.close_connection:
                self.answer(202, job | {"journaled": fate == "journaled"})

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        try:
            url = f"http://127.0.0.1:{proxy.server_port}"
            client = start_client(CLIENTS[name], url, TOMOD_RESTART_SECONDS="0")
            said = "".join(client.communicate(timeout=120))
        finally:
            proxy.shutdown()
    assert client.returncode != 0 and len(posts) == 1
    assert ("Follow it" in said and "j1" in said) == (fate == "journaled"), said
    assert ("may have been accepted" in said) == (fate == "unanswered" and name != "curl")
