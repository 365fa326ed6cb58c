"""The web page, used in headless Chromium."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

from tests.support.browser import DOWN, ENTER, RIGHT, SHIFT
from tests.support.daemon import BINARY, Daemon, write_token
from tests.support.page import hover, likeness, number, open_scan, shows
from tests.support.scanners import Cone, write_nikon, write_txrm
from tests.support.scans import Scan
from tests.support.tls import SecureDaemon
from tests.support.tomo import eventually

CENTER = 34.5
HOSTILE_NAME = "<img src=x onerror=document.title='run'> \"$(touch run)\" `x` é.h5"
ENDLESS = {"sirt": {"iterations": 100000, "tolerance": 0}}


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """One of its own, since the tests look at all of its jobs and arrays."""
    with Daemon(tmp_path_factory.mktemp("root")) as running:
        output = {"file": "scan.h5"}
        running.run("simulate_scan", shape=[90, 12, 64], center=CENTER, stripes=0.05, output=output)
        yield running


@pytest.fixture
def scan(daemon):
    return {"file": str(daemon.root / "scan.h5")}


def jobs_of(daemon, op):
    return [job for job in daemon.get("/v1/jobs")["jobs"] if job["op"] == op]


def array_names(daemon):
    return {array["name"] for array in daemon.get("/v1/arrays")["arrays"]}


def test_open_a_scan_move_the_centre_and_see_the_slice_change(page, daemon, scan):
    page.visit(daemon.url)
    page.click(".entry", "scan.h5")
    page.click("#file-open")
    found = float(page.await_picture("slice", "row 6").split()[-1])
    assert found == pytest.approx(CENTER, abs=0.25)
    page.await_picture("projection", "frame 45 · transmission")
    page.await_picture("sinogram", "row 6")
    sharp = daemon.compute("fbp", input=scan, rows=6, center=found)[0]
    assert shows(page, "slice", sharp)

    page.drag("[data-param=center] [type=range]", 0, *[4] * 8)
    moved = number(page, "center")
    assert moved > found + 3
    page.await_picture("slice", f"centre {moved:g}")
    assert likeness(page.greys("slice", 64), sharp) < 0.8
    assert shows(page, "slice", daemon.compute("fbp", input=scan, rows=6, center=moved)[0])
    assert re.search(r"\d (ms|s)$", page.find("#slice-pane .timing").text)
    loaded = page.script("return performance.getEntriesByType('resource').map((e) => e.name)")
    assert loaded and all(address.startswith(daemon.url) for address in loaded)


def test_the_slice_follows_every_control_and_a_reload_keeps_them(page, daemon, scan):
    open_scan(page, daemon, scan, shared={"center": 34, "dry_run": True})
    page.await_picture("slice")
    assert page.texts("[data-param=dry_run]") == []
    page.choose("[name=filter]", "hann")
    page.type("[data-param=cutoff] .number", "0.5")
    page.click("[data-param=stripes] button", "sort")
    page.press(RIGHT + DOWN)
    page.await_picture("slice", "row 7 · centre 34.5")
    common = {"input": scan, "rows": 7, "center": 34.5, "stripes": "sort"}
    assert shows(page, "slice", daemon.compute("fbp", filter="hann", cutoff=0.5, **common)[0])
    page.await_picture("sinogram", "row 7")
    x, y, (value,) = hover(page, "sinogram")
    assert value == pytest.approx(daemon.compute("prepare", **common)[y, 0, x], rel=1e-4)

    page.click("#methods button", "tv")
    page.await_picture("slice", "λ")
    page.drag("[data-param=lambda] [type=range]", 0, 20, 20)
    weight = number(page, "lambda")
    caption = page.await_picture("slice", f"λ {weight:g}")
    assert shows(page, "slice", daemon.compute("tv", lambda_=weight, **common)[0])
    page.find("#slice-plot", "iterations")

    page.until(lambda: f"%22lambda%22%3A{weight:g}" in page.driver.current_url)
    page.driver.refresh()
    assert page.await_picture("slice") == caption


def test_zoom_window_and_the_value_under_the_cursor(page, daemon, scan):
    open_scan(page, daemon, scan, shared={"center": CENTER})
    page.await_picture("slice")
    image = daemon.compute("fbp", input=scan, rows=6, center=CENTER)[0]
    before = page.greys("slice")
    page.drag("#slice-pane .histogram canvas", 0, 40)
    assert page.greys("slice").mean() < before.mean() - 2
    page.press("a")
    assert np.array_equal(page.greys("slice"), before)
    page.type("#slice-pane [aria-label=White]", "1000")
    assert page.greys("slice").max() == 0

    page.press("a+++")
    assert np.abs(page.greys("slice") - before).mean() > 5
    page.drag("#slice-pane .picture", 0, 100, 100)
    x, y, (value,) = hover(page, "slice")
    assert x < 30 and value == pytest.approx(image[y, x], rel=1e-4)
    page.press("0")
    assert np.array_equal(page.greys("slice"), before)


def test_a_pinned_slice_is_compared(page, daemon, scan):
    open_scan(page, daemon, scan, shared={"center": CENTER})
    page.await_picture("slice")
    page.press("p")
    page.type("[data-param=center] .number", "37")
    page.await_picture("slice", "centre 37")
    a, b = (daemon.compute("fbp", input=scan, rows=6, center=c)[0] for c in (CENTER, 37))
    x, y, values = hover(page, "slice")
    assert values == pytest.approx([a[y, x], b[y, x]], rel=1e-4)
    wiped = np.hstack([a[:, :32], b[:, 32:]])
    assert likeness(page.greys("slice", 64), wiped) > 0.98
    page.click("#slice-pane button", "difference")
    rms = float(page.await_picture("slice", "rms").split()[-1])
    assert rms == pytest.approx(np.sqrt(np.mean((b - a) ** 2)), rel=0.01)


def test_a_projection_is_that_of_the_selection_and_picks_the_row(page, daemon, scan):
    open_scan(page, daemon, {**scan, "select": "-80::2,2:"})
    page.await_picture("projection", "frame 20")
    page.click("#projection-pane button", "raw")
    page.await_picture("projection", "raw")
    x, y, (value,) = hover(page, "projection")
    with h5py.File(scan["file"]) as file:
        assert value == file["exchange/data"][-80::2, 2:][20, y, x]
    page.actions().key_down(SHIFT).click().key_up(SHIFT).perform()
    assert y != 6 and page.await_picture("slice", f"row {y} ")


def test_errors_and_warnings_show_and_a_stale_slice_says_so(page, daemon, scan, folder):
    np.save(folder / "bare.npy", daemon.compute("prepare", input=scan)[:, 6])
    open_scan(page, daemon, {"file": str(folder / "bare.npy")})
    page.await_picture("slice")
    page.find("#messages .warning", "angles")
    page.find("#projection-pane .status", "one sinogram")
    page.click("#tuning summary")
    page.type("[name=binning]", "two")
    page.find("#slice-pane[data-state=failed] .status", "not that of the present settings")
    page.find("#messages .error", "binning")
    page.find(".at-fault[data-param=binning]")
    page.type("[name=binning]", "2")
    page.await_picture("slice", "binning 2")
    page.await_picture("sinogram")
    assert page.texts("#messages .error") == page.texts(".at-fault") == []


def findings(page):
    source = (
        "return [...document.querySelectorAll('.corrected')].map((e) => [e.name, e.placeholder])"
    )
    return dict(page.script(source))


def test_what_was_found_shows_and_is_overridden(page, daemon, folder):
    flux = np.where(np.arange(180) == 20, 0, 0.8)
    source = Scan(rows=40, tilt_deg=2, flux=flux).write(folder / "faulty.h5")
    open_scan(page, daemon, source)
    page.await_picture("slice", "1 view left out")
    tilt = number(page, "tilt_deg")
    assert tilt == pytest.approx(2, abs=0.3)
    assert findings(page) == {"skip_views": "20", "flux": "air"}

    page.type("[data-param=center] .number", "66")
    page.type("[name=flux]", "none")
    page.type("[name=skip_views]", "21")
    page.until(lambda: "%5B21%5D" in page.driver.current_url)
    page.driver.refresh()
    page.await_picture("slice", "centre 66 · tilt")
    given = {"center": 66, "flux": "none", "skip_views": [21]}
    assert shows(
        page, "slice", daemon.compute("fbp", input=source, rows=6, tilt_deg=tilt, **given)[0]
    )


def test_a_refused_scan_is_mended_and_the_next_is_checked_again(page, daemon, folder):
    turns = Scan(degrees=np.arange(720.0), jitter=np.repeat([0, 5], 360))
    source = turns.write(folder / "first.h5")
    open_scan(page, daemon, source)
    page.find("#slice-pane[data-state=failed] .status", "2 turns")
    page.await_picture("sinogram")
    page.await_picture("projection")
    page.type(".at-fault [name=views]", "360:540")
    page.await_picture("slice", "views 360:540")
    assert number(page, "center") == pytest.approx(turns.center + 5, abs=0.2)
    page.press("o")
    page.type("#file-path", turns.write(folder / "second.h5")["file"])
    page.click("#file-open")
    page.find("#slice-pane[data-state=failed] .status", "2 turns")


def test_a_scanners_files_open(page, daemon, scan, folder):
    frames = np.random.default_rng(0).integers(20000, 30000, (12, 8, 16)).astype("u2")
    geometry = np.arange(12) * 30, Cone(50, 400, 0.2)
    write_nikon(folder, frames, *geometry)
    zeiss = write_txrm(folder / "scan.txrm", frames, *geometry)
    open_scan(page, daemon, scan)
    page.await_picture("slice")
    for path, axis, shape in ((folder, "upright", "12.+8.+16"), (zeiss, "horizontal", "12.+16.+8")):
        page.press("o")
        page.find("#file-list .entry")
        page.type("#file-path", str(path))
        page.find("#file-axis").send_keys(axis[0])
        page.click("#file-open")
        page.find("#scan-name", path.name)
        assert re.match(f"{shape} uint16.*330°.*cone beam, 8", page.find("#scan-facts").text)
        page.await_picture("projection")


def test_a_drag_is_coalesced_and_the_slice_follows_while_a_volume_runs(page, daemon, scan):
    open_scan(page, daemon, scan, shared={"center": CENTER})
    page.await_picture("slice")
    blocker = daemon.submit("sirt", input=scan, **ENDLESS["sirt"])
    count = len(jobs_of(daemon, "fbp"))
    page.script("""
        const slider = document.querySelector("[data-param=center] [type=range]");
        for (let center = 20; center <= 40; center++) {
            slider.value = center;
            slider.dispatchEvent(new Event("input"));
        }""")
    page.await_picture("slice", "centre 40")
    page.click(f".job[data-id='{blocker}'][data-state=running] button", "Cancel")
    assert [job["params"]["center"] for job in jobs_of(daemon, "fbp")[count:]] == [20, 40]
    page.find(f".job[data-id='{blocker}'][data-state=cancelled]")


def test_a_slow_solve_is_cancelled_when_superseded_or_left_behind(page, daemon, scan):
    others = array_names(daemon)
    slow = {"sirt": {**ENDLESS["sirt"], "size": 512}}
    open_scan(page, daemon, scan, method="sirt", own=slow)
    page.find("#slice-pane .status", "sirt")
    page.click("#methods button", "fbp")
    page.await_picture("slice", "fbp")
    assert jobs_of(daemon, "sirt")[-1]["state"] == "cancelled"

    page.await_picture("sinogram")
    page.await_picture("projection")
    page.click("#methods button", "sirt")
    page.find("#slice-pane .status", "Out of date · sirt")
    assert len(array_names(daemon) - others) == 3
    page.visit("about:blank")
    page.until(lambda: jobs_of(daemon, "sirt")[-1]["state"] == "cancelled", "the cancelling")
    page.until(lambda: array_names(daemon) <= others, "the arrays to be freed")


def test_the_whole_volume_asks_before_overwriting_and_is_stepped_through(
    page, daemon, scan, folder
):
    target = folder / "volume.npy"
    target.write_text("precious")
    open_scan(page, daemon, scan, shared={"center": CENTER})
    page.await_picture("slice")
    page.type("#volume [name=output]", str(target))
    page.click("#run-volume")
    page.find("#question", "volume.npy")
    page.click("#decline")
    page.click("#run-volume")
    page.find("#question", "volume.npy")
    assert target.read_text() == "precious"
    page.click("#confirm")
    page.await_picture("result", "z 6")
    volume = np.load(target)
    assert np.array_equal(volume, daemon.compute("fbp", input=scan, center=CENTER))
    for axis, name in enumerate("zyx"):
        page.click("#result-pane .segments button", name)
        page.press(RIGHT)
        index = volume.shape[axis] // 2 + 1
        page.await_picture("result", f"{name} {index}")
        x, y, (value,) = hover(page, "result")
        assert value == pytest.approx(volume.take(index, axis)[y, x], rel=1e-4)


def test_a_plot_follows_a_solver_while_it_runs(page, daemon, rng):
    job = daemon.submit("sirt", input=rng.random((100, 6, 200)), **ENDLESS["sirt"])
    page.visit(daemon.url)

    def plotted():
        text = " ".join(page.texts(".job[data-state=running] .plot"))
        return sum(map(int, re.findall(r"(\d+) iterations", text)))

    page.until(plotted, "a plot")
    first = plotted()
    page.until(lambda: plotted() > first, "a longer plot")
    assert daemon.cancel(job)["state"] == "cancelled"
    page.until(lambda: not plotted(), "no plot")


def test_any_op_runs_on_a_result_and_the_two_are_compared(page, daemon, rng):
    noisy = rng.normal(size=(6, 32, 32)).astype(np.float32)
    daemon.upload("noisy", noisy)
    page.visit(daemon.url)
    page.type("#file-path", "@noisy")
    page.click("#file-view")
    page.await_picture("result", "@noisy")
    page.press("x")
    assert page.texts("#op option") == sorted(op["name"] for op in daemon.get("/v1/ops")["ops"])
    page.type("#op-fields [name=lambda]", "-1")
    page.click("#op-run")
    page.find("#op-error", "lambda")
    page.type("#op-fields [name=lambda]", "0.2")
    page.click("#op-run")
    page.await_picture("result", "@denoise_tv")
    page.find(".job[data-state=done] .plot", "iterations")
    page.choose("#result-pane select", "@noisy")
    page.await_picture("result", "B ")
    x, y, values = hover(page, "result")
    expected = daemon.compute("denoise_tv", input="noisy", lambda_=0.2)
    assert values == pytest.approx([noisy[3, y, x], expected[3, y, x]], rel=1e-4)

    daemon.run("copy", input={"array": "noisy", "select": "2"}, output="denoise_tv")
    page.until(lambda: page.texts("#result-pane .caption") == ["@denoise_tv"], "the new array")
    assert shows(page, "result", noisy[2])
    page.click("#arrays-tab")
    page.click("#arrays li[data-name=denoise_tv] button", "Free")
    page.click("#confirm")
    page.find("#result-pane[data-state=failed] .status", "denoise_tv")
    page.find("#device-memory small", "iB / ")


def test_a_name_with_markup_stays_text_and_is_quoted_for_the_shell(page, daemon, scan, folder):
    shutil.copy(scan["file"], folder / HOSTILE_NAME)
    page.visit(daemon.url)
    page.click(".entry", folder.name)
    page.click(".entry", HOSTILE_NAME)
    page.click("#file-open")
    page.await_picture("slice")
    page.find(".job .name", HOSTILE_NAME)
    assert page.texts("#scan-name") == [HOSTILE_NAME]
    assert page.driver.title == f"{HOSTILE_NAME} · tomod"
    assert len(page.texts("img")) == 1

    target = folder / HOSTILE_NAME.replace(".h5", "_rec.h5")
    subprocess.run(["sh", "-c", page.texts("#command")[0]], cwd=folder, check=True)
    assert sorted(folder.iterdir()) == sorted([folder / HOSTILE_NAME, target])
    page.click("#command-choices button", "tomo")
    words = ["fbp", str(folder / HOSTILE_NAME), "-o", str(target), "--center", "auto"]
    assert shlex.split(page.texts("#command")[0]) == ["tomo", *words, "--server", daemon.url]


def test_commands_and_the_volume_leave_on_auto_what_was_on_auto(page, daemon, scan, folder):
    open_scan(page, daemon, scan, shared={"stripes": "sort"})
    page.await_picture("slice")
    page.type("#volume [name=output]", str(folder / "auto.h5"))
    page.click("#command-choices button", "tomo")
    shown = page.texts("#command")[0]
    assert shlex.split(shown)[5:-2] == ["--stripes", "sort", "--center", "auto"]
    page.click("#run-volume")
    page.await_picture("result")
    made = daemon.run("inspect", input={"file": str(folder / "auto.h5")})["result"]["made"]
    assert made["request"]["center"] == "auto" and "tilt_deg" not in made["request"]

    page.driver.execute_script("navigator.clipboard.writeText = (text) => (window.copied = text)")
    if not page.texts(".job .actions"):
        page.click(".job .name", "auto.h5")
    page.click(".job button", "Copy tomo")
    assert page.driver.execute_script("return window.copied") == shown


def test_the_tomo_line_does_what_the_page_would(page, daemon, scan, folder):
    programs = Path(BINARY).parent
    if not (programs / "tomo").exists():
        pytest.skip(f"there is no tomo in {programs}")
    source = {"file": "scan.h5", "dataset": "/exchange/data", "select": ":,:,2:"}
    flats = {"file": "scan.h5", "dataset": "/exchange/data_white", "select": ":4"}
    shared = {"center": 32.5, "mask": False, "size": [20, 30], "flats": flats}
    shared["angles"] = {"start": -90}
    open_scan(page, daemon, source, shared=shared)
    page.await_picture("slice")
    page.type("#volume [name=output]", f"{folder.name}/it's.npy")
    page.type("#volume [name=rows]", "-4:")
    page.click("#command-choices button", "tomo")
    environment = {**os.environ, "PATH": f"{programs}:{os.environ['PATH']}"}
    subprocess.run(["sh", "-c", page.texts("#command")[0]], env=environment, cwd=folder, check=True)
    expected = daemon.compute("fbp", input=source, rows="-4:", **shared)
    assert np.array_equal(np.load(folder / "it's.npy"), expected)


def test_a_token_is_asked_for_once_and_the_page_outlasts_a_restart(page, scan, tmp_path):
    shutil.copy(scan["file"], tmp_path)
    write_token(tmp_path / "token", "s3cret")
    flags = ["--token-file", str(tmp_path / "token")]
    with Daemon(tmp_path, *flags) as guarded:
        open_scan(page, guarded, {"file": "scan.h5"}, shared={"center": CENTER})
        page.find("#token").send_keys("wrong" + ENTER)
        page.find("#token-refused")
        page.find("#token").send_keys("s3cret" + ENTER)
        page.await_picture("slice")
        page.driver.refresh()
        page.await_picture("slice")
        (command,) = page.texts("#command")
        assert "s3cret" not in command + page.driver.current_url
        environment = {**os.environ, "TOMOD_TOKEN": "s3cret"}
        subprocess.run(["sh", "-c", command], env=environment, check=True)
        assert (tmp_path / "scan_rec.h5").exists()

    page.find("#outage", "does not answer")
    page.press(RIGHT)
    page.find("#slice-pane[data-state=failed]")
    with Daemon(tmp_path, *flags, "--listen", f"127.0.0.1:{guarded.port}"):
        page.await_picture("slice", "centre 35")
        assert not page.script("return document.getElementById('outage').checkVisibility()")


def test_a_preview_that_a_journal_brings_back_does_not_block_its_pane(page, scan, tmp_path):
    (root := tmp_path / "data").mkdir()
    shutil.copy(scan["file"], root)
    flags = [f"--state-dir={tmp_path / 'state'}"]
    with Daemon(root, *flags) as first:
        state = {"shared": {"center": CENTER}, "method": "sirt", "own": ENDLESS}
        open_scan(page, first, {"file": "scan.h5"}, **state)
        (old,) = eventually(lambda: jobs_of(first, "sirt"))
    page.find("#outage", "does not answer")
    with Daemon(root, *flags, "--listen", f"127.0.0.1:{first.port}") as second:
        assert second.job(old["id"], 120)["state"] == "cancelled"
        eventually(lambda: jobs_of(second, "sirt")[-1]["state"] == "running")
        page.visit("about:blank")


def test_the_page_works_over_tls(page, scan, tmp_path):
    shutil.copy(scan["file"], tmp_path)
    with SecureDaemon(tmp_path) as secure:
        open_scan(page, secure, {"file": "scan.h5"}, shared={"center": CENTER})
        page.find("#token").send_keys("s3cret" + ENTER)
        page.await_picture("slice")
        assert secure.url in page.texts("#command")[0]
        page.visit("about:blank")
