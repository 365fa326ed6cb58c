"""The web page's measurements, its overlay, and its controls for phase, flats and range."""

import re

import h5py
import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from tests.support.daemon import Daemon
from tests.support.page import hover, number, open_scan, shows

CENTER = 34.5
SCAN = {"file": "scan.h5"}


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("root")) as running:
        angles = {"stop": 360}
        running.run("simulate_scan", shape=[120, 24, 64], center=CENTER, angles=angles, output=SCAN)
        yield running


def measure(page, pane, tool):
    """Drags up and to the left, and gives the card's four coordinates and its copied rows."""
    page.click("#drag-tools button", tool)
    actions = page.actions().move_to_element_with_offset(
        page.find(f"#{pane}-pane .picture"), 90, 40
    )
    actions.click_and_hold().move_by_offset(-170, -75).release().perform()
    page.script("navigator.clipboard.writeText = async (text) => { window.copied = text; }")
    page.click(f"#{pane}-pane .measurement button", "Cop")
    title = page.find(f"#{pane}-pane .measurement .name").text
    rows = [line.split("\t") for line in page.script("return window.copied").splitlines()]
    return [int(each) for each in re.findall(r"\d+", title)], rows


def test_a_line_and_a_region_measure_the_values_and_not_the_greys(page, daemon):
    open_scan(page, daemon, SCAN, shared={"center": CENTER})
    page.await_picture("slice")
    page.type("#slice-pane [aria-label=White]", "1000")
    volume = daemon.compute("fbp", input=SCAN, center=CENTER, rows="6:8")
    (x0, y0, x1, y1), rows = measure(page, "slice", "line")
    assert x0 > x1 and y0 > y1
    line = np.linspace([y0, x0], [y1, x1], round(np.hypot(x1 - x0, y1 - y0)) + 1).T
    expected = map_coordinates(volume[0], line, order=1)
    assert [float(value) for _, value in rows[1:]] == pytest.approx(expected, abs=1e-5)

    (top, bottom, left, right), _ = measure(page, "slice", "region")
    page.type("[data-param=rows] .number", "7")
    page.await_picture("slice", "row 7")
    box = volume[1, top:bottom, left:right]
    shown = [float(text) for text in page.texts("#slice-pane .measurement td")]
    assert shown == pytest.approx([box.size, box.mean(), box.std(), box.min(), box.max()], abs=1e-5)


def test_opposite_views_agree_only_about_the_true_centre(page, daemon):
    open_scan(page, daemon, SCAN, shared={"center": 31.25, "tilt_deg": 0})
    page.await_picture("slice")
    page.click("#projection-pane button", "180°")
    page.await_picture("projection", "view 60 · 180° · mirrored about 31.25")
    views = daemon.compute("prepare", input=SCAN, minus_log=False)
    x, y, values = hover(page, "projection")
    mirrored = np.interp(2 * 31.25 - x, np.arange(64), views[60, y])
    assert values == pytest.approx([views[0, y, x], mirrored], rel=1e-4)

    page.click("#projection-pane .comparisons button", "difference")
    wrong = float(page.await_picture("projection", "rms").split()[-1])
    page.type("[data-param=center] .number", str(CENTER))
    assert float(page.await_picture("projection", f"about {CENTER}").split()[-1]) < wrong / 20


@pytest.mark.slow
def test_phase_picked_flats_and_a_range_reach_the_volume(page, daemon):
    with h5py.File(daemon.root / "scan.h5") as file:
        np.save(daemon.root / "bright.npy", file["exchange/data_white"][:] * np.float32(1.2))
    shared = {"center": CENTER, "tilt_deg": 0, "pixel_size_um": 2, "half_acquisition": False}
    open_scan(page, daemon, SCAN, shared=shared)
    page.await_picture("slice")
    page.click("[data-param=flats] button")
    page.click(".entry", "bright.npy")
    page.click("#file-open", "Use as flats")
    page.drag("[data-param=delta_beta] [type=range]", 0, 1)
    ratio = number(page, "delta_beta")
    assert 80 < ratio < 125
    page.type("[name=energy_kev]", "25")
    page.type("[name=distance_mm]", "20")
    page.await_picture("slice", f"δ/β {ratio:g}")
    paganin = {"delta_beta": ratio, "energy_kev": 25, "distance_mm": 20}
    flats = {"file": "bright.npy"}
    expected = daemon.compute("fbp", input=SCAN, paganin=paganin, flats=flats, **shared)
    assert shows(page, "slice", expected[6])

    page.choose("[name=dtype]", "uint8")
    page.type("#volume [name=range]", "-20, 180")
    page.click("#run-volume")
    page.await_picture("result", "scan_rec.h5")
    with h5py.File(daemon.root / "scan_rec.h5") as file:
        stored = file["entry/data/data"][:]
    assert np.abs(stored - np.clip((expected + 20) / 200, 0, 1) * 255).max() < 0.6
