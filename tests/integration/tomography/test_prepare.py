import numpy as np
import pytest

from tests.support.maths import half_turn, relative_error


@pytest.fixture
def raw(rng):
    darks = rng.integers(90, 110, (3, 6, 21)).astype("u2")
    flats = rng.integers(3000, 4000, (4, 6, 21)).astype("u2")
    data = rng.integers(500, 3000, (10, 6, 21)).astype("u2")
    return data, flats, darks


def line_integrals(data, flats, darks):
    return -np.log((data - darks.mean(0)) / (flats.mean(0) - darks.mean(0)))


@pytest.mark.parametrize("dtype", ["u2", ">u2", "i4", "f4", "f8"])
def test_data_exchange(daemon, write_scan, raw, dtype):
    data, flats, darks = (part.astype(dtype) for part in raw)
    source = write_scan(data, data_white=flats, data_dark=darks, theta=half_turn(10))
    job = daemon.run("prepare", input=source, output="out")
    assert relative_error(daemon.download("out"), line_integrals(*raw)) < 1e-6
    assert job["warnings"] == []
    assert job["params"]["minus_log"] is True
    assert job["params"]["flats"]["dataset"] == "/exchange/data_white"


@pytest.mark.parametrize(
    ("select", "rows", "picked"),
    [
        ("::2,1:5,3:19", "1::2", np.s_[::2, 2:5:2, 3:19]),
        (":,4", ":", np.s_[:, 4]),
        (":,::-1,::-2", ":", np.s_[:, ::-1, ::-2]),
    ],
)
def test_flats_and_darks_follow_the_selection(daemon, write_scan, raw, select, rows, picked):
    data, flats, darks = raw
    source = write_scan(data, data_white=flats, data_dark=darks) | {"select": select}
    result = daemon.compute("prepare", input=source, rows=rows)
    assert relative_error(result, line_integrals(*raw)[picked]) < 1e-6


def test_forms_of_given_flats(daemon, raw):
    data, flats, darks = raw
    expected = line_integrals(*raw)
    result = daemon.compute("prepare", input=data, flats=flats.mean(0), darks=darks)
    assert relative_error(result, expected) < 1e-6
    result = daemon.compute(
        "prepare", input=data[:, 2], flats=flats[:, 2], darks=darks[:, 2].mean(0)
    )
    assert relative_error(result, expected[:, 2]) < 1e-6
    result = daemon.compute("prepare", input=data, flats=flats, minus_log=False)
    assert relative_error(result, data / flats.mean(0)) < 1e-6


def test_floats_without_flats_are_line_integrals_unless_told(daemon, rng):
    data = rng.uniform(0.1, 1, (5, 19)).astype("f4")
    np.testing.assert_array_equal(daemon.compute("prepare", input=data), data)
    assert (
        relative_error(daemon.compute("prepare", input=data, minus_log=True), -np.log(data)) < 1e-6
    )


def test_counts_without_flats_are_divided_by_the_air(daemon, rng):
    absorbed = np.pad(rng.uniform(0, 2, (8, 3, 56)), ((0, 0), (0, 0), (4, 4)))
    beam = rng.uniform(2e8, 4e8, (8, 3, 1))
    job = daemon.run("prepare", input=(beam * np.exp(-absorbed)).astype("u4"), output="out")
    assert relative_error(daemon.download("out"), absorbed) < 1e-5
    assert "no flats" in job["warnings"][0]


def test_unusable_samples_take_their_neighbours_and_are_counted(daemon, raw):
    data, flats, darks = (part.astype("f4") for part in raw)
    expected = np.exp(-line_integrals(data, flats, darks))
    data[1, 2, 5] = np.nan
    data[2, 0, 0] = data[3, 1, 9] = 10
    flats[:, 4, 12] = 0
    expected[1, 2, 5] = expected[1, 2, [4, 6]].mean()
    expected[2, 0, 0] = expected[2, 0, 1]
    expected[3, 1, 9] = expected[3, 1, [8, 10]].mean()
    expected[:, 4, 12] = expected[:, 4, [11, 13]].mean(1)

    job = daemon.run("prepare", input=data, flats=flats, darks=darks, output="out")
    assert relative_error(daemon.download("out"), -np.log(expected)) < 1e-6
    starts = ["1 of 1260 samples are NaN", "10 of 1260 samples are in", "2 of 1260 samples are not"]
    assert [
        text[: len(start)] for text, start in zip(job["warnings"], starts, strict=True)
    ] == starts
    assert np.isfinite(daemon.compute("fbp", input=data, flats=flats, darks=darks)).all()


def test_scans_without_signal(daemon, raw, refused):
    data, flats, darks = raw
    swapped = daemon.attempt("prepare", input=data, flats=darks, darks=flats)
    refused(swapped, 422, "no_signal", "flats", "no signal")
    blank = daemon.attempt("fbp", input=0 * data, flats=flats, darks=darks, output="blank")
    refused(blank, 422, "no_signal", "input", "no signal")
    assert daemon.request("GET", "/v1/arrays/blank").status == 404


def test_flats_of_another_shape(daemon, raw, refused):
    data, flats, _ = raw
    reply = daemon.attempt("fbp", input=data, flats=flats[:, :, :20])
    refused(reply, 422, "shape_mismatch", "flats", "(4, 6, 20)", "(6, 21)")


@pytest.mark.parametrize("select", [":,:,::-1", ":,::-1", ":,4", ":,1:5,2:"])
def test_flats_selected_like_the_scan_are_cut_once(daemon, raw, select):
    data, flats, darks = raw
    flats = np.concatenate([flats, flats[:2] + 500])  # as many frames as rows
    sources = {
        name: {"array": daemon.upload(name, array), "select": select}
        for name, array in {"input": data, "flats": flats, "darks": darks}.items()
    }
    expected = eval(f"a[{select}]", {"a": line_integrals(data, flats, darks)})
    assert relative_error(daemon.compute("prepare", **sources), expected) < 1e-6


def test_float_counts_without_flats(daemon, write_scan, rng):
    absorbed = np.pad(rng.uniform(0, 2, (8, 3, 48)), ((0, 0), (0, 0), (8, 8)))
    assert daemon.run("prepare", input=write_scan(absorbed))["warnings"] == []
    counts = write_scan(5000 * np.exp(-absorbed))
    assert "look like counts" in daemon.run("prepare", input=counts)["warnings"][0]
    assert relative_error(daemon.compute("prepare", input=counts, minus_log=True), absorbed) < 1e-5
