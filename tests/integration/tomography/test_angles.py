import numpy as np
import pytest

from tests.support.maths import relative_error

DEGREES = np.linspace(10, 190, 12)


@pytest.fixture
def scan(rng):
    return rng.random((12, 2, 20), "f4")


@pytest.fixture
def expected(daemon, scan):
    return daemon.compute("backproject", input=scan, angles=DEGREES.tolist())


@pytest.mark.parametrize(
    ("params", "warns"),
    [
        ({"angles": {"start": 10, "stop": 190, "count": 12, "endpoint": True}}, False),
        ({"angles": {"start": 10, "endpoint": True}}, False),
        ({"angles": {"start": 10, "stop": 10 + 180 * 12 / 11}}, False),
        ({"angles": np.radians(DEGREES).tolist(), "angle_unit": "rad"}, False),
        ({"angles": DEGREES, "angle_unit": "deg"}, False),
        ({"angles": DEGREES[:, None]}, True),
        ({"angles": np.radians(DEGREES)}, True),
    ],
)
def test_ways_to_give_them(daemon, scan, expected, params, warns):
    job = daemon.run("backproject", input=scan, output="out", **params)
    assert relative_error(daemon.download("out"), expected) < 1e-5
    assert bool(job["warnings"]) == warns


@pytest.mark.parametrize(
    ("theta", "units", "given", "warning"),
    [
        (DEGREES, "degrees", None, None),
        (np.radians(DEGREES), np.bytes_("Radian"), None, None),
        (np.radians(DEGREES), "deg", "rad", None),
        (np.radians(DEGREES), None, None, "taken as radians"),
        (DEGREES, "undefined", None, "taken as degrees"),
    ],
)
def test_units_of_stored_ones(daemon, write_scan, scan, expected, theta, units, given, warning):
    source = write_scan(scan, theta=theta, units=units)
    job = daemon.run("backproject", input=source, angle_unit=given, output="out")
    assert relative_error(daemon.download("out"), expected) < 1e-5
    assert [warning in text for text in job["warnings"]] == [True] * bool(warning)


def test_stored_ones_follow_the_selection(daemon, write_scan, scan):
    source = write_scan(scan, theta=DEGREES) | {"select": "9::-3"}
    expected = daemon.compute("backproject", input=scan[9::-3], angles=DEGREES[9::-3].tolist())
    job = daemon.run("backproject", input=source, output="out")
    assert relative_error(daemon.download("out"), expected) < 1e-5
    assert (
        relative_error(
            daemon.download(daemon.run("backproject", **job["params"])["result"]["output"]),
            expected,
        )
        < 1e-5
    )


def test_assuming_them_is_a_warning_for_a_file_only(daemon, write_scan, scan):
    assert daemon.run("fbp", input=scan)["warnings"] == []
    assert "assumed" in daemon.run("fbp", input=write_scan(scan), center=9)["warnings"][0]


@pytest.mark.parametrize("dataset", [None, "/exchange/data"])
def test_they_travel_with_a_saved_sinogram(daemon, folder, rng, dataset):
    saved = {"file": str(folder / "sinogram.h5"), "dataset": dataset}
    daemon.run("project", input=rng.random((20, 20)), angles=DEGREES.tolist(), output=saved)
    expected = daemon.compute("backproject", input=saved, angles=DEGREES.tolist())
    assert relative_error(daemon.compute("backproject", input=saved), expected) < 1e-5


def test_bad_ones(daemon, write_scan, scan, refused):
    radians = np.radians(DEGREES).tolist()
    refused(
        daemon.attempt("fbp", input=scan, angles=radians), 422, "invalid_value", "angles", "radians"
    )
    refused(
        daemon.attempt("fbp", input=scan, angles=[1, 2, 3]),
        422,
        "shape_mismatch",
        "angles",
        "3 angles for 12",
    )
    short = write_scan(scan, theta=DEGREES[:10])
    refused(daemon.attempt("fbp", input=short), 422, "shape_mismatch", "angles", "10 angles for 12")
    holed = write_scan(scan, theta=np.where(np.arange(12) == 5, np.nan, DEGREES))
    refused(daemon.attempt("fbp", input=holed), 422, "invalid_value", "angles", "Angle 5", "NaN")
    stuck = write_scan(scan, theta=np.zeros(12))
    refused(daemon.attempt("fbp", input=stuck), 422, "invalid_value", "angles", "same angle")
