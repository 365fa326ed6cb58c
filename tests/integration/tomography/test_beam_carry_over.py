"""The conversions of docs/geometry.md for a cone beam. ASTRA projects only on an NVIDIA GPU."""

import numpy as np
import pytest
from scipy import ndimage

from tests.support import rtk
from tests.support.beams import Beam, nested_balls, render
from tests.support.maths import relative_error

BEAM, BALLS = Beam(center=33.3, center_row=21.7), nested_balls(20)


def peer(name):
    return pytest.importorskip(name, reason=f"{name} is not installed (docs/internals.md)")


def astras_rays(astra):
    rays = astra.create_proj_geom("cone", 2.5, 2.5, 48, 64, -np.radians(BEAM.degrees), 200, 300)
    return astra.geom_postalignment(rays, [31.5 - BEAM.center, 23.5 - BEAM.center_row])


def test_astras_vectors_are_ours(daemon):
    vectors, volume = astras_rays(peer("astra"))["Vectors"], render((48, 64, 64), BALLS)
    found = daemon.compute("project", input=volume, vectors=vectors.astype("f4"))
    assert relative_error(found, daemon.compute("project", input=volume, **BEAM.params())) < 1e-4


def test_astras_projection(daemon):
    astra, volume = peer("astra"), render((48, 64, 64), BALLS)
    if not astra.use_cuda():
        pytest.skip("ASTRA finds no GPU")
    theirs = astra.create_sino3d_gpu(volume, astras_rays(astra), astra.create_vol_geom(64, 64, 48))
    ours = daemon.compute("project", input=volume, **BEAM.params())
    assert relative_error(theirs[1].swapaxes(0, 1), ours) < 1e-3


def blurred(volume):
    return ndimage.gaussian_filter(volume, 1)


@pytest.mark.parametrize("tilt", [0, 2])
def test_rtks_fdk(daemon, tilt):
    """RTK filters along a tilted detector's rows, and so interpolates once less."""
    peer("itk")
    beam = Beam(center=33.3, center_row=21.7, tilt_deg=tilt)
    frames = beam.line_integrals(BALLS)
    ours = daemon.compute("fbp", input=frames, **beam.params())
    theirs = rtk.fdk(frames, beam.params()) * (ours != 0)
    assert relative_error(blurred(theirs), blurred(ours)) < 0.01


def test_rtk_on_the_real_scan(daemon, shared, folder):
    """RTK pads with zeros, so it gets frames that are padded with their edges, and upright."""
    peer("itk")
    (folder / "scan.tif").write_bytes((shared / "data/lab/cone_scan.tif").read_bytes())
    source = {"file": str(folder / "scan.tif"), "transpose": True}
    cone = {"source_axis_mm": 308.7, "source_detector_mm": 457.7, "pixel_mm": 0.7405}
    given = {"input": source, "cone": cone, "angles": list(range(0, 360, 2))}
    found = daemon.run("fbp", output="ours", **given)["result"]
    given |= {"center": found["center"], "center_row": 87, "tilt_deg": found["tilt_deg"]}
    frames = np.pad(daemon.compute("prepare", **given), [(0, 0), (0, 0), (168, 168)], "edge")
    theirs = rtk.fdk(frames, given | {"center": found["center"] + 168, "tilt_deg": 0}, 175)
    ours = daemon.download("ours")
    inside = ndimage.binary_erosion(ours != 0, iterations=2)
    assert relative_error(theirs[inside], ours[inside]) < 0.01
