"""Finding the projections, flats, darks, angles and set-up in a facility's file."""

import h5py
import numpy as np
import pytest

from tests.support.maths import relative_error

KEYS = np.array([2, 2, 1, 1, 0, 0, 0, 3, 0, 0, 1, 1, 1, 0, 0, 0, 0, 1, 2])
VIEWS = np.flatnonzero(KEYS == 0)
ANGLES = np.where(KEYS == 0, 20.0 * np.cumsum(KEYS == 0), np.nan)


@pytest.fixture
def frames(rng):
    """The beam fades by a fifth, and the frame to skip is junk."""
    beam = np.linspace(4000, 3200, len(KEYS))[:, None, None] * rng.uniform(0.9, 1.1, (5, 12))
    transmitted = np.where(KEYS[:, None, None] == 0, rng.uniform(0.2, 0.9, beam.shape), 1)
    counts = rng.uniform(95, 105, beam.shape) + beam * transmitted * (KEYS != 2)[:, None, None]
    counts[KEYS == 3] = 60000
    return counts.astype("u2")


def expected(frames, views=VIEWS):
    dark = frames[KEYS == 2].mean(0)
    series = [[2, 3], [10, 11, 12], [17]]
    times = [np.mean(members) for members in series]
    weights = np.array([np.interp(views, times, unit) for unit in np.eye(3)])
    flats = np.tensordot(weights.T, [frames[members].mean(0) for members in series], 1)
    return -np.log((frames[views] - dark) / (flats - dark))


def write_nxtomo(path, frames, entry="entry", keys=KEYS, **storage):
    with h5py.File(path, "a") as file:
        group = file.require_group(entry)
        group["definition"] = "NXtomo"
        group.create_dataset("instrument/detector/data", data=frames, **storage)
        group["instrument/detector/image_key"] = keys
        group.create_dataset("sample/rotation_angle", data=ANGLES).attrs["units"] = "degree"
        for name, target in {"data": "instrument/detector", "rotation_angle": "sample"}.items():
            group[f"data/{name}"] = h5py.SoftLink(f"/{entry}/{target}/{name}")
    return {"file": str(path)}


def prepared_with_angles(daemon, folder, **params):
    output = {"file": str(folder / "prepared.h5"), "overwrite": True}
    job = daemon.run("prepare", output=output, **params)
    with h5py.File(output["file"]) as file:
        return file["entry/data/data"][()], file["entry/data/rotation_angle"][()], job


@pytest.mark.parametrize("entry", ["entry", "entry0000", "entry1/tomo_entry"])
@pytest.mark.parametrize("storage", [{}, {"chunks": (1, 5, 12), "compression": "gzip"}])
def test_nxtomo(daemon, folder, frames, entry, storage):
    source = write_nxtomo(folder / "scan.nx", frames, entry, KEYS.astype(float), **storage)
    values, angles, job = prepared_with_angles(daemon, folder, input=source)
    assert relative_error(values, expected(frames)) < 1e-6
    np.testing.assert_allclose(angles, ANGLES[VIEWS])
    assert (job["warnings"], job["result"]["flat_series"]) == ([], 3)
    result = daemon.run("inspect", input=source)["result"]
    assert [result[name] for name in ("projections", "flats", "darks")] == [9, 6, 3]


@pytest.mark.parametrize("select", ["::2", "::-1", "5:15"])
@pytest.mark.parametrize("stored_angles", [ANGLES, ANGLES[VIEWS]], ids=["frames", "projections"])
def test_select_counts_stored_frames(daemon, folder, frames, select, stored_angles):
    source = write_nxtomo(folder / "scan.nx", frames) | {"select": select}
    with h5py.File(source["file"], "r+") as file:
        del file["entry/sample/rotation_angle"]
        file["entry/sample/rotation_angle"] = stored_angles
    views = [i for i in eval(f"a[{select}]", {"a": range(len(KEYS))}) if KEYS[i] == 0]
    values, angles, job = prepared_with_angles(daemon, folder, input=source)
    assert relative_error(values, expected(frames, views)) < 1e-6
    np.testing.assert_allclose(angles, ANGLES[views])
    again = {name: value for name, value in job["params"].items() if name != "output"}
    np.testing.assert_array_equal(prepared_with_angles(daemon, folder, **again)[1], angles)


def test_given_angles_may_be_for_every_frame(daemon, folder, frames, refused):
    source = write_nxtomo(folder / "scan.nx", frames)
    given = 10.0 * np.arange(len(KEYS))
    for angles in (given, given[VIEWS]):
        found = prepared_with_angles(daemon, folder, input=source, angles=angles.tolist())[1]
        np.testing.assert_allclose(found, given[VIEWS])
    reply = daemon.attempt("fbp", input=source, angles=given[:12].tolist())
    refused(reply, 422, "shape_mismatch", "angles", "12 angles for 9 views")


def test_several_scans_in_one_file(daemon, folder, frames, refused):
    source = write_nxtomo(folder / "scan.nx", frames[:, ::-1], "entry0000")
    write_nxtomo(folder / "scan.nx", frames, "entry0001")
    second = "/entry0001/instrument/detector/data"
    refused(daemon.attempt("prepare", input=source), 422, "ambiguous_dataset", "input", second)
    for dataset in (second, "entry0001/data/data"):
        values = daemon.compute("prepare", input=source | {"dataset": dataset})
        assert relative_error(values, expected(frames)) < 1e-6


@pytest.mark.parametrize("entry", ["entry2", "a", "linked"])
def test_a_scan_beside_the_usual_one_is_named(daemon, folder, frames, refused, entry):
    source = write_nxtomo(folder / "scan.nx", frames)
    if entry == "linked":  # a twin file has the same addresses
        write_nxtomo(folder / "other.nx", frames[:, ::-1])
        with h5py.File(source["file"], "r+") as file:
            file[entry] = h5py.ExternalLink("other.nx", "entry")
    else:
        write_nxtomo(folder / "scan.nx", frames[:, ::-1], entry)
    names = "/entry/data/data", f"/{entry}/data/data"
    refused(daemon.attempt("prepare", input=source), 422, "ambiguous_scan", "input", *names)
    for name, held in (("entry", frames), (entry, frames[:, ::-1])):
        named = source | {"dataset": f"/{name}/data/data"}
        values, _, job = prepared_with_angles(daemon, folder, input=named)
        assert relative_error(values, expected(held)) < 1e-6 and not job["warnings"]


def test_a_second_exchange_group_is_named(daemon, folder, frames):
    with h5py.File(folder / "scan.h5", "w") as file:
        file.update({"exchange/data": frames, "exchange_1/data": frames[:3]})
    job = daemon.run("inspect", input={"file": str(folder / "scan.h5")})
    assert job["result"]["shape"] == list(frames.shape)
    assert ["/exchange_1/data" in warning for warning in job["warnings"]] == [True]


def test_what_is_no_second_scan(daemon, folder, frames):
    source = write_nxtomo(folder / "scan.nx", frames)
    with h5py.File(source["file"], "r+") as file:
        file.update(latest=h5py.SoftLink("/entry"), twin=file["entry"], title="a scan")
        file.update(lost=h5py.ExternalLink("absent.nx", "entry"), loose=h5py.SoftLink("/none"))
        file.update({"monitor/data/data": np.ones(19), "thumbnails/data": frames[:2]})
    assert daemon.run("prepare", input=source, output="read")["warnings"] == []


def test_keys_that_do_not_fit(daemon, folder, frames, refused):
    source = write_nxtomo(folder / "short.nx", frames, keys=KEYS[:-2])
    refused(daemon.attempt("fbp", input=source), 422, "shape_mismatch", "input", "17", "19 frames")
    by_hand = {"input": source | {"select": "4:7"}, "flats": source | {"select": "2"}}
    values = daemon.compute("prepare", angles={"stop": 180}, **by_hand)
    assert relative_error(values, -np.log(frames[4:7] / frames[2])) < 1e-6
    flats_only = write_nxtomo(folder / "flats.nx", frames, keys=np.ones_like(KEYS))
    refused(daemon.attempt("fbp", input=flats_only), 422, "no_signal", "input", "projection")


def test_flats_and_darks_from_another_keyed_scan(daemon, folder, frames):
    other = write_nxtomo(folder / "other.nx", frames)
    values = daemon.compute("prepare", input=frames[VIEWS], flats=other, darks=other)
    flat, dark = frames[KEYS == 1].mean(0), frames[KEYS == 2].mean(0)
    assert relative_error(values, -np.log((frames[VIEWS] - dark) / (flat - dark))) < 1e-6


def test_keys_of_given_flats_count_unless_frames_are_picked(daemon, folder, frames, refused):
    other = write_nxtomo(folder / "other.nx", frames) | {"select": ":,1:3"}
    values = daemon.compute("prepare", input=frames[VIEWS, 1:3], flats=other)
    assert relative_error(values, -np.log(frames[VIEWS] / frames[KEYS == 1].mean(0))[:, 1:3]) < 1e-6
    without = write_nxtomo(folder / "without.nx", frames, keys=np.where(KEYS == 1, 0, KEYS))
    refused(
        daemon.attempt("prepare", input=frames[VIEWS], flats=without),
        422,
        "no_signal",
        "flats",
        "no flats",
    )


def test_keys_in_a_data_exchange_file(daemon, write_scan, frames):
    source = write_scan(frames, theta=ANGLES, image_key=KEYS)
    assert relative_error(daemon.compute("prepare", input=source), expected(frames)) < 1e-6


def test_flats_from_a_file_that_has_flats_of_its_own(daemon, write_scan, frames):
    other = write_scan(frames[VIEWS], data_white=frames[KEYS == 1])
    found = daemon.compute("prepare", input=frames[VIEWS], flats=other)
    named = daemon.compute("prepare", input=frames[VIEWS], flats=frames[KEYS == 1])
    np.testing.assert_array_equal(found, named)


@pytest.mark.parametrize(
    ("select", "picked"), [("", np.s_[:]), ("1:4,::2", np.s_[::2, 1:4]), ("3", np.s_[:, 3])]
)
def test_scans_stored_as_sinograms(daemon, write_scan, frames, select, picked):
    data, flats = frames[VIEWS], frames[KEYS == 1]
    source = write_scan(data.swapaxes(0, 1), data_white=flats.swapaxes(0, 1), theta=ANGLES[VIEWS])
    with h5py.File(source["file"], "r+") as file:
        file["exchange/data"].attrs["axes"] = "y:theta:x"
        file["exchange/data_white"].attrs["axes"] = "y:theta_white:x"
    values = daemon.compute("prepare", input=source | {"select": select})
    assert relative_error(values, -np.log(data / flats.mean(0))[picked]) < 1e-6


def test_set_up_is_shown_and_rescales_only_when_asked(daemon, folder, frames):
    source = write_nxtomo(folder / "scan.nx", frames)
    with h5py.File(source["file"], "r+") as file:
        for name, value, units in [
            ("detector/x_pixel_size", np.float32(6.5e-7), "m"),
            ("detector/distance", 0.12, "m"),
            ("beam/incident_energy", 19000, "eV"),
        ]:
            file.create_dataset(f"entry/instrument/{name}", data=value).attrs["units"] = units
    result = daemon.run("inspect", input=source)["result"]
    assert [result[name] for name in ("pixel_size_um", "distance_mm", "energy_kev")] == [
        0.65,
        120,
        19,
    ]
    job = daemon.run("fbp", input=source, center=5, output="plain")
    assert (job["result"]["units"], job["result"]["voxel_size_um"]) == ("1/pixel", 0.65)
    per_cm = daemon.compute("fbp", input=source, center=5, pixel_size_um="auto")
    assert relative_error(per_cm, daemon.download("plain") / 0.65e-4) < 1e-6
    sparse = {"input": source | {"select": ":,::2,::2"}, "center": 2.5}
    per_cm = daemon.compute("fbp", pixel_size_um="auto", **sparse)
    assert relative_error(per_cm, daemon.compute("fbp", **sparse) / 1.3e-4) < 1e-6
    job = daemon.run("prepare", input=source, paganin={"delta_beta": 10})
    assert job["params"]["paganin"] == {"delta_beta": 10, "energy_kev": 19, "distance_mm": 120}


@pytest.mark.parametrize(("value", "units"), [(np.nan, "mm"), (0, "um"), (6.5, None), (1, "m")])
def test_placeholders_are_no_pixel_size(daemon, folder, frames, refused, value, units):
    source = write_nxtomo(folder / "scan.nx", frames)
    with h5py.File(source["file"], "r+") as file:
        size = file.create_dataset("entry/instrument/detector/x_pixel_size", data=value)
        size.attrs.update({"units": units} if units else {})
    assert daemon.run("inspect", input=source)["result"]["pixel_size_um"] is None
    reply = daemon.attempt("fbp", input=source, pixel_size_um="auto")
    refused(reply, 422, "invalid_value", "pixel_size_um", "as a number")
