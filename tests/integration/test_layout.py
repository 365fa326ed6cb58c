"""The source keeps the layout that docs/development.md describes."""

import graphlib
import re
from collections import Counter

from tests.support.daemon import CHECKOUT

SOURCES = [
    path.relative_to(CHECKOUT)
    for folder in ("clients", "kernels", "lib", "server", "tests")
    for path in (CHECKOUT / folder).rglob("*")
    if path.suffix in {".c", ".h", ".cl", ".py", ".js", ".css", ".html", ".sh"}
]


def included(path, pattern=r'"(.*)"'):
    return set(re.findall(f"^#include {pattern}", (CHECKOUT / path).read_text(), re.MULTILINE))


def check_no_circle(needs):
    graphlib.TopologicalSorter({name: others - {name} for name, others in needs.items()}).prepare()


def test_no_folder_is_crowded():
    folder, count = Counter(path.parent for path in SOURCES).most_common(1)[0]
    assert count <= 35, folder


def test_kernels_mirror_lib():
    folders = {path.parent.name for path in SOURCES if path.suffix == ".cl"}
    assert folders <= {path.name for path in (CHECKOUT / "lib").iterdir()}


def test_no_files_and_no_folders_include_each_other_in_a_circle():
    files = {str(path): included(path) for path in SOURCES if path.suffix in {".c", ".h"}}
    check_no_circle(files)
    # A source and its header are one module.
    modules = {
        name[:-2]: {other[:-2] for other in files[name] | files.get(name[:-1] + "h", set())}
        for name in files
        if name.endswith(".c")
    }
    check_no_circle(modules)
    folders = {}
    for name, others in files.items():
        folders.setdefault(name.rpartition("/")[0], set()).update(
            o.rpartition("/")[0] for o in others
        )
    check_no_circle(
        {name: others for name, others in folders.items() if name.startswith(("lib", "server"))}
    )


def test_only_formats_see_their_libraries_and_lib_sees_no_server():
    for path in SOURCES:
        if path.parts[0] in {"lib", "server"}:
            headers = included(path, r'["<](.*)[">]')
            if path.parts[:2] != ("lib", "format"):
                assert not headers & {"hdf5.h", "tiffio.h"}, path
                assert not any(
                    name.startswith(("lib/format/hdf5", "lib/format/tiff")) for name in headers
                ), path
            if path.parts[0] == "lib":
                assert not any(name.startswith("server") for name in headers), path
                assert path.parts[1] in {"json", "format"} or "lib/json/json.h" not in headers, path
