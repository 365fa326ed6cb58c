"""stitch, on parts that are cut from a finer volume."""

import numpy as np
import pytest
from scipy import ndimage

from tests.support import textures
from tests.support.daemon import Daemon
from tests.support.maths import radii

SIZE, DEPTH = 72, 40
OFFSETS = np.array([[0, 0, 0], [27.3, 1.6, -2.25], [57.75, -0.5, 0.8]])
GREYS = [(1, 0), (1.15, 0.1), (0.9, -0.05)]


def part_of(fine, offset, depth=DEPTH):
    moved = ndimage.shift(fine, -2 * np.array(offset), order=1, mode="nearest")
    return textures.halved(moved[: 2 * depth], (0, 1, 2))


@pytest.fixture
def tall(request):
    return np.pad(
        textures.fine_sample(getattr(request, "param", "grains"), 100, SIZE - 8, 7),
        [(0, 0), (8, 8), (8, 8)],
    )


@pytest.mark.parametrize("tall", textures.KINDS, indirect=True)
def test_offsets_and_greys_are_found_and_no_seam_shows(daemon, tall, rng):
    parts = [
        (part_of(tall, offset) + rng.normal(0, 0.05, (DEPTH, SIZE, SIZE))) * gain + level
        for offset, (gain, level) in zip(OFFSETS, GREYS, strict=True)
    ]
    names = [daemon.upload(f"part{i}", part.astype("f4")) for i, part in enumerate(parts)]
    result = daemon.run("stitch", parts=names, output="tall")["result"]
    np.testing.assert_allclose(result["offsets"], OFFSETS, atol=0.1)
    np.testing.assert_allclose(result["greys"], [(1 / g, -b / g) for g, b in GREYS], atol=0.02)
    found, truth = daemon.download("tall"), part_of(tall, [0, 0, 0], 98)
    assert found.shape == truth.shape
    np.testing.assert_array_equal(found[:26], parts[0][:26].astype("f4"))
    error = (found - truth)[:, radii(truth.shape) < 30]
    assert abs(error.mean(1)).max() < 0.012 and error.std(1).max() < 0.1


def test_parts_of_a_cone_fill_each_others_masked_corners(each_daemon, tall):
    """A part is zero where its views do not reach, which is most of its first and last slices."""
    reach = np.minimum(4 + 5 * np.minimum(np.arange(DEPTH), np.arange(DEPTH)[::-1]), 35)
    mask = radii((SIZE, SIZE)) < reach[:, None, None]
    for i, z in enumerate((0, 22.5)):
        each_daemon.upload(f"part{i}", (part_of(tall + 1, [z, 0, 0]) * mask).astype("f4"))
    result = each_daemon.run("stitch", parts=["part0", "part1"], overlap=20, output="tall")[
        "result"
    ]
    np.testing.assert_allclose(result["offsets"][1], [22.5, 0, 0], atol=0.1)
    found = each_daemon.download("tall")
    error = (found - part_of(tall + 1, [0, 0, 0], len(found)))[10:52, radii((SIZE, SIZE)) < 33]
    assert abs(error).max() < 0.25 and not found[:, 0, 0].any()


def test_files_larger_than_the_device_give_the_same(daemon, tall, folder):
    sources = []
    for i, offset in enumerate(OFFSETS):
        np.save(folder / f"{i}.npy", (1000 * part_of(tall, offset) + 7).astype("u2"))
        sources.append({"file": str(folder / f"{i}.npy")})
    with Daemon(folder, "--device-memory=1500K") as small:
        small.run("stitch", parts=sources, output={"file": str(folder / "tall.npy")})
    np.testing.assert_allclose(
        np.load(folder / "tall.npy"), daemon.compute("stitch", parts=sources), atol=1e-3
    )


def test_without_an_overlap_parts_are_stacked(daemon, rng):
    parts = rng.random((2, 5, 6, 7), "f4")
    names = [daemon.upload(f"part{i}", part) for i, part in enumerate(parts)]
    np.testing.assert_array_equal(
        daemon.compute("stitch", parts=names, overlap=0), np.vstack(parts)
    )


def test_parts_that_do_not_fit_are_refused(daemon, refused, tall, rng):
    low, high = (daemon.upload(f"part{z}", part_of(tall, [z, 0, 0])) for z in (0, 28))
    refused(daemon.attempt("stitch", parts=[high, low]), 422, "ambiguous_scan", "overlap", "order")
    turned = daemon.upload("turned", part_of(tall, [28, 0, 0])[:, ::-1])
    reply = daemon.attempt("stitch", parts=[low, turned], overlap=12)
    refused(reply, 422, "ambiguous_scan", "overlap", "mirrored")
    refused(
        daemon.attempt("stitch", parts=[low, high], overlap=41), 422, "invalid_value", "overlap"
    )

    # A rod is the same in all slices, so only the user can tell the overlap.
    rods = [
        part_of(tall, [0, y, 0])[5] + rng.normal(0, 0.02, (DEPTH, SIZE, SIZE)) for y in (0, 1.4)
    ]
    names = [daemon.upload(f"rod{i}", rod) for i, rod in enumerate(rods)]
    refused(daemon.attempt("stitch", parts=names), 422, "ambiguous_scan", "overlap", "nowhere")
    job = daemon.run("stitch", parts=names, overlap=10)
    np.testing.assert_allclose(job["result"]["offsets"][1], [30, 1.4, 0], atol=0.1)
    assert "taken as exact" in job["warnings"][0]
