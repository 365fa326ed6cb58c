"""Finding the scan in an HDF5 file, and refusing a file that holds two or is not finished."""

import os
import shutil

import h5py
import numpy as np
import pytest

FRAMES = (1000 + np.arange(12 * 24).reshape(12, 4, 6)).astype("u2")


def write_als(path, frames, **options):
    with h5py.File(path, "w") as file:
        group = file.create_group("bone")
        group.attrs.update(nangles=np.bytes_("12\r"), arange=np.bytes_("180.000000\r"))
        group.attrs.update(pxsize=np.bytes_("0.001300\r"), senergy=np.bytes_("24000.0\r"))
        images = {f"bone_0000_{view:04}.tif": frame for view, frame in enumerate(frames)}
        for name, level in {
            "bak_0000_0000": 9100,
            "bak_0000_0011": 4600,
            "drk_0000_0011": 100,
        }.items():
            images[f"bone{name}.tif"] = np.full((4, 6), level, "u2")
        for name, image in images.items():
            group.create_dataset(name, data=image[None], **options)
    return {"file": str(path)}


@pytest.mark.parametrize("options", [{}, {"compression": "gzip", "dtype": ">u2"}], ids=str)
def test_a_dataset_for_each_frame(daemon, folder, refused, options):
    source = write_als(folder / "als.h5", FRAMES, **options)
    part = daemon.compute("copy", input=source | {"select": "::-5,1:3,::2"})
    np.testing.assert_array_equal(part, FRAMES[::-5, 1:3, ::2])
    beam = np.linspace(9000, 4500, 12)[:, None, None]
    found = daemon.compute("prepare", input=source)
    np.testing.assert_allclose(found, -np.log((FRAMES - 100) / beam), atol=1e-5)
    stated = daemon.run("inspect", input=source)["result"]
    assert [stated["angles"][name] for name in ("count", "min", "max")] == [12, 0, 180]
    assert (stated["pixel_size_um"], stated["energy_kev"]) == (1.3, 24)
    reply = daemon.attempt("fbp", input=write_als(folder / "short.h5", FRAMES[:9]))
    refused(reply, 422, "ambiguous_scan", "angles", "9 projections and states 12")


def test_an_array_in_a_linked_group(daemon, folder):
    with h5py.File(folder / "frames.h5", "w") as file:
        file["camera/run/frames"] = FRAMES
    with h5py.File(folder / "master.h5", "w") as file:
        file["scan"] = h5py.ExternalLink("frames.h5", "/camera")
        file["latest"] = h5py.SoftLink("/scan")
    found = daemon.compute("copy", input={"file": str(folder / "master.h5")})
    np.testing.assert_array_equal(found, FRAMES)


def test_two_scans(daemon, folder, refused):
    source = {"file": str(folder / "two.h5")}
    with h5py.File(source["file"], "w") as file:
        file["exchange/data"], file["exchange_2/data"] = FRAMES, FRAMES
    words = "/exchange/data", "/exchange_2/data"
    refused(daemon.attempt("fbp", input=source), 422, "ambiguous_scan", "input", *words)
    assert daemon.run("inspect", input=source)["result"]["projections"] == 12
    daemon.run("prepare", input=source | {"dataset": words[1]})


def test_a_writer_without_locks(daemon, folder, refused):
    source = {"file": str(folder / "scan.h5")}
    with open(source["file"], "w+b") as stream, h5py.File(stream, "w") as file:
        file.create_dataset("data", FRAMES.shape, "u2")[:5] = FRAMES[:5]
        file.flush()
        stream.flush()
        refused(daemon.attempt("copy", input=source), 422, "unreadable_file", "input", "writing")
    daemon.run("copy", input=source)


def test_a_writer_on_another_machine(daemon, folder, refused):
    """A copy of an open file is what another machine sees of it."""

    def attempt(libver):
        with h5py.File(folder / "open.h5", "w", libver=libver) as file:
            file.create_dataset("data", FRAMES.shape, "u2", chunks=(1, 4, 6))[:9] = FRAMES[:9]
            file.flush()
            shutil.copy(folder / "open.h5", folder / "seen.h5")
        return daemon.attempt("fbp", input={"file": str(folder / "seen.h5")})

    refused(attempt("v110"), 422, "unreadable_file", "input", "open for writing", "Close it")
    os.utime(folder / "seen.h5", (0, 0))
    reply = daemon.attempt("fbp", input={"file": str(folder / "seen.h5")})
    refused(reply, 422, "unreadable_file", "input", "marked as open", "h5clear")
    refused(attempt("earliest"), 422, "ambiguous_scan", "input", "25 %", '"select"')
