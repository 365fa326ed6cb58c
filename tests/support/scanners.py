"""Writes scans as laboratory scanners do, from uint16 frames of (view, row, column).

Each writer returns the path of the header, or of the .txrm file. `changes` replaces or adds values
of the header, and removes those that are None.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile
from numpy.typing import ArrayLike, NDArray

from tests.support.ole import write_ole

Frames = NDArray[Any]
Sections = Mapping[str, Mapping[str, object]]


class Cone(NamedTuple):
    source_axis_mm: float
    source_detector_mm: float
    pixel_mm: float

    @property
    def voxel_mm(self) -> float:
        return self.pixel_mm * self.source_axis_mm / self.source_detector_mm


def write_lines(path: Path, lines: list[str]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(f"{line}\r\n" for line in lines).encode("latin-1"))
    return path


def write_header(path: Path, sections: Sections, changes: Sections | None) -> Path:
    changes = changes or {}
    lines = []
    for section in {**sections, **changes}:
        values = {**sections.get(section, {}), **changes.get(section, {})}
        lines += [f"[{section}]", *(f"{k}={v}" for k, v in values.items() if v is not None)]
    return write_lines(path, lines)


def write_frames(folder: Path, pattern: str, frames: Frames, first: int, surplus: bool) -> None:
    """The surplus image repeats the first, as at the end of a full turn."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, frame in enumerate([*frames, *frames[: int(surplus)]], first):
        tifffile.imwrite(folder / pattern.format(number), frame)


def even_step(degrees: NDArray[Any]) -> float | None:
    step = float(degrees[-1] - degrees[0]) / (len(degrees) - 1)
    return step if np.allclose(np.diff(degrees), step) else None


def write_nikon(
    folder: Path,
    frames: Frames,
    degrees: ArrayLike,
    cone: Cone,
    *,
    white: float = 60000,
    name: str = "scan",
    angle_list: str | None = None,
    changes: Sections | None = None,
) -> Path:
    """`angle_list` is "ang" or "ctdata". Uneven angles need one. The central ray is mid-height."""
    angles = np.asarray(degrees, float)
    assert angle_list or even_step(angles)
    write_frames(folder, name + "_{:04}.tif", frames, 1, True)
    listed = list(enumerate([*angles, angles[0] + 360], 1))
    if angle_list == "ang":
        lines = ["Proj\tAngle(deg)", *(f"{i}: {angle}" for i, angle in listed)]
        write_lines(folder / f"{name}.ang", lines)
    elif angle_list == "ctdata":
        lines = [
            "Projs\tFrames\tExposure(ms)",
            f"{len(frames)}\t1\t500",
            "Proj\tAngle(deg)\tTime(s)",
        ]
        lines += [f"{i}\t{angle}\t{i / 2}" for i, angle in listed]
        write_lines(folder / "_ctdata.txt", lines)
    values = {
        "Name": name,
        "InputSeparator": "_",
        "InputFolderName": "",
        "SrcToObject": cone.source_axis_mm,
        "SrcToDetector": cone.source_detector_mm,
        "DetectorPixelsX": frames.shape[2],
        "DetectorPixelsY": frames.shape[1],
        "DetectorPixelSizeX": cone.pixel_mm,
        "DetectorPixelSizeY": cone.pixel_mm,
        "DetectorOffsetY": 0,
        "WhiteLevel": white,
        "Projections": len(frames),
        "InitialAngle": angles[0],
        "AngularStep": even_step(angles) or 360 / len(frames),
        "Units": "mm",
    }
    return write_header(folder / f"{name}.xtekct", {"XTekCT": values}, changes)


def write_bruker(
    folder: Path,
    frames: Frames,
    degrees: ArrayLike,
    cone: Cone,
    *,
    white: float = 60000,
    name: str = "scan",
    center_row: float | None = None,
    changes: Sections | None = None,
) -> Path:
    """The angles must rise from 0 in even steps."""
    angles = np.asarray(degrees, float)
    step = even_step(angles)
    assert step and angles[0] == 0
    count, rows, columns = frames.shape
    write_frames(folder, name + "{:08}.tif", frames, 0, True)
    tifffile.imwrite(folder / f"{name}_arc.tif", frames[0])
    tifffile.imwrite(folder / f"{name}_spr.tif", frames[0, ::2, ::2])
    # A last file that completed the turn would be taken for a view.
    assert abs((count + 1) * step - 360) >= step / 2
    sections: Sections = {
        "System": {"Scanner": "SkyScan1272", "Camera Pixel Size (um)": cone.pixel_mm * 500},
        "Acquisition": {
            "Filename Prefix": name,
            "Number Of Files": f"{count + 1:5}",
            "Number Of Rows": f"{rows:5}",
            "Number Of Columns": f"{columns:5}",
            "Camera binning": "2x2",
            "Optical Axis (line)": (rows - 1) / 2 if center_row is None else rows - 1 - center_row,
            "Object to Source (mm)": cone.source_axis_mm,
            "Camera to Source (mm)": cone.source_detector_mm,
            "Image Pixel Size (um)": f"{cone.voxel_mm * 1000:.2f}",
            "Reference Intensity": white,
            "Rotation Step (deg)": step,
            "Flat Field Correction": "ON",
            "Scanning Trajectory": "ROUND",
        },
    }
    return write_header(folder / f"{name}.log", sections, changes)


def write_waygate(
    folder: Path,
    frames: Frames,
    degrees: ArrayLike,
    cone: Cone,
    *,
    white: float = 60000,
    name: str = "scan",
    center_row: float | None = None,
    pcp: bool = True,
    changes: Sections | None = None,
) -> Path:
    """Without `pcp`, the angles must go from 0 in even steps."""
    angles = np.asarray(degrees, float)
    count, rows, columns = frames.shape
    assert pcp or (even_step(angles) and angles[0] == 0)
    write_frames(folder, name + "{:05}.tif", frames, 1, True)
    # The scanner has applied these already.
    tifffile.imwrite(folder / f"{name}_bright_90kV.tif", np.full_like(frames[0], 9000))
    tifffile.imwrite(folder / f"{name}_Dark_200.tif", np.full_like(frames[0], 300))
    if pcp:
        lines = ["datos|x acquisition", "ImgNr\tRotPos\tU\tI\tTime"]
        for i, angle in enumerate([*angles, angles[0] + 360], 1):
            lines.append(f"{i}\t{angle:10.5f}\t90\t190\t2020-01-01 10:00:00")
        write_lines(folder / f"{name}.pcp", lines)
    sections: Sections = {
        "Geometry": {
            "FDD": cone.source_detector_mm,
            "FOD": cone.source_axis_mm,
            "VoxelSizeX": cone.voxel_mm,
            "VoxelSizeY": cone.voxel_mm,
            "cx": (columns - 1) / 2,
            "cy": (rows - 1) / 2 if center_row is None else center_row,
            "Tilt": 0,
        },
        "CalibValue": {"NumberImages": 18},
        "CT": {"NumberImages": count, "RotationSector": (even_step(angles) or 360 / count) * count},
        "Image": {"DimX": columns, "DimY": rows, "FreeRay": white},
        "Detector": {"PixelsizeX": cone.pixel_mm / 2, "Binning": 1},
    }
    return write_header(folder / f"{name}.pca", sections, changes)


def floats(values: ArrayLike) -> bytes:
    return np.asarray(values, "<f4").tobytes()


def integer(value: int) -> bytes:
    return value.to_bytes(4, "little")


def write_txrm(
    path: Path,
    frames: Frames,
    degrees: ArrayLike,
    cone: Cone | None,
    *,
    flats: Frames | None = None,
    shifts: ArrayLike | None = None,
    changes: Mapping[str, bytes | None] | None = None,
    sector: int = 4096,
    hole: int = 0,
) -> Path:
    """`flats` is one frame or a stack. `shifts` is as tomod's parameter of that name.

    Without a cone, the beam is parallel and a pixel is 1 µm. See write_ole for the last two.
    """
    count, rows, columns = frames.shape
    streams = {
        "ImageInfo/NoOfImages": integer(count),
        "ImageInfo/ImageHeight": integer(rows),
        "ImageInfo/ImageWidth": integer(columns),
        "ImageInfo/DataType": integer(5),
        "ImageInfo/XrayGeometry": integer(1 if cone else 0),
        "ImageInfo/PixelSize": floats(cone.voxel_mm * 1000 if cone else 1),
        "ImageInfo/Angles": floats(degrees),
    }
    if cone:
        behind = cone.source_detector_mm - cone.source_axis_mm
        streams["ImageInfo/StoRADistance"] = floats([-cone.source_axis_mm] * count)
        streams["ImageInfo/DtoRADistance"] = floats([behind] * count)
    for i, frame in enumerate(frames):
        streams[f"ImageData{i // 100 + 1}/Image{i + 1}"] = frame.astype("<u2").tobytes()
    if flats is not None and flats.ndim == 2:
        streams |= {"ReferenceData/DataType": integer(10), "ReferenceData/Image": floats(flats)}
    elif flats is not None:
        streams["MultiReferenceData/DataType"] = integer(10)
        streams |= {f"MultiReferenceData/Image{i}": floats(f) for i, f in enumerate(flats, 1)}
    if shifts is not None:
        moves = -np.asarray(shifts, float)
        streams["Alignment/Y-Shifts"] = floats(moves[:, 0])
        streams["Alignment/X-Shifts"] = floats(moves[:, 1])
    changed = {**streams, **(changes or {})}
    write_ole(path, {k: v for k, v in changed.items() if v is not None}, sector, hole)
    return path
