"""Uploads and downloads that hold memory which others need."""

import io
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import IncompleteRead

import numpy as np
import pytest

from tests.support.daemon import Daemon, npy_bytes
from tests.support.tomo import eventually

MIB = 2**20
LARGE = np.arange(5 * MIB, dtype="f4")  # Only one fits, and no socket can buffer it.
BODY = npy_bytes(LARGE)


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    flags = "--device-memory=32M", "--host-memory=8M", "--lag-seconds=1"
    with Daemon(tmp_path_factory.mktemp("root"), *flags) as daemon:
        yield daemon


@pytest.fixture
def daemon(tight):
    yield tight
    for array in tight.get("/v1/arrays")["arrays"]:
        tight.delete(array["name"])


def begin_upload(daemon, name):
    connection = daemon.connect()
    connection.putrequest("PUT", f"/v1/arrays/{name}")
    connection.putheader("Content-Length", str(len(BODY)))
    connection.endheaders(BODY[:1000])
    eventually(lambda: daemon.memory_used()[0] > LARGE.nbytes)
    return closing(connection)


def test_a_trickling_upload_gives_way_to_a_job(daemon):
    daemon.upload("a", np.ones(3))
    with begin_upload(daemon, "a") as upload:
        sent = 1000
        while (reply := daemon.attempt("phantom", shape=[5, 1024, 1024], output="b")).status != 200:
            assert "uploads in progress 20 MiB" in reply.json["error"]["message"] and sent < 2000
            upload.send(BODY[sent : (sent := sent + 1)])
            time.sleep(0.1)
        upload.send(BODY[sent:])
        refusal = upload.getresponse()
        assert (refusal.status, json.load(refusal)["error"]["code"]) == (408, "too_slow")
    assert daemon.download("a").tolist() == [1, 1, 1]


def test_a_late_upload_succeeds_if_its_memory_helps_nobody(daemon):
    with begin_upload(daemon, "a") as upload:
        time.sleep(1.1)
        daemon.upload("small", np.ones(3))
        assert daemon.attempt("phantom", shape=[64, 1024, 1024], output="b").status == 507
        upload.send(BODY[1000:])
        assert upload.getresponse().status == 200
    np.testing.assert_array_equal(daemon.download("a"), LARGE)


def test_a_stalled_download_keeps_only_an_array_that_has_its_name(daemon):
    for size in range(1, 5):
        daemon.upload(f"small{size}", np.ones(size * 1024, "u1"))
    daemon.upload("a", LARGE)
    with closing(daemon.connect()) as kept, closing(daemon.connect()) as lost:
        for download in kept, lost:
            download.request("GET", "/v1/arrays/a/data")
        replies = kept.getresponse(), lost.getresponse()
        time.sleep(1.1)
        message = daemon.request("PUT", "/v1/arrays/b", BODY).json["error"]["message"]
        assert '("a" 20 MiB, "small4" 4 KiB, "small3" 3 KiB and 2 more)' in message
        np.testing.assert_array_equal(np.load(io.BytesIO(replies[0].read())), LARGE)
        daemon.delete("a")
        eventually(lambda: daemon.request("PUT", "/v1/arrays/b", BODY).status == 200)
        with pytest.raises((IncompleteRead, ConnectionError)):
            replies[1].read()


def test_many_uploads_at_once_fill_both_memories_and_stay_right(tmp_path):
    """They are small beside the device, and their room is often taken by another's thread."""
    values = [np.full(1024, index, "f4") for index in range(1200)]
    with Daemon(tmp_path, "--device-memory=4M", "--host-memory=1M") as daemon:
        with ThreadPoolExecutor(4) as pool:
            names = list(pool.map(daemon.upload, map(str, range(len(values))), values))
        arrays = daemon.get("/v1/arrays")["arrays"]
        assert [array["name"] for array in arrays] == sorted(names)
        assert {array["location"] for array in arrays} == {"device", "host"}
        for name in names[::20]:
            np.testing.assert_array_equal(daemon.download(name), values[int(name)])
