"""Zeiss's .txrm files."""

import hashlib
import shutil

import numpy as np
import pytest
from scipy import ndimage

from tests.support.scanners import Cone, floats, integer, write_txrm

CONE = Cone(20.0, 50.0, 0.005)
FRAMES = np.random.default_rng(1).integers(1000, 9000, (6, 40, 60)).astype("u2")
DEGREES = np.arange(6) * 60.0 - 180
FLAT = np.linspace(9000, 9900, 2400).reshape(40, 60)
AS_STORED = {"skip_views": []}


def write(folder, frames=FRAMES, degrees=DEGREES, cone=CONE, **options):
    return {"file": str(write_txrm(folder / "scan.txrm", frames, degrees, cone, **options))}


def test_a_real_file_gives_what_another_reader_gives(daemon, folder, shared):
    """The values are from xrmreader 2.9.1, which derives from dxchange's reader."""
    source = {"file": shutil.copy(shared / "data/formats/txrm_test_chip_tomo.txrm", folder)}
    frames = daemon.compute("copy", input=source)
    assert (frames.shape, frames.dtype) == ((7, 256, 256), "u2")
    assert hashlib.sha256(frames.tobytes()).hexdigest()[:16] == "70bae7a3594adf36"
    found = daemon.run("inspect", input=source)["result"]
    assert (found["format"], found["cone"], found["pixel_size_um"]) == ("txrm", None, 0.155789)
    assert (found["angles"]["min"], found["angles"]["max"]) == (-45.018, 44.9859)
    # Other readers move image 1 by its Y-Shifts and X-Shifts, as scipy.ndimage.shift does.
    aligned = daemon.compute("prepare", input=source, minus_log=False, flux="none", **AS_STORED)
    expected = ndimage.shift(frames[1].astype(float), (0.224195, -0.943685), order=1)
    assert np.corrcoef(aligned[1, 3:-3, 3:-3].ravel(), expected[3:-3, 3:-3].ravel())[0, 1] > 0.99


@pytest.mark.parametrize("flats", [FLAT, np.stack([FLAT - 50, FLAT + 50])])
def test_a_cone_beam_scan(daemon, folder, flats):
    source = write(folder, flats=flats)
    job = daemon.run("inspect", input=source)
    found = job["result"]
    assert (found["cone"], found["pixel_size_um"], found["center_row"]) == (CONE._asdict(), 2, None)
    assert (found["angles"]["min"], found["angles"]["max"], job["warnings"]) == (-180, 120, [])
    integrals = daemon.compute("prepare", input=source, flux="none", **AS_STORED)
    np.testing.assert_allclose(integrals, -np.log(FRAMES / FLAT), atol=1e-5)


def test_exposures_scale_the_views(daemon, folder):
    seconds = np.array([1, 2, 4, 4, 2, 1.0])
    changes = {"ImageInfo/ExpTimes": floats(seconds), "ReferenceData/ExpTime": floats(2)}
    source = write(folder, flats=FLAT, changes=changes)
    integrals = daemon.compute("prepare", input=source, flux="monitor", **AS_STORED)
    expected = -np.log(FRAMES / FLAT * 2 / seconds[:, None, None])
    np.testing.assert_allclose(integrals, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("members", "arrange"),
    [
        ({}, lambda stack: stack),
        ({"select": "1:,::-1,::2"}, lambda stack: stack[1:, ::-1, ::2]),
        ({"transpose": True}, lambda stack: stack.swapaxes(1, 2)),
    ],
)
def test_shifts_align_the_views(daemon, folder, members, arrange):
    shifts = np.array([(1, 2), (2, -4), (3, 0), (1, 2), (0, 4), (2, 2)])
    moved = np.stack([np.roll(f, s, (0, 1)) for f, s in zip(FRAMES, shifts, strict=True)])
    source = write(folder, moved, flats=np.full((40, 60), 9500), shifts=shifts) | members
    for given, frames in (({}, FRAMES), ({"shifts": "none"}, moved)):
        integrals = daemon.compute("prepare", input=source, flux="none", **AS_STORED, **given)
        expected = arrange(-np.log(frames / 9500))
        np.testing.assert_allclose(integrals[:, 4:-4, 4:-4], expected[:, 4:-4, 4:-4], atol=1e-4)


def test_a_parallel_scan_reconstructs_without_parameters(daemon, folder):
    degrees = np.linspace(-90, 90, 121)
    shifts = np.stack([np.zeros(121), 3 * np.sin(np.arange(121.0))], 1)
    offsets = np.arange(96) - 50 - (15 * np.cos(np.radians(degrees)) + shifts[:, 1])[:, None]
    chords = 2 * np.sqrt(np.maximum(12**2 - offsets**2, 0))
    frames = np.repeat(30000 * np.exp(-0.03 * chords)[:, None], 4, 1)
    source = write(folder, frames, degrees, None, flats=np.full((4, 96), 30000), shifts=shifts)
    image = daemon.compute("fbp", input=source)[2]
    distance = np.hypot(*(np.indices((96, 96)) - np.reshape((47.5, 62.5), (2, 1, 1))))
    np.testing.assert_allclose(image[distance < 10], 0.03, rtol=0.03)
    assert np.abs(image[(distance > 14) & (distance < 25)]).max() < 0.003


@pytest.mark.parametrize(("sector", "hole"), [(512, 0), (512, 20 << 20), (4096, 5 << 30)])
def test_sectors_of_either_size_and_past_4_gib(daemon, folder, sector, hole):
    source = write(folder, sector=sector, hole=hole)
    np.testing.assert_array_equal(daemon.compute("copy", input=source), FRAMES)
    part = daemon.compute("copy", input=source | {"select": "::2,3:30:4,50:5:-3"})
    np.testing.assert_array_equal(part, FRAMES[::2, 3:30:4, 50:5:-3])


@pytest.mark.parametrize(
    ("stream", "value", "code", "words"),
    [
        ("ImageInfo/ImagesTaken", integer(4), "shape_mismatch", "4 of 6"),
        ("ImageInfo/AcquisitionMode", integer(2), "unsupported_type", "no projections"),
        ("ImageInfo/XrayGeometry", None, "unsupported_type", "XrayGeometry"),
        ("ImageInfo/StoRADistance", None, "unreadable_file", "StoRADistance"),
        ("ImageInfo/StoRADistance", floats([0] * 6), "invalid_value", "axis 0 mm"),
        ("ImageInfo/DtoRADistance", floats(range(6)), "unsupported_type", "changes"),
        ("ImageInfo/Angles", floats([0, 1]), "unreadable_file", "angles"),
        ("Alignment/X-Shifts", floats([0, 1]), "unreadable_file", "X-Shifts"),
    ],
)
def test_a_doubtful_scan_gives_only_its_images(daemon, folder, refused, stream, value, code, words):
    source = write(folder, changes={stream: value})
    refused(daemon.attempt("prepare", input=source), 422, code, "input", words, '"all"')
    images = daemon.compute("copy", input=source | {"dataset": "all"})
    np.testing.assert_array_equal(images[:4], FRAMES[:4])


@pytest.mark.parametrize(
    ("stream", "value", "code", "words"),
    [
        ("ImageData1/Image5", None, "unreadable_file", "no ImageData1/Image5"),
        ("ImageInfo/ImageWidth", integer(61), "unreadable_file", "4800 bytes"),
        ("ImageInfo/DataType", integer(3), "unsupported_type", "DataType 3"),
        ("ImageInfo/NoOfImages", None, "unreadable_file", "no images of a Zeiss"),
    ],
)
def test_images_that_cannot_be_read(daemon, folder, refused, stream, value, code, words):
    source = write(folder, changes={stream: value})
    refused(daemon.attempt("copy", input=source), 422, code, "input", words)


def test_cut_and_damaged_files(daemon, folder, rng, refused):
    source = write(folder, sector=512)
    path = folder / "scan.txrm"
    whole = path.read_bytes()
    for length in (8, 511, 600, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        refused(daemon.attempt("copy", input=source), 422, "unreadable_file", "input", "cut short")
    # The directory and the tables are at the end.
    statuses = set()
    for _ in range(100):
        words = np.frombuffer(whole, "<u4").copy()
        words[rng.integers(-900, 20, 4)] = rng.choice([0, 1, 7, 60, 2**31, 2**32 - 2], 4)
        path.write_bytes(words.tobytes())
        statuses.add(daemon.attempt("inspect", input=source).status)
    assert statuses == {200, 422}
