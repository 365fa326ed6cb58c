import os

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

STORAGE = {
    "plain": {},
    "big-endian BigTIFF": {"byteorder": ">", "bigtiff": True},
    "strips": {"rowsperstrip": 7},
    "deflated": {"compression": "zlib", "rowsperstrip": 7, "byteorder": ">"},
    "tiles": {"tile": (16, 16)},
}


@pytest.fixture
def frames(rng):
    return rng.integers(0, 120, (12, 20, 35)).astype("u2")


def save_series(folder, frames, name="tomo_{}.tif"):
    for index, frame in enumerate(frames):
        tifffile.imwrite(folder / name.format(index), frame)


@pytest.mark.parametrize("options", STORAGE.values(), ids=STORAGE)
@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "f2", "f4", "f8"])
def test_stack(daemon, folder, frames, dtype, options):
    for index, select in enumerate([":", "::-5,3:19:4,30:2:-3"]):
        path = folder / f"stack{index}.tiff"
        tifffile.imwrite(path, frames.astype(dtype), photometric="minisblack", **options)
        values = daemon.compute("copy", input={"file": str(path), "select": select})
        np.testing.assert_array_equal(values, eval(f"a[{select}]", {"a": frames}))


@pytest.fixture
def stack(folder):
    return {"file": str(folder / "stack.tif")}


WRITERS = {"tifffile": {}, "ImageJ": {"imagej": True}, "OME": {"ome": True}}


@pytest.mark.parametrize("writer", ["tifffile", "ImageJ"])
def test_a_stack_with_one_directory(daemon, stack, frames, refused, writer):
    tifffile.imwrite(stack["file"], frames, truncate=True, **WRITERS[writer])
    np.testing.assert_array_equal(daemon.compute("copy", input=stack), frames)
    for pages in (7.5, 1.5):
        os.truncate(stack["file"], int(pages * frames[0].nbytes) + 400)
        refused(daemon.attempt("copy", input=stack), 422, "unreadable_file", "input", "cut short")


@pytest.mark.parametrize("writer", WRITERS)
def test_a_chain_of_pages_that_ends_early(daemon, stack, frames, refused, writer):
    tifffile.imwrite(stack["file"], frames, **WRITERS[writer])
    with tifffile.TiffFile(stack["file"]) as file:
        link = file.pages[8].offset + 2 + 12 * len(file.pages[8].tags)
    with open(stack["file"], "r+b") as file:
        file.seek(link)
        file.write(bytes(4))
    refused(daemon.attempt("copy", input=stack), 422, "unreadable_file", "input", "9 pages", "12")


@pytest.mark.parametrize("text", ["ImageJ=1.53\nimages=12\nslices=12\n", '{"shape": [12, 20, 35]}'])
def test_pages_split_from_a_stack_keep_its_description(daemon, folder, frames, text):
    for index, frame in enumerate(frames[:5]):
        tifffile.imwrite(folder / f"{index}.tif", frame, description=text, metadata=None)
    np.testing.assert_array_equal(daemon.compute("copy", input={"file": str(folder)}), frames[:5])


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}], ids=str)
@pytest.mark.parametrize("writer", WRITERS)
def test_channels_are_an_axis(daemon, folder, stack, frames, refused, writer, options):
    hyperstack = frames.reshape(6, 2, 20, 35)
    options = options | WRITERS[writer] | {"metadata": {"axes": "ZCYX"}, "photometric": 1}
    tifffile.imwrite(stack["file"], hyperstack, **options)
    found = daemon.compute("copy", input=stack | {"select": "::-2,1"})
    np.testing.assert_array_equal(found, hyperstack[::-2, 1])
    np.testing.assert_array_equal(daemon.compute("copy", input=stack), hyperstack)
    tifffile.imwrite(folder / "stack2.tif", hyperstack, **options)
    reply = daemon.attempt("copy", input={"file": str(folder), "dataset": "all"})
    refused(reply, 422, "unsupported_type", "input", "channels")


def test_a_thumbnail_may_come_first(daemon, stack, frames):
    with tifffile.TiffWriter(stack["file"]) as file:
        file.write(np.zeros((4, 7, 3), "u1"), subfiletype=1)
        file.write(frames[0])
    np.testing.assert_array_equal(daemon.compute("copy", input=stack), frames[0])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(daemon, stack, frames, orientation):
    options = {"compression": "zlib", "rowsperstrip": 7} if orientation % 2 else {}
    tifffile.imwrite(stack["file"], frames, extratags=[(274, "H", 1, orientation)], **options)
    upright = []
    for frame in frames:
        picture = Image.fromarray(frame)
        picture.getexif()[274] = orientation
        upright.append(np.asarray(ImageOps.exif_transpose(picture)))
    found = daemon.compute("copy", input=stack | {"select": ":,2:17:3,::-2"})
    np.testing.assert_array_equal(found, np.array(upright)[:, 2:17:3, ::-2])
    np.testing.assert_array_equal(daemon.compute("copy", input=stack | {"raw": True}), frames)


def test_imagejs_signed_values(daemon, stack, frames):
    calibration = {"cf": 0, "c0": -32768.0, "c1": 1.0}
    tifffile.imwrite(stack["file"], frames + 32700, imagej=True, metadata=calibration)
    np.testing.assert_array_equal(daemon.compute("copy", input=stack), frames.astype(int) - 68)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"photometric": "miniswhite"}, "0 as white"),
        ({"colormap": np.tile(np.arange(256, dtype="u2")[::-1] * 257, (3, 1))}, "palette"),
        ({"imagej": True, "metadata": {"cf": 4, "c0": 1, "c1": 2}}, "curve"),
    ],
)
def test_numbers_that_may_not_be_the_values(daemon, stack, frames, refused, options, words):
    tifffile.imwrite(stack["file"], frames.astype("u1"), **options)
    refused(daemon.attempt("copy", input=stack), 422, "unsupported_type", "input", words, '"raw"')
    np.testing.assert_array_equal(daemon.compute("copy", input=stack | {"raw": True}), frames)


def test_a_volume_in_one_page_is_refused(daemon, stack, frames, refused):
    tifffile.imwrite(stack["file"], frames, volumetric=True)
    refused(daemon.attempt("copy", input=stack), 422, "unsupported_type", "input", "one page")


def test_folders_and_patterns_come_in_natural_order(daemon, folder, frames):
    save_series(folder, frames)
    (folder / "notes.txt").write_text("not a frame")
    (folder / "._tomo_1.tif").write_text("as macOS leaves them")
    for path in (folder, f"{folder}/", folder / "tomo_*.tif"):
        job = daemon.run("copy", input={"file": str(path)}, output="series")
        np.testing.assert_array_equal(daemon.download("series"), frames)
        assert job["warnings"] == []
    assert daemon.run("inspect", input={"file": str(folder)})["result"]["projections"] == 12


def test_cache_sees_a_changed_and_an_added_frame(daemon, folder, frames):
    save_series(folder, frames[:11])
    daemon.run("copy", input={"file": str(folder)})
    tifffile.imwrite(folder / "tomo_4.tif", frames[0])
    np.testing.assert_array_equal(daemon.compute("copy", input={"file": str(folder)})[4], frames[0])
    save_series(folder, frames)
    np.testing.assert_array_equal(daemon.compute("copy", input={"file": str(folder)}), frames)


def test_a_gap_brings_a_warning(daemon, folder, frames):
    save_series(folder, frames)
    (folder / "tomo_5.tif").unlink()
    assert (
        "tomo_4.tif to tomo_6.tif" in daemon.run("copy", input={"file": str(folder)})["warnings"][0]
    )


def test_bad_series(daemon, folder, frames, refused):
    def attempt(path=folder):
        return daemon.attempt("copy", input={"file": str(path)})

    refused(attempt(), 422, "unreadable_file", "input", "without TIFF")
    refused(attempt(folder / "raw_*.tif"), 404, "no_such_file", "input", "raw_*.tif")
    save_series(folder, frames)
    odd = folder / "tomo_7.tif"
    odd.write_bytes(odd.read_bytes()[:600])
    refused(attempt(), 422, "unreadable_file", "input", "tomo_7.tif", "cut short")
    tifffile.imwrite(odd, frames[0, 1:])
    refused(attempt(), 422, "shape_mismatch", "input", "tomo_7.tif", "(19, 35)")
    tifffile.imwrite(odd, np.zeros((20, 35, 3), "u1"))
    refused(attempt(), 422, "shape_mismatch", "input", "tomo_7.tif", "uint8")


def test_a_linked_frame_cannot_leave_the_data_root(daemon, folder, tmp_path, frames, refused):
    save_series(tmp_path, frames[:1])
    (folder / "tomo_0.tif").symlink_to(tmp_path / "tomo_0.tif")
    refused(daemon.attempt("copy", input={"file": str(folder)}), 403, "outside_data_roots", "input")
