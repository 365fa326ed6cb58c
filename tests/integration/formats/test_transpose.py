"""Sources whose rotation axis lies horizontally in the frames."""

import h5py
import numpy as np
import pytest
import tifffile

from tests.support.scanners import Cone, write_nikon
from tests.support.tomo import Tomo

# Square frames, whose flats would fit either way round.
FRAMES = np.random.default_rng(2).integers(2000, 8000, (8, 6, 6)).astype("u2")
FLATS = (9000 + 20 * np.arange(36).reshape(1, 6, 6)).astype("u2")
DARKS = FLATS // 10
INTEGRALS = -np.log((FRAMES - DARKS) / (FLATS - DARKS)).swapaxes(1, 2)
THETA = np.arange(8) * 22.5
TURNED = {"transpose": True}


def check_integrals(daemon, source, expected=INTEGRALS, **params):
    integrals = daemon.compute("prepare", input=source, flux="none", skip_views=[], **params)
    np.testing.assert_allclose(integrals, expected, atol=1e-5)


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_select_counts_after_the_swap(daemon, folder, compression):
    stack = FRAMES[:, :5]
    tifffile.imwrite(folder / "a.tif", stack, compression=compression, rowsperstrip=2)
    source = {"file": str(folder / "a.tif")}
    np.testing.assert_array_equal(daemon.compute("copy", input=source), stack)
    turned = daemon.compute("copy", input=source | TURNED | {"select": "1:,5:0:-2,1:"})
    np.testing.assert_array_equal(turned, stack.swapaxes(1, 2)[1:, 5:0:-2, 1:])


def test_a_cached_scan_is_not_taken_for_its_transpose(daemon, write_scan):
    source = write_scan(FRAMES, data_white=FLATS, data_dark=DARKS, theta=THETA)
    check_integrals(daemon, source, INTEGRALS.swapaxes(1, 2))
    check_integrals(daemon, source | TURNED)
    check_integrals(daemon, source | TURNED | {"select": ":,1:3,2:"}, INTEGRALS[:, 1:3, 2:])


def test_a_folders_flats_and_darks_follow(daemon, folder):
    for name, stack in {"tomo": FRAMES, "flat": FLATS, "dark": DARKS}.items():
        for i, frame in enumerate(stack):
            tifffile.imwrite(folder / f"{name}_{i}.tif", frame)
    check_integrals(daemon, {"file": str(folder)} | TURNED)


def test_keyed_frames_and_their_flip(daemon, folder):
    with h5py.File(folder / "scan.nx", "w") as file:
        detector = file.create_group("entry/instrument/detector")
        detector["data"] = np.concatenate([DARKS, FLATS, FRAMES])[:, :, ::-1]
        detector["image_key"] = [2, 1] + [0] * 8
        detector["x_flipped"] = True
    check_integrals(daemon, {"file": str(folder / "scan.nx")} | TURNED)


def test_a_file_of_sinograms(daemon, folder):
    np.save(folder / "a.npy", FRAMES[:, :5].swapaxes(0, 1))
    source = {"file": str(folder / "a.npy"), "order": "sinograms"} | TURNED
    turned = daemon.compute("copy", input=source)
    np.testing.assert_array_equal(turned, FRAMES[:, :5].swapaxes(1, 2))


def test_separate_flats_must_say_how_they_lie(daemon, folder, write_scan, refused):
    source = write_scan(FRAMES, data_dark=DARKS, theta=THETA) | TURNED
    other = write_scan(FRAMES // 2, "other.h5", data_white=FLATS, theta=THETA)
    upright = daemon.upload("upright_flats", FLATS.swapaxes(1, 2).copy())
    for flats in (other, upright):
        reply = daemon.attempt("prepare", input=source, flats=flats)
        refused(reply, 422, "ambiguous_scan", "flats", '"transpose"')
    check_integrals(daemon, source, flats=other | TURNED)
    check_integrals(daemon, source, flats={"array": upright, "transpose": False})


def test_stated_sizes_are_swapped(daemon, folder):
    changes = {"XTekCT": {"DetectorPixelSizeY": 0.4}}
    header = write_nikon(folder, FRAMES[:, :5], THETA, Cone(50, 400, 0.2), changes=changes)
    found = daemon.run("inspect", input={"file": str(header)} | TURNED)["result"]
    assert (found["shape"], found["pixel_size_um"]) == ([8, 6, 5], 50)
    assert (found["cone"]["pixel_mm"], found["center_row"]) == (0.4, None)


def test_a_copy_still_knows_that_it_lacks_flats(daemon, folder, write_scan):
    copy = {"file": str(folder / "copy.h5")}
    scan = write_scan(FRAMES[:, :5], data_white=FLATS[:, :5], theta=THETA)
    daemon.run("copy", input=scan, output=copy)
    reply = daemon.attempt("prepare", input=copy | TURNED)
    assert reply.status == 422 and "flats" in reply.json["error"]["message"]


def test_what_cannot_be_transposed(daemon, folder, write_scan, refused):
    array = {"array": daemon.upload("not_turned", FRAMES)} | TURNED
    refused(daemon.attempt("copy", input=array), 422, "invalid_value", "input", "file")
    scan = write_scan(FRAMES, theta=THETA) | TURNED
    angles = scan | {"dataset": "/exchange/theta"}
    refused(daemon.attempt("copy", input=angles), 422, "shape_mismatch", "input", "(8")
    reply = daemon.attempt("join", parts=[scan], output={"file": str(folder / "all.h5")})
    refused(reply, 422, "invalid_value", "parts", "as they are stored")


def test_the_flag_of_tomo(tmp_path):
    np.save(tmp_path / "a.npy", FRAMES)
    Tomo(tmp_path).text("copy", "a.npy", "--transpose", "-o", "b.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "b.npy"), FRAMES.swapaxes(1, 2))
