"""Who may ask, over what, and for which files."""

import contextlib
import json
import os
import socket
import ssl
import subprocess

import h5py
import numpy as np
import pytest
import tifffile
import tomod

from tests.support.daemon import BINARY, CHECKOUT, Daemon, write_token
from tests.support.tls import SecureDaemon, make_certificate
from tests.support.tomo import Tomo, clean_environment


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    with SecureDaemon(tmp_path_factory.mktemp("root"), "--max-upload=40M") as daemon:
        yield daemon


def test_web_pages_cannot_drive_it(daemon, refused):
    refused(
        daemon.request("GET", "/v1/jobs", Origin="http://example.org"), 403, "foreign_origin", None
    )
    refused(daemon.request("GET", "/v1/jobs", Host="example.org"), 403, "foreign_origin", None)
    assert daemon.request("GET", "/v1/jobs", Origin=daemon.url).status == 200


def test_token(tmp_path, refused):
    write_token(tmp_path / "token", "s3cret\r\n")
    with Daemon(tmp_path, "--token-file", str(tmp_path / "token")) as daemon:
        assert daemon.request("GET", "/v1/health").status == 200
        refused(daemon.request("GET", "/v1/jobs"), 401, "unauthorized", None)
        for wrong in ("Bearer s3cre", "Bearer s3crets3cret", "Bearer ", "s3cret"):
            assert daemon.request("GET", "/v1/jobs", Authorization=wrong).status == 401
        assert (
            daemon.request("GET", "/v1/jobs", Authorization="Bearer s3cret", Host="node7").status
            == 200
        )


def test_every_route_but_the_public_ones_needs_the_token(secure):
    public = set()
    for path, methods in secure.get("/openapi.json")["paths"].items():
        for method in methods:
            if secure.request(method.upper(), path, Authorization="").status != 401:
                public.add(path)
    assert public == {"/", "/page/{file}", "/page/widgets/{file}", "/v1/health"}
    assert secure.request("GET", "/v1/jobs", Origin="https://example.org").status == 403
    assert secure.request("GET", "/v1/jobs", Origin=secure.url).status == 200


def test_every_client_speaks_tls_with_a_token(secure, tmp_path, monkeypatch, rng):
    assert secure.url.startswith("https://")
    array = rng.random((8, 1024, 1024), "f4")
    for name, value in secure.environment.items():
        monkeypatch.setenv(name, value)
    client = tomod.Client()
    np.testing.assert_array_equal(np.asarray(client.copy(array)), array)
    with pytest.raises(tomod.TomodError, match="--max-upload"):
        client.copy(np.tile(array, 2))

    tomo = Tomo(tmp_path, **secure.environment)
    np.save(tmp_path / "up.npy", array)
    tomo.text("put", "sent", "up.npy")
    tomo.text("get", "sent", "-o", "down.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "down.npy"), array)
    np.save(tmp_path / "up.npy", np.tile(array, 2))
    assert "--max-upload" in tomo.attempt("put", "sent", "up.npy").stderr

    secure.run("simulate_scan", shape=[30, 2, 32], output={"file": "scan.h5"})
    script = [CHECKOUT / "clients/curl/fbp.sh", "scan.h5", "slices.h5"]
    result = subprocess.check_output(script, env=clean_environment(**secure.environment))
    assert json.loads(result)["shape"] == [2, 32, 32]


@pytest.mark.filterwarnings("ignore:.*TLSv1_1:DeprecationWarning")
def test_plain_http_and_old_tls_get_nothing(secure):
    with socket.create_connection(("127.0.0.1", secure.port), timeout=120) as plain:
        plain.sendall(b"GET /v1/health HTTP/1.1\r\n\r\n")
        with contextlib.suppress(ConnectionError):
            assert b"HTTP" not in plain.recv(1000)
    old = ssl.create_default_context(cafile=secure.environment["TOMOD_CA_FILE"])
    old.set_ciphers("ALL:@SECLEVEL=0")
    old.minimum_version = old.maximum_version = ssl.TLSVersion.TLSv1_1
    with socket.create_connection(("127.0.0.1", secure.port)) as raw, pytest.raises(OSError):
        old.wrap_socket(raw, server_hostname="127.0.0.1")
    assert secure.get("/v1/health")["status"] == "ok"


def test_bad_certificates_stop_it_from_starting(tmp_path):
    certificate, key = make_certificate(tmp_path)
    for files, words in [
        ((certificate, ""), "needs --tls-key"),
        (("", key), "needs --tls-certificate"),
        ((certificate, tmp_path / "absent"), "Cannot read the key file"),
        ((key, certificate), "holds no certificate"),
        ((certificate, make_certificate(tmp_path, "other")[1]), "is the key of"),
    ]:
        given = zip(("certificate", "key"), files, strict=True)
        flags = "--listen=127.0.0.1:0", *(f"--tls-{name}={file}" for name, file in given if file)
        result = subprocess.run(
            [BINARY, *flags], cwd=tmp_path, capture_output=True, text=True, timeout=120
        )
        assert (result.returncode, result.stdout) == (1, "")
        assert words in result.stderr


def write_virtual(path, source, dataset="data"):
    layout = h5py.VirtualLayout((5, 6, 7), "f4")
    layout[:] = h5py.VirtualSource(str(source), dataset, (5, 6, 7))
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("data", layout)
    return {"file": str(path)}


def test_no_chain_of_references_leaves_the_data_root(daemon, folder, tmp_path, refused):
    frames = np.ones((5, 6, 7), "f4")
    with h5py.File(tmp_path / "secret.h5", "w") as file:
        file["data"] = frames
    tifffile.imwrite(tmp_path / "secret.tif", frames[0])
    (tmp_path / "angles.txt").write_text("0 30 60 90 120")
    climbing = os.path.relpath(tmp_path / "secret.h5", folder)
    (folder / "alias.h5").symlink_to(tmp_path / "secret.h5")
    with h5py.File(folder / "links.h5", "w") as file:
        file["relative"] = h5py.ExternalLink(climbing, "data")
        file["aliased"] = h5py.ExternalLink("alias.h5", "data")
        file["group"] = h5py.ExternalLink(climbing, "/")
        file["soft"] = h5py.SoftLink("/group/data")
        file["twice"] = h5py.ExternalLink("links.h5", "relative")
        storage = [(os.path.relpath(tmp_path / "secret.tif", folder), 0, 840)]
        file.create_dataset("stored", frames.shape, "f4", external=storage)
    names = "relative", "aliased", "group/data", "soft", "twice", "stored"
    sources = [{"file": str(folder / "links.h5"), "dataset": name} for name in names]
    sources += [
        write_virtual(folder / f"v{i}.h5", "links.h5", name) for i, name in enumerate(names)
    ]
    sources += [write_virtual(folder / "inner.h5", climbing)]
    sources += [write_virtual(folder / "outer.h5", "inner.h5")]
    sources += [write_virtual(folder / "aliased.h5", "alias.h5")]
    (folder / "tiffs").mkdir()
    tifffile.imwrite(folder / "tiffs/1.tif", frames[0])
    (folder / "tiffs/2.tif").symlink_to(tmp_path / "secret.tif")
    sources += [{"file": f"{each}"} for each in (folder / "tiffs", folder / "tiffs/*.tif")]
    sources += [{"file": f"{tmp_path}/*.tif"}, {"file": str(tmp_path)}]
    for source in sources:
        refused(daemon.attempt("copy", input=source), 403, "outside_data_roots", "input")

    for field, name in [("flats", "secret.h5"), ("darks", "secret.h5"), ("angles", "angles.txt")]:
        reply = daemon.attempt("fbp", input=frames, **{field: {"file": str(tmp_path / name)}})
        refused(reply, 403, "outside_data_roots", field)
    with h5py.File(folder / "scan.h5", "w") as file:
        file["exchange/data"] = frames
        file["exchange/data_white"] = h5py.ExternalLink(climbing, "data")
    assert daemon.attempt("fbp", input={"file": str(folder / "scan.h5")}).status == 403
    (folder / "dangling.h5").symlink_to(tmp_path / "new.h5")
    output = {"file": str(folder / "dangling.h5"), "overwrite": True}
    assert daemon.attempt("phantom", output=output).status in (403, 409)
    assert not (tmp_path / "new.h5").exists()


def test_an_output_replaces_no_input_by_any_name(daemon, folder, refused):
    def at(name, **more):
        return {"file": f"{folder}/{name}", **more}

    for name in ("real.h5", "real.tif", "frames/"):
        daemon.run("phantom", shape=[5, 6, 7], output=at(name))
    (folder / "alias.h5").symlink_to("real.h5")
    os.link(folder / "real.h5", folder / "twin.h5")
    with h5py.File(folder / "link.h5", "w") as file:
        file["data"] = h5py.ExternalLink("real.h5", "/entry/data/data")
    virtual = write_virtual(folder / "virtual.h5", "real.h5", "/entry/data/data")
    frame = min((folder / "frames").iterdir()).name
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    for source, name in [
        (at("real.h5"), "alias.h5"),
        (at("alias.h5"), "frames/../real.h5"),
        (at("twin.h5"), "real.h5"),
        (at("link.h5"), "real.h5"),
        (virtual, "real.h5"),
        (at("re*.tif"), "real.tif"),
        (at("frames"), "frames/"),
        (at("frames"), f"frames/{frame}"),
        (at(f"frames/{frame}"), "frames/"),
    ]:
        reply = daemon.attempt("copy", input=source, output=at(name, overwrite=True))
        refused(reply, 409, "would_overwrite", "output", "input")
    reply = daemon.attempt(
        "fbp", input=at("real.tif"), flats=at("real.h5"), output=at("real.h5", overwrite=True)
    )
    refused(reply, 409, "would_overwrite", "output", "input")
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before
