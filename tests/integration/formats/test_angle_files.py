"""Angles in text files, as people and spreadsheets save them."""

import h5py
import numpy as np
import pytest

ANGLES = [-12.5, 0, 30.25, 61, 95.75, 130.5]
POINTS = [f"{angle:g}" for angle in ANGLES]
COMMAS = [text.replace(".", ",") for text in POINTS]


def numbered(texts, separator):
    return [f"{index}{separator}{text}" for index, text in enumerate(texts)]


FILES = {
    "plain": "\n".join(POINTS).encode(),
    "Windows": ("\r\n".join(POINTS) + "\r\n\r\n").encode("utf-8-sig"),
    "Unicode text": "\r\n".join(["Angle", *POINTS]).encode("utf-16"),
    "old Mac": "\r".join(POINTS).encode(),
    "title and comments": "\n\n".join(["Scan 12", "# taken at 25 keV", "theta", *POINTS]).encode(),
    "decimal commas": "\n".join(["Winkel", *COMMAS]).encode(),
    "quoted decimal commas": "\n".join(f'"{text}"' for text in COMMAS).encode(),
    "one line": ", ".join(POINTS).encode(),
    "a list": str(ANGLES).encode(),
    "scientific": "\n".join(f"{angle:+.6E}" for angle in ANGLES).encode(),
    "CSV": "\n".join(["frame,angle", *numbered(POINTS, ",")]).encode(),
    "semicolons": "\r\n".join(["Nr;Winkel (°)", *numbered(COMMAS, ";")]).encode("utf-8-sig"),
    "tabs": "\n".join(["index\trotation angle", *numbered(POINTS, "\t")]).encode(),
    "file names": "\n".join(
        ["file,angle", *(f"a{i}.tif,{t}" for i, t in enumerate(POINTS))]
    ).encode(),
    "file names, decimal commas": "\n".join(
        ["file;angle", *(f"a.tif;{t}" for t in COMMAS)]
    ).encode(),
    "file names under a title": "\n".join(
        ["Scan 12", "file,angle", *(f"a.tif,{t}" for t in POINTS)]
    ).encode(),
    "many empty fields": "\n".join(['""' * 300_000, *POINTS]).encode(),
    "pandas": "\n".join([",angle", *numbered(POINTS, ",")]).encode(),
    "a margin": "\n".join([";Nr;Angle", ";;", *(f";{t}" for t in numbered(COMMAS, ";"))]).encode(),
    "an empty cell": "\n".join(
        ["dose,angle,n", *(f"{1 if t == '0' else ''},{t},2" for t in POINTS)]
    ).encode(),
    "aligned": "\n".join(
        ["# frame angle", *(f" {t} # ok" for t in numbered(POINTS, "\t  "))]
    ).encode(),
    "temperature": "\n".join(["T [°C];Winkel [°]", *numbered(POINTS, ";")]).encode(),
    "notes in some rows": "\n".join(
        [",time,angle (deg),note"]
        + [
            f"{i},2026-03-02 10:00:0{i},{t},{'beam low' * (i in (0, 3))}"
            for i, t in enumerate(POINTS)
        ]
    ).encode(),
    "a note in the first row": "\n".join(
        ["angle;note", f"{COMMAS[0]};start", *(f"{t};" for t in COMMAS[1:])]
    ).encode(),
    "a table under settings": "\n".join(
        ["kV\tuA", "80\t100", "", "Projection\tAngle(deg)\tTime"]
        + [f"{t}\t10:00:01" for t in numbered(POINTS, "\t")]
    ).encode(),
    "a row of units": "\n".join(["n,angle", ",rad", *numbered(np.radians(ANGLES), ",")]).encode(),
    "dashes for units": "\n".join(["n,angle", "-,-", *numbered(POINTS, ",")]).encode(),
    "a row with turns": "\n".join(
        ["Rotation scan;bone", "n;angle", "-;turns", *numbered(np.divide(ANGLES, 360), ";")]
    ).encode(),
    "failed cells": "\n".join(
        ["dose\tgain\tangle", *(f"#N/A\t#DIV/0!\t{t} #CHECKED" for t in POINTS)]
    ).encode(),
    "a log in millidegrees": "\n".join(f"angle: {a * 1e3} mdeg" for a in ANGLES).encode(),
    "Nikon": "\r\n".join(["Proj\tAngle(deg)", *numbered(POINTS, ": ")]).encode(),
    "units": "\n".join(f"{t} deg" for t in POINTS).encode(),
    "a log": "\n".join(
        ["Start angle = -12.5", "Rotation step (deg) = 30"]
        + [f"10:00:0{i} INFO view {i}: angle = {t} deg, 20 ms" for i, t in enumerate(POINTS)]
        + ["Done in 12 s"]
    ).encode(),
    "a log in radians": "\n".join(f"n=1 theta[rad]={a} I=200" for a in np.radians(ANGLES)).encode(),
    "radians": "\n".join(["angle [rad]", *map(str, np.radians(ANGLES))]).encode(),
}


@pytest.fixture
def attempt(daemon, folder):
    def run(content, **source):
        (folder / "angles.txt").write_bytes(content)
        return daemon.attempt(
            "prepare",
            input=np.ones((6, 4), "f4"),
            angles={"file": str(folder / "angles.txt"), **source},
            output={"file": str(folder / "out.h5"), "overwrite": True},
        )

    return run


def check_read(reply, folder):
    assert reply.status == 200, reply.body
    with h5py.File(folder / "out.h5") as file:
        np.testing.assert_allclose(file["entry/data/rotation_angle"], ANGLES, atol=1e-4)


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_forms(attempt, folder, content):
    check_read(attempt(content), folder)


def test_a_column_must_be_picked_where_none_is_named_for_angles(attempt, folder, refused):
    content = "\n".join(["a b", *numbered(POINTS, " ")]).encode()
    refused(attempt(content), 422, "shape_mismatch", "angles", "2 columns", "select")
    refused(attempt(content, dataset="c"), 404, "no_such_dataset", "angles", '"a", "b"')
    check_read(attempt(content, select=":,1"), folder)
    check_read(attempt(content, dataset="b"), folder)


def test_a_column_of_frame_numbers_is_not_taken_for_angles(attempt, refused):
    refused(attempt(b"Frame\n0\n1\n2\n3\n4\n5"), 422, "ambiguous_scan", "angle_unit", '"Frame"')


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        (b"0\n30\nsixty\n90\n120\n150", "unreadable_file", 'line 3 has "sixty"'),
        (b"0\n30\nnan\n90\n120\n150", "invalid_value", "Angle 2 (from 0) is NaN"),
        (b"0 0\n1 30\n60\n3 90", "unreadable_file", "line 3 has 1 numbers"),
        (b"0,0\n1,30\n2,60\n3,90\n4,120\n5,150", "unreadable_file", "decimal comma or two"),
        (b"1,5\n-9223372036854775808,5\nx", "unreadable_file", 'line 3 has "x"'),
        (b"angle\n(5)\n0\n30\n60\n90\n120\n150", "unreadable_file", 'line 2 has "(5)"'),
        (b"set_angle=1 angle=2\n" * 6, "ambiguous_dataset", '"set_angle"'),
        (b"n,angle\n0,n/a\n1,3\n2,6\n3,9\n4,12\n5,15", "invalid_value", "Angle 0 (from 0) is NaN"),
        (b"n,angle\n0,\n1,\n2,\n3,\n4,\n5,", "invalid_value", "is NaN"),
        (b"0\n30\n#N/A\n60\n90\n120\n150", "unreadable_file", 'line 3 has "#N/A"'),
        (b"no numbers here", "unreadable_file", "text file of numbers"),
    ],
)
def test_bad_files(attempt, refused, content, code, words):
    refused(attempt(content), 422, code, "angles", words)
