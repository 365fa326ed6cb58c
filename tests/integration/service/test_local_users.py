"""A daemon without a token serves only its own user and root."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
import tomod

from tests.support.daemon import BINARY, Daemon, write_token
from tests.support.preload import preloading
from tests.support.tomo import Tomo, eventually

OWNER, STRANGER, NOBODY = 61001, 61002, 65534
FIN_WAIT_2, CLOSE_WAIT = "05", "08"  # as /proc/net/tcp shows them

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="NOT ROOT, so there is only one user")


def can_run(*command):
    return subprocess.run([*command, "true"], capture_output=True).returncode == 0


def as_user(user):
    """The capability lets the user reach the checkout and the test's files."""
    ids = f"--reuid={user}", f"--regid={user}", "--clear-groups"
    return ["setpriv", *ids, "--inh-caps=+dac_override", "--ambient-caps=+dac_override"]


@contextlib.contextmanager
def daemon_of(user, *flags, under=()):
    with tempfile.TemporaryDirectory() as home:
        os.chown(home, user, user)
        command = ["env", f"XDG_CACHE_HOME={home}", *under, *as_user(user)]
        with Daemon(Path(home), *flags, under=command) as daemon:
            yield daemon


@contextlib.contextmanager
def acting_as(user):
    """A socket belongs to the effective user who made it."""
    os.seteuid(user)
    try:
        yield
    finally:
        os.seteuid(0)


def connect(daemon, user, host="127.0.0.1"):
    with acting_as(user):
        client = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    client.connect((host, daemon.port))
    return client


def ask(daemon, user, host="127.0.0.1", path="/v1/files", **headers):
    with contextlib.closing(daemon.connect()) as connection:
        connection.sock = connect(daemon, user, host)
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, json.loads(response.read())


@pytest.fixture(params=["sock_diag", "proc"])
def lookup(request, tmp_path):
    """A command under which the daemon has only that way to find a socket's user."""
    if request.param == "proc":
        return without_netlink(tmp_path)
    return without_tables()


def without_netlink(folder):
    return preloading(
        folder,
        """
        #include <sys/socket.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int socket(int family, int type, int protocol) {
            return syscall(SYS_socket, family == AF_NETLINK ? AF_MAX : family, type, protocol);
        }
        """,
    )


def without_tables():
    command = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs none /proc/$$/net && exec "$@"',
        "-",
    ]
    if not can_run(*command):
        pytest.skip("NO MOUNT NAMESPACES")
    return command


@pytest.mark.parametrize(
    ("address", "hosts"),
    [("127.0.0.1", ["127.0.0.1", "::ffff:127.0.0.1"]), ("[::1]", ["::1"])],
    ids=["IPv4", "IPv6"],
)
def test_only_the_owner_and_root_are_served(lookup, address, hosts):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        if not (hosts := [host for host in hosts if ":" not in host]):
            pytest.skip("NO IPv6")
    with daemon_of(OWNER, f"--listen={address}:0", under=lookup) as daemon:
        for host in hosts:
            assert [ask(daemon, user, host)[0] for user in (OWNER, 0, STRANGER)] == [200, 200, 403]
            assert ask(daemon, STRANGER, host, "/v1/health")[0] == 200


def test_a_closed_socket_does_not_pass_for_roots(lookup):
    """The daemon is held still, so that it meets each request only after its client has gone."""
    request = b'POST /v1/ops/phantom HTTP/1.1\r\nContent-Length: 15\r\n\r\n{"output": "a"}'
    with daemon_of(OWNER, under=lookup) as daemon:
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            os.waitid(os.P_PID, daemon.process.pid, os.WSTOPPED)
            with connect(daemon, STRANGER) as client:
                client.sendall(request)
                port = client.getsockname()[1]
            eventually(lambda: FIN_WAIT_2 in socket_states(port))
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        daemon.get("/v1/health")
        eventually(lambda: CLOSE_WAIT not in socket_states(daemon.port))
        assert daemon.get("/v1/jobs")["jobs"] == []


def socket_states(port):
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    return {row[3] for row in rows if row[1].endswith(f":{port:04X}")}


def test_where_the_user_cannot_be_found_nobody_is_served(tmp_path):
    with daemon_of(OWNER, under=without_tables() + without_netlink(tmp_path)) as daemon:
        status, reply = ask(daemon, OWNER)
    assert status == 403 and "/proc/net/tcp" in reply["error"]["message"]


def test_unmapped_users_do_not_pass_for_nobody(tmp_path):
    with daemon_of(NOBODY) as daemon:
        assert [ask(daemon, user)[0] for user in (NOBODY, STRANGER)] == [200, 403]
    namespace = ["unshare", f"--map-user={NOBODY}"]
    if not can_run(*namespace):
        pytest.skip("NO USER NAMESPACES")
    with Daemon(tmp_path, under=namespace) as daemon:
        status, reply = ask(daemon, STRANGER)
    assert status == 403 and "user namespace" in reply["error"]["message"]


def test_each_way_in_that_the_refusal_names_works(daemon, tmp_path):
    with acting_as(STRANGER), pytest.raises(tomod.TomodError) as refusal:
        tomod.Client(daemon.url)
    assert refusal.value.code == "foreign_user"
    tomo = Tomo(tmp_path, "setpriv")
    stranger = *as_user(STRANGER)[1:], Path(BINARY).with_name("tomo")
    result = tomo.attempt(*stranger, "jobs", "--server", daemon.url)
    assert (result.returncode, result.stderr) == (6, f"tomo: {refusal.value}\n")
    assert "--token-file" in result.stderr and "--local-users all" in result.stderr

    with daemon_of(OWNER, "--local-users", "all") as shared:
        assert ask(shared, STRANGER)[0] == 200
    write_token(tmp_path / "token", "s3cret")
    with Daemon(tmp_path, "--local-users=all", f"--token-file={tmp_path}/token") as guarded:
        assert ask(guarded, STRANGER, Authorization="Bearer s3cret")[0] == 200
        assert ask(guarded, 0)[0] == 401
