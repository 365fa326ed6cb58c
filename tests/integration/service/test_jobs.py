import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.daemon import Daemon, npy_bytes
from tests.support.jobs import VOLUME, start_long_job
from tests.support.tomo import eventually


def test_life_of_a_job(daemon):
    reply = daemon.request("POST", "/v1/ops/phantom", b"", **{"Content-Type": "text/plain"})
    assert (reply.status, reply.headers["Location"]) == (202, f"/v1/jobs/{reply.json['id']}")
    job = daemon.get(reply.headers["Location"] + "?wait=600")
    name = job["params"]["output"]
    assert (job["op"], job["state"], job["progress"], job["warnings"]) == ("phantom", "done", 1, [])
    assert job["params"] == {
        "output": name,
        "shape": [256, 256],
        "noise": 0,
        "kind": "shepp-logan",
        "seed": 0,
    }
    assert job["result"] == {"output": name, "shape": [256, 256], "dtype": "float32"}
    assert set(job["timing"]) == {"queued_s", "read_s", "compute_s", "write_s", "total_s"}
    assert 0 < job["timing"]["compute_s"] <= job["timing"]["total_s"]
    assert daemon.download(name).shape == (256, 256)
    assert daemon.get("/v1/jobs")["jobs"][-1] == job
    assert daemon.request("DELETE", f"/v1/jobs/{job['id']}").json == job


def test_a_failed_job_reads_as_200(daemon):
    job = daemon.get(f"/v1/jobs/{daemon.submit('copy', input={'file': 'absent.h5'})}?wait=600")
    assert (job["state"], job["result"], job["error"]["code"]) == ("failed", None, "no_such_file")


def test_queue_binds_names_and_cancels(daemon, folder):
    long_job = start_long_job(daemon, "second")
    daemon.submit("copy", input="second", output={"file": str(folder / "never.h5")})
    daemon.upload("first", np.full(VOLUME, 1))
    daemon.upload("stale", np.full(VOLUME, 9))
    daemon.submit("copy", input="first", output="second")
    chained = daemon.submit("copy", input="second", output="third")
    daemon.upload("first", np.full(VOLUME, 2))
    dropped = daemon.submit("copy", input="second", output="stale")
    orphan = daemon.submit("copy", input="stale")
    assert daemon.attempt("copy", input="second", wait=0.05).status == 202

    assert daemon.request("DELETE", f"/v1/jobs/{dropped}").json["state"] == "cancelled"
    assert daemon.get(f"/v1/jobs/{long_job}")["state"] == "running"
    assert daemon.get("/v1/health")["status"] == "ok"
    cancelled = daemon.request("DELETE", f"/v1/jobs/{long_job}?wait=600").json
    assert cancelled["state"] == "cancelled"
    assert cancelled["progress"] < 1

    assert (
        "failed or was cancelled" in daemon.get(f"/v1/jobs/{orphan}?wait=600")["error"]["message"]
    )
    assert daemon.job(chained, 600)["state"] == "done"
    assert (daemon.download("third") == 1).all()
    assert (daemon.download("stale") == 9).all()
    assert os.listdir(folder) == []


def test_neither_an_upload_nor_a_result_is_lost_under_a_shared_name(daemon, refused):
    def upload():
        return daemon.request("PUT", "/v1/arrays/shared", npy_bytes(np.full(VOLUME, 2)))

    daemon.upload("shared", np.full(VOLUME, 1))
    long_job = start_long_job(daemon, "held")
    daemon.submit("copy", input="shared", output="held")  # which the writer must not pass
    writer = daemon.submit("evaluate", input="shared", expression="x + 4", output="shared")
    refused(upload(), 409, "would_overwrite", None, "unfinished job")
    assert (daemon.download("shared") == 1).all()
    daemon.delete("shared")
    daemon.cancel(long_job)
    assert daemon.job(writer, 600)["state"] == "done"
    assert (daemon.download("shared") == 5).all()
    assert upload().status == 200
    assert (daemon.download("shared") == 2).all()


def test_limits_on_queue_and_history(tmp_path, refused):
    with Daemon(tmp_path, "--max-queue=2", "--max-history=2") as daemon:
        long_job = start_long_job(daemon, "held")
        waiting = [daemon.submit("phantom", output="held") for _ in range(2)]
        refused(daemon.attempt("phantom"), 429, "queue_full", None)
        daemon.request("DELETE", f"/v1/jobs/{long_job}")
        daemon.get(f"/v1/jobs/{waiting[1]}?wait=600")
        assert [job["id"] for job in daemon.get("/v1/jobs")["jobs"]] == waiting
        refused(daemon.request("GET", f"/v1/jobs/{long_job}"), 404, "no_such_job", None)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_stopping_answers_waiters_and_leaves_no_file(tmp_path, number):
    with Daemon(tmp_path) as daemon, ThreadPoolExecutor() as pool:
        start_long_job(daemon, {"file": "never.h5"})
        waiter = pool.submit(daemon.attempt, "copy", input={"file": "never.h5"})
        while len(daemon.get("/v1/jobs")["jobs"]) < 2:
            time.sleep(0.01)
        assert daemon.stop(number) == 0
        assert waiter.result().json["state"] == "cancelled"
    assert os.listdir(tmp_path) == ["long.npy"]


def test_an_input_that_changes_fails_the_job(tmp_path):
    with Daemon(tmp_path) as daemon:
        job = daemon.submit("phantom", shape=[16, 512, 512], output={"file": "in.npy"})
        daemon.get(f"/v1/jobs/{job}?wait=600")
        job = daemon.submit(
            "project", input={"file": "in.npy"}, angles={"count": 5000}, output="out"
        )
        while daemon.get(f"/v1/jobs/{job}")["state"] in ("queued", "running"):
            os.utime(tmp_path / "in.npy")
        assert daemon.get(f"/v1/jobs/{job}")["error"]["code"] == "file_changed"
        assert daemon.get("/v1/arrays")["arrays"] == []


def test_clients_at_once_each_get_their_own(tmp_path):
    """The device is too small for all arrays, but holds a job beside seven transfers."""
    with Daemon(tmp_path, "--device-memory=4500K", "--host-memory=64M") as daemon:

        def work(client):
            rng = np.random.default_rng(client)
            for _ in range(15):
                array = rng.random((4, 150, 150), "f4")
                source = {"array": daemon.upload(f"in{client}", array), "select": "::-1"}
                daemon.run("copy", input=source, output=f"out{client}")
                np.testing.assert_array_equal(
                    daemon.download(f"out{client}", ":,::2"), array[::-1, ::2]
                )

        with ThreadPoolExecutor(8) as pool:
            assert len(list(pool.map(work, range(8)))) == 8


def test_waiters_that_hang_up_give_their_connections_back(tmp_path):
    with Daemon(tmp_path, "--max-connections=3") as daemon:
        job = start_long_job(daemon)
        for _ in range(3):
            with socket.create_connection(("127.0.0.1", daemon.port)) as client:
                client.sendall(f"GET /v1/jobs/{job}?wait=600 HTTP/1.1\r\n\r\n".encode())
                time.sleep(0.1)
        eventually(lambda: daemon.request("GET", f"/v1/jobs/{job}").json.get("state") == "running")
