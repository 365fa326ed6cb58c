"""Projection, reconstruction and corrections.

Tiles have 32 or 64 pixels to a side, and 4 to 32 views are staged together. Up to two slices go
one by one and from six on they go in groups of 16, in either variant.
"""

import numpy as np

from tests.kernels.case import Array, Case, InFile, Sparse, Strided, noise

ROUND_THE_CIRCLE = [0, 45, 90, 133, 180, 225, 271, 315, 359]
FULL_TURN = {"start": 0, "stop": 360, "count": 9}


def faulty(counts: Array) -> Array:
    """With samples that need repair at both ends of the array."""
    counts.flat[[0, -1]] = 0
    return counts


def striped(views: int, rows: int, width: int) -> Array:
    """A smooth sinogram with a narrow stripe, a wide one, and dead columns at the edges."""
    view, _, column = np.ogrid[:views, :rows, :width]
    scan = np.sin(0.9 * view + 0.05 * column) + 0.02 * noise(views, rows, width)
    scan[..., width // 4] += 0.3
    scan[..., width // 2 : width // 2 + 10] += 0.5
    scan[..., [1, -2]] = 0
    return scan.astype("float32")


def blob(views: int, rows: int, width: int) -> Array:
    """Off the axis, over half a turn, and shaking."""
    view, row, column = np.ogrid[:views, :rows, :width]
    across = column - (width - 1) / 2 - 2 * np.cos(np.pi * view / views) - 0.3 * (-1) ** view
    return np.asarray(np.exp(-(across**2 + (row - rows / 2 + 0.5) ** 2) / 8), "float32")


def wavering(count: int) -> Array:
    return np.asarray(
        9 + np.arange(count).reshape(-1, 1, 1) * np.linspace(0, 1, 9) * np.ones((2, 1)), "f4"
    )


PROJECTOR = [
    Case("project", input=noise(1, 1), angles=[30]),
    Case("project", quick=True, input=noise(9, 33), angles=ROUND_THE_CIRCLE, width=33, center=3.3),
    Case("project", quick=True, input=noise(6, 3, 17), angles=[10, 100, 225], width=9, center=7.6),
    Case("project", input=Strided(noise(17, 5, 3, dtype="uint16")), angles=[0, 45, 91], width=7),
    Case("project", input=noise(2, 33, 2), angles=list(range(-42, 43, 5)), center=[0, 1]),
    Case("project", input=noise(2, 3), angles=ROUND_THE_CIRCLE, width=65, center=64),
    Case("backproject", input=noise(1, 1), angles=[30]),
    Case("backproject", quick=True, input=noise(9, 31), angles=ROUND_THE_CIRCLE, size=[3, 33]),
    Case("backproject", quick=True, input=noise(3, 6, 17), angles=[45, 135, 300], size=[2, 17]),
    Case("backproject", input=noise(33, 2, 5), size=[33, 1], center=[0, 4]),
    Case("backproject", input=noise(9, 47), angles=ROUND_THE_CIRCLE, size=32, center=22.999),
    Case("backproject", input=noise(2, 6, 47), angles=[45, 135], size=32, center=22.999),
    Case("backproject", input=Strided(noise(9, 17, 3, dtype="uint8")), size=[1, 3], center=0.2),
]

FBP = [
    Case("fbp", input=noise(1, 1)),
    Case("fbp", quick=True, input=noise(9, 17), angles=ROUND_THE_CIRCLE, size=[3, 33], center=2.4),
    Case("fbp", input=noise(33, 15), size=[33, 2], mask=False),
    Case("fbp", input=noise(2, 47), angles=[45, 135], size=32, center=22.999, mask=False),
    Case("fbp", input=noise(3, 6, 17), size=[2, 17], center=15.5, filter="hann"),
    Case("fbp", input=noise(3, 17, 7), size=[1, 3]),
    Case("fbp", input=noise(3, 129), size=[1, 67]),
    Case("fbp", input=noise(1, 1025), size=1),
    Case("fbp", input=noise(1, 2049), size=1),
    Case("fbp", input=faulty(noise(3, 6, 9, dtype="uint16")), size=2),
    Case(
        "fbp", input=Strided(noise(3, 2, 9)), flats=noise(2, 2, 9) + 2, flat_timing="ends", size=2
    ),
    Case(
        "fbp",
        input=InFile(noise(3, 2, 5)),
        minus_log=False,
        center=2.3,
        angles=[0, 60, 120],
        follow={"preview": "live"},
    ),
    Case("center_sweep", input=noise(3, 2, 9), range=[3, 5], step=1, size=3),
]

# On a GPU, transforms of over 256 points take two sweeps, and grids of 128² have crowded tiles.
BY_FOURIER = {"method": "fourier", "error": 1e-4}
FOURIER = [
    Case("project", input=noise(1, 1), angles=[30], **BY_FOURIER),
    Case("project", input=noise(6, 3, 17), angles=[0, 90, 225], width=9, **BY_FOURIER),
    Case("project", input=noise(3, 211), angles=[0, 100], width=330, center=3.3, **BY_FOURIER),
    Case("backproject", quick=True, input=noise(3, 9), size=[5, 2], center=0.2, **BY_FOURIER),
    Case("backproject", input=noise(3, 6, 17), angles=[0, 90, 300], size=[2, 19], **BY_FOURIER),
    Case("backproject", input=noise(35, 2, 5), size=[21, 1], center=[0, 4], **BY_FOURIER),
    Case("backproject", input=noise(2, 330), angles=[0, 133], size=[97, 101], **BY_FOURIER),
]

FEW = {"iterations": 2, "tolerance": 0, "error": 1e-3}
SOLVERS = [
    Case("sirt", input=noise(3, 5), size=[3, 43], nonnegative=True, **FEW),
    Case("cgls", input=noise(3, 6, 5), size=[1, 3], **FEW),
    Case("cgls", input=noise(3, 2, 5), matrix=Sparse(noise(30, 12)), size=[2, 2, 3], **FEW),
    Case("sirt", input=noise(3, 17, 5), matrix=Sparse(noise(15, 9)), **FEW),
    Case("tv", input=noise(3, 1), lambda_=0.1, only="cpu", **FEW),
    Case("tv", input=noise(3, 5), lambda_=0.1, initial=noise(3, 5), size=[3, 5], only="cpu", **FEW),
    Case("tv", input=noise(3, 6, 9), lambda_=0.1, size=[1, 3], only="gpu", **FEW),
    # From 16 pixels a side, the variation's passes are fused.
    Case("tv", input=noise(3, 5), lambda_=0.1, size=[17, 19], **FEW),
    Case("tgv", input=noise(3, 6, 5), lambda_=0.1, size=16, **FEW),
    Case("tv", input=np.ones((3, 3)), matrix=Sparse(np.eye(9)), only="cpu", **FEW),
    Case(
        "tgv", input=noise(3, 2, 5), lambda_=0.1, couple_slices=True, size=[2, 3], only="cpu", **FEW
    ),
    Case(
        "tgv",
        input=noise(2, 17, 3),
        matrix=Sparse(noise(6, 6)),
        size=[3, 2],
        lambda_=0.1,
        couple_slices=True,
        **FEW,
    ),
]

# A GPU takes lines of voxels from 6 or 12 slices on, in runs of 32, and of pixels from 17 rows.
CONE = {"source_axis_mm": 200, "source_detector_mm": 300, "pixel_mm": 1.5}
IN_A_CONE = {"cone": CONE, "angles": [10, 135, 250]}
ROUND = {"cone": CONE, "angles": FULL_TURN, "mask": False}
BEAMS = [
    Case("project", quick=True, input=noise(3, 2, 5), height=2, center=3.3, **IN_A_CONE),
    Case("project", input=noise(35, 3, 2), width=3, height=65, **IN_A_CONE),
    Case("project", input=Strided(noise(2, 9, 3, dtype="uint8")), tilt_deg=9, **IN_A_CONE),
    Case("backproject", quick=True, input=noise(3, 2, 5), size=[1, 3], **IN_A_CONE),
    Case("backproject", input=noise(3, 17, 3), size=[5, 2], depth=33, **IN_A_CONE),
    Case("backproject", input=noise(3, 9, 5), size=2, voxel_size_um=2600, **IN_A_CONE),
    Case("backproject", input=noise(3, 3, 4), size=[9, 2], laminography_deg=55, **IN_A_CONE),
    Case("fbp", input=noise(9, 13, 5), size=[3, 17], center=0.7, **ROUND),
    Case("fbp", input=noise(9, 3, 6), size=2, depth=33, tilt_deg=-5, **ROUND),
    Case("fbp", input=noise(9, 4, 7), **ROUND | {"cone": CONE | {"rise_mm": 2}, "mask": True}),
    Case("fbp", input=noise(9, 2, 3), laminography_deg=-30, **ROUND),
    Case("tv", input=noise(9, 2, 3), lambda_=0.1, only="cpu", **ROUND, **FEW),
]

PHASE = {"delta_beta": 10, "energy_kev": 20, "distance_mm": 100}
CORRECTIONS = [
    Case("prepare", input=faulty(noise(3, 2, 33, dtype="uint16"))),
    Case("prepare", input=noise(1, 1, 1, dtype="uint8")),
    Case(
        "prepare",
        quick=True,
        input=noise(3, 5, 9),
        tilt_deg=9,
        center=2,
        skip_views=[1],
        shifts=[[0, 0], [1, 1], [-7.5, 20]],
    ),
    Case("fbp", input=noise(3, 2, 33) + 1, minus_log=True, flux="air"),
    Case(
        "prepare",
        quick=True,
        input=faulty(noise(3, 5, 17, dtype="uint16")),
        flats=noise(4, 5, 17, dtype="uint16") + 200,
        darks=np.ones((1, 5, 17), "uint16"),
        flat_timing="ends",
        zingers=True,
        binning=2,
    ),
    Case("prepare", input=Strided(noise(2, 3, 9)), flats=Strided(noise(1, 3, 9) + 2), rows="::2"),
    Case("prepare", input=striped(17, 1, 33), stripes="all", error=1e-2),
    Case("prepare", input=striped(1, 2, 3), stripes="all", error=1e-2),
    Case("prepare", input=striped(33, 1, 15), stripes="sort", stripe_window=99, error=1e-2),
    Case("prepare", input=striped(13, 1, 17), stripes="strong", center=8.2, error=5e-2, only="gpu"),
    Case("prepare", input=Strided(noise(2, 3, 5)), beam_hardening=[1, 0.2]),
    Case("prepare", input=wavering(2) / 2, flats=wavering(4), flat_timing="eigen", error=1e-3),
    Case("align", input=blob(12, 1, 16), error=5e-2, only="cpu"),
    Case("prepare", input=noise(3, 2, 5), minus_log=True, paganin=PHASE, pixel_size_um=2),
    Case("prepare", input=noise(9, 2, 7), angles=FULL_TURN, half_acquisition=True, center=1.3),
    Case("prepare", input=noise(9, 1, 7), angles=FULL_TURN, half_acquisition=True, center=5.6),
]

SIMULATION = [
    Case("phantom", shape=[2, 3, 129], noise=0.1),
    Case("simulate_scan", shape=[3, 2, 17], stripes=0.1, output={"file": "scan.h5"}),
    Case("simulate_scan", shape=[3, 2, 9], cone=CONE, output={"file": "scan.h5"}),
]

CASES = PROJECTOR + FOURIER + FBP + SOLVERS + BEAMS + CORRECTIONS + SIMULATION
