import numpy as np
import pytest

from tests.support import maths
from tests.support.maths import relative_error

SETUP = {"energy_kev": 25, "distance_mm": 150}


def length_in_pixels(delta_beta, pixel_um):
    wavelength_m = 1.23984198e-9 / SETUP["energy_kev"]
    return (
        np.sqrt(delta_beta * wavelength_m * SETUP["distance_mm"] / 1000 / 4 / np.pi)
        / pixel_um
        * 1e6
    )


@pytest.fixture
def transmission(rng):
    return (
        rng.uniform(0.2, 1, (5, 90, 75))
        * np.linspace(0.3, 1, 75)
        * np.linspace(1, 0.5, 90)[:, None]
    )


@pytest.mark.parametrize("delta_beta", [0, 1.7, 20, 900])
def test_matches_float64(each_daemon, transmission, delta_beta):
    params = {"paganin": SETUP | {"delta_beta": delta_beta}, "pixel_size_um": 2}
    job = each_daemon.run("prepare", input=transmission, minus_log=True, output="out", **params)
    expected = maths.paganin(transmission, length_in_pixels(delta_beta, 2), 300)
    assert relative_error(each_daemon.download("out"), expected) < 1e-4
    assert job["warnings"] == []


@pytest.mark.parametrize(
    ("rows", "picked"), [("44", np.s_[44:45]), ("80:10:-7", np.s_[80:10:-7]), (":3", np.s_[:3])]
)
def test_some_rows_see_their_neighbours(daemon, transmission, rows, picked):
    params = {"paganin": SETUP | {"delta_beta": 20}, "pixel_size_um": 2, "rows": rows}
    expected = maths.paganin(transmission, length_in_pixels(20, 2), 300)[:, picked]
    assert (
        relative_error(daemon.compute("prepare", input=-np.log(transmission), **params), expected)
        < 1e-4
    )
    slices = daemon.compute("fbp", input=transmission, minus_log=True, **params)
    assert relative_error(slices, daemon.compute("fbp", input=expected, pixel_size_um=2)) < 1e-3


def test_with_binning_and_on_one_sinogram(daemon, transmission):
    params = {"paganin": SETUP | {"delta_beta": 900}, "pixel_size_um": 2, "minus_log": True}
    binned = transmission.reshape(5, 30, 3, 25, 3).mean((2, 4))
    expected = maths.paganin(binned, length_in_pixels(900, 6), 300)
    values = daemon.compute("prepare", input=transmission, binning=3, rows="30:60", **params)
    assert relative_error(values, expected[:, 10:20]) < 1e-4
    expected = maths.paganin(transmission[:, :1], length_in_pixels(900, 2), 300)[:, 0]
    assert (
        relative_error(daemon.compute("prepare", input=transmission[:, 0], **params), expected)
        < 1e-4
    )


def test_what_is_missing_or_absurd_is_named(daemon, transmission, refused):
    def attempt(paganin, **params):
        return daemon.attempt("fbp", input=transmission, paganin=paganin, **params)

    refused(attempt(SETUP), 400, "missing_parameter", "paganin", "delta_beta")
    refused(attempt(SETUP | {"delta_beta": 9}), 422, "invalid_value", "pixel_size_um", "paganin")
    reply = attempt({"delta_beta": 9, "energy_kev": 20}, pixel_size_um=1)
    refused(reply, 422, "invalid_value", "paganin", "distance_mm")
    reply = attempt(SETUP | {"delta_beta": 900}, pixel_size_um=0.002)
    refused(reply, 422, "invalid_value", "paganin", "Check the units")
