"""The ops on images, file to file under a budget that is far smaller than their arrays."""

import re

import numpy as np
import pytest

from tests.support.daemon import Daemon
from tests.support.images import speckle, worst_error
from tests.support.maths import relative_error
from tests.support.tomo import eventually

SHAPES = {"tall": (330, 70, 90), "thin": (3, 2400, 290), "image": (7000, 300)}
# Padded, its rows have powers of two for lengths, whose FFTs compile many times faster.
NARROWED = {"input": {"file": "tall.npy", "select": ":,:62,:61"}}
TURN = [[1, 0, 0], [0, 0.8, 0.6], [0, -0.6, 0.8]]


@pytest.fixture(scope="module")
def small(daemon):
    """A second daemon on the same files, with room for under one of them."""
    for name, shape in SHAPES.items():
        daemon.run("phantom", shape=shape, noise=0.1, output={"file": f"{name}.npy"})
    with Daemon(daemon.root, "--device-memory=7M") as running:
        yield running


def through_file(daemon, op, **params):
    job = daemon.run(op, output={"file": "slabbed.npy", "overwrite": True}, **params)
    return np.load(daemon.root / "slabbed.npy"), job


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize(
    ("op", "params"),
    [
        ("gaussian", {"sigma": 1.5, "mode": "mirror"}),
        ("gaussian", {"sigma": 1.5, "mode": "wrap"}),
        ("median", {"mode": "wrap"}),
        ("mean", {"size": 4, "mode": "constant", "cval": 2}),
        ("kuwahara", {}),
        ("normalize_local", {"sigma": 1, "mode": "wrap"}),
        ("structure_tensor", {"sigma": 0.5}),
        ("gradient", {}),
        ("denoise_nlm", {"search_radius": 1}),
        ("deconvolve", {"psf": np.array([[1, 2], [4, 3], [1, 1]]), "iterations": 3}),
        ("affine", {"offset": 1.3}),
        ("evaluate", {"expression": "2 * x"}),
    ],
)
def test_slabs_equal_the_whole(daemon, small, name, op, params):
    given = {"input": {"file": f"{name}.npy"}, **params}
    assert worst_error(through_file(small, op, **given)[0], daemon.compute(op, **given)) < 1e-6


@pytest.mark.parametrize(
    ("op", "params"),
    [
        ("affine", {"matrix": TURN, "offset": [-2.5, -10, 30], "mode": "nearest"}),
        (
            "affine",
            {"matrix": [[-1.3, 0.02, -0.03], *TURN[1:]], "offset": [350, -10, 30], "order": 0},
        ),
        ("resample", {"shape": [101, 50, 50]}),
        ("resample", {"shape": [777, 50, 50], "grid_mode": True}),
        (
            "convolve",
            NARROWED
            | {"kernel": np.arange(24.0).reshape(4, 3, 2) % 5, "method": "fft", "mode": "wrap"},
        ),
        ("fft", NARROWED | {"axes": [1, 2], "real": True}),
        ("combine_frames", {"method": "median"}),
        (
            "match_template",
            NARROWED | {"template": np.arange(27.0).reshape(3, 3, 3) % 5, "rotations": [0, 90]},
        ),
        (
            "evaluate",
            {
                "expression": "x - a * b",
                "inputs": {
                    "a": {"file": "tall.npy", "select": "7"},
                    "b": {"file": "tall.npy", "select": ":,9:10,9:10"},
                },
            },
        ),
    ],
)
def test_other_slabs_equal_the_whole(daemon, small, op, params):
    given = {"input": {"file": "tall.npy"}, **params}
    slabbed, job = through_file(small, op, **given)
    whole = daemon.run(op, output="whole", **given)
    assert worst_error(slabbed, daemon.download("whole")) < 1e-4
    assert job["result"].get("position") == whole["result"].get("position")


def test_speckle_warp_and_divergence(daemon, small, rng):
    frames = speckle(rng, (4, 900, 60))
    np.save(daemon.root / "frames.npy", frames)
    np.save(daemon.root / "moved.npy", frames + 0.3 * np.roll(frames, 1, 1))
    np.save(daemon.root / "field.npy", 50 * rng.random((3, 330, 50, 60), "f4"))
    for op, given in {
        "track_speckle": {
            "input": {"file": "moved.npy"},
            "reference": {"file": "frames.npy"},
            "search": 2,
        },
        "warp": {"input": {"file": "frames.npy"}, "coordinates": {"file": "field.npy"}},
        "divergence": {"input": {"file": "field.npy"}},
    }.items():
        assert worst_error(through_file(small, op, **given)[0], daemon.compute(op, **given)) < 1e-4


def test_stats(daemon, small):
    given = {
        "input": {"file": "tall.npy"},
        "reference": {"file": "tall.npy", "select": "::-1"},
        "percentiles": [1, 50],
        "bins": 9,
    }
    slabbed, whole = (each.run("stats", **given)["result"] for each in (small, daemon))
    assert slabbed.pop("histogram") == whole.pop("histogram")
    assert slabbed.pop("percentiles") == whole.pop("percentiles")
    assert slabbed == pytest.approx(whole, rel=1e-6)


@pytest.mark.parametrize(("name", "memory"), [("tall", "45M"), ("image", "12M")])
@pytest.mark.parametrize("op", ["denoise_tv", pytest.param("denoise_tgv", marks=pytest.mark.slow)])
def test_denoisers_are_within_a_thousandth(daemon, small, op, name, memory):
    given = {"input": {"file": f"{name}.npy"}}
    with Daemon(daemon.root, f"--device-memory={memory}") as tight:
        slabbed, job = through_file(tight, op, **given)
    assert relative_error(slabbed, daemon.compute(op, **given)) < 1e-3
    assert not job["warnings"]


def test_a_denoiser_widens_its_overlap_or_refuses(daemon, small, refused):
    """The first overlap leaves rows 1.6 % off."""
    given = {"input": {"file": "image.npy", "select": "::4"}, "lambda_": 2, "iterations": 400}
    whole = daemon.compute("denoise_tv", **given)
    slabbed = through_file(small, "denoise_tv", **given)[0]
    assert np.sqrt(((slabbed - whole) ** 2).mean(1).max() / (whole**2).mean()) < 0.005
    with Daemon(daemon.root, "--device-memory=3M") as tight:
        reply = tight.attempt("denoise_tv", output={"file": "seamed.npy"}, **given)
    refused(reply, 507, "out_of_memory", None, "overlap", "MiB", "--device-memory")
    assert not list(daemon.root.glob("*seamed*"))


@pytest.mark.parametrize(
    ("op", "params"),
    [
        ("label", {}),
        ("fft", NARROWED),
        ("gaussian", {"sigma": 50}),
        ("affine", {"offset": 99, "mode": "wrap"}),
    ],
)
def test_an_op_that_needs_the_whole_array_says_how_much(daemon, small, refused, op, params):
    given = {"input": {"file": "tall.npy"}, **params}
    reply = small.attempt(op, output={"file": "refused.npy"}, **given)
    refused(reply, 507, "out_of_memory", None, "whole array", "--device-memory")
    wanted = float(re.search(r"needs ([\d.]+) MiB", reply.json["error"]["message"])[1])
    with Daemon(daemon.root, f"--device-memory={1.1 * wanted}M") as enough:
        assert worst_error(through_file(enough, op, **given)[0], daemon.compute(op, **given)) < 1e-5


def test_only_the_whole_array_can_be_too_faint(small, refused, rng):
    volume = 1e-20 * rng.random(SHAPES["tall"], "f4")
    params = {"input": {"file": "faint.npy"}, "size": [1, 3, 3]}
    np.save(small.root / "faint.npy", volume)
    reply = small.attempt("kuwahara", output={"file": "never.npy"}, **params)
    refused(reply, 422, "invalid_value", "input", "squares")
    assert not (small.root / "never.npy").exists()
    volume[165] = 1
    np.save(small.root / "faint.npy", volume)
    assert (through_file(small, "kuwahara", **params)[0][165] == 1).all()


def test_thick_slabs_come_before_the_cache(small):
    """Thin ones would each repeat the halo, for many times the work."""
    with Daemon(small.root, "--device-memory=7M") as daemon:

        def fill_cache():
            daemon.run("stats", **NARROWED)
            return daemon.memory_used()[0] > 4 << 20

        eventually(fill_cache)
        through_file(daemon, "evaluate", input={"file": "image.npy"}, expression="2 * x")
        assert daemon.memory_used()[0] > 4 << 20
        through_file(daemon, "gaussian", input={"file": "image.npy", "select": "::2"}, sigma=16)
        assert daemon.memory_used()[0] < 1 << 20


def test_an_idle_array_makes_way_for_a_wide_halo(small):
    with Daemon(small.root, "--device-memory=7M") as daemon:
        daemon.run("copy", output="idle", **NARROWED)
        through_file(daemon, "gaussian", input={"file": "image.npy"}, sigma=1)
        assert daemon.get("/v1/arrays/idle")["location"] == "device"
        through_file(daemon, "gaussian", input={"file": "image.npy"}, sigma=20)
        assert daemon.get("/v1/arrays/idle")["location"] == "host"
