"""The Python client: values in, handles out."""

import inspect
import io
import pickle
import pydoc
import re
import tracemalloc
import warnings
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.ndimage
import scipy.sparse
import tifffile
import tomod
from PIL import Image

from tests.support import maths
from tests.support.daemon import CHECKOUT, Daemon


def test_fbp_of_an_array_chains_into_the_next_op(client, rng):
    scan, angles = rng.random((20, 2, 24)), np.sort(rng.uniform(0, 180, 20))
    sinogram = client.project(scan[:, 0, :20], angles=angles, width=np.int64(24), center=11)
    assert (
        maths.relative_error(
            np.asarray(sinogram), maths.project(scan[None, :, 0, :20], angles, 24, 11)[:, 0]
        )
        < 1e-5
    )
    volume = client.fbp(scan, center=np.float32(11.25), mask=np.False_)
    expected = maths.fbp(scan, maths.half_turn(20), (24, 24), 11.25)
    smooth = client.gaussian(volume, sigma=np.array([0, 1, 2]))
    expected = scipy.ndimage.gaussian_filter(expected, [0, 1, 2])
    assert maths.relative_error(np.asarray(smooth), expected) < 1e-4
    assert (volume.shape, volume.dtype, len(volume)) == ((2, 24, 24), np.float32, 2)
    assert (volume.result["center"], volume.job["params"]["filter"]) == (11.25, "ramp")


@pytest.mark.parametrize(
    ("given", "kept"),
    [("?", "u1"), ("i1", "i1"), (">u2", "u2"), ("i8", "i4"), ("f2", "f4"), (">f4", "f4"),
     (">f8", "f4"), ("g", "f4"), ("c16", "c8"), ("G", "c8")],
)  # fmt: skip
def test_any_type_and_layout_comes_back(client, rng, given, kept):
    array = rng.integers(0, 100, (3, 4, 5)).astype(given)
    stretched = np.broadcast_to(array[0], (2, 4, 5))
    for layout in array, array.T, array[::-1, 1:, ::2], stretched, array[0, 0, 0], array[:0]:
        back = np.asarray(client.put(layout))
        assert (back.dtype, back.shape) == (np.dtype(kept), layout.shape)
        np.testing.assert_array_equal(back, layout)


def test_transfers_make_no_second_copy(client):
    array = np.arange(2 * 2048 * 2048, dtype=np.float32).reshape(2, 2048, 2048)
    tracemalloc.start()
    try:
        for layout, allowed in (array, 2**20), (array.T, 2**20), (array[:, ::-1], 10 * 2**20):
            tracemalloc.reset_peak()
            handle = client.put(layout)
            assert tracemalloc.get_traced_memory()[1] < allowed
        back = np.asarray(handle)
        assert tracemalloc.get_traced_memory()[1] < array.nbytes + 2**20
    finally:
        tracemalloc.stop()
    assert np.array_equal(back, array[:, ::-1]) and back.flags.writeable


def test_slices_of_slices_are_numpys(client, rng):
    array = rng.random((5, 6, 7), dtype=np.float32)
    handle = client.put(array)
    keys = np.s_[1, np.int8(-1), ::-1, 3:0:-2, 9:, -9::-1, ...]
    for first in (*keys, np.s_[..., 2], np.s_[1:, ..., ::-3], np.s_[:, 4]):
        for second in np.s_[::-1, 1:3, ..., -1::-2]:
            expected, part = array[first][second], handle[first][second]
            assert part.shape == expected.shape
            np.testing.assert_array_equal(np.asarray(part), expected)
    np.testing.assert_array_equal(np.asarray(client.copy(handle[2, ::-2])), array[2, ::-2])
    assert float(handle[1, 2][3]) == array[1, 2, 3]
    assert [part.shape for part in handle] == [(6, 7)] * 5
    for bad in 5, (0, 0, 0, 0), (..., ...):
        with pytest.raises(IndexError):
            handle[bad]
    for bad in [0, 1], None, True, 1.0:
        with pytest.raises(TypeError, match="integers, slices"):
            handle[bad]


def test_sources_inside_objects_and_results_without_an_output(client, rng):
    a, b = rng.random((2, 4, 6))
    total = client.evaluate("a + b * c", inputs={"a": a, "b": client.put(b)[0], "c": 3.0})
    np.testing.assert_allclose(np.asarray(total), a + b[0] * 3, rtol=1e-6)
    assert client.stats(a)["mean"] == pytest.approx(a.mean())
    sinogram = client.project(a, angles=client.put([0, 90]), angle_unit="deg")
    np.testing.assert_allclose(np.asarray(sinogram[0]), a.sum(axis=0), rtol=1e-5)


def test_a_list_of_sources_takes_paths_and_handles(client, folder, rng):
    array = rng.random((5, 3, 4), dtype=np.float32)
    client.copy(array[:2], output=folder / "top.h5")
    bottom = client.copy(array[2:], output=folder / "bottom.h5")
    joined = client.join([folder / "top.h5", bottom], output=folder / "whole.h5")
    np.testing.assert_array_equal(joined, array)


def test_lambda_is_spelt_with_an_underscore(client):
    # Each half of a step moves towards the other by lambda over its length.
    step = np.repeat([[0.0, 1.0]], 4, axis=1).repeat(2, axis=0)
    denoised = client.denoise_tv(step, lambda_=0.4, iterations=1000, tolerance=0)
    np.testing.assert_allclose(np.asarray(denoised), 0.1 + 0.8 * step, atol=1e-3)


def test_sparse_matrices_in_and_out(client, rng):
    matrix = scipy.sparse.random(7, 5, 0.4, format="coo", random_state=1)
    vector = rng.random(5)
    product = client.spmv(vector, matrix=matrix)
    np.testing.assert_allclose(np.asarray(product), matrix @ vector, rtol=1e-5)
    handle = client.put(matrix)
    assert (handle.kind, handle.shape) == ("csr", (7, 5))
    turned = client.csr_transpose(handle).to_scipy()
    np.testing.assert_allclose(turned.toarray(), matrix.T.toarray(), rtol=1e-6)
    indptr = client.csr_parts(handle)["indptr"]
    assert indptr.shape == (8,) and np.array_equal(indptr, matrix.tocsr().indptr)
    with pytest.raises(TypeError, match="to_scipy"):
        np.asarray(handle)


def test_file_outputs_are_handles_too(client, folder, rng):
    array = rng.random((3, 4, 5), dtype=np.float32)
    path = folder / 'é "1".h5'
    written = client.copy(array, output={"file": path, "dataset": "/a/b"})
    with h5py.File(path) as file:
        np.testing.assert_array_equal(file["a/b"], array)
    np.testing.assert_array_equal(np.asarray(written[1:, 2]), array[1:, 2])
    assert (written.file, client.get(path).shape) == (str(path), (3, 4, 5))
    client.copy({"file": path, "select": np.s_[::-1, ...]}, output=folder / "slices")
    np.testing.assert_array_equal(tifffile.imread(folder / "slices/slice_00000.tif"), array[2])
    client.copy(written, output={"file": folder / "a.npy", "dtype": np.uint8, "range": (0, 1)})
    np.testing.assert_allclose(np.load(folder / "a.npy"), array * 255, atol=0.51)
    with pytest.raises(tomod.TomodError) as refusal:
        client.copy(array, output=path)
    assert refusal.value.code == "would_overwrite"


def test_spelling_decides_which_file_is_meant(client, daemon, folder, monkeypatch):
    np.save(daemon.root / "twin.npy", [1])
    np.save(folder / "twin.npy", [2])
    assert int(client.copy("twin.npy")) == 1
    monkeypatch.chdir(daemon.root)
    assert int(client.copy("twin.npy")) == 1
    monkeypatch.chdir(folder)
    monkeypatch.setenv("HOME", str(folder))
    for local in Path("twin.npy"), "./twin.npy", "~/twin.npy", {"file": Path("twin.npy")}:
        assert int(client.copy(local)) == 2
    assert int(client.copy("../twin.npy")) == 1
    with pytest.raises(ValueError, match="two files"):
        client.copy("twin.npy")
    with pytest.raises(ValueError, match="two files"):
        client.copy([3], output={"file": "twin.npy", "overwrite": True})
    (folder / "tiffs").mkdir()
    with pytest.raises(tomod.TomodError, match=r'no array "tiffs".*slash'):
        client.copy("tiffs")
    with pytest.raises(ValueError, match="cannot name an array"):
        client.put([3], "twin.npy")


def test_jupyter_gets_the_middle_slice(client, folder, rng):
    array = rng.random((3, 5, 8, 9))
    handle = client.put(array)
    for shown in (
        handle,
        handle[1],
        client.copy(handle[1]),
        client.copy(handle, output=folder / "a.h5"),
    ):
        picture = np.asarray(Image.open(io.BytesIO(shown._repr_png_())))
        assert np.corrcoef(picture.ravel(), array[1, 2].ravel())[0, 1] > 0.999
    assert handle[0, 0, 0]._repr_png_() is None
    assert "(8, 9) float32" in repr(handle[0, 0])


def test_errors_carry_the_daemons_words(client, daemon):
    for params in {"filtre": "hann"}, {"flats": np.ones((2, 3, 99))}:  # refused; failed
        scan = np.ones((4, 3, 8))
        said = daemon.attempt("fbp", input=scan, **params).json["error"]
        with pytest.raises(tomod.TomodError) as raised:
            client.fbp(scan, **params)
        error = pickle.loads(pickle.dumps(raised.value))
        assert said == {"message": str(error), "code": error.code, "field": error.field}
    with pytest.raises(AttributeError, match='Did you mean "fbp"'):
        client.fpb()


@pytest.mark.parametrize(
    ("args", "params", "kind", "words"),
    [
        ([[[1.0]], "out"], {}, TypeError, "only input by position"),
        ([[[1.0]]], {"input": "a"}, TypeError, "input twice"),
        ([np.array(["a"])], {}, TypeError, "input must be an array of numbers"),
        ([np.ma.masked_equal([1, 2], 1)], {}, TypeError, "masked"),
        ([[[1.0]]], {"angles": np.array([np.nan])}, ValueError, "angles must be finite"),
        ([[[1.0]]], {"center": 1j}, TypeError, "center cannot take"),
        ([[[1.0]]], {"output": np.zeros(1)}, TypeError, "output must be a name"),
    ],
)
def test_bad_arguments_are_named(client, args, params, kind, words):
    with pytest.raises(kind, match=words):
        client.fbp(*args, **params)


def test_warnings_point_at_the_callers_line(client):
    with pytest.warns(tomod.TomodWarning, match="taken as radians") as caught:
        sinogram = client.project(np.ones((4, 4)), angles=client.put([0.0, 1.0]))
    assert [(w.filename, str(w.message)) for w in caught] == [(__file__, *sinogram.warnings)]


def test_every_op_describes_itself(client, daemon):
    for op in daemon.get("/v1/ops")["ops"]:
        assert op["name"] in dir(client) and op["summary"] in pydoc.render_doc(client)
        method = getattr(client, op["name"])
        names = [name.rstrip("_") for name in inspect.signature(method).parameters]
        assert names == [param["name"] for param in op["params"]]
        assert op["summary"] in pydoc.render_doc(method)
    assert inspect.signature(client.tv).parameters["lambda_"].default == "auto"


def test_the_manuals_examples_run(tmp_path, monkeypatch, capsys):
    blocks = re.findall(r"```python\n(.*?)```", (CHECKOUT / "docs/python.md").read_text(), re.S)
    with Daemon(tmp_path) as daemon, warnings.catch_warnings():
        warnings.simplefilter("ignore", tomod.TomodWarning)
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("TOMOD_URL", daemon.url)
        names = {}
        exec("\n".join(blocks), names)
        assert names["volume"].result["center"] == pytest.approx(33, abs=0.3)
        assert names["found"]["direction"] == -1
        expected = np.asarray(names["sinogram"]).ravel()
        assert maths.relative_error(np.asarray(names["flat_sinogram"]), expected) < 1e-4
        names["client"].close()
    assert tifffile.imread(tmp_path / "volume.tif").shape == (4, 64, 64)
    assert np.load(tmp_path / "row.npy").shape == (64, 64)
    assert "unknown_parameter" in capsys.readouterr().out
