import json
import os
from datetime import datetime
from urllib.parse import quote

import h5py
import numpy as np
import pytest

from tests.integration.service.test_arrays import KEPT_AS, sample
from tests.support.daemon import npy_bytes

STORAGE = {
    "contiguous": {},
    "gzip": {"chunks": (1, 6, 7), "compression": "gzip", "shuffle": True},
}
SELECTIONS = {"": np.s_[:], "1:4,::-2,1::3": np.s_[1:4, ::-2, 1::3], ":,2": np.s_[:, 2]}


def source(path, **more):
    return {"file": str(path), **more}


def save(path, **datasets):
    with h5py.File(path, "w") as file:
        for name, value in datasets.items():
            file[name] = value
    return source(path)


@pytest.mark.parametrize("storage", [*STORAGE, "C", "F"])
@pytest.mark.parametrize("dtype", KEPT_AS)
def test_reads_any_type_and_selection(daemon, folder, rng, dtype, storage):
    array = sample(rng, dtype)
    for index, (select, picked) in enumerate(SELECTIONS.items()):
        path = folder / f"copy{index}.npy"  # a file each, so that the cache serves none
        if storage in STORAGE:
            with h5py.File(path, "w", userblock_size=512) as file:
                file.create_dataset("some/where", data=array, **STORAGE[storage])
        else:
            np.save(path, np.asarray(array, order=storage))
        result = daemon.compute("copy", input=source(path, select=select))
        assert result.dtype == KEPT_AS[dtype]
        np.testing.assert_array_equal(result, array[picked].astype(KEPT_AS[dtype]))


@pytest.mark.parametrize("shape", [(5, 6, 7), (), (0, 3)])
@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "c8"])
def test_writes_what_numpy_and_h5py_read(daemon, folder, rng, dtype, shape):
    array = sample(rng, dtype, (1, *shape))[0, ...]
    daemon.run("copy", input=array, output=source(folder / "a.npy"))
    daemon.run("copy", input=array, output=source(folder / "new/a b é.h5", dataset="my/array"))
    with h5py.File(folder / "new/a b é.h5") as file:
        for saved in (np.load(folder / "a.npy"), file["my/array"]):
            assert (saved.dtype, saved.shape) == (array.dtype, shape)
            np.testing.assert_array_equal(saved[()], array)


def test_hdf5_output_is_nexus_and_records_the_job(daemon, folder, rng):
    output = source(folder / "slices.nxs")
    job = daemon.run("fbp", input=rng.random((9, 2, 8)), filter="hann", output=output)
    assert job["result"]["output"] == output
    with h5py.File(output["file"]) as file:
        entry = file[file.attrs["default"]]
        data = entry[entry.attrs["default"]]
        assert (entry.attrs["NX_class"], data.attrs["NX_class"]) == ("NXentry", "NXdata")
        assert data[data.attrs["signal"]].name == "/entry/data/data"
        assert entry["process/version"][()].decode() == daemon.get("/v1/health")["version"]
        assert json.loads(entry["process/parameters"][()]) == job["params"]
        assert json.loads(entry["process/result"][()]) == job["result"]
    assert os.listdir(folder) == ["slices.nxs"]


def test_overwriting(daemon, folder, refused):
    output = source(folder / "a.npy")
    daemon.run("copy", input=np.array([1]), output=output)
    refused(
        daemon.attempt("copy", input=np.array([2]), output=output), 409, "would_overwrite", "output"
    )
    output["overwrite"] = True
    assert daemon.attempt("fbp", input=np.full((9, 8), np.nan), output=output).status == 422
    own = daemon.attempt("copy", input=source(folder / "a.npy"), output=output)
    refused(own, 409, "would_overwrite", "output", "an input")
    assert np.load(folder / "a.npy").tolist() == [1]
    daemon.run("copy", input=np.array([3]), output=output)
    assert np.load(folder / "a.npy").tolist() == [3]
    assert os.listdir(folder) == ["a.npy"]


def test_bad_outputs(daemon, folder, refused):
    def attempt(name, shape=(4, 4), **more):
        return daemon.attempt("phantom", shape=shape, output=source(folder / name, **more))

    refused(attempt("a.jpg"), 422, "invalid_value", "output", ".h5")
    refused(attempt("a.npy", dataset="x"), 422, "invalid_value", "output")
    refused(
        attempt("a.h5", dataset="/entry/process"), 422, "invalid_value", "output", "/entry/process"
    )
    refused(attempt("a.h5", shape=[16000] * 3), 507, "disk_full", "output", "TiB")
    assert os.listdir(folder) == []


def test_choosing_the_dataset(daemon, folder, refused):
    one = save(folder / "one.h5", image=np.eye(3), angles=[1, 2, 3], title="words")
    np.testing.assert_array_equal(daemon.compute("copy", input=one), np.eye(3))
    two = save(folder / "two.h5", first=np.eye(3), second=np.eye(2))
    refused(
        daemon.attempt("copy", input=two),
        422,
        "ambiguous_dataset",
        "input",
        "/first (3, 3)",
        "/second",
    )
    refused(
        daemon.attempt("copy", input=two | {"dataset": "third"}),
        404,
        "no_such_dataset",
        "input",
        "/third",
        "/first",
    )
    refused(
        daemon.attempt("copy", input=one | {"dataset": "title"}), 422, "unsupported_type", "input"
    )
    listed = daemon.run("inspect", input=two)["result"]["datasets"]
    assert [(d["name"], d["shape"]) for d in listed] == [("/first", [3, 3]), ("/second", [2, 2])]


def test_inspect(daemon, write_scan):
    frames = np.ones((7, 3, 5), "u2")
    scan = write_scan(frames, data_white=frames[:2], theta=np.linspace(0, np.pi, 7), units="rad")
    job = daemon.run("inspect", input=scan)
    assert len(job["result"].pop("datasets")) == 3
    modified = datetime.fromisoformat(job["result"].pop("modified")).timestamp()
    assert modified == pytest.approx(os.stat(scan["file"]).st_mtime, abs=0.002)
    assert job["result"] == {
        "format": "hdf5",
        "layout": "data_exchange",
        "dataset": "/exchange/data",
        "shape": [7, 3, 5],
        "dtype": "uint16",
        "projections": 7,
        "flats": 2,
        "darks": 0,
        "angles": {"count": 7, "min": 0, "max": 180, "unit": "deg"},
        "pixel_size_um": None,
        "energy_kev": None,
        "distance_mm": None,
        "cone": None,
        "center_row": None,
    }
    assert job["bytes_read"] == 0
    job = daemon.run("inspect", input=write_scan(frames, theta=[0, 90]))
    assert "2 angles for 7 views" in job["warnings"][0]
    assert daemon.run("inspect", input=frames)["result"]["shape"] == [7, 3, 5]


def test_unreadable_files(daemon, folder, refused):
    def check(name, *words):
        refused(
            daemon.attempt("copy", input=source(folder / name)),
            422,
            "unreadable_file",
            "input",
            *words,
        )

    (folder / "notes.h5").write_text("not an array")
    check("notes.h5", "neither")
    check("", "folder")
    os.mkfifo(folder / "pipe.h5")
    check("pipe.h5", "not a regular file")
    save(folder / "cut.h5", data=np.ones((100, 100)))
    np.save(folder / "cut.npy", np.ones((100, 100)))
    for name in ("cut.h5", "cut.npy"):
        os.truncate(folder / name, 20000)
        check(name, "cut short")
    with h5py.File(folder / "open.h5", "w") as file:
        file["data"] = np.ones((2, 2))
        file.flush()
        check("open.h5", "open for writing")
    with h5py.File(folder / "filter.h5", "w") as file:
        file.create_dataset("data", (4, 4), "f4", compression=300, allow_unknown_filter=True)
    check("filter.h5", "filter 300")


def save_virtual(path, sources, length=4):
    layout = h5py.VirtualLayout((len(sources), length), "f4")
    for row, name in enumerate(sources):
        layout[row] = h5py.VirtualSource(name, "data", (length,))
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("data", layout)
    return source(path)


def test_links_that_lead_back_into_an_open_file(daemon, folder):
    save(folder / "other.h5", back=h5py.ExternalLink("own.h5", "values"))
    links = {"own": ("own.h5", "values"), "round": ("other.h5", "back")}
    links = {name: h5py.ExternalLink(*target) for name, target in links.items()}
    own = save(folder / "own.h5", values=np.arange(4), **links)
    for name in links:
        assert daemon.compute("copy", input=own | {"dataset": name}).tolist() == [0, 1, 2, 3]


def test_data_in_other_files(daemon, folder, refused):
    values = np.arange(4, dtype="f4")
    save(folder / "part.h5", data=values)
    values.tofile(folder / "part.raw")
    with h5py.File(folder / "raw.h5", "w") as file:
        file.create_dataset("data", (4,), "f4", external=[("part.raw", 0, 16)])
    linked = save(folder / "linked.h5", data=h5py.ExternalLink("part.h5", "data"))
    moved = save(folder / "moved.h5", data=h5py.ExternalLink("/gone/away/part.h5", "data"))
    virtual = save_virtual(folder / "virtual.h5", ["part.h5"])
    sources = [linked, moved, virtual, source(folder / "raw.h5")]
    for each in sources:
        assert daemon.compute("copy", input=each).ravel().tolist() == [0, 1, 2, 3]

    save(folder / "part.h5", data=-values)
    (-values).tofile(folder / "part.raw")
    for each in sources:
        assert daemon.compute("copy", input=each).ravel().tolist() == [0, -1, -2, -3]

    save(folder / "part.h5", data=values[:3])
    refused(daemon.attempt("copy", input=virtual), 422, "unreadable_file", "input", "part.h5")

    os.remove(folder / "part.h5")
    os.remove(folder / "part.raw")
    for each in sources:
        refused(
            daemon.attempt("copy", input=each), 404, "no_such_file", "input", "part.", "missing"
        )


def test_nothing_leaves_the_data_root(daemon, folder, tmp_path, refused):
    secret = tmp_path / "secret.h5"
    save(secret, data=np.ones(4, "f4"))
    (folder / "door").symlink_to(tmp_path)
    with h5py.File(folder / "raw.h5", "w") as file:
        file.create_dataset("data", (4,), "u1", external=[(str(secret), 0, 4)])
    inputs = [
        source(secret),
        source(tmp_path / "absent.h5"),
        source(os.path.relpath(secret, daemon.root)),
        source(folder / "door/secret.h5"),
        source(f"{daemon.root}-twin/a.h5"),
        source(folder / "raw.h5"),
        save(folder / "linked.h5", data=h5py.ExternalLink(str(secret), "data")),
        save_virtual(folder / "virtual.h5", [str(secret)]),
    ]
    for each in inputs:
        refused(daemon.attempt("copy", input=each), 403, "outside_data_roots", "input")
    for path in (tmp_path / "new.h5", folder / "door/new.h5", "../new.h5"):
        refused(daemon.attempt("phantom", output=source(path)), 403, "outside_data_roots", "output")
    climbing = daemon.attempt("phantom", output=source("absent/../../new.h5"))
    refused(climbing, 404, "no_such_file", "output")
    refused(daemon.request("GET", "/v1/files?path=.."), 403, "outside_data_roots", "path")
    assert os.listdir(tmp_path) == ["secret.h5"]


def test_listing(daemon, folder, tmp_path, refused):
    for name in ("scan10.h5", "scan2.h5", ".hidden", os.fsdecode(b"z\xff")):
        (folder / name).write_bytes(b"abc")
    (folder / "more").mkdir()
    (folder / "door").symlink_to(tmp_path)
    entries = daemon.get(f"/v1/files?path={folder.name}")["entries"]
    assert [(e["name"], e["type"], e["bytes"]) for e in entries] == [
        ("more", "folder", 0),
        ("scan2.h5", "file", 3),
        ("scan10.h5", "file", 3),
        ("z\uefff", "file", 3),
    ]
    assert daemon.get("/v1/files")["path"] == str(daemon.root)
    refused(daemon.request("GET", "/v1/files?path=absent"), 404, "no_such_file", "path")


def test_parts_never_written_are_not_silent(daemon, folder, refused):
    (folder / "short.raw").write_bytes(bytes(8))
    save(folder / "part.h5", data=np.ones(4, "f4"))
    layout = h5py.VirtualLayout((2, 4), "f4")
    layout[0] = h5py.VirtualSource("part.h5", "data", (4,))
    with h5py.File(folder / "a.h5", "w") as file:
        file.create_dataset("chunked", (8, 5), "f4", chunks=(1, 5), compression="gzip")[:6] = 1
        file.create_dataset("plain", (8, 5), "f4")
        file.create_virtual_dataset("virtual", layout)
        file.create_dataset("raw", (4,), "f4", external=[("short.raw", 0, 16)])
    for name, share in {"chunked": 25, "plain": 100, "virtual": 50}.items():
        job = daemon.run("copy", input=source(folder / "a.h5", dataset=name))
        assert job["warnings"][0].startswith(f"{share} % of /{name}")
    reply = daemon.attempt("copy", input=source(folder / "a.h5", dataset="raw"))
    refused(reply, 422, "unreadable_file", "input", "short.raw", "cut short")


def test_names_that_are_not_utf8_open_as_they_are_listed(daemon, folder):
    (latin := folder / os.fsdecode(b"caf\xe9")).mkdir()
    np.save(latin / os.fsdecode(b"\xe9.npy"), [1])
    np.save(latin / "é.npy", [2])
    (listed,) = daemon.get(f"/v1/files?path={folder.name}")["entries"]
    listing = daemon.get(f"/v1/files?path={folder.name}/{quote(listed['name'])}")
    paths = [f"{listing['path']}/{entry['name']}" for entry in listing["entries"]]
    assert [daemon.compute("copy", input=source(path))[0] for path in paths] == [2, 1]
    daemon.run("copy", input=np.ones(1), output=source(f"{listing['path']}/new.npy"))
    assert (latin / "new.npy").exists()


def test_numbers_beyond_float32_are_refused(daemon, folder, refused):
    values = np.array([1, np.inf, -1e39])
    np.save(folder / "a.npy", values.astype("c16"))
    save(folder / "a.h5", data=values)
    (folder / "a.txt").write_text("1\n-1e+39\n")
    for name in ("a.npy", "a.h5", "a.txt"):
        reply = daemon.attempt("copy", input=source(folder / name))
        refused(reply, 422, "unsupported_type", "input", "-1e+39", "float32")
    assert daemon.request("PUT", "/v1/arrays/huge", npy_bytes(values)).status == 422
    assert daemon.compute("copy", input=values[:2]).tolist() == [1, np.inf]


@pytest.mark.parametrize("sources_lie", ["link", "target"])
def test_a_master_file_that_is_a_symbolic_link(daemon, folder, sources_lie):
    values = np.arange(4, dtype="f4")
    for name in ("link", "target"):
        (folder / name).mkdir()
    save(folder / sources_lie / "part.h5", data=values)
    values.tofile(folder / sources_lie / "part.raw")
    save_virtual(folder / "target/real.h5", ["part.h5"])
    with h5py.File(folder / "target/real.h5", "a") as file:
        file["linked"] = h5py.ExternalLink("part.h5", "data")
        file.create_dataset("raw", (4,), "f4", external=[("part.raw", 0, 16)])
    (folder / "link/master.h5").symlink_to("../target/real.h5")
    for name in ("data", "linked", "raw"):
        found = daemon.compute("copy", input=source(folder / "link/master.h5", dataset=name))
        assert found.ravel().tolist() == [0, 1, 2, 3]
