"""Other programs on tomod's input, on the same device and with their data there already.

Each gives, for every job that it has: the slices in a call, the call, and one row of its result.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

from tests.bench.timing import Timing, median_seconds
from tests.support.daemon import Daemon
from tests.support.maths import half_turn, radii, relative_error

MOST_DIFFERENCE = 0.01

# Milliseconds a slice at 2048 on an H200, from another run. They stand in for absent peers.
QUOTED = {
    ("tomocupy, log-polar", "fbp"): 1.43,
    ("tomocupy, direct", "fbp"): 19.3,
    ("ASTRA", "backproject"): 17.8,
    ("ASTRA", "project"): 17.4,
    ("silx", "fbp"): 9.5,
}


@dataclass
class Case:
    daemon: Daemon
    device: dict[str, Any]
    size: int
    slices: int

    @property
    def row(self) -> int:
        return self.slices // 2

    @property
    def angles(self) -> Any:
        return np.radians(half_turn(self.size))

    @property
    def sinogram(self) -> Any:
        return self.daemon.download("scan", f":,{self.row}")


@dataclass
class Entry:
    op: str
    slices: int
    call: Callable[[], object]
    result: Callable[[], Any]
    params: dict[str, Any] = field(default_factory=dict)  # that give tomod the peer's geometry


def scikit_image(case: Case) -> Iterator[Entry]:
    from skimage.transform import iradon

    sinogram, images, axis = case.sinogram.T, [], case.size // 2
    yield Entry(
        "fbp",
        1,
        lambda: images.append(iradon(sinogram, np.degrees(case.angles), case.size, circle=False)),
        lambda: images[-1],
        {"center": axis, "size": 2 * axis + 1},
    )


def silx(case: Case) -> Iterator[Entry]:
    """Its filter is left out of the time, since that runs on the host without an FFT plugin."""
    from pyopencl import array
    from silx.opencl.backprojection import Backprojection

    from tests.bench.limits import context_for

    context = context_for(case.device["name"])
    peer = Backprojection((case.size, case.size), angles=case.angles, ctx=context)
    sinogram = peer.sino_filter(case.sinogram)
    if case.device["type"] == "gpu":
        sinogram = array.to_device(peer.queue, sinogram)
    image = array.zeros(peer.queue, (case.size, case.size), "f4")
    yield Entry(
        "fbp",
        1,
        lambda: (peer.backprojection(sinogram, output=image), peer.queue.finish()),
        image.get,
    )


def nabu(case: Case) -> Iterator[Entry]:
    import cupy
    from nabu.reconstruction.fbp import Backprojector

    peer = Backprojector((case.size, case.size), angles=case.angles, padding_mode="edges")
    sinogram, image = cupy.asarray(case.sinogram), cupy.zeros((case.size, case.size), "f4")
    finish = cupy.cuda.Device().synchronize
    yield Entry("fbp", 1, lambda: (peer.fbp(sinogram, output=image), finish()), image.get)


def astra_on_gpu(case: Case) -> Iterator[Entry]:
    import astra
    import cupy

    count = min(case.slices, 64, 2**28 // case.size**2)
    first = case.row - count // 2
    rows = f"{first}:{first + count}"
    volume = cupy.asarray(case.daemon.download("volume", rows)[:, ::-1].copy())
    scan = cupy.asarray(case.daemon.download("scan", f":,{rows}").swapaxes(0, 1).copy())
    beam = astra.create_proj_geom("parallel3d", 1, 1, count, case.size, case.angles)
    grid = astra.create_vol_geom(case.size, case.size, count)
    projector = astra.create_projector("cuda3d", beam, grid)
    views, slices = cupy.zeros_like(scan), cupy.zeros_like(volume)
    finish = cupy.cuda.Device().synchronize
    yield Entry(
        "project",
        count,
        lambda: (astra.projector3d.direct_FP(projector, volume, out=views), finish()),
        lambda: views[count // 2].get(),
    )
    yield Entry(
        "backproject",
        count,
        lambda: (astra.projector3d.direct_BP(projector, scan, out=slices), finish()),
        lambda: slices[count // 2].get()[::-1],
    )


def astra_on_cpu(case: Case) -> Iterator[Entry]:
    import astra

    beam = astra.create_proj_geom("parallel", 1, case.size, case.angles)
    matrix = astra.OpTomo(astra.create_projector("linear", beam, astra.create_vol_geom(case.size)))
    image, sinogram = case.daemon.download("volume", str(case.row)), case.sinogram
    views, smeared = np.zeros_like(sinogram), np.zeros_like(image)
    yield Entry("project", 1, lambda: matrix.FP(image, out=views), lambda: views)
    yield Entry("backproject", 1, lambda: matrix.BP(sinogram, out=smeared), lambda: smeared)


def difference(case: Case, entry: Entry) -> float:
    """Within the field of view, and blurred by a pixel, since textures interpolate coarsely."""
    name, select = ("volume", "") if entry.op == "project" else ("scan", ":,")
    source = {"array": name, "select": f"{select}{case.row}"}
    ours = case.daemon.compute(entry.op, input=source, **entry.params)[: case.size, : case.size]
    inside = radii(ours.shape) < 0.45 * case.size
    return relative_error(
        gaussian_filter(entry.result(), 1)[inside], gaussian_filter(ours, 1)[inside]
    )


def time_peers(case: Case, repeats: int) -> Iterator[Timing]:
    on_gpu = {"ASTRA": astra_on_gpu, "silx": silx, "nabu": nabu}
    on_cpu = {"ASTRA": astra_on_cpu, "silx": silx, "scikit-image": scikit_image}
    timed = set()
    for name, entries in (on_gpu if case.device["type"] == "gpu" else on_cpu).items():
        try:
            for entry in entries(case):
                seconds = median_seconds(entry.call, repeats) / entry.slices
                error = difference(case, entry)
                if not error < MOST_DIFFERENCE:
                    raise SystemExit(f"{name}'s {entry.op} differs from ours by {error:.1e}.")
                timed.add(name)
                yield Timing(
                    name, entry.op, case.size, entry.slices, seconds, f"differs by {error:.0e}"
                )
        except Exception as failure:
            print(f"{name} does not run here: {type(failure).__name__}: {failure}"[:200])
    for (name, op), milliseconds in QUOTED.items():
        if name not in timed and case.size == 2048 and case.device["type"] == "gpu":
            yield Timing(
                name, op, 2048, 0, milliseconds / 1e3, "QUOTED from another run on an H200"
            )
