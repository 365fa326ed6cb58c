"""Virtual datasets of every form, against h5py's reading of them."""

import h5py
import numpy as np
import pytest

from tests.support.daemon import IS_SANITIZED, Daemon

UNLIMITED = h5py.h5s.UNLIMITED


def write_source(path, values, **options):
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("data", data=values, **options)
        return h5py.VirtualSource(path.name, "data", dataset.shape, maxshape=dataset.maxshape)


def write_master(path, layout):
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("data", layout, fillvalue=7)
    return h5py.VirtualSource(path.name, "data", layout.shape)


def blocks(folder, parts):
    layout = h5py.VirtualLayout((12, 5, 6), "u2")
    for i, part in enumerate(parts):
        layout[4 * i : 4 * i + 4] = write_source(folder / f"{i}.h5", part)
    return layout


def interleaved(folder, parts):
    layout = h5py.VirtualLayout((12, 5, 6), "u2")
    for i, part in enumerate(parts):
        layout[i::3] = write_source(folder / f"{i}.h5", part, compression="gzip")
    return layout


def unlimited(folder, parts):
    layout = h5py.VirtualLayout((3, 5, 6), "u2", maxshape=(None, 5, 6))
    for i, part in enumerate(parts):
        source = write_source(folder / f"{i}.h5", part[: 4 - i % 2], maxshape=(None, 5, 6))
        layout[i:UNLIMITED:3] = source[0:UNLIMITED]
    return layout


def gaps_overlaps_and_other_types(folder, parts):
    layout = h5py.VirtualLayout((12, 5, 6), "f4")
    layout[:4] = write_source(folder / "0.h5", parts[0].reshape(20, 6))
    layout[3:7, 1:] = write_source(folder / "1.h5", parts[1].astype(">i4"))[:, :4]
    return layout


def nested_blocks(folder, parts):
    inner = write_master(folder / "inner.h5", blocks(folder, parts))
    layout = h5py.VirtualLayout((9, 1, 3, 6), "u2")
    layout[:7, 0] = inner[3:10, 1:4]
    layout[7:, 0] = inner[:2, 2:]
    return layout


def nested_interleaved(folder, parts):
    inner = write_master(folder / "inner.h5", interleaved(folder, parts))
    layout = h5py.VirtualLayout((6, 5, 6), "u2")
    layout[...] = inner[1::2]
    return layout


@pytest.mark.parametrize(
    "form",
    [
        blocks,
        interleaved,
        unlimited,
        gaps_overlaps_and_other_types,
        nested_blocks,
        nested_interleaved,
    ],
)
def test_forms(daemon, folder, rng, form):
    write_master(folder / "all.h5", form(folder, rng.integers(10, 999, (3, 4, 5, 6), "u2")))
    with h5py.File(folder / "all.h5") as file:
        expected = file["data"][()]
    assert len(np.unique(expected)) > 99
    for select in ("1::2,...,::-2", ":"):
        found = daemon.compute("copy", input={"file": str(folder / "all.h5"), "select": select})
        np.testing.assert_array_equal(found, eval(f"a[{select}]", {"a": expected}))
    warnings = daemon.run("copy", input={"file": str(folder / "all.h5")})["warnings"]
    gaps = [f"{100 * np.mean(expected == 7):.3g}"] if 7 in expected else []
    assert [warning.split()[0] for warning in warnings] == gaps


@pytest.mark.parametrize("step", [1, 2], ids=["blocks", "strided"])
def test_more_sources_than_descriptors(tmp_path, step):
    layout = h5py.VirtualLayout((400, 8, 8), "u2")
    for i in range(400):
        frame = np.full((8, 8 * step), i + 1, "u2")
        layout[i] = write_source(tmp_path / f"{i}.h5", frame, chunks=True)[:, ::step]
    write_master(tmp_path / "all.h5", layout)
    with Daemon(tmp_path, under=["prlimit", "--nofile=200:200"]) as daemon:
        daemon.compute("copy", input={"file": "0.h5"})
        daemon.compute("copy", input={"file": "all.h5", "select": ":1"})
        _, taken = daemon.run_with_peak("copy", input={"file": "all.h5"}, output="all")
        assert daemon.download("all")[:, 7, 7].tolist() == list(range(1, 401))
        assert IS_SANITIZED or taken < 64 << 20
