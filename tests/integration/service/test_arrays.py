import io
import socket
import time

import numpy as np
import pytest
from PIL import Image

from tests.support.daemon import npy_bytes

KEPT_AS = {"?": "u1", "u1": "u1", "i1": "i1", "u2": "u2", ">i2": "i2", "u4": "u4", ">i4": "i4"}
KEPT_AS |= {"i8": "i4", ">u8": "u4", "f2": "f4", ">f4": "f4", "f8": "f4", "c8": "c8", ">c16": "c8"}


def sample(rng, dtype, shape=(5, 6, 7)):
    values = rng.uniform(0 if np.dtype(dtype).kind == "u" else -120, 120, shape)
    return (values + 1j * values[::-1] if np.dtype(dtype).kind == "c" else values).astype(dtype)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", KEPT_AS)
def test_round_trip(daemon, rng, dtype, order):
    array = np.asarray(sample(rng, dtype), order=order)
    back = daemon.download(daemon.upload("a", array))
    assert back.dtype == KEPT_AS[dtype]
    np.testing.assert_array_equal(back, array.astype(KEPT_AS[dtype]))


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,) * 8, (2, 3, 2, 3, 2), (3_000_001,)])
def test_unusual_shapes(daemon, rng, shape):
    array = np.asarray(rng.random(shape, "f4"))
    for back in (daemon.download(daemon.upload("a", array)), daemon.compute("copy", input="a")):
        assert back.shape == shape
        np.testing.assert_array_equal(back, array)


@pytest.mark.parametrize(
    "select",
    ["2", "-1,::2", "...,3", "1:4,5,::-3", ":,100:", "::-1,...,-2:0:-2", "1,2,3", "-99:99"],
)
def test_select_is_numpys(daemon, rng, select):
    array = sample(rng, "i2")
    expected = eval(f"array[{select}]")
    np.testing.assert_array_equal(daemon.download(daemon.upload("a", array), select), expected)
    np.testing.assert_array_equal(
        daemon.compute("copy", input={"array": "a", "select": select}), expected
    )


def test_describe_list_replace_delete(daemon, refused):
    daemon.upload("kept", np.zeros(3))
    daemon.upload("kept", np.zeros((4, 5), "u2"))
    described = {"name": "kept", "kind": "dense", "shape": [4, 5], "dtype": "uint16", "bytes": 40}
    assert daemon.get("/v1/arrays/kept") == described | {"location": "device"}
    assert [a["name"] for a in daemon.get("/v1/arrays")["arrays"]].count("kept") == 1
    daemon.delete("kept")
    for method, path in [("GET", ""), ("DELETE", ""), ("GET", "/data"), ("GET", "/preview.png")]:
        refused(
            daemon.request(method, f"/v1/arrays/kept{path}"), 404, "no_such_array", None, "kept"
        )


def test_chunked_upload(daemon, rng):
    array = rng.random((300, 1000))
    body = npy_bytes(array)
    parts = [body[:5], body[5:11], body[11:200], body[200:]]
    assert daemon.request("PUT", "/v1/arrays/a", iter(parts)).status == 200
    np.testing.assert_array_equal(daemon.download("a"), array.astype("f4"))


GOOD = npy_bytes(np.arange(6.0))
HUGE = GOOD.replace(b"(6,), }" + b" " * 30, b"(99999999999, 99999999999, 9999), }  ")


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        (b"", 400, "malformed_npy"),
        (b"1,2,3\n4,5,6\n7,8,9\n", 400, "malformed_npy"),
        (GOOD[:-1], 400, "malformed_npy"),
        (GOOD + b"x", 400, "malformed_npy"),
        ([GOOD[:-8]], 400, "malformed_npy"),
        ([GOOD, b"more"], 400, "malformed_npy"),
        (HUGE, 413, "too_large"),
        (npy_bytes(np.zeros((1,) * 9)), 413, "too_large"),
        (npy_bytes(np.array(["text"])), 422, "unsupported_type"),
        (npy_bytes(np.zeros(2, "f4,i4")), 422, "unsupported_type"),
        (npy_bytes(np.array([1, 2**31])), 422, "unsupported_type"),
        (GOOD.replace(b"<f8", b"<b8"), 422, "unsupported_type"),
        (GOOD.replace(b"(6,), }  ", b"(6,)1), }"), 400, "malformed_npy"),
    ],
    ids=range(13),
)
def test_bad_upload_leaves_the_old_array(daemon, refused, body, status, code):
    daemon.upload("a", np.array([7]))
    reply = daemon.request("PUT", "/v1/arrays/a", iter(body) if isinstance(body, list) else body)
    refused(reply, status, code, None)
    assert daemon.download("a").tolist() == [7]


def test_abandoned_upload_gives_its_memory_back(daemon):
    def wait_for(condition):
        deadline = time.monotonic() + 30
        while not condition(daemon.get("/v1/device")["device_memory"]["used"]):
            assert time.monotonic() < deadline
            time.sleep(0.01)

    before = daemon.get("/v1/device")["device_memory"]["used"]
    body = npy_bytes(np.zeros(1_000_000, "f4"))
    with socket.create_connection(("127.0.0.1", daemon.port)) as client:
        head = f"PUT /v1/arrays/half HTTP/1.1\r\nContent-Length: {len(body)}\r\n\r\n"
        client.sendall(head.encode() + body[:1000])
        wait_for(lambda used: used > before)
    wait_for(lambda used: used == before)
    assert daemon.request("GET", "/v1/arrays/half").status == 404


def test_a_download_lets_go_of_its_array_before_its_last_bytes_are_sent(daemon, rng):
    values = rng.random(2**19, "f4")  # fetched at once, and more than this socket holds
    before = daemon.memory_used()
    daemon.upload("fetched", values)
    with socket.socket() as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1024)
        client.connect(("127.0.0.1", daemon.port))
        client.sendall(b"GET /v1/arrays/fetched/data HTTP/1.0\r\n\r\n")
        with client.makefile("rb") as reply:
            start = reply.read(1000)
            daemon.delete("fetched")
            assert daemon.memory_used() <= before
            assert (start + reply.read()).endswith(values.tobytes())


def picture(daemon, query=""):
    reply = daemon.request("GET", f"/v1/arrays/a/preview.png?{query}")
    assert (reply.status, reply.headers["Content-Type"]) == (200, "image/png"), reply.body
    return np.asarray(Image.open(io.BytesIO(reply.body)))


def test_preview_shows_the_slice_asked_for(daemon, rng):
    volume = rng.integers(0, 256, (5, 8, 12), "u1")
    daemon.upload("a", volume)
    window = "min=0&max=255"
    np.testing.assert_array_equal(picture(daemon, window), volume[2])
    np.testing.assert_array_equal(picture(daemon, f"{window}&axis=1&index=-1"), volume[:, -1])
    np.testing.assert_array_equal(picture(daemon, f"{window}&axis=2&index=3"), volume[:, :, 3])
    np.testing.assert_array_equal(
        picture(daemon, f"{window}&size=24&axis=&index="), volume[2].repeat(2, 0).repeat(2, 1)
    )
    shrunk = volume[2].reshape(4, 2, 6, 2).mean((1, 3))
    np.testing.assert_allclose(picture(daemon, f"{window}&size=6"), shrunk, atol=0.5)


def test_preview_window_ignores_outliers(daemon):
    ramp = np.tile(np.linspace(-1, 1, 300), (200, 1))
    image = ramp.copy()
    image[0, :3] = 1e9, np.nan, -np.inf
    daemon.upload("a", image)
    grey = picture(daemon)
    assert grey[0, :3].tolist() == [255, 0, 0]
    np.testing.assert_allclose(grey[1:], 127.5 * (ramp[1:] + 1), atol=3)


def test_bad_queries(daemon, refused):
    def get(path):
        return daemon.request("GET", f"/v1/arrays/a/{path}")

    daemon.upload("a", np.zeros((2, 3, 4)))
    refused(get("preview.png?index=2"), 422, "invalid_value", "index")
    refused(get("preview.png?size=big"), 400, "malformed_value", "size")
    refused(get("preview.png?sise=3"), 400, "unknown_parameter", "sise", '"size"')
    refused(get("data?select=1::0"), 400, "malformed_value", "select")
    refused(get("data?select=0,0,0,0"), 422, "shape_mismatch", "select")
    refused(get("data?select=0&select=1"), 400, "repeated_parameter", "select")
    refused(get("data?select=0%00x"), 400, "malformed_value", None)
