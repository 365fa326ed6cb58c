"""Formats, integer types and compression of written files."""

import json
import os

import h5py
import numpy as np
import pytest
import tifffile

from tests.support.daemon import Daemon
from tests.support.maths import relative_error


def load(path):
    """The array, and the range that the file records."""
    if path.suffix == ".h5":
        with h5py.File(path) as file:
            data = file["entry/data/data"]
            return data[()], data.attrs.get("range")
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    with tifffile.TiffFile(files[-1]) as last:
        recorded = json.loads(last.pages[0].description)["result"].get("range")
    return np.array([tifffile.imread(file) for file in files])[
        slice(None) if path.is_dir() else 0
    ], recorded


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    """Too small for the volumes here, so that they take slabs and a scratch file."""
    with Daemon(
        tmp_path_factory.mktemp("root"), "--device-memory=1M", "--host-memory=256K"
    ) as running:
        yield running


@pytest.mark.parametrize("compression", ["none", "gzip"])
@pytest.mark.parametrize("name", ["a.h5", "a.tif", "a/"])
@pytest.mark.parametrize(
    ("dtype", "shape"), [("f4", (3, 700, 301)), ("i2", (4, 5, 3)), ("u1", (2, 1, 9))]
)
def test_formats_keep_the_values(daemon, folder, rng, dtype, shape, name, compression):
    array = rng.uniform(0, 100, shape).astype(dtype)
    output = {"file": f"{folder}/{name}", "compression": compression}
    daemon.run("copy", input=array, output=output)
    for values in (load(folder / name)[0], daemon.compute("copy", input={"file": output["file"]})):
        assert values.dtype == dtype
        np.testing.assert_array_equal(values, array)
    assert os.listdir(folder) == [name.rstrip("/")]


@pytest.mark.parametrize("name", ["v.h5", "v.tif", "v/"])
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_integers_have_one_range_for_the_whole_volume(daemon, tight, rng, name, dtype):
    scan = rng.random((20, 70, 64), "f4") * np.linspace(0.1, 5, 70, dtype="f4")[:, None]
    np.save(tight.root / "scan.npy", scan)
    volume = daemon.compute("fbp", input=scan)
    output = {"file": name, "dtype": dtype, "compression": "gzip", "overwrite": True}
    job = tight.run("fbp", input={"file": "scan.npy"}, center=31.5, output=output)
    values, (low, high) = load(tight.root / name)
    assert [low, high] == pytest.approx(job["result"]["range"], 1e-12)  # JSON may lose a digit
    assert [low, high] == pytest.approx([volume.min(), volume.max()], 1e-5)
    top = np.iinfo(dtype).max
    assert (values.dtype, values.min(), values.max()) == (dtype, 0, top)
    assert np.abs(values - (volume - low) / (high - low) * top).max() < 0.6


@pytest.mark.parametrize("name", ["s.h5", "s.tif", "s/"])
def test_sinograms_come_in_order_though_slabs_cut_across(daemon, tight, rng, name):
    volume = rng.random((60, 48, 48), "f4")
    np.save(tight.root / "volume.npy", volume)
    tight.run("project", input={"file": "volume.npy"}, output={"file": name, "compression": "gzip"})
    assert (
        relative_error(load(tight.root / name)[0], daemon.compute("project", input=volume)) < 1e-6
    )


def test_a_given_range_clips(daemon, folder):
    output = {"file": str(folder / "a.h5"), "dtype": "uint8", "range": [-1, 4]}
    job = daemon.run("copy", input=np.array([[-9, -1, 0, 3, 9, np.nan, np.inf]]), output=output)
    values, recorded = load(folder / "a.h5")
    assert (values.tolist(), recorded.tolist()) == ([[0, 0, 51, 204, 255, 0, 255]], [-1, 4])
    assert "not finite" in job["warnings"][0]


def test_a_constant_volume_still_has_a_range(daemon, folder):
    daemon.run(
        "copy", input=np.full((2, 3), 7.0), output={"file": str(folder / "a.h5"), "dtype": "uint16"}
    )
    values, (low, high) = load(folder / "a.h5")
    assert (low + values / 65535 * (high - low) == 7).all()


def test_units_and_voxels_are_recorded(daemon, folder, rng):
    params = {"input": rng.random((9, 4, 16)), "pixel_size_um": 1.25, "binning": 2}
    for name in ("a.h5", "a.tif"):
        daemon.run("fbp", output={"file": str(folder / name)}, **params)
    with h5py.File(folder / "a.h5") as file, tifffile.TiffFile(folder / "a.tif") as tiff:
        attributes = file["entry/data/data"].attrs
        assert (attributes["units"], attributes["element_size_um"].tolist()) == ("1/cm", [2.5] * 3)
        pixels, centimetres = tiff.pages[0].tags["XResolution"].value
        assert 1e4 * centimetres / pixels == pytest.approx(2.5)


def test_a_folder_is_replaced_whole_and_only_if_it_is_ours(daemon, folder, refused):
    output = {"file": f"{folder}/slices/"}
    daemon.run("phantom", shape=[5, 4, 4], output=output)
    refused(daemon.attempt("phantom", output=output), 409, "would_overwrite", "output")
    output["overwrite"] = True
    daemon.run("phantom", shape=[2, 4, 4], output=output)
    assert sorted(os.listdir(folder / "slices")) == ["slice_00000.tif", "slice_00001.tif"]
    refused(
        daemon.attempt("copy", input={"file": output["file"]}, output=output),
        409,
        "would_overwrite",
        "output",
        "an input",
    )
    (folder / "slices/notes.txt").write_text("mine")
    refused(daemon.attempt("phantom", output=output), 409, "would_overwrite", "output", "notes.txt")
    assert (os.listdir(folder), len(os.listdir(folder / "slices"))) == (["slices"], 3)


@pytest.mark.parametrize(
    ("output", "status", "words"),
    [
        ({"file": "a.npy", "compression": "gzip"}, 422, "cannot be compressed"),
        ({"file": "a.h5", "range": [0, 1]}, 422, "dtype"),
        ({"file": "a.h5", "dtype": "uint8", "range": [1, 1]}, 422, "must rise"),
        ({"file": "a.h5", "dtype": "int8"}, 422, "uint8"),
    ],
)
def test_bad_wishes(daemon, refused, output, status, words):
    refused(daemon.attempt("phantom", output=output), status, "invalid_value", "output", words)


@pytest.mark.parametrize("compression", ["none", "gzip"])
@pytest.mark.parametrize("name", ["a.h5", "a.tif", "a/"])
def test_packed_integers_come_back_as_their_values(daemon, folder, rng, name, compression):
    values, source = rng.uniform(-1.5, 4, (3, 4, 5)), {"file": f"{folder}/{name}"}
    daemon.run("copy", input=values, output=source | {"dtype": "uint8", "compression": compression})
    for _ in ("read", "cached"):
        found = daemon.compute("copy", input=source | {"select": "::-1,:,1::2"})
        np.testing.assert_allclose(found, values[::-1, :, 1::2], atol=5.5 / 510)
        stored = daemon.compute("copy", input=source | {"raw": True})
        assert (stored.dtype, stored.tolist()) == ("u1", load(folder / name)[0].tolist())


def test_another_programs_range_scales_nothing(daemon, folder):
    with h5py.File(folder / "a.h5", "w") as file:
        file.create_dataset("counts", data=[[7, 9]], dtype="u2").attrs["range"] = [0, 4095]
    assert daemon.compute("copy", input={"file": str(folder / "a.h5")}).tolist() == [[7, 9]]


def test_integers_that_fit_keep_their_numbers(daemon, folder, refused):
    dots, output = np.arange(600).reshape(1, -1) % 2, {"file": str(folder / "a.h5")}
    reply = daemon.attempt("label", input=dots, output=output | {"dtype": "uint8"})
    refused(reply, 422, "unsupported_type", "output", "0 to 300", "uint8")
    daemon.run("label", input=dots, output=output | {"dtype": "uint16"})
    values, recorded = load(folder / "a.h5")
    assert (values.dtype, values[0, 1::2].tolist(), recorded) == ("u2", [*range(1, 301)], None)
    output |= {"dtype": "uint8", "overwrite": True}
    for counts, stored in ([3, 200], [3, 200]), ([10, 520], [0, 255]):
        daemon.run("copy", input=np.array(counts, "u2"), output=output)
        assert load(folder / "a.h5")[0].tolist() == stored


@pytest.mark.parametrize("compression", ["none", "gzip"])
@pytest.mark.parametrize("name", ["a.h5", "a.tif", "a/"])
def test_a_warning_that_comes_while_writing_is_in_the_file(daemon, folder, name, compression):
    values = np.tile([np.nan, 1, 2], (5, 90, 30))
    output = {"file": f"{folder}/{name}", "dtype": "uint8", "range": [0, 255]}
    job = daemon.run("copy", input=values, output=output | {"compression": compression})
    if name == "a.h5":
        with h5py.File(folder / name) as file:
            record = {k: json.loads(file[f"entry/process/{k}"][()]) for k in ("warnings", "result")}
    else:
        with tifffile.TiffFile(folder / name.replace("/", "/slice_00000.tif")) as file:
            record = json.loads(file.pages[0].description)
    assert (record["warnings"], record["result"]) == (job["warnings"], job["result"])
    assert "not finite" in job["warnings"][0]
    for found in load(folder / name)[0], daemon.compute("copy", input={"file": output["file"]}):
        np.testing.assert_array_equal(found, np.nan_to_num(values))


def test_copy_keeps_units_and_voxels(daemon, folder, rng):
    first, second = ({"file": str(folder / name)} for name in ("a.h5", "b.h5"))
    daemon.run("fbp", input=rng.random((9, 4, 16)), pixel_size_um=2, output=first)
    daemon.run("copy", input=first | {"select": "1:"}, output=second | {"dtype": "uint8"})
    with h5py.File(second["file"]) as file:
        attributes = file["entry/data/data"].attrs
        assert (attributes["range_units"], attributes["element_size_um"][0]) == ("1/cm", 2)


@pytest.mark.parametrize("name", ["large.h5", "large.npy"])
def test_pieces_large_enough_to_be_mapped(daemon, folder, name):
    """A GPU's are; they start and end inside pages here."""
    shape, path = (45, 1001, 1003), folder / name
    numbers = np.arange(np.prod(shape), dtype="i4").reshape(shape)
    daemon.run("copy", input=numbers, output={"file": str(path)})
    daemon.delete("given_input")
    assert np.array_equal(np.load(path) if path.suffix == ".npy" else load(path)[0], numbers)
    path.unlink()


@pytest.mark.slow
def test_a_stack_past_4_gib_is_a_bigtiff(tmp_path, rng):
    """The input is sparse: only its first and last pages are written."""
    ends = rng.random((2, 1024, 1024), "f4")
    volume = np.lib.format.open_memmap(tmp_path / "a.npy", "w+", "f4", (1030, 1024, 1024))
    volume[[0, -1]] = ends
    volume.flush()
    with Daemon(tmp_path, "--device-memory=128M", "--host-memory=128M") as daemon:
        daemon.run("copy", input={"file": "a.npy"}, output={"file": "a.tif"})
    with tifffile.TiffFile(tmp_path / "a.tif") as stack:
        assert (stack.is_bigtiff, len(stack.pages)) == (True, 1030)
        assert stack.pages[-1].dataoffsets[0] > 2**32
        assert np.array_equal([stack.pages[0].asarray(), stack.pages[-1].asarray()], ends)
    (tmp_path / "a.tif").unlink()
