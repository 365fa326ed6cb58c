"""OME-Zarr, against zarr and yaozarrs where those are installed (see docs/development.md)."""

import json
import os
import shutil
from itertools import pairwise

import numpy as np
import pytest

from tests.support.daemon import Daemon
from tests.support.maths import relative_error
from tests.support.scans import Scan


@pytest.fixture
def zarr():
    return pytest.importorskip("zarr", minversion="3", reason="NO ZARR 3: pip install zarr")


def read(daemon, path, **members):
    return daemon.compute("copy", input={"file": str(path), **members})


def halved(array):
    for axis in range(array.ndim == 4, array.ndim):
        first = np.arange(0, array.shape[axis], 2)
        second = np.minimum(first + 1, array.shape[axis] - 1)
        array = (array.take(first, axis) + array.take(second, axis)) / 2
    return array


@pytest.mark.parametrize(
    ("shape", "dtype", "options"),
    [
        ((131, 70, 261), "u2", {}),
        ((131, 70, 261), "f4", {"zarr_version": "0.4"}),
        ((2, 67, 9, 135), "i2", {"compression": "gzip"}),
        ((2, 3, 131, 5), "u1", {"zarr_version": "0.4", "compression": "gzip"}),
        ((1030, 9300), "u1", {"compression": "none"}),
        ((1, 1, 300), "i1", {}),
    ],
)
def test_each_level_is_the_mean_of_the_last(daemon, folder, rng, zarr, shape, dtype, options):
    array, path = rng.integers(-100, 100, shape).astype(dtype), folder / "a.ome.zarr"
    daemon.run("copy", input=array, output={"file": f"{path}/", **options})
    np.testing.assert_array_equal(read(daemon, path), array, strict=True)
    group = zarr.open_group(path, mode="r")
    levels = [group[str(i)][...] for i in range(len(group))]
    np.testing.assert_array_equal(levels[0], array, strict=True)
    assert max(levels[-1].shape) <= 128 < max(levels[-2].shape)
    for fine, coarse in pairwise(levels):
        np.testing.assert_allclose(coarse, halved(fine.astype("f4")), atol=0.5 * (dtype != "f4"))
    np.testing.assert_array_equal(read(daemon, path / "1"), levels[1])
    pytest.importorskip("yaozarrs").validate_zarr_store(path)


def test_labels_are_not_averaged(daemon, folder, rng):
    labels = rng.integers(0, 1 << 30, (5, 200, 7), "i4")
    daemon.run("copy", input=labels, output={"file": str(folder / "a.zarr")})
    np.testing.assert_array_equal(read(daemon, folder / "a.zarr/1"), labels[::2, ::2, ::2])


def test_a_volume_keeps_its_scale_range_and_request(daemon, folder):
    source, path = Scan(width=160).write(folder / "scan.h5"), folder / "a.zarr"
    volume = daemon.compute("fbp", input=source, pixel_size_um=2.5)
    daemon.run(
        "fbp", input=source, pixel_size_um=2.5, output={"file": str(path), "dtype": "uint16"}
    )
    assert relative_error(read(daemon, path), volume) < 1e-4
    assert daemon.get("/v1/arrays/computed")["description"]["spacing_um"] == [2.5] * 3
    assert relative_error(read(daemon, path / "1"), halved(volume)) < 1e-4
    (image,) = json.loads((path / "zarr.json").read_text())["attributes"]["ome"]["multiscales"]
    assert [axis["unit"] for axis in image["axes"]] == ["micrometer"] * 3
    scale, shift = image["datasets"][1]["coordinateTransformations"]
    assert (scale["scale"], shift["translation"]) == ([5] * 3, [1.25] * 3)
    made = daemon.run("inspect", input={"file": str(path)})["result"]["made"]
    assert (made["op"], made["request"]["input"]) == ("fbp", source)


def test_stores_that_zarr_writes(daemon, folder, rng, zarr, refused):
    array = rng.integers(0, 60000, (7, 20, 30)).astype(">u2")
    array[:, 8:16] = 7
    codecs = zarr.codecs
    for i, options in enumerate(
        [
            {},
            {"shards": (4, 16, 16), "compressors": [codecs.BloscCodec(), codecs.Crc32cCodec()]},
            {"shards": {"shape": (4, 16, 16), "index_location": "start"}, "compressors": None},
            {"compressors": codecs.GzipCodec(), "serializer": codecs.BytesCodec(endian="big")},
            {"zarr_format": 2},
            {"zarr_format": 2, "compressors": {"id": "zlib"}},
        ]
    ):
        path = folder / f"{i}.zarr"
        zarr.create_array(path, data=array, chunks=(2, 8, 8), fill_value=7, **options)
        np.testing.assert_array_equal(read(daemon, path), array)
        np.testing.assert_array_equal(
            read(daemon, path, select="::-3,5,1::9"), array[::-3, 5, 1::9]
        )
    zarr.open_array(path)[0, 0, 0] = 1
    assert read(daemon, path)[0, 0, 0] == 1
    zarr.create_array(folder / "f.zarr", data=array, zarr_format=2, order="F")
    reply = daemon.attempt("copy", input={"file": str(folder / "f.zarr")})
    refused(reply, 422, "unsupported_type", "input", "order F")


def test_damage_is_refused(daemon, folder, rng, refused):
    good, path = folder / "good.zarr", folder / "a.zarr"
    daemon.run("copy", input=rng.random((70, 80, 90), "f4"), output={"file": str(good)})
    for name, damage in [
        ("0/c/1/0/0", lambda data: data[:-9]),
        ("0/c/1/0/0", lambda data: data[:900] + bytes(512) + data[1412:]),
        ("0/c/1/0/0", None),
        ("0/zarr.json", lambda data: data[:50]),
        ("0/zarr.json", None),
    ]:
        shutil.rmtree(path, ignore_errors=True)
        shutil.copytree(good, path)
        (path / name).unlink()
        if damage:
            (path / name).write_bytes(damage((good / name).read_bytes()))
        reply = daemon.attempt("copy", input={"file": str(path)})
        refused(reply, 422, "unreadable_file", "input", "a.zarr/0")


def test_a_store_is_replaced_whole_and_nothing_else_is_lost(daemon, folder, refused):
    path = folder / "a.zarr"
    sink, again = {"file": str(path)}, {"file": str(path), "overwrite": True}
    daemon.run("phantom", shape=[3, 300, 300], output=sink)
    path.chmod(0o750)
    refused(
        daemon.attempt("phantom", shape=[4, 4], output=sink),
        409,
        "would_overwrite",
        "output",
        "overwrite",
    )
    reply = daemon.attempt("copy", input={"file": str(path / "1")}, output=again)
    refused(reply, 409, "would_overwrite", "output", "input of this job")
    daemon.run("phantom", shape=[4, 4], output=again | {"zarr_version": "0.4"})
    assert sorted(os.listdir(path)) == [".zattrs", ".zgroup", "0"]
    assert (os.listdir(folder), path.stat().st_mode & 0o777) == (["a.zarr"], 0o750)
    (path / "labels").mkdir()
    refused(
        daemon.attempt("phantom", shape=[4, 4], output=again),
        409,
        "would_overwrite",
        "output",
        "labels",
    )


def test_a_small_budget_gives_thin_chunks_and_a_cancelled_job_leaves_nothing(tmp_path):
    with Daemon(tmp_path, "--host-memory=16M", "--device-memory=32M") as daemon:
        daemon.run("phantom", shape=[100, 400, 400], output={"file": "a.zarr"})
        daemon.run("phantom", shape=[100, 400, 400], output={"file": "a.npy"})
        np.testing.assert_array_equal(
            read(daemon, "a.zarr", select="::9"), np.load(tmp_path / "a.npy")[::9]
        )
        job = daemon.submit("phantom", shape=[9000, 400, 400], output={"file": "b.zarr"})
        while not list(tmp_path.glob(".tomod-*/0/c/1")):
            assert daemon.job(job, 0.01)["state"] in ("queued", "running")
        assert daemon.cancel(job)["state"] == "cancelled"
        assert sorted(os.listdir(tmp_path)) == ["a.npy", "a.zarr"]
