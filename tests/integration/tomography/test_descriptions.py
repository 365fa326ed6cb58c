"""What arrays remember of their scan, their scale and their history."""

import json

import h5py
import numpy as np
import pytest
import tifffile

from tests.support.maths import disc_sinogram, fbp, radii, relative_error, speckled_object

WIDTH, CENTER = 96, 51.3
ANGLES = 20 + np.arange(120) * 3.0


def line_integrals(center=CENTER, radius=38):
    sinogram = disc_sinogram(speckled_object(radius), ANGLES, WIDTH, center) / 60
    return np.repeat(sinogram[:, None], 8, 1)


def write_raw(write_scan, integrals):
    flats = np.tile(np.linspace(20000, 30000, WIDTH), (2, 8, 1))
    data = 500 + (flats[0] - 500) * np.exp(-integrals)
    darks = np.full_like(flats, 500)
    return write_scan(data.round().astype("u2"), data_white=flats, data_dark=darks, theta=ANGLES)


@pytest.fixture
def scan(write_scan):
    return write_raw(write_scan, line_integrals())


def described(daemon, name):
    return daemon.get(f"/v1/arrays/{name}").get("description")


def assert_is_the_slice(found):
    expected = fbp(line_integrals()[:, :1], ANGLES, (WIDTH, WIDTH), CENTER)[0]
    inside = radii(expected.shape) < 38
    assert relative_error(found[inside], expected[inside]) < 0.03


@pytest.mark.parametrize("place", ["name", "p.h5", "p.tif", "p/"])
@pytest.mark.parametrize(
    "given",
    [
        {},
        {"binning": 2},
        {"binning": 2, "center": 50, "pixel_size_um": 6.5, "rows": "::4"},
        {"center": [50, 51, 52], "rows": "2:5"},
        {"half_acquisition": True},
    ],
    ids=str,
)
def test_two_steps_equal_one(daemon, folder, write_scan, given, place):
    is_half = "half_acquisition" in given
    scan = write_raw(write_scan, line_integrals(20.3, 60) if is_half else line_integrals())
    kept = "prepared" if place == "name" else {"file": f"{folder}/{place}"}
    one = daemon.run("fbp", input=scan, output="one", **given)
    daemon.run("prepare", input=scan, output=kept, **given)
    two = daemon.run("fbp", input=kept, output="two")
    assert relative_error(daemon.download("two"), daemon.download("one")) < 1e-4
    assert two["warnings"] == one["warnings"]
    for member in "units", "spacing_um":
        assert described(daemon, "two").get(member) == described(daemon, "one").get(member)
    again = daemon.compute("fbp", **{k: v for k, v in two["params"].items() if k != "output"})
    assert relative_error(again, daemon.download("two")) < 1e-5


def test_filters_and_formulas_pass_the_scan_on(daemon, folder, scan):
    daemon.run("prepare", input=scan, output="a")
    daemon.run("median", input="a", size=[1, 3, 1], output={"file": f"{folder}/b.h5"})
    daemon.run("evaluate", expression="x * 1", input={"file": f"{folder}/b.h5"}, output="c")
    assert_is_the_slice(daemon.compute("fbp", input="c")[0])
    history = described(daemon, "computed")["history"]
    assert [job["op"] for job in history] == ["prepare", "median", "evaluate", "fbp"]
    assert history[0]["request"] == {"input": scan, "output": "a"}


def test_select_narrows_and_the_user_wins(daemon, scan):
    daemon.run("prepare", input=scan, center=list(range(40, 48)), pixel_size_um=3, output="a")
    daemon.run("copy", input={"array": "a", "select": "10::5,1::3,90:4:-2"}, output="b")
    known = described(daemon, "b")
    assert known["angles"] == ANGLES[10::5].tolist()
    assert known["center"] == [(90 - center) / 2 for center in (41, 44, 47)]
    assert known["spacing_um"] == [None, 9, 6]
    assert daemon.run("fbp", input={"array": "b", "select": ":,1"})["result"]["center"] == 23
    own = {"angles": {"stop": 90}, "center": 20, "pixel_size_um": 1}
    expected = daemon.compute("fbp", input=daemon.download("b"), **own)
    assert described(daemon, "given_input") is None
    np.testing.assert_array_equal(daemon.compute("fbp", input="b", **own), expected)
    daemon.run("copy", input={"array": "a", "select": "7"}, output="view")
    assert "angles" not in described(daemon, "view")


def test_raw_frames_need_their_flats(daemon, folder, scan, refused):
    daemon.run("median", input=scan, size=1, output="raw")
    daemon.run("evaluate", expression="x + 0", input="raw", output={"file": f"{folder}/raw.h5"})
    flats, darks = (scan | {"dataset": f"exchange/data_{kind}"} for kind in ("white", "dark"))
    for raw in "raw", {"file": f"{folder}/raw.h5"}:
        refused(daemon.attempt("fbp", input=raw), 422, "ambiguous_scan", "flats", "prepare")
        refused(daemon.attempt("fbp", input=raw, flats=flats), 422, "ambiguous_scan", "darks")
        assert_is_the_slice(daemon.compute("fbp", input=raw, flats=flats, darks=darks)[0])
    inputs = {"a": "raw", "f": flats | {"select": "0"}}
    daemon.run("evaluate", expression="-log((a - 500) / (f - 500))", inputs=inputs, output="own")
    assert_is_the_slice(daemon.compute("fbp", input="own")[0])


def test_flats_among_the_frames(daemon, folder, refused):
    with h5py.File(folder / "keyed.nxs", "w") as file:
        frames = np.concatenate([np.ones((2, 8, WIDTH)), np.exp(-line_integrals())])
        file["entry/instrument/detector/data"] = frames
        file["entry/instrument/detector/image_key"] = [1, 1] + [0] * len(ANGLES)
        file["entry/sample/rotation_angle"] = [0, 0, *ANGLES]
    source = {"file": f"{folder}/keyed.nxs", "dataset": "entry/instrument/detector/data"}
    daemon.run("copy", input=source, output="all")
    flats, views = ({"array": "all", "select": part} for part in (":2", "2:"))
    refused(daemon.attempt("fbp", input="all", flats=flats), 422, "ambiguous_scan", "input")
    assert_is_the_slice(daemon.compute("fbp", input=views, flats=flats)[0])


def test_what_moves_the_image_loses_the_geometry(daemon, scan, refused):
    daemon.run("prepare", input=scan, center=CENTER, output="a")
    daemon.run("convolve", input="a", kernel=np.array([[[0, 0, 0, 0, 1.0]]]), output="b")
    assert daemon.run("fbp", input="b")["result"]["center"] == pytest.approx(CENTER + 2, abs=0.1)
    daemon.run("affine", input="a", offset=[0, 0, 3], output="c")
    refused(daemon.attempt("fbp", input="c"), 422, "ambiguous_scan", "angles")
    found = daemon.run("fbp", input="c", angles=ANGLES.tolist())["result"]["center"]
    assert found == pytest.approx(CENTER - 3, abs=0.1)
    daemon.run(
        "evaluate",
        expression="a + b",
        inputs={"a": "a", "b": {"array": "a", "select": "::-1"}},
        output="d",
    )
    refused(daemon.attempt("fbp", input="d"), 422, "ambiguous_scan", "angles")


def test_units_stay_only_with_the_quantity(daemon, scan):
    daemon.run("fbp", input=scan, pixel_size_um=2, output="v")
    for units, expressions in (
        ("1/cm", ["where(x > 0, x, 0)", "x * (x > 1)", "clip(x - 1, 0, 2)", "maximum(x, 0)"]),
        (None, ["x * 10", "x * x", "x > 0", "exp(x)", "1 / x"]),
    ):
        for expression in expressions:
            daemon.run("evaluate", expression=expression, input="v", output="w")
            known = described(daemon, "w")
            assert (known.get("units"), known["spacing_um"]) == (units, [2, 2, 2]), expression


@pytest.mark.parametrize("dtype", ["float32", "uint16"])
@pytest.mark.parametrize("rows", [":4:2", ":6:2", "::2"])
def test_the_scale_reaches_a_tiff(daemon, folder, scan, dtype, rows):
    daemon.run("fbp", input=scan, pixel_size_um=6.5, rows=rows, output="v")
    output = {"file": f"{folder}/images=9.tif", "dtype": dtype}
    daemon.run("copy", input="v", output=output)
    volume = daemon.download("v")
    with tifffile.TiffFile(output["file"]) as file:
        stated, values, page = file.imagej_metadata, file.asarray(), file.pages[0]
        assert page.get_resolution()[0] == pytest.approx(1e4 / 6.5)
        assert "images=" not in page.description  # ImageJ would read the pages as one block.
    assert (stated["spacing"], stated["unit"], stated["vunit"]) == (13, "um", "1/cm")
    assert relative_error(stated.get("c0", 0) + stated.get("c1", 1) * values, volume) < 1e-4
    record = json.loads(stated["tomod"])
    assert record["request"] == {"input": "v", "output": output}
    assert [job["op"] for job in record["description"]["history"]] == ["fbp", "copy"]
    assert relative_error(daemon.compute("copy", input={"file": output["file"]}), volume) < 1e-4
    assert described(daemon, "computed")["spacing_um"] == [13, 6.5, 6.5]


@pytest.mark.parametrize("pixel_um", [0.5, 6.5])
def test_each_slice_of_a_folder_has_the_scale(daemon, folder, scan, pixel_um):
    daemon.run("fbp", input=scan, pixel_size_um=pixel_um, rows="::2", output="v")
    daemon.run("copy", input="v", output={"file": f"{folder}/v/", "dtype": "uint16"})
    with tifffile.TiffFile(folder / "v/slice_00002.tif") as file:
        stated, values = file.imagej_metadata, file.asarray()
    assert stated["spacing"] == pytest.approx(2 * pixel_um) and stated["spacing"] != 1
    volume = daemon.download("v")
    assert relative_error(stated["c0"] + stated["c1"] * values, volume[2]) < 1e-4
    assert relative_error(daemon.compute("copy", input={"file": f"{folder}/v"}), volume) < 1e-4
    assert described(daemon, "computed")["spacing_um"] == [2 * pixel_um, pixel_um, pixel_um]


def test_joined_parts_are_described(daemon, folder, scan, refused):
    parts = [{"file": f"{folder}/{name}.h5"} for name in "ab"]
    whole = {"input": scan, "pixel_size_um": 2, "rows": "::2"}
    for part, slices in zip(parts, (":2", "2:"), strict=True):
        daemon.run("fbp", **whole, slices=slices, output=part)
    joined = {"file": f"{folder}/v.h5"}
    daemon.run("join", parts=parts, request=whole, output=joined)
    with h5py.File(joined["file"]) as file:
        assert json.loads(file["entry/process/request"][()]) == whole
        known = json.loads(file["entry/data/data"].attrs["tomod_description"])
    assert (known["units"], known["spacing_um"]) == ("1/cm", [4, 2, 2])
    assert [job["op"] for job in known["history"]] == ["fbp", "fbp", "join"]
    daemon.run("join", parts=[scan, scan], output=joined | {"overwrite": True})
    refused(daemon.attempt("fbp", input=joined), 422, "ambiguous_scan", "flats")


def test_the_request_is_only_what_was_given(daemon, folder, scan):
    given = {"input": scan, "rows": 1, "output": {"file": f"{folder}/v.h5"}}
    job = daemon.run("fbp", center=None, **given)
    with h5py.File(folder / "v.h5") as file:
        assert job["request"] == json.loads(file["entry/process/request"][()]) == given


def test_a_file_that_was_changed_is_believed(daemon, folder, scan):
    kept = {"file": f"{folder}/p.h5"}
    daemon.run("prepare", input=scan, center=CENTER, output=kept)
    with h5py.File(kept["file"], "r+") as file:
        file["entry/data/rotation_angle"][:] = ANGLES + 1
        file["entry/data/cropped"] = file["entry/data/data"][:, :, 4:]
        file["entry/data/cropped"].attrs.update(file["entry/data/data"].attrs)
    daemon.run("copy", input=kept, output="a")
    assert described(daemon, "a")["angles"] == (ANGLES + 1).tolist()
    found = daemon.run("fbp", input=kept | {"dataset": "entry/data/cropped"})["result"]["center"]
    assert found == pytest.approx(CENTER - 4, abs=0.1)
