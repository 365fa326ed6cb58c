"""The conversions of docs/geometry.md: where other programs put three blobs, and how bright."""

import numpy as np
import pytest
from scipy import ndimage

from tests.support.maths import centred, half_turn, relative_error

BLOBS = [(-22.3, 9.6, 1.0), (6.2, -19.1, 0.7), (17.5, 24.4, 0.4)]  # y and x from the axis; height
BLOB_DEVIATION = 2.5
DEGREES = [10 + angle for angle in half_turn(120)]
RADIANS = np.radians(DEGREES)
OFF_MIDDLE = 3.3

pytestmark = pytest.mark.parametrize("width", [96, 97])


def peer(name):
    return pytest.importorskip(name, reason=f"{name} is not installed (docs/geometry.md)")


def middle(width):
    return (width - 1) / 2


def sinogram(width, center):
    views = np.zeros((len(RADIANS), width), "f4")
    for y, x, height in BLOBS:
        gap = np.arange(width) - (center + x * np.cos(RADIANS) - y * np.sin(RADIANS))[:, None]
        peak = height * BLOB_DEVIATION * np.sqrt(2 * np.pi)
        views += peak * np.exp(-0.5 * (gap / BLOB_DEVIATION) ** 2)
    return views


def blobs_in(image, axis):
    """Their places from the given axis, and their sums, above the background."""
    image = image - np.median(image)
    rows, columns = np.indices(image.shape)
    places, sums = [], []
    for y, x, _ in BLOBS:
        blob = image * (np.hypot(rows - axis[0] - y, columns - axis[1] - x) < 4 * BLOB_DEVIATION)
        places.append(np.subtract(ndimage.center_of_mass(blob), axis))
        sums.append(blob.sum())
    return np.array(places), np.array(sums)


def assert_alike(theirs, axis, ours, scale=1, slack=0.02):
    places, sums = blobs_in(theirs, axis)
    our_places, our_sums = blobs_in(ours, [middle(len(ours))] * 2)
    np.testing.assert_allclose(places, our_places, atol=0.1)
    np.testing.assert_allclose(sums / our_sums, scale, rtol=slack)


def our_slice(daemon, views, center, **params):
    return daemon.compute("fbp", input=views, angles=DEGREES, center=center, **params)


def opencl_context(daemon):
    peer("pyopencl")
    from tests.bench.limits import context_for

    return context_for(daemon.get("/v1/device")["name"])


def test_tomod_puts_the_axis_in_the_middle(daemon, width):
    center = middle(width) + OFF_MIDDLE
    image = our_slice(daemon, sinogram(width, center), center)
    places, sums = blobs_in(image, [middle(width)] * 2)
    np.testing.assert_allclose(places, np.array(BLOBS)[:, :2], atol=0.02)
    np.testing.assert_allclose(sums, 2 * np.pi * BLOB_DEVIATION**2 * np.array(BLOBS)[:, 2], 0.01)


def test_negated_angles_flip_the_rows_and_a_mirrored_detector_turns_the_slice(daemon, width):
    center = middle(width) + OFF_MIDDLE
    views = sinogram(width, center)
    image = our_slice(daemon, views, center)
    negated = daemon.compute("fbp", input=views, angles=[-a for a in DEGREES], center=center)
    assert relative_error(negated[::-1], image) < 1e-4
    mirrored = our_slice(daemon, views[:, ::-1], width - 1 - center)
    assert relative_error(mirrored[::-1, ::-1], image) < 1e-3


def test_a_centre_in_binned_columns(daemon, width):
    center = middle(width) + OFF_MIDDLE
    views = sinogram(2 * width, 2 * center + 0.5)
    binned = views.reshape(len(views), width, 2).mean(2)
    ours = our_slice(daemon, np.stack([views, views], 1), 2 * center + 0.5, binning=2)[0]
    assert relative_error(our_slice(daemon, binned, center), 2 * ours) < 0.01


def test_silx(daemon, width):
    backprojection = peer("silx.opencl.backprojection")
    center = middle(width) + OFF_MIDDLE
    views = sinogram(width, center)
    theirs = backprojection.Backprojection(
        views.shape, angles=RADIANS, axis_position=center, ctx=opencl_context(daemon)
    ).filtered_backprojection(views)
    assert_alike(theirs, (center, center), our_slice(daemon, views, center))


@pytest.mark.parametrize("centered_axis", [False, True])
def test_nabu(daemon, width, centered_axis):
    """Its filter runs on the host, since that for OpenCL needs one more package."""
    filtering, fbp = peer("nabu.reconstruction.filtering"), peer("nabu.reconstruction.fbp_opencl")
    center = middle(width) + OFF_MIDDLE
    views = sinogram(width, center)
    filtered = filtering.SinoFilter(
        views.shape, padding_mode="edges", extra_options={"pixel_size_cm": 2e-4}
    )(views)
    theirs = fbp.OpenCLBackprojector(
        views.shape,
        angles=RADIANS,
        rot_center=center,
        filter_name="none",
        extra_options={"centered_axis": centered_axis},
        backend_options={"ctx": opencl_context(daemon)},
    ).backproj(np.ascontiguousarray(filtered))
    axis = middle(width) if centered_axis else center
    assert_alike(theirs, (axis, axis), our_slice(daemon, views, center, pixel_size_um=2))


@pytest.mark.parametrize(("algorithm", "shift"), [("FBP", 0), ("CGLS", -OFF_MIDDLE)])
def test_astra(daemon, width, algorithm, shift):
    """Its FBP for the CPU takes no shifted detector."""
    astra = peer("astra")
    center = middle(width) - shift
    views = sinogram(width, center)
    beam = astra.create_proj_geom("parallel", 1, width, RADIANS)
    beam = astra.geom_postalignment(beam, shift) if shift else beam
    matrix = astra.OpTomo(astra.create_projector("linear", beam, astra.create_vol_geom(width)))
    theirs = matrix.reconstruct(algorithm, views, iterations=20 if shift else 1)
    assert_alike(theirs, [middle(width)] * 2, our_slice(daemon, views, center))
    image = np.exp(-((centred(width)[:, None] - 9) ** 2 + (centred(width) + 20) ** 2) / 30)
    ours = daemon.compute("project", input=image, angles=DEGREES, center=center)
    assert relative_error(matrix.FP(image.astype("f4")), ours) < 1e-4


def test_scikit_image(daemon, width):
    views = sinogram(width, width // 2)
    theirs = peer("skimage.transform").iradon(views.T, DEGREES)
    assert_alike(theirs, [width // 2] * 2, our_slice(daemon, views, width // 2))


def test_tomopys_gridrec(daemon, width):
    center = middle(width) + OFF_MIDDLE
    views = sinogram(width, center)
    theirs = peer("tomopy").recon(
        views[:, None], RADIANS, center, algorithm="gridrec", filter_name="ramlak"
    )
    column = (width + 1) // 2
    ours = our_slice(daemon, views, center)
    assert_alike(theirs[0], (width - 1 - column, column), ours, scale=1.2, slack=0.15)


def test_tomopys_solvers(daemon, width):
    center = middle(width) + OFF_MIDDLE
    views = sinogram(width, center)
    theirs = peer("tomopy").recon(
        views[:, None], RADIANS, center + 0.5, algorithm="mlem", num_iter=30
    )
    assert_alike(theirs[0], [middle(width)] * 2, our_slice(daemon, views, center), slack=0.05)
