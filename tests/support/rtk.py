"""RTK's FDK in tomod's terms, by the conversion in docs/geometry.md."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def fdk(frames: NDArray[Any], given: dict[str, Any], side: int = 0) -> NDArray[Any]:
    """`given` has the angles, cone, center, center_row and tilt_deg of a request."""
    import itk

    cone, (_, rows, width) = given["cone"], frames.shape
    pixel, image = cone["pixel_mm"], itk.Image[itk.F, 3]
    voxel = pixel * cone["source_axis_mm"] / cone["source_detector_mm"]
    geometry = itk.ThreeDCircularProjectionGeometry.New()
    for angle in given["angles"]:
        distances = cone["source_axis_mm"], cone["source_detector_mm"]
        geometry.AddProjection(*distances, -angle, 0, 0, 0, given["tilt_deg"])
    stack = itk.image_view_from_array(frames)
    stack.SetSpacing([pixel, pixel, 1])
    stack.SetOrigin([-given["center"] * pixel, -given["center_row"] * pixel, 0])
    size = [side or width, rows, side or width]
    zeros = itk.ConstantImageSource[image].New(
        Size=size, Spacing=[voxel] * 3, Origin=[-(count - 1) / 2 * voxel for count in size]
    )
    method = itk.FDKConeBeamReconstructionFilter[image].New(Geometry=geometry)
    method.SetInput(0, zeros.GetOutput())
    method.SetInput(1, stack)
    method.Update()
    return np.asarray(voxel * itk.array_from_image(method.GetOutput())[::-1].swapaxes(0, 1))
