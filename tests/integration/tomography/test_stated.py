"""What a scan's file states is believed: levels, angles, flips and the set-up."""

import h5py
import numpy as np
import pytest

from tests.support.maths import relative_error

DEGREES = np.arange(12) * 15.0
KEYS = np.array([2, 1, 1] + [0] * 12)
DETECTOR = "entry/instrument/detector"
PROCESS = "process/acquisition"


@pytest.fixture
def frames(rng):
    """A dark, two flats and the views. No two pixels have the same gain."""
    beam = rng.uniform(2000, 4000, (5, 14))
    transmitted = rng.uniform(0.2, 0.9, (15, 5, 14))
    transmitted[0], transmitted[1:3] = 0, 1
    return (rng.uniform(200, 400, (5, 14)) + beam * transmitted).astype("u2")


def integrals(views, flat, dark):
    views = views.astype(float)
    return -np.log((views - dark) / (flat - np.asarray(dark, float)))


def write(path, datasets, **storage):
    """A value may be paired with its attributes. None leaves a dataset out."""
    with h5py.File(path, "w") as file:
        for name, given in datasets.items():
            value, attributes = given if isinstance(given, tuple) else (given, {})
            if value is not None:
                file.create_dataset(name, data=value, **(storage if np.ndim(value) == 3 else {}))
            if attributes:
                (file.require_group(name) if value is None else file[name]).attrs.update(attributes)
    return {"file": str(path)}


def exchange(frames):
    return {
        "exchange/data": frames[3:],
        "exchange/data_white": frames[1:3],
        "exchange/data_dark": frames[:1],
        "exchange/theta": (DEGREES, {"units": "deg"}),
    }


def nxtomo(frames):
    return {
        f"{DETECTOR}/data": frames,
        f"{DETECTOR}/image_key": KEYS,
        "entry/sample/rotation_angle": (np.r_[0, 0, 0, DEGREES], {"units": "degree"}),
    }


def angles_of(daemon, folder, **params):
    output = {"file": str(folder / "prepared.h5"), "overwrite": True}
    assert not daemon.run("prepare", output=output, **params)["warnings"]
    with h5py.File(output["file"]) as file:
        return file["entry/data/rotation_angle"][()]


@pytest.mark.parametrize("left", [None, np.zeros((1, 5, 14), "u2")])
def test_levels_stand_in_for_frames_that_were_not_taken(daemon, folder, frames, left):
    levels = {
        f"{PROCESS}/dark_fields/dark_field_value": [150.0],
        f"{PROCESS}/flat_fields/value": [5000.0],
    }
    untaken = {"exchange/data_white": left, "exchange/data_dark": left}
    source = write(folder / "levels.h5", exchange(frames) | levels | untaken)
    got = daemon.compute("prepare", input=source)
    assert relative_error(got, integrals(frames[3:], 5000, 150)) < 1e-6
    source = write(folder / "both.h5", exchange(frames) | levels)
    got = daemon.compute("prepare", input=source)
    assert relative_error(got, integrals(frames[3:], frames[1], frames[0])) < 1e-6
    got = daemon.compute("prepare", input=source, flats=6000, darks=0, rows="1:3")
    assert relative_error(got, integrals(frames[3:, 1:3], 6000, 0)) < 1e-6


@pytest.mark.parametrize("layout", [exchange, nxtomo])
def test_another_scan_gives_its_flats_darks_and_angles(daemon, folder, frames, layout):
    other = write(folder / "other.h5", layout(frames))
    own = write(folder / "own.h5", {"frames": frames[:2:-1]})
    got = daemon.compute("prepare", input=own, flats=other, darks=other, angles=other)
    assert relative_error(got, integrals(frames[:2:-1], frames[1], frames[0])) < 1e-6
    got = angles_of(daemon, folder, input=own, flats=other, angles=other)
    np.testing.assert_allclose(got, DEGREES)


def test_another_scan_that_lacks_them_is_refused(daemon, folder, frames, refused):
    own = write(folder / "own.h5", exchange(frames))
    lacking = {"exchange/data_dark": None, "exchange/theta": None}
    other = write(folder / "other.h5", exchange(frames) | lacking)
    reply = daemon.attempt("fbp", input=own, darks=other)
    refused(reply, 422, "ambiguous_scan", "darks", "/exchange/data")
    refused(daemon.attempt("fbp", input=own, angles=other), 404, "no_such_dataset", "angles")


def test_a_start_and_a_step(daemon, folder, frames, refused):
    rotation = {
        "exchange/theta": None,
        f"{PROCESS}/rotation/rotation_start": [10.0],
        f"{PROCESS}/rotation/rotation_step": [-20.0],
    }
    source = write(folder / "scan.h5", exchange(frames) | rotation)
    got = angles_of(daemon, folder, input=source | {"select": "1::2"})
    np.testing.assert_allclose(got, (10 - 20 * np.arange(12))[1::2])
    rotation[f"{PROCESS}/rotation/num_angles"] = [18]
    source = write(folder / "short.h5", exchange(frames) | rotation)
    refused(daemon.attempt("fbp", input=source), 422, "ambiguous_scan", "angles", "18", "-230")


@pytest.mark.parametrize(
    ("unit", "half_turn"),
    [("mrad", np.pi * 1e3), ("\u00b5rad", np.pi * 1e6), ("turns", 0.5), ("arc minutes", 10800)],
)
def test_units_of_angles(daemon, folder, frames, unit, half_turn):
    angles = DEGREES / 180 * half_turn
    theta = {"exchange/theta": (angles, {"units": unit})}
    source = write(folder / "scan.h5", exchange(frames) | theta)
    np.testing.assert_allclose(angles_of(daemon, folder, input=source), DEGREES, rtol=1e-6)
    table = folder / "angles.csv"
    table.write_text(f"view;Angle ({unit})\n" + "".join(f"0;{a:.9f}\n" for a in angles))
    got = angles_of(daemon, folder, input=source, angles={"file": str(table)})
    np.testing.assert_allclose(got, DEGREES, rtol=1e-6)


def test_an_unknown_unit_is_refused(daemon, folder, frames, refused):
    theta = {"exchange/theta": (DEGREES, {"units": "steps"})}
    source = write(folder / "scan.h5", exchange(frames) | theta)
    refused(daemon.attempt("fbp", input=source), 422, "ambiguous_scan", "angle_unit", "steps")
    np.testing.assert_allclose(angles_of(daemon, folder, input=source, angle_unit="deg"), DEGREES)


def test_a_list_guessed_by_its_name_is_refused(daemon, folder, frames, refused):
    datasets = nxtomo(frames)
    datasets["entry/instrument/omega"] = datasets.pop("entry/sample/rotation_angle")
    source = write(folder / "scan.nx", datasets)
    reply = daemon.attempt("fbp", input=source)
    refused(reply, 422, "ambiguous_scan", "angles", '"dataset": "/entry/instrument/omega"')
    assert daemon.run("inspect", input=source)["result"]["flats"] == 2
    accepted = source | {"dataset": "/entry/instrument/omega"}
    np.testing.assert_allclose(angles_of(daemon, folder, input=source, angles=accepted), DEGREES)


def turned(vector, degrees=180, **entry):
    attributes = {"transformation_type": "rotation", "vector": vector, "units": "deg"}
    return {f"{DETECTOR}/transformations/flip": (degrees, attributes), "entry": (None, entry)}


@pytest.mark.parametrize(
    ("stated", "axes"),
    [
        ({f"{DETECTOR}/x_flipped": True, f"{DETECTOR}/y_flipped": False}, 2),
        ({f"{DETECTOR}/y_flipped": "True"}, 1),
        (turned([0, 1, 0], NeXus_Coordinate_System="McStas"), 2),
        (turned([1, 0, 0], -540), 1),
        (turned([0, 0, 1]), (1, 2)),
        (turned([0, 1, 0], version=1.3), 1),
        (turned([0, 0, 1], NeXus_Coordinate_System="ESRF"), 2),
    ],
)
@pytest.mark.parametrize("storage", [{}, {"chunks": (1, 5, 14), "compression": "gzip"}])
def test_flips_are_undone(daemon, folder, frames, stated, axes, storage):
    stored = np.flip(frames, axes)
    source = write(folder / "scan.nx", nxtomo(stored) | stated, **storage)
    want = integrals(frames[3:], frames[1], frames[0])
    assert relative_error(daemon.compute("prepare", input=source), want) < 1e-6
    np.save(folder / "flat.npy", stored[1])
    part = source | {"select": ":,1:,2:11:2"}
    got = daemon.compute("prepare", input=part, flats={"file": str(folder / "flat.npy")}, rows=":2")
    assert relative_error(got, want[:, 1:3, 2:11:2]) < 1e-6


def test_a_detector_on_its_side_is_refused(daemon, folder, frames, refused):
    source = write(folder / "scan.nx", nxtomo(frames) | turned([0, 0, 1], 90))
    refused(daemon.attempt("fbp", input=source), 422, "ambiguous_scan", "views", "90 degrees")
    assert "90 degrees" in str(daemon.run("inspect", input=source)["warnings"])
    got = daemon.compute("prepare", input=source, views=":")
    assert relative_error(got, integrals(frames[3:], frames[1], frames[0])) < 1e-6


@pytest.mark.parametrize("place", ["name", "raw.npy", "raw.h5", "raw.tif", "raw/"])
def test_a_copy_knows_what_its_file_stated(daemon, folder, frames, refused, place):
    kept = "raw" if place == "name" else {"file": f"{folder}/{place}", "overwrite": True}
    copy = "raw" if place == "name" else {"file": kept["file"]}
    level = {"exchange/data": frames[3:], f"{PROCESS}/flat_fields/flat_field_value": [5000.0]}
    moves = {"entry/sample/x_translation": np.arange(15.0)}
    for datasets, field, expression in (
        (nxtomo(frames) | {f"{DETECTOR}/x_flipped": True}, "shifts", "log(x)"),
        (nxtomo(frames) | moves, "shifts", "log(x)"),
        (level, "flats", "x"),
    ):
        source = write(folder / f"{len(datasets)}.h5", datasets)
        daemon.run("evaluate", expression=expression, input=source, output=kept)
        refused(daemon.attempt("fbp", input=copy), 422, "ambiguous_scan", field)
    got = daemon.compute("prepare", input=copy, flats=5000)
    assert relative_error(got, integrals(frames[3:], 5000, 0)) < 1e-6
    if place == "raw.npy":
        np.testing.assert_array_equal(np.load(folder / place), frames[3:])


def test_the_distance_at_the_aps(daemon, folder, frames):
    distance = {"measurement/instrument/sample_motor_stack/detector_distance": [35.0]}
    source = write(folder / "scan.h5", exchange(frames) | distance)
    assert daemon.run("inspect", input=source)["result"]["distance_mm"] == 35


def test_tall_pixels_act_like_a_step_between_rows(daemon, folder, frames):
    def retrieved(name, stored, height, select):
        sizes = {
            "entry/sample/x_pixel_size": (1.0, {"units": "um"}),
            "entry/sample/y_pixel_size": (height, {"units": "um"}),
        }
        source = write(folder / name, nxtomo(stored) | sizes) | {"select": select}
        paganin = {"delta_beta": 50, "energy_kev": 20, "distance_mm": 20}
        return daemon.compute("prepare", input=source, paganin=paganin)

    square = retrieved("square.nx", np.repeat(frames, 2, 1), 1.0, ":,::2")
    assert relative_error(retrieved("tall.nx", frames, 2.0, ":"), square) < 1e-6
