"""Series of flats, stray frames, zingers and binning."""

import numpy as np
import pytest
from scipy.ndimage import median_filter

from tests.support import maths
from tests.support.maths import half_turn, radii, relative_error


@pytest.fixture
def transmission(rng):
    return rng.uniform(0.45, 0.5, (10, 13, 27))


def binned(array, rows, columns):
    views, height, width = array.shape
    cut = array[:, : height // rows * rows, : width // columns * columns]
    return cut.reshape(views, height // rows, rows, -1, columns).mean((2, 4))


@pytest.mark.parametrize("timing", ["theta_white", "ends"])
def test_flats_follow_a_fading_beam(daemon, write_scan, transmission, rng, timing):
    before, after = rng.uniform(3000, 4000, (2, 13, 27)) * [[[1]], [[0.7]]]
    beam = np.linspace(before, after, 10)
    timed = {"theta_white": [0, 0, 180, 180]} if timing == "theta_white" else {}
    source = write_scan(
        beam * transmission, data_white=[before, before, after, after], theta=half_turn(10), **timed
    )
    params = {"input": source | {"select": "::-2"}, "flat_timing": "auto" if timed else "ends"}
    assert relative_error(daemon.compute("prepare", **params), -np.log(transmission[::-2])) < 1e-6
    averaged = daemon.compute("prepare", input=source, flat_timing="mean")
    assert relative_error(averaged, -np.log(2 * beam * transmission / (before + after))) < 1e-6


def test_frames_with_the_shutter_wrong_are_left_out(daemon, transmission):
    flats, darks = np.full((5, 13, 27), 4100.0), np.full((6, 13, 27), 100.0)
    flats[0], darks[[0, 4]] = 130, [[[4100]], [[900]]]
    data = 100 + 4000 * transmission
    job = daemon.run("prepare", input=data, flats=flats, darks=darks, output="out")
    assert relative_error(daemon.download("out"), -np.log(transmission)) < 1e-6
    assert [text.split(",")[0] for text in job["warnings"]] == [
        "2 of the 6 darks are bright",
        "1 of the 5 flats are dim",
    ]
    assert "2 of the 6 darks" in daemon.run("prepare", input=data, darks=darks)["warnings"][-1]


@pytest.mark.parametrize(
    ("rows", "picked"), [(":", np.s_[:]), ("4", np.s_[4:5]), ("::-4", np.s_[::-4])]
)
def test_zingers_become_their_median(daemon, transmission, rng, rows, picked):
    hit = rng.random(transmission.shape) < 0.02
    spoiled = transmission + hit * rng.uniform(0.2, 3, hit.shape)
    median = median_filter(spoiled, (1, 3, 3), mode="nearest")
    expected = np.where(spoiled - median > 0.1, median, spoiled)
    flats = np.full((4, 13, 27), 1000.0)
    flats[2, 4, 9] = 9000
    values = daemon.compute("prepare", input=1000 * spoiled, flats=flats, zingers=True, rows=rows)
    assert relative_error(values, -np.log(expected[:, picked])) < 1e-6
    assert (expected != spoiled).sum() > 0.9 * hit.sum()
    mild = daemon.compute("prepare", input=spoiled, minus_log=True, zingers=5)
    assert relative_error(mild, -np.log(spoiled)) < 1e-6


def test_zingers_in_line_integrals_are_dips(daemon):
    spoiled = np.ones((3, 9))
    spoiled[1, 4], spoiled[2, 6] = 0.2, 3
    assert daemon.compute("prepare", input=spoiled, zingers=True)[[1, 2], [4, 6]].tolist() == [1, 3]


@pytest.mark.parametrize(
    ("binning", "rows", "picked", "height"),
    [
        (2, ":", np.s_[:], 2),
        (3, "2:12", np.s_[2:12], 3),
        (2, "::-1", np.s_[::-1], 2),
        (2, "::4", [0, 1, 4, 5, 8, 9], 2),
        (4, "5", [5], 1),
        (20, ":", np.s_[:], 13),
    ],
)
def test_binning_averages_transmission(daemon, transmission, binning, rows, picked, height):
    values = daemon.compute(
        "prepare", input=transmission, minus_log=True, binning=binning, rows=rows
    )
    assert relative_error(values, -np.log(binned(transmission[:, picked], height, binning))) < 1e-6


@pytest.mark.parametrize("op", ["fbp", "cgls"])
@pytest.mark.parametrize("binning", [2, 3])
def test_binning_keeps_the_centre_and_the_grey_values(daemon, op, binning):
    sinogram = maths.disc_sinogram([(1, 0, 0, 90)], half_turn(200), 257, 120.3)
    scan = np.repeat(sinogram[:, None], 12, 1)
    job = daemon.run(op, input=scan, binning=binning, center="auto", output="slices")
    slices = daemon.download("slices")
    assert job["result"]["center"] == pytest.approx(120.3, abs=0.25)
    assert slices.shape == (12 // binning, 257 // binning, 257 // binning)
    distance = radii(slices.shape) * binning
    assert slices[:, distance < 80].mean() == pytest.approx(1, abs=0.01)
    assert np.abs(slices[:, (distance > 96) & (distance < 110)]).mean() < 0.02
    mass = slices[0] * (distance < 100)  # a wrong centre would push the disc up or down
    assert mass.sum(1) @ maths.centred(len(mass)) / mass.sum() == pytest.approx(0, abs=0.1)


def test_bad_binning(daemon, transmission, refused):
    reply = daemon.attempt("fbp", input=transmission, binning=28)
    refused(reply, 422, "invalid_value", "binning", "27 columns")
    reply = daemon.attempt("fbp", input=transmission, binning=2, rows="::3")
    refused(reply, 422, "invalid_value", "rows", "multiple")


def test_blank_darks_and_saturated_flats_do_not_outvote_the_others(daemon, transmission):
    flats, darks = np.full((6, 13, 27), 1600.0), np.full((8, 13, 27), 100.0)
    flats[:2], darks[3], darks[5, 2] = 65535, 0, np.nan
    data = 100 + 1500 * transmission
    job = daemon.run("prepare", input=data, flats=flats, darks=darks, output="out")
    assert relative_error(daemon.download("out"), -np.log(transmission)) < 1e-6
    assert [text.split(",")[0] for text in job["warnings"]] == [
        "1 of the 8 darks are blank",
        "2 of the 6 flats are saturated",
    ]


def test_pixels_that_a_photon_counter_masks_are_dead(daemon):
    data, flats = np.full((4, 2, 9), 500, "u4"), np.full((2, 2, 9), 1000, "u4")
    data[:, :, 4] = flats[:, :, 4] = 2**32 - 1
    job = daemon.run("prepare", input=data, flats=flats, output="out")
    np.testing.assert_allclose(daemon.download("out"), np.log(2), rtol=1e-5)
    assert job["warnings"][0].startswith("8 of 72 samples")
