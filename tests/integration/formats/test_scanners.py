"""The folders of Nikon, Bruker and Waygate scanners."""

import os
import shutil

import h5py
import numpy as np
import pytest
import tifffile

from tests.support.scanners import Cone, write_bruker, write_nikon, write_waygate

CONE = Cone(50.0, 400.0, 0.2)
FRAMES = (20000 + 100 * np.arange(12 * 24).reshape(12, 4, 6)).astype("u2")
EVEN = np.arange(12) * 30.0
UNEVEN = EVEN + np.sin(EVEN) + 3
AS_STORED = {"flux": "none", "skip_views": []}


def inspected(daemon, path, **members):
    result = daemon.run("inspect", input={"file": str(path), **members})["result"]
    result.pop("modified", None)
    return result


def prepared(daemon, folder, path, **params):
    """The line integrals, their angles and the warnings."""
    output = {"file": str(folder / "out.h5"), "overwrite": True}
    job = daemon.run("prepare", input={"file": str(path)}, output=output, **AS_STORED, **params)
    with h5py.File(output["file"]) as file:
        return file["entry/data/data"][:], file["entry/data/rotation_angle"][:], job["warnings"]


def attempt(daemon, path):
    return daemon.attempt("prepare", input={"file": str(path)})


@pytest.mark.parametrize(
    ("write", "degrees", "options", "center_row"),
    [
        (write_nikon, 10 - EVEN, {}, 1.5),
        (write_nikon, UNEVEN, {"angle_list": "ang"}, 1.5),
        (write_nikon, UNEVEN, {"angle_list": "ctdata"}, 1.5),
        (write_bruker, EVEN, {"changes": {"Acquisition": {"Optical Axis (line)": 1}}}, 2),
        (write_bruker, EVEN * 0.6, {"name": "bone10"}, 1.5),
        (write_waygate, UNEVEN, {"center_row": 0.5}, 0.5),
        (write_waygate, EVEN * 0.6, {"pcp": False}, 1.5),
    ],
)
def test_a_folder_or_its_header_gives_the_scan(daemon, folder, write, degrees, options, center_row):
    header = write(folder / "scan", FRAMES, degrees, CONE, white=50000, **options)
    tifffile.imwrite(header.with_name(f"{header.stem}_rec0001.tif"), np.zeros((6, 6), "u1"))
    header.with_name("copying.log").write_text("12 files copied\n")
    for path in (header.parent, header):
        found = inspected(daemon, path)
        assert found["cone"] == CONE._asdict()
        assert (found["center_row"], found["pixel_size_um"]) == (center_row, 25)
        integrals, angles, warnings = prepared(daemon, folder, path)
        np.testing.assert_allclose(integrals, -np.log(FRAMES / 50000), atol=1e-5)
        np.testing.assert_allclose(angles, degrees, atol=1e-4)
        assert warnings == []


def link_frames(folder, pattern, numbers, shape):
    """Thousands of large frames, as links to one small file."""
    first = folder / pattern.format(numbers[0])
    tifffile.imwrite(first, np.full(shape, 30000, "u2"), compression="zlib")
    for number in numbers[1:]:
        os.link(first, folder / pattern.format(number))


# The logs' voxel sizes and last angles are those that Bruker's own reconstructions state.
@pytest.mark.parametrize(
    ("names", "pattern", "files", "shape", "cone", "voxel_um", "row", "last", "white"),
    [
        (
            ["example.xtekct", "example.ang"],
            *("Lego -30 tilt_{:04}.tif", range(1, 2514), (2512, 1148, 1596)),
            *((392.072625, 967.320984, 0.254), 102.950777, 573.5, 359.8535, 60000),
        ),
        (
            ["Tooth001~00.log", "Tooth001_rec.log"],
            *("Tooth001~00{:08}.tif", range(319), (318, 1092, 1632)),
            *((67.11594, 174.07267, 0.0222), 8.55949, 511, 190.2, 57000),
        ),
        (
            ["104016~00.log"],
            *("104016~00{:08}.tif", range(1104), (1103, 972, 1536)),
            *((27.251, 313.563, 0.1496), 13.001449, 470, 220.4, 58000),
        ),
        (
            ["Control10.log"],
            *("Control10{:04}.tif", range(3978), (3978, 2672, 4000)),
            *((40.03, 212.399, 0.0088), 1.65905, 1185, 198.85, None),
        ),
    ],
)
def test_real_headers(
    daemon, folder, shared, names, pattern, files, shape, cone, voxel_um, row, last, white
):
    for name in names:
        shutil.copy(shared / "data/lab" / name, folder)
    link_frames(folder, pattern, files, shape[1:])
    job = daemon.run("inspect", input={"file": str(folder)})
    found = job["result"]
    assert tuple(found["shape"]) == shape
    assert found["cone"] == pytest.approx(Cone(*cone)._asdict(), rel=1e-6)
    assert found["pixel_size_um"] == pytest.approx(voxel_um, rel=4e-4)
    assert (found["center_row"], found["angles"]["min"]) == (row, 0)
    assert found["angles"]["max"] == pytest.approx(last, abs=1e-3)
    assert any("oversize" in each for each in job["warnings"]) == ("~" in pattern)
    assert found["flats"] == (white is not None)
    if white:
        source = {"file": str(folder), "select": ":4,:2,:8"}
        integrals = daemon.compute("prepare", input=source, **AS_STORED)
        np.testing.assert_allclose(integrals, np.log(white / 30000), atol=1e-5)


def test_real_headers_that_describe_no_scan(daemon, shared, folder, refused):
    reply = attempt(daemon, shutil.copy(shared / "data/lab/radiogram.xtekct", folder))
    refused(reply, 422, "shape_mismatch", "input", "DetectorPixelsX is 1500", "2000")
    reply = attempt(daemon, shutil.copy(shared / "data/lab/Tooth001_rec.log", folder))
    refused(reply, 422, "unsupported_type", "input", "reconstruction", "Tooth001~00.log")


@pytest.mark.parametrize(
    ("write", "section", "key", "value", "code", "words"),
    [
        (write_nikon, "XTekCT", "SrcToObject", None, "unreadable_file", "SrcToObject"),
        (write_nikon, "XTekCT", "SrcToObject", 500, "invalid_value", "axis 500 mm"),
        (write_nikon, "XTekCT", "DetectorPixelSizeX", 200, "invalid_value", "25000"),
        (write_nikon, "XTekCT", "DetectorPixelsX", 8, "shape_mismatch", "(12, 4, 8)"),
        (write_nikon, "XTekCT", "Projections", 14, "shape_mismatch", "number 14"),
        (write_nikon, "XTekCT", "Projections", 11, "shape_mismatch", "scan_0013.tif"),
        (write_nikon, "XTekCT", "AngularStep", 0, "invalid_value", "no possible rotation"),
        (write_nikon, "XTekCT", "ObjectTilt", -30, "unsupported_type", "laminography"),
        (write_nikon, "XTekCT", "DetectorOffsetY", 3, "unsupported_type", "DetectorOffsetY=3"),
        (write_nikon, "XTekCT", "Units", "in", "unsupported_type", "Units=in"),
        (write_bruker, "Acquisition", "Camera to Source (mm)", "far", "invalid_value", "=far"),
        (write_bruker, "Acquisition", "Scanning Trajectory", "SPIRAL", "unsupported_type", "helic"),
        (write_bruker, "Acquisition", "Camera Offset", "ON", "unsupported_type", "positions"),
        (write_bruker, "Acquisition", "High Aspect Ratio", "YES", "unsupported_type", "uneven"),
        (
            write_bruker,
            "Acquisition",
            "Number of connected scans",
            3,
            "unsupported_type",
            "3 parts",
        ),
        (write_waygate, "Helixscan", "Active", 1, "unsupported_type", "helical"),
        (write_waygate, "VSensor", "NumTiles", 2, "unsupported_type", "NumTiles=2"),
        (write_waygate, "Geometry", "Tilt", 45, "unsupported_type", "laminography"),
        (write_waygate, "Geometry", "cy", 1e9, "invalid_value", "central ray"),
        (write_waygate, "CT", "NumberImages", 10, "shape_mismatch", "lists 13 images"),
        (write_waygate, "CT", "NumberImages", 14, "shape_mismatch", "no angle for image 14"),
    ],
)
def test_what_cannot_be_right_is_refused(
    daemon, folder, refused, write, section, key, value, code, words
):
    write(folder, FRAMES, EVEN, CONE, changes={section: {key: value}})
    refused(attempt(daemon, folder), 422, code, "input", words, "pattern")


def test_an_empty_column_of_angles_is_not_taken_for_the_next(daemon, folder, refused):
    write_nikon(folder, FRAMES, EVEN, CONE)
    lines = ["Proj\tAngle(deg)\tTime(s)", *(f"{i}\t\t{i * 30}" for i in range(1, 14))]
    (folder / "_ctdata.txt").write_text("\r\n".join(lines))
    words = "_ctdata.txt has no angle for image 1 "
    refused(attempt(daemon, folder), 422, "shape_mismatch", "input", words)


def test_a_pattern_goes_on_without_the_header(daemon, folder, refused):
    write_nikon(folder, FRAMES, EVEN, CONE, changes={"XTekCT": {"SrcToObject": None}})
    degrees = [*EVEN, 360]
    given = {"angles": degrees, "flats": 50000}
    reply = daemon.attempt("prepare", input={"file": str(folder / "scan_*.tif")}, **given)
    refused(reply, 422, "ambiguous_scan", "cone", "scan.xtekct")
    integrals = prepared(daemon, folder, folder / "scan_*.tif", cone=CONE._asdict(), **given)[0]
    np.testing.assert_allclose(integrals[:12], -np.log(FRAMES / 50000), atol=1e-5)
    assert inspected(daemon, folder, dataset="all")["shape"] == [13, 4, 6]


def test_a_header_is_never_passed_over_in_silence(daemon, folder, refused):
    log = write_bruker(folder / "one", FRAMES, EVEN, CONE)
    for extra in folder.glob("one/*_*.tif"):
        extra.unlink()
    refused(attempt(daemon, folder), 422, "ambiguous_scan", "input", str(log.parent))
    log = log.rename(log.with_name("scan_rec.log"))
    refused(attempt(daemon, log.parent), 422, "unsupported_type", "input", "reconstruction")
    log = log.rename(log.with_name("scan.xtekhelixct"))
    refused(attempt(daemon, log.parent), 422, "unsupported_type", "input", "helical")


def test_slices_beside_a_reconstructions_log_are_a_plain_folder(daemon, folder):
    log = write_bruker(folder / "scan", FRAMES, EVEN, CONE)
    shutil.copy(log, folder / "scan_rec.log")
    for i, frame in enumerate(FRAMES[:3]):
        tifffile.imwrite(folder / f"scan_rec{i:04}.tif", frame)
    np.testing.assert_array_equal(daemon.compute("copy", input={"file": str(folder)}), FRAMES[:3])


def test_two_scans_in_a_folder_are_told_apart_by_their_headers(daemon, folder, refused):
    headers = [
        write_bruker(folder, FRAMES + part, EVEN, CONE, name=f"bone~0{part}") for part in (0, 1)
    ]
    refused(attempt(daemon, folder), 422, "ambiguous_scan", "input", "bone~00.log", "bone~01.log")
    second = daemon.compute("copy", input={"file": str(headers[1])})
    np.testing.assert_array_equal(second, FRAMES + 1)


def test_a_last_bruker_file_that_completes_the_turn_is_a_view(daemon, folder):
    write_bruker(folder, FRAMES, EVEN, CONE, changes={"Acquisition": {"Number Of Files": 12}})
    assert inspected(daemon, folder)["angles"]["max"] == 330


def test_brukers_calibrated_pixel_goes_before_the_cameras(daemon, folder):
    changes = {"Acquisition": {"Image Pixel Size (um)": 24, "Flat Field Correction": "OFF"}}
    found = inspected(daemon, write_bruker(folder, FRAMES, EVEN, CONE, changes=changes))
    assert (found["cone"]["pixel_mm"], found["flats"]) == (0.192, 0)


def test_nikon_frames_in_a_subfolder_and_under_a_new_name(daemon, folder):
    changes = {"XTekCT": {"Name": "old name", "InputFolderName": "views"}}
    header = write_nikon(folder / "views", FRAMES, EVEN, CONE, changes=changes)
    header.rename(folder / header.name)
    np.testing.assert_array_equal(daemon.compute("copy", input={"file": str(folder)}), FRAMES)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: (text + "Operator=Andr\xe9\r").replace("\n", "\r").encode("latin-1"),
        lambda text: text.replace(".", ",").replace("=", " = ").lower().encode(),
    ],
)
def test_headers_as_they_are_saved(daemon, folder, save):
    header = write_nikon(folder, FRAMES, UNEVEN, CONE, angle_list="ang")
    expected = inspected(daemon, folder)
    for path in (header, header.with_suffix(".ang")):
        path.write_bytes(save(path.read_text()))
    assert inspected(daemon, folder) == expected


@pytest.mark.parametrize("write", [write_nikon, write_bruker, write_waygate])
def test_a_header_that_is_cut_short_or_ends_in_zeros(daemon, folder, refused, write):
    header = write(folder, FRAMES, EVEN, CONE)
    whole = header.read_bytes()
    for length in (0, whole.index(b"\n", 60)):
        header.write_bytes(whole[:length])
        refused(attempt(daemon, folder), 422, "unreadable_file", "input", header.name, "states no")
    header.write_bytes(whole[:60].ljust(len(whole), b"\0"))
    refused(attempt(daemon, folder), 422, "unreadable_file", "input", header.name, "damaged")


def test_the_header_and_the_angles_are_part_of_the_input(daemon, folder):
    header = write_nikon(folder, FRAMES, EVEN, CONE, angle_list="ang")

    def fingerprint():
        job = daemon.run("fbp", input={"file": str(folder)}, center=2.5, dry_run=True)
        return job["result"]["fingerprint"]

    seen = {fingerprint(), fingerprint()}
    for path in (header, header.with_suffix(".ang")):
        path.write_bytes(path.read_bytes() + b"\r\n")
        seen.add(fingerprint())
    assert len(seen) == 3


@pytest.mark.parametrize(
    ("write", "name"),
    [(write_nikon, "scan.xtekct"), (write_bruker, "scan.log"), (write_waygate, "scan.pcp")],
)
def test_links_out_of_the_data_roots(daemon, folder, tmp_path, refused, write, name):
    write(folder, FRAMES, EVEN, CONE)
    (folder / name).symlink_to(shutil.move(folder / name, tmp_path))
    refused(attempt(daemon, folder), 403, "outside_data_roots", "input")


def test_a_subfolder_out_of_the_data_roots(daemon, folder, tmp_path, refused):
    changes = {"XTekCT": {"InputFolderName": os.path.relpath(tmp_path, folder)}}
    shutil.move(write_nikon(tmp_path, FRAMES, EVEN, CONE, changes=changes), folder)
    refused(attempt(daemon, folder), 403, "outside_data_roots", "input")
