"""What a volume is made in parts with: slices, dry_run and join."""

import h5py
import numpy as np
import pytest

from tests.support.maths import relative_error

PAGANIN = {"paganin": {"delta_beta": 200, "energy_kev": 20, "distance_mm": 50}, "pixel_size_um": 2}


@pytest.fixture(scope="module")
def scan(daemon):
    source = {"file": "in_parts.h5"}
    daemon.run("simulate_scan", shape=[48, 23, 40], center=20.2, noise=0.01, output=source)
    return source


@pytest.mark.parametrize("slices", ["2:5", "1::3", "-1"])
@pytest.mark.parametrize(
    "params",
    [
        {"center": list(np.linspace(19, 21, 23))},
        {"center": list(np.linspace(19, 21, 7)), "rows": "20:6:-2", "zingers": True},
        {"center": 20, "binning": 3, "rows": "1:"},
        {"center": 20, "binning": 2, "rows": "::-1", **PAGANIN},
    ],
)
def test_slices_are_those_of_the_whole(daemon, scan, params, slices):
    daemon.run("fbp", input=scan, output="whole", **params)
    part = daemon.compute("fbp", input=scan, slices=slices, **params)
    assert relative_error(part, daemon.download("whole", slices).reshape(part.shape)) < 1e-4


def test_slices_start_from_their_part_of_initial(daemon, scan):
    start = daemon.compute("fbp", input=scan, center=20)
    params = {"input": scan, "center": 20, "initial": start, "iterations": 2}
    whole = daemon.compute("sirt", **params)
    assert relative_error(daemon.compute("sirt", slices="9:12", **params), whole[9:12]) < 1e-5


@pytest.mark.parametrize(("slices", "word"), [("::-1", "forwards"), ("30:", "none")])
def test_bad_slices(daemon, scan, refused, slices, word):
    refused(daemon.attempt("fbp", input=scan, slices=slices), 422, "invalid_value", "slices", word)


@pytest.mark.parametrize(("op", "params"), [("fbp", PAGANIN), ("tv", {"couple_slices": True})])
def test_a_dry_run_settles_the_same_and_makes_nothing(daemon, scan, folder, op, params):
    names = daemon.get("/v1/arrays")
    output = {"file": str(folder / "v.h5")}
    dry = daemon.run(op, input=scan, dry_run=True, output=output, **params)["result"]
    assert daemon.get("/v1/arrays") == names and not list(folder.iterdir())
    real = daemon.run(op, input=scan, output=output, **params)["result"]
    assert all(dry.get(name) == real.get(name) for name in ("center", "lambda", "shape", "units"))
    assert (dry["halo"] > 0) == (op == "tv")


def test_join_is_concatenation_for_h5py_and_for_tomod(daemon, folder, rng):
    arrays = [rng.random((1 + k % 3, 4, 6), "f4") for k in range(40)]
    (folder / "100%b parts").mkdir()
    parts = [{"file": str(folder / f"100%b parts/{k}.h5"), "select": "::2"} for k in range(40)]
    for part, array in zip(parts, arrays, strict=True):
        with h5py.File(part["file"], "w") as file:
            file["a%b"] = array
    output = {"file": str(folder / "sub/joined.h5")}
    daemon.run("join", parts=parts, output=output, warnings=["The centre is doubtful."])
    expected = np.concatenate([array[::2] for array in arrays])
    np.testing.assert_array_equal(daemon.compute("copy", input=output), expected)
    moved = folder.rename(folder.with_name(folder.name + " moved"))
    (moved / "100%b parts/0.h5").unlink()
    expected[0] = np.nan
    with h5py.File(moved / "sub/joined.h5") as file:
        np.testing.assert_array_equal(file["entry/data/data"], expected)
        assert file["entry/process/warnings"][()] == b'["The centre is doubtful."]'


def test_join_refuses_what_is_no_one_array(daemon, folder, refused):
    def part(name, shape=(2, 8, 8), **sink):
        source = {"file": str(folder / name)}
        result = daemon.run("phantom", shape=shape, output=source | sink)["result"]
        assert result.get("clipped") == {"a.h5": False, "b.h5": True}.get(name)
        return source

    first = part("a.h5", dtype="uint8", range=[-1, 2])
    output = {"file": str(folder / "joined.h5")}
    for other, code, word in [
        (part("b.h5", dtype="uint8", range=[0, 0.01]), "shape_mismatch", "range"),
        (part("c.h5"), "shape_mismatch", "type"),
        (first | {"select": ":,1:"}, "shape_mismatch", "shape"),
        (first | {"select": "::-1"}, "invalid_value", "forwards"),
        (part("d.npy"), "unsupported_type", "HDF5"),
    ]:
        refused(
            daemon.attempt("join", parts=[first, other], output=output), 422, code, "parts", word
        )
    reply = daemon.attempt("join", parts=[first], output=first | {"overwrite": True})
    refused(reply, 409, "would_overwrite", "output", "input")
    assert daemon.run("join", parts=[first, first], output=output)["warnings"] == []
