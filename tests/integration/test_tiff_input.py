import numpy as np
import pytest
import tifffile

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


def test_imagej_stack_with_one_directory(daemon, folder, frames):
    tifffile.imwrite(folder / "stack.tif", frames, imagej=True, truncate=True)
    np.testing.assert_array_equal(
        daemon.compute("copy", input={"file": str(folder / "stack.tif")}), frames
    )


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


def test_a_doubtful_series_brings_a_warning(daemon, folder, frames):
    save_series(folder, frames)
    (folder / "tomo_5.tif").unlink()
    assert (
        "tomo_4.tif to tomo_6.tif" in daemon.run("copy", input={"file": str(folder)})["warnings"][0]
    )
    save_series(folder, frames[:2], "flat_{}.tif")
    assert "flat_1.tif" in daemon.run("copy", input={"file": str(folder)})["warnings"][0]


def test_bad_series(daemon, folder, frames, refused):
    def attempt(path=folder):
        return daemon.attempt("copy", input={"file": str(path)})

    refused(attempt(), 422, "unreadable_file", "input", "without .tif")
    refused(attempt(folder / "raw_*.tif"), 404, "no_such_file", "input", "raw_*.tif")
    save_series(folder, frames)
    odd = folder / "tomo_7.tif"
    odd.write_bytes(odd.read_bytes()[:600])
    refused(attempt(), 422, "unreadable_file", "input", "tomo_7.tif", "cut short")
    tifffile.imwrite(odd, frames[0, 1:])
    refused(attempt(), 422, "shape_mismatch", "input", "tomo_7.tif", "(19, 35)")
    tifffile.imwrite(odd, np.zeros((20, 35, 3), "u1"))
    refused(attempt(), 422, "unsupported_type", "input", "tomo_7.tif", "3 channels")


def test_a_linked_frame_cannot_leave_the_data_root(daemon, folder, tmp_path, frames, refused):
    save_series(tmp_path, frames[:1])
    (folder / "tomo_0.tif").symlink_to(tmp_path / "tomo_0.tif")
    refused(daemon.attempt("copy", input={"file": str(folder)}), 403, "outside_data_roots", "input")


@pytest.mark.parametrize("names", [["p_-90", "p_-45", "p_0"], ["p_0.25", "p_0.5", "p_1.0"]])
def test_frames_named_by_their_angles_bring_a_warning(daemon, folder, frames, names):
    for name in names:
        tifffile.imwrite(folder / f"{name}.tif", frames[0])
    assert "signs and decimals" in daemon.run("copy", input={"file": str(folder)})["warnings"][0]
