"""The client alone, and the whole product, install offline and then work away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.daemon import BINARY, CHECKOUT

USE = """
import importlib.metadata, pathlib, sys, numpy, tomod
package = pathlib.Path(tomod.__file__).parent
assert package.is_relative_to(sys.prefix) and (package / "py.typed").exists()
(requirement,) = importlib.metadata.requires("tomod")
assert requirement.startswith("numpy")
assert importlib.metadata.version("tomod") == tomod.__version__
print(tomod.__version__, numpy.asarray(tomod.Client(sys.argv[1]).copy(numpy.arange(3))))
"""


def execute(*command, cwd):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "GIT_"))}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def as_wheel(project):
    command = sys.executable, "-m", "build", "--wheel", "--no-isolation"
    execute(*command, cwd=project / "clients/python")
    (wheel,) = project.glob("clients/python/dist/tomod-*-py3-none-any.whl")
    return wheel


def as_git_url(project):
    settings = "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"
    for step in ["init"], ["add", "."], ["commit", "--message", "Test"]:
        execute("git", *settings, *step, cwd=project)
    return f"git+{project.as_uri()}#subdirectory=clients/python"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_install(daemon, tmp_path, package):
    litter = shutil.ignore_patterns("__pycache__", "build", "dist", "*.egg-info", ".*")
    shutil.copytree(CHECKOUT / "clients/python", tmp_path / "project/clients/python", ignore=litter)
    # NumPy, pip and setuptools are the system's.
    venv = sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "venv"
    execute(*venv, cwd=tmp_path)
    python = tmp_path / "venv/bin/python"
    install = "-m", "pip", "--isolated", "install", "--no-index", "--no-build-isolation"
    execute(python, *install, "--no-cache-dir", package(tmp_path / "project"), cwd=tmp_path)
    shutil.rmtree(tmp_path / "project")
    version = daemon.get("/v1/health")["version"]
    assert execute(python, "-c", USE, daemon.url, cwd=tmp_path) == f"{version} [0 1 2]\n"


BUILD = Path(BINARY).resolve().parents[1]


@pytest.mark.skipif(not (BUILD / "obj").exists(), reason="NO BUILD FOLDER to make the wheel of")
@pytest.mark.slow
def test_the_wheel_holds_the_whole_product(tmp_path):
    execute(sys.executable, CHECKOUT / "config/build_wheel.py", ".", f"BUILD={BUILD}", cwd=tmp_path)
    (wheel,) = tmp_path.glob("tomod-*-py3-none-manylinux*.whl")
    assert wheel.stat().st_size < 40e6
    venv = sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "venv"
    execute(*venv, cwd=tmp_path)
    python, tomo = tmp_path / "venv/bin/python", tmp_path / "venv/bin/tomo"
    execute(python, "-m", "pip", "--isolated", "install", "--no-index", wheel, cwd=tmp_path)
    assert "libexec/tomod/libhdf5" in execute("ldd", "venv/bin/tomod", cwd=tmp_path)
    assert list(tmp_path.glob("venv/lib/*/*/tomod-*/licenses/libhdf5*"))
    execute(
        tomo, "simulate_scan", "--shape", "90,2,64", "--center", "34", "-o", "scan.h5", cwd=tmp_path
    )
    script = "import tomod; print(round(tomod.start().fbp('scan.h5').result['center']))"
    assert execute(python, "-c", script, cwd=tmp_path) == "34\n"


def test_pip_names_the_packages_that_it_lacks(tmp_path):
    (tmp_path / "dpkg-query").write_text("#!/bin/sh\n")
    (tmp_path / "dpkg-query").chmod(0o755)
    command = (
        sys.executable,
        "-m",
        "pip",
        "--isolated",
        "wheel",
        "--no-index",
        "--no-deps",
        CHECKOUT,
    )
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode != 0 and "libcfitsio-dev" in result.stdout + result.stderr
