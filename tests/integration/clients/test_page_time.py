"""The web page follows a scan while it is written, and steps through a time series."""

import h5py
import numpy as np
import pytest

from tests.support.daemon import Daemon
from tests.support.detector import Swmr, Tiffs
from tests.support.page import hover, open_scan, shows

CENTER = 33.5
NAME = "<b>live.h5"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """One of its own, since the tests look at all of its arrays."""
    with Daemon(tmp_path_factory.mktemp("root")) as running:
        output = {"file": "whole.h5"}
        running.run("simulate_scan", shape=[90, 12, 64], center=CENTER, output=output)
        yield running


@pytest.fixture(scope="module")
def recorded(daemon):
    with h5py.File(daemon.root / "whole.h5") as file:
        return [file[f"exchange/{name}"][:] for name in ("data", "data_white", "theta")]


def previews(daemon):
    return [each["name"] for each in daemon.get("/v1/arrays")["arrays"] if "live" in each["name"]]


def test_a_growing_file_is_followed_through_a_reload_to_its_volume(page, daemon, recorded):
    frames, flats, degrees = recorded
    writer = Swmr(daemon.root / NAME, flats, limit=90)
    writer.add(frames[:30], degrees[:30])
    page.visit(daemon.url)
    page.click(".entry", NAME)
    page.click("#file-open")
    page.find("#slice-pane .status", "still being written")
    daemon.run("phantom", shape=[8, 8], output={"file": NAME.replace(".h5", "_rec.h5")})
    page.click("#follow")
    page.click("#confirm", "Overwrite")
    page.find("#live-facts", "30 of 90 views")
    page.await_picture("live", f"{NAME} · the middle z, y and x · up to view 30")
    (preview,) = previews(daemon)
    x, y, (value,) = hover(page, "live")
    assert value == pytest.approx(np.hstack(daemon.download(preview))[y, x], rel=1e-4)

    page.until(lambda: "growing" in page.driver.current_url)
    page.driver.refresh()
    writer.add(frames[30:80], degrees[30:80])
    page.click("#live-pane [value=z]")
    page.await_picture("live", "the middle z · up to view 80")
    assert shows(page, "live", daemon.download(preview)[0])
    assert page.texts("#messages li") == []

    writer.add(frames[80:], degrees[80:])
    writer.close()
    page.await_picture("result", "live_rec.h5 · z 6")
    assert shows(page, "result", daemon.compute("fbp", input={"file": NAME})[6])
    page.await_picture("sinogram", "row 6")
    page.until(lambda: not previews(daemon), "the preview to be freed")


def test_a_folder_is_awaited_and_following_it_is_stopped(page, daemon, recorded):
    frames, flats, degrees = recorded
    page.visit(daemon.url)
    page.type("#file-path", "filling")
    page.click("#file-follow")
    page.find("#scan-facts", "unfinished")
    page.type("[name=angles]", '{"stop": 180, "count": 90}')
    page.click("#follow")
    page.find("#live-waiting", "filling")
    Tiffs(daemon.root / "filling", flats).add(frames[:20], degrees[:20])
    # The last file is not whole until the next one exists.
    page.await_picture("live", "up to view 19")
    page.click("#live-pane .tools button", "Stop")
    page.find("#live-waiting", "Stopped")
    page.until(lambda: not previews(daemon), "the preview to be freed")
    assert page.texts("#messages li") == [] and not (daemon.root / "filling_rec.h5").exists()


@pytest.mark.parametrize("axes", [3, 4])
def test_the_slice_and_the_result_step_through_time(page, daemon, recorded, axes):
    frames, flats, degrees = recorded
    # Each half turn is darker than the last, and the second is the mirror image of the first.
    opposite = np.roll(frames[..., ::-1], round(2 * CENTER - 63), axis=-1)
    halves = [frames, opposite, frames]
    data = np.stack([flats[0] * (h / flats[0]) ** (1 + t / 4) for t, h in enumerate(halves)])
    scan = {"file": f"series{axes}.h5"}
    with h5py.File(daemon.root / scan["file"], "w") as file:
        file["exchange/data"] = data.astype("u2").reshape(-1, *data.shape[5 - axes :])
        file["exchange/data_white"] = flats
        file["exchange/theta"] = np.concatenate([degrees + 180 * t for t in range(3)])
        file["exchange/theta"].attrs["units"] = "degrees"
    series = {"views_per_volume": 90, "volume_step": 45} if axes == 3 else {}
    expected = daemon.compute("fbp", input=scan, **series)
    open_scan(page, daemon, scan)
    page.find("#scan-name", scan["file"])
    for name, value in series.items():
        page.type(f"[name={name}]", str(value))
    page.find("[data-param=time]", f"0 to {len(expected) - 1}")
    page.press("]]")
    page.await_picture("slice", "t 2")
    x, y, (value,) = hover(page, "slice")
    assert value == pytest.approx(expected[2, 6, y, x], rel=1e-3)
    page.await_picture("sinogram")
    page.await_picture("projection", "transmission")

    if axes == 4:
        page.type("[name=output]", "@series")
    page.click("#run-volume", "series")
    page.await_picture("result", "t 0 · z 6")
    page.drag("[data-param=axis0] [type=range]", 0, 200)
    page.await_picture("result", f"t {len(expected) - 1} · z 6")
    x, y, (value,) = hover(page, "result")
    assert value == pytest.approx(expected[-1, 6, y, x], rel=1e-4)
