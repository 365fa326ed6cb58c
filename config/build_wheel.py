"""The build backend by which pip makes a wheel of the whole product, and `make wheel` too.

The programs go to the environment's bin, and their libraries to its libexec/tomod.
"""

from __future__ import annotations

import base64
import hashlib
import io
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

CHECKOUT = Path(__file__).resolve().parents[1]
PACKAGE = CHECKOUT / "clients/python/tomod"
(VERSION,) = re.findall(r'TOMOD_VERSION "(.*)"', (CHECKOUT / "lib/base/version.h").read_text())
NAME = f"tomod-{VERSION}"


def metadata() -> bytes:
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    lines = [
        "Metadata-Version: 2.1",
        f"Name: {project['name']}",
        f"Version: {VERSION}",
        f"Summary: {project['description']}",
        "License: MIT",
        f"Requires-Python: {project['requires-python']}",
        "Description-Content-Type: text/markdown",
        *(f"Requires-Dist: {need}" for need in project["dependencies"]),
    ]
    for extra, needs in project["optional-dependencies"].items():
        lines.append(f"Provides-Extra: {extra}")
        for need in needs:
            joint = " and" if ";" in need else ";"
            lines.append(f"Requires-Dist: {need}{joint} extra == '{extra}'")
    readme: bytes = (CHECKOUT / project["readme"]).read_bytes()
    return "\n".join([*lines, "", ""]).encode() + readme


def build_programs(folder: Path, settings: Sequence[str]) -> None:
    """pip is never given a reason to ask for root, so missing packages are only named."""
    if sys.platform != "linux":
        raise SystemExit("The daemon needs Linux. For the client alone, install clients/python.")
    check = subprocess.run(
        ["config/setup.sh", "dist"], cwd=CHECKOUT, env=os.environ | {"SETUP_CHECK": "1"}
    )
    lacking = [tool for tool in ("make", "pkg-config", "patchelf") if not shutil.which(tool)]
    if check.returncode or lacking:
        raise SystemExit(f"Install {', '.join(lacking) or 'those packages'}, and try again.")
    # Under make, this would inherit a job server that is closed to it.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    command = ["make", "wheel-files", f"WHEEL_FILES={folder}", *settings]
    if subprocess.run(command, cwd=CHECKOUT, env=environment).returncode:
        raise SystemExit("The build failed; see above.")


def contents(programs: Path) -> Iterator[tuple[str, Path]]:
    for prefix, paths in {
        "tomod": [*PACKAGE.glob("*.py*"), PACKAGE / "py.typed"],
        f"{NAME}.data/scripts": programs.glob("bin/*"),
        f"{NAME}.data/data/libexec/tomod": programs.glob("libexec/tomod/*"),
        f"{NAME}.dist-info/licenses": [CHECKOUT / "LICENSE", *programs.glob("licenses/*")],
    }.items():
        yield from ((f"{prefix}/{path.name}", path) for path in sorted(paths))


def pack(wheel: Path, tag: str, files: dict[str, bytes]) -> None:
    info = f"{NAME}.dist-info"
    files[f"{info}/METADATA"] = metadata()
    files[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: tomod\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    )
    record = ""
    for name, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        record += f"{name},sha256={digest},{len(data)}\n"
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if "/scripts/" in name else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)


def build_wheel(
    wheel_directory: str,
    config_settings: object = None,
    metadata_directory: str | None = None,
    make_settings: Sequence[str] = (),
) -> str:
    """The wheel needs a glibc as new as that of this machine."""
    with tempfile.TemporaryDirectory() as folder:
        build_programs(Path(folder), make_settings)
        files = {name: path.read_bytes() for name, path in contents(Path(folder))}
    tag = f"py3-none-manylinux_{platform.libc_ver()[1].replace('.', '_')}_{platform.machine()}"
    wheel = Path(wheel_directory, f"{NAME}-{tag}.whl")
    wheel.parent.mkdir(parents=True, exist_ok=True)
    pack(wheel, tag, files)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    listed = subprocess.check_output(["git", "ls-files", "-z"], cwd=CHECKOUT, text=True)
    with tarfile.open(Path(sdist_directory, f"{NAME}.tar.gz"), "w:gz") as archive:
        for name in listed.split("\0")[:-1]:
            archive.add(CHECKOUT / name, f"{NAME}/{name}")
        entry = tarfile.TarInfo(f"{NAME}/PKG-INFO")
        entry.size = len(metadata())
        archive.addfile(entry, io.BytesIO(metadata()))
    return f"{NAME}.tar.gz"


if __name__ == "__main__":
    made = Path(sys.argv[1], build_wheel(sys.argv[1], make_settings=sys.argv[2:]))
    print(f"{made} ({made.stat().st_size / 1e6:.0f} MB): pip install it")
