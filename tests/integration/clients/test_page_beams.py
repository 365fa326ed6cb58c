"""The web page on cones, helices and laminography: its slice is that of the whole volume."""

import shutil
import subprocess

import numpy as np
import pytest

from tests.support.beams import Beam, nested_balls
from tests.support.browser import DOWN, RIGHT
from tests.support.page import hover, number, open_scan, shows
from tests.support.scanners import Cone, write_nikon

CONE = {"source_axis_mm": 20, "source_detector_mm": 50, "pixel_mm": 0.25}


def assert_slice(page, caption, image):
    page.await_picture("slice", caption)
    assert shows(page, "slice", image)
    x, y, (value,) = hover(page, "slice")
    assert value == pytest.approx(image[y, x], rel=1e-3)


def copied_volume(page, folder):
    """Runs the command that the page shows."""
    page.type("#volume [name=output]", str(folder / "copied.npy"))
    subprocess.run(["sh", "-c", page.texts("#command")[0]], check=True, capture_output=True)
    return np.load(folder / "copied.npy")


def test_a_scanners_folder_is_tuned_far_from_its_middle_slice(page, daemon, folder):
    degrees = np.arange(90) * 4.0
    beam = Beam(-degrees, tilt_deg=1.5)
    frames = np.rint(60000 * np.exp(-beam.line_integrals(nested_balls(22)) / 30)).astype("u2")
    source = {"file": str(write_nikon(folder, frames, degrees, Cone(**CONE)).parent)}
    open_scan(page, daemon, source)
    page.await_picture("slice", "slice 24")
    found = [number(page, name) for name in ("center", "tilt_deg")]
    assert found == pytest.approx([beam.center, beam.tilt_deg], abs=0.3)
    assert page.find(".corrected[name=direction]").get_property("placeholder") == "-1"
    page.type("[data-param=slices] .number", "33")
    assert_slice(page, "slice 33", daemon.compute("fbp", input=source)[33])
    page.await_picture("sinogram", "row 33")

    page.type("[data-param=center] .number", "33")
    page.type("[data-param=tilt_deg] .number", "-3")
    page.type("[name=source_axis_mm]", "15")
    page.type("[name=direction]", "1")
    page.press("." + DOWN)
    page.await_picture("slice", "tilt -2.95")
    given = {"center": 33, "tilt_deg": -2.95, "direction": 1, "cone": {"source_axis_mm": 15}}
    volume = daemon.compute("fbp", input=source, **given)
    assert_slice(page, "slice 34 · centre 33 · tilt -2.95° · cone 15 / 50", volume[34])
    assert np.array_equal(copied_volume(page, folder), volume)


def test_a_helix_is_stepped_through_and_swept_beyond_the_detectors_height(page, daemon, folder):
    source = {"file": str(folder / "helix.h5")}
    helix = {"cone": CONE | {"rise_mm": 1.6}, "angles": {"stop": 1080}, "center": 24.6}
    daemon.run("simulate_scan", shape=[180, 20, 48], direction=-1, output=source, **helix)
    open_scan(page, daemon, source)
    volume = daemon.compute("fbp", input=source)
    page.find("[data-param=slices]", f"0 to {len(volume) - 1}")
    page.type("[data-param=slices] .number", "42")
    assert_slice(page, "slice 42", volume[42])

    found = number(page, "center")
    page.click("[data-param=center] button", "sweep")
    page.await_picture("result", "centre")
    assert shows(page, "result", volume[42])
    page.press(RIGHT)
    page.click("#result-pane button", "Use this centre")
    assert number(page, "center") == pytest.approx(found + 0.5)

    page.click("#tuning summary")
    page.type("[name=binning]", "2")
    page.await_picture("slice", "slice 21")


@pytest.mark.slow
def test_the_lean_is_stated_found_and_overridden(page, daemon, folder):
    source = {"file": str(folder / "plate.h5")}
    leaning = {"cone": CONE, "angles": {"stop": 360}, "laminography_deg": 30}
    daemon.run("simulate_scan", shape=[90, 48, 64], depth=20, output=source, **leaning)
    open_scan(page, daemon, source, shared={"depth": 20}, height=3)
    assert_slice(page, "lean 30°", daemon.compute("fbp", input=source, depth=20)[13])
    page.type("[name=laminography_deg]", "auto")
    lean = float(page.find("#beam .note", "found").text.split()[-1].rstrip("°"))
    assert lean == pytest.approx(30, abs=1)
    page.type("[name=laminography_deg]", "20")
    page.await_picture("slice", "lean 20°")
    volume = daemon.compute("fbp", input=source, depth=20, laminography_deg=20)
    assert_slice(page, "slice 13", volume[13])


def test_the_cone_of_a_real_scan_is_typed_in(page, daemon, shared, folder):
    source = {
        "file": str(shutil.copy(shared / "data/lab/cone_scan.tif", folder)),
        "transpose": True,
    }
    cone = {"source_axis_mm": 308.7, "source_detector_mm": 457.7, "pixel_mm": 0.7405}
    open_scan(page, daemon, source, shared={"angles": {"stop": 360}})
    page.click("#beam button", "cone")
    for name, value in cone.items():
        page.find("#slice-pane[data-state=failed] .status", name)
        page.type(f".at-fault [name={name}]", str(value))
    page.await_picture("slice", "cone 308.7")
    page.type("[data-param=slices] .number", "62")
    (image,) = daemon.compute("fbp", input=source, cone=cone, angles={"stop": 360}, rows=62)
    assert_slice(page, "slice 62", image)
