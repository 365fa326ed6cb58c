"""The programs as users get them, outside the checkout."""

import re
import shutil
import subprocess

import numpy as np
import pytest

from tests.support.daemon import BINARY, CHECKOUT
from tests.support.tomo import TOMO, Tomo


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"NO {program}")


def check_reconstruction(program, folder):
    folder.mkdir()
    tomo = Tomo(folder, str(program), PATH="/usr/bin:/bin")
    scan = tomo.json("simulate_scan", "-o", "dent é.h5", "--kind", "disc", "--shape", "90,2,64")
    tomo.text("fbp", "dent é.h5", "-o", "volume ü.h5")
    middle = tomo.volume("volume ü.h5")[:, 24:40, 24:40]
    assert np.mean(middle) == pytest.approx(scan["result"]["attenuation"], rel=0.01)


def check_links(folder):
    for page in [folder / "README.md", *folder.glob("docs/*.md")]:
        for path in re.findall(r"\]\(([^):#]+)[#)]", page.read_text()):
            assert (page.parent / path).exists(), f"{page.name} links to {path}"


@needs("help2man")
def test_install(tmp_path):
    stage, prefix = tmp_path / "the stage", "/opt/R&D 100%"
    command = [CHECKOUT / "config/install.sh", TOMO.removesuffix("/tomo"), stage, prefix]
    installed = stage / prefix[1:]
    subprocess.run(command, check=True)
    (installed / "etc/tomod.conf").write_text("fft = clfft\n")
    subprocess.run(command, check=True)
    assert (installed / "etc/tomod.conf").read_text() == "fft = clfft\n"
    assert r"\-\-slurm" in (installed / "share/man/man1/tomo.1").read_text()
    assert r"\-\-data\-root" in (installed / "share/man/man1/tomod.1").read_text()
    unit = (installed / "lib/systemd/system/tomod.service").read_text()
    assert '="/opt/R&D 100%%/bin/tomod" --config "/opt/R&D 100%%/etc/tomod.conf" ' in unit
    check_links(installed / "share/doc/tomod")
    check_reconstruction(installed / "bin/tomo", tmp_path / "work")


@needs("patchelf")
def test_portable_folder_runs_elsewhere_on_its_own_libraries(tmp_path):
    subprocess.run([CHECKOUT / "config/dist.sh", BINARY, tmp_path / "made"], check=True)
    moved = (tmp_path / "made").rename(tmp_path / "moved here")
    listing = subprocess.check_output(["ldd", *moved.glob("bin/*")], text=True)
    foreign = {
        name.split(".")[0]
        for name, path in re.findall(r"(lib\S+) => (.*) \(", listing)
        if not path.startswith(str(moved))
    }
    assert foreign <= {"libc", "libm", "libdl", "libpthread", "libresolv", "libstdc++", "libgcc_s"}
    check_links(moved)
    (tmp_path / "link").symlink_to(moved / "bin/tomo")
    check_reconstruction(tmp_path / "link", tmp_path / "work")
