"""The manual is true: its commands run, its links lead somewhere, and ops.md is current."""

import contextlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.support.daemon import BINARY, CHECKOUT, Daemon
from tests.support.tomo import clean_environment

BUILD = Path(BINARY).resolve().parents[1]
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def follow(page, folder):
    """Runs the page's shell blocks in order. A daemon gets a free port, and `make test` is this."""
    environment = clean_environment(MAKEFLAGS="", MAKELEVEL="0", BUILD="build")
    environment["PATH"] = f"{BUILD}/bin:{environment['PATH']}"
    with contextlib.ExitStack() as stack:
        port, exported = None, ""
        for block in re.findall(r"```sh\n(.*?)```", (CHECKOUT / page).read_text(), re.S):
            program, *flags = shlex.split(block, comments=True)
            if Path(program).name == "tomod":
                assert flags[0] == "--data-root"
                port = stack.enter_context(Daemon(folder / flags[1], *flags[2:])).port
                continue
            script = block.replace("8470", str(port)).replace("make test", "make --just-print test")
            script = script.replace(
                "pip install", ": pip install"
            )  # test_python_install.py does it
            result = subprocess.run(
                ["bash", "-ec", exported + script],
                cwd=folder,
                env=environment,
                capture_output=True,
                text=True,
                timeout=900,
            )
            assert result.returncode == 0 and "warning" not in result.stderr, (block, result.stderr)
            exported += "".join(re.findall(r"^export .*\n", script, re.M))


def read_volume(path):
    with h5py.File(path) as file:
        return file["entry/data/data"][()]


@pytest.mark.skipif(not (BUILD / "obj").exists(), reason="NO BUILD FOLDER for the README's make")
def test_readme(tmp_path):
    (tmp_path / "build").mkdir()
    for name in ("Makefile", "clients", "config", "kernels", "lib", "server", "tests"):
        (tmp_path / name).symlink_to(CHECKOUT / name)
    for name in ("bin", "obj"):
        (tmp_path / "build" / name).symlink_to(BUILD / name)
    follow("README.md", tmp_path)
    demo = read_volume(tmp_path / "build/demo/volume.h5")
    np.testing.assert_allclose(read_volume(tmp_path / "volume.h5"), demo, atol=1e-6)
    assert read_volume(tmp_path / "build/demo/no_rings.h5").shape == demo.shape
    picture = np.ravel(Image.open(tmp_path / "build/demo/slice.png"))
    assert np.corrcoef(picture, demo[32].ravel())[0, 1] > 0.99


def test_tutorial(daemon, tmp_path):
    follow("docs/tutorial.md", tmp_path)
    truth = daemon.compute("phantom", shape=[16, 256, 256])[8].ravel()
    pictures = [
        Image.open(tmp_path / f"{name}.png") for name in ("off_centre", "rings", "no_rings", "tv")
    ]
    likeness = [np.corrcoef(np.ravel(picture), truth)[0, 1] for picture in pictures]
    assert likeness == sorted(likeness), "Each step should improve the slice."
    last = tifffile.imread(tmp_path / "slices/slice_00008.tif")
    assert last.dtype == np.uint16 and np.corrcoef(last.ravel(), truth)[0, 1] > 0.97
    phantom = daemon.compute("phantom", shape=[32, 128, 128])
    assert np.corrcoef(read_volume(tmp_path / "followed.h5").ravel(), phantom.ravel())[0, 1] > 0.9
    live = np.ravel(Image.open(tmp_path / "live.png"))
    assert np.corrcoef(live, phantom[16].ravel())[0, 1] > 0.9
    night = np.loadtxt(tmp_path / "night.csv", delimiter=",", skiprows=1, usecols=2)
    assert night == pytest.approx([61, 66.5], abs=0.3)
    series = tifffile.imread(tmp_path / "series.tif")
    assert series.shape == (4, 4, 96, 96) and np.corrcoef(series.reshape(4, -1)).min() > 0.99


def test_the_reference_is_current():
    ops = subprocess.check_output([BINARY, "--list-ops"])
    page = subprocess.check_output(["jq", "-rf", CHECKOUT / "config/ops.jq"], input=ops)
    assert page == (CHECKOUT / "docs/ops.md").read_bytes(), "Run make docs."
    types = subprocess.check_output(
        [sys.executable, CHECKOUT / "config/python_types.py"], input=ops
    )
    assert types == (CHECKOUT / "clients/python/tomod/_op_types.pyi").read_bytes(), "Run make docs."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
