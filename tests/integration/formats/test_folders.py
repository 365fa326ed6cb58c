"""Scans as folders of TIFFs: which files are what, in which order, and with which angles."""

import h5py
import numpy as np
import pytest
import tifffile

COUNT = 16
INDICES = range(COUNT)
FRAMES = (1000 + 10 * np.arange(COUNT * 24).reshape(COUNT, 4, 6)).astype("u2")
FLAT, DARK = np.full((4, 6), 9100, "u2"), np.full((4, 6), 100, "u2")
INTEGRALS = -np.log((FRAMES - 100) / 9000)


def save(folder, images):
    for name, image in images.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(folder / name, image)
    return {"file": str(folder)}


def named(pattern, numbers=INDICES):
    return {pattern.format(number): frame for number, frame in zip(numbers, FRAMES, strict=False)}


def angles_used(daemon, folder, source, angles):
    output = {"file": str(folder / "out.h5"), "overwrite": True}
    daemon.run("prepare", input=source, angles=angles, output=output)
    with h5py.File(output["file"]) as file:
        return file["entry/data/rotation_angle"][:]


@pytest.mark.parametrize(
    ("projections", "flat", "dark"),
    [
        ("tomo_{:04}.tif", "flat_00.tif", "dark_00.tif"),
        ("tomo/p{}.tif", "flats/f.tif", "Dark Field/d.tif"),
        ("tiffs/raw_{}.tiff", "OpenBeam_1.tiff", "DC_1.tiff"),
        ("{}.tif", "ob_before/1.tif", "df/1.tif"),
        ("white_oak_{}.tif", "white_oak_flat_1.tif", "white_oak_dark_1.tif"),
        ("bone_0000_{}.tif", "bonebak_0000_0000.tif", "bonedrk_0000_0015.tif"),
        ("bone{:04}.tif", "refHST0000.tif", "darkend0000.tif"),
    ],
)
def test_flats_and_darks_are_found(daemon, folder, projections, flat, dark):
    source = save(folder, named(projections) | {flat: FLAT, dark: DARK})
    np.testing.assert_allclose(daemon.compute("prepare", input=source), INTEGRALS, atol=1e-5)
    np.testing.assert_array_equal(daemon.compute("copy", input=source), FRAMES)
    np.testing.assert_array_equal(
        daemon.compute("copy", input=source | {"dataset": "darks"}), [DARK]
    )
    found = daemon.run("inspect", input=source)["result"]
    assert (found["projections"], found["flats"], found["darks"]) == (COUNT, 1, 1)


@pytest.mark.parametrize(
    ("pattern", "numbers"),
    [
        ("tilt{:+03d}.tif", range(-8, 8)),
        ("tilt{}.tif", range(-8, 8)),
        ("p_{}.tif", range(-20, -4)),
        ("img-{}.tif", range(COUNT)),
        ("p_{:g}.tif", np.arange(COUNT) / 4 - 1),
        ("scan1.{}.tif", range(1, COUNT + 1)),
        ("run7_{0[1]}_{0[0]:03}.tif", [(i, round(i * 111.246 % 180, 2)) for i in range(COUNT)]),
        ("run7_{0[0]}_{0[1]}.tif", [(i, 170 - 10 * i) for i in range(COUNT)]),
    ],
)
def test_order(daemon, folder, pattern, numbers):
    job = daemon.run("copy", input=save(folder, named(pattern, numbers)), output="series")
    np.testing.assert_array_equal(daemon.download("series"), FRAMES)
    assert job["warnings"] == []


@pytest.mark.parametrize("other", [named("scan2_{}.tif"), named("scan2_{}.tif", range(16, 32))])
def test_two_series(daemon, folder, refused, other):
    fields = {"scan1_flat_0.tif": FLAT, "dark.tif": DARK}
    source = save(folder, named("scan1_{}.tif") | other | fields)
    words = '"scan1_*.tif" (16)', '"scan2_*.tif" (16)'
    refused(daemon.attempt("fbp", input=source), 422, "ambiguous_scan", "input", *words)
    assert words[0] in daemon.run("inspect", input=source)["warnings"][0]
    assert len(daemon.compute("copy", input=source | {"dataset": "all"})) == 2 * COUNT + 2
    save(folder, {"scan2_flat_0.tif": FLAT // 2})
    first = daemon.compute("prepare", input={"file": str(folder / "scan1_*.tif")})
    np.testing.assert_allclose(first, INTEGRALS, atol=1e-5)


def test_a_gap_needs_angles(daemon, folder, refused):
    kept = np.r_[0:5, 9:20]
    source = save(folder, named("p{}.tif", 2 * kept))
    for params in ({}, {"angles": {"stop": 360}}):
        reply = daemon.attempt("fbp", input=source, **params)
        refused(reply, 422, "ambiguous_scan", "angles", "p8.tif to p18.tif", "20")
    for angles in ((9 * kept).tolist(), list(range(0, 180, 9)), {"stop": 180, "count": 20}):
        np.testing.assert_allclose(angles_used(daemon, folder, source, angles), 9 * kept, atol=1e-4)
    daemon.run("prepare", input=source | {"select": "5:"})
    assert daemon.run("inspect", input=source)["result"]["projections"] == COUNT


def test_a_gap_between_sinograms_is_refused(daemon, folder, refused):
    source = save(folder, named("s{}.tif", np.r_[0:5, 9:20])) | {"order": "sinograms"}
    reply = daemon.attempt("prepare", input=source)
    refused(reply, 422, "ambiguous_scan", "input", "s4.tif to s9.tif", "select")
    assert daemon.compute("prepare", input=source | {"select": ":"}).shape == (4, COUNT, 6)


def test_flats_that_share_the_counter_leave_no_gap(daemon, folder):
    images = named("tomo_{}.tif", np.r_[0:8, 10:18]) | {"flat_8.tif": FLAT, "flat_9.tif": FLAT}
    daemon.run("prepare", input=save(folder, images))


def test_interlaced_names_need_angles(daemon, folder, refused):
    images = named("p_{0[1]}_{0[0]}.tif", [(i, i * 111 % 180) for i in range(COUNT)])
    refused(daemon.attempt("fbp", input=save(folder, images)), 422, "ambiguous_scan", "angles")


def test_names_that_are_angles_are_offered(daemon, folder, refused):
    reply = daemon.attempt("fbp", input=save(folder, named("t{}.tif", range(-60, 61, 8))))
    refused(reply, 422, "ambiguous_scan", "angles", '"start": -60, "stop": 60')


def test_a_list_for_all_frames_follows_select(daemon, folder):
    source = save(folder, named("p{}.tif")) | {"select": "13:2:-3"}
    angles = list(range(0, 160, 10))
    np.testing.assert_allclose(angles_used(daemon, folder, source, angles), angles[13:2:-3], 1e-6)


def test_sinograms(daemon, folder, refused):
    source = save(folder, {f"sino_{row}.tif": FRAMES[:, row] for row in range(4)})
    refused(daemon.attempt("fbp", input=source), 422, "ambiguous_scan", "input", '"order"')
    source |= {"order": "sinograms", "select": "1:3"}
    np.testing.assert_array_equal(daemon.compute("copy", input=source), FRAMES[:, 1:3])
    assert daemon.compute("prepare", input=source).shape == (COUNT, 2, 6)


def test_raw_flats_beside_corrected_projections(daemon, folder, refused):
    images = {f"norm_{i}.tif": frame for i, frame in enumerate(INTEGRALS.astype("f4"))}
    source = save(folder, images | {"flat.tif": FLAT})
    refused(daemon.attempt("fbp", input=source), 422, "ambiguous_scan", "input", "corrected")
