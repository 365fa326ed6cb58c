"""fbp follows a scan while it is written."""

import shutil

import h5py
import numpy as np
import pytest
import tifffile

from tests.support.beams import Beam, nested_balls
from tests.support.daemon import Daemon
from tests.support.detector import Master, Swmr, Tiffs
from tests.support.jobs import start_long_job
from tests.support.maths import radii, relative_error
from tests.support.tomo import eventually

DEGREES = np.arange(60) * 3.0
BEAM = Beam(DEGREES, 12, 48, 25.3, 5.5, np.inf)
FLATS = np.full((2, 12, 48), 60000, "u2")
PATIENT = {"preview": "live", "idle_s": 120}


def counts(beam, balls=None):
    integrals = beam.line_integrals(nested_balls(17) if balls is None else balls)
    return np.rint(60000 * np.exp(-integrals / 30)).astype("u2")


FRAMES = counts(BEAM)


def start(daemon, path, follow=PATIENT, **params):
    return daemon.submit(
        "fbp", input={"file": str(path)}, follow=follow, output="followed", **params
    )


def await_live(daemon, job, **wanted):
    def has_come():
        record = daemon.job(job)
        assert record["state"] in ("queued", "running"), record
        return wanted.items() <= record.get("live", {}).items()

    eventually(has_come)


def finish(daemon, job):
    record = daemon.job(job, 600)
    assert record["state"] == "done", record.get("error")
    return record


def assert_previews(preview, volume, most=1e-3):
    depth, side = volume.shape[:2]
    rows = slice((side - depth) // 2, (side + depth) // 2)
    assert preview.shape == (3, side, side)
    middle = side // 2
    inside = radii((side, side)) < 0.44 * side
    for found, expected, inner in (
        (preview[0], volume[depth // 2], inside),
        (preview[1, rows], volume[:, middle], inside[middle]),
        (preview[2, rows], volume[:, :, middle], inside[middle]),
    ):
        assert relative_error(found * (expected != 0) * inner, expected * inner) < most


WRITERS = {
    "swmr": lambda path: Swmr(path, FLATS),
    "compressed": lambda path: Swmr(path, FLATS, compression="gzip"),
    "sized beforehand": lambda path: Swmr(path, FLATS, 60, chunks=(7, 6, 48)),
    "master": lambda path: Master(path, FLATS, DEGREES, 10),
    "tiffs": lambda path: Tiffs(path, FLATS),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_the_volume_is_that_of_a_later_job_and_frames_are_read_once(daemon, folder, kind):
    path, held = folder / "scan", int(kind == "tiffs")
    given = {"angles": {"count": 60}} if held else {}
    job = start(daemon, path, **given)
    await_live(daemon, job, views=0)
    writer = WRITERS[kind](path)
    for end in (20, 40):
        writer.add(FRAMES[end - 20 : end], DEGREES[end - 20 : end])
        await_live(daemon, job, previewed=end - held)
        seen = daemon.run("inspect", input={"file": str(path)})["result"]
        assert (seen["projections"], seen.get("growing")) == (end, None if held else True)
    writer.add(FRAMES[40:], DEGREES[40:])
    writer.close()
    record = finish(daemon, job)
    assert record["bytes_read"] == FRAMES.nbytes + FLATS.nbytes
    assert record["result"]["center"] == pytest.approx(25.3, abs=0.1)
    later = daemon.compute("fbp", input={"file": str(path)}, **given)
    assert relative_error(daemon.download("followed"), later) < 1e-5
    assert_previews(daemon.download("live"), later)


def test_the_preview_shows_the_latest_half_turn(daemon, folder):
    writer, other = Swmr(folder / "scan.h5", FLATS), nested_balls(15, 3)
    degrees = np.arange(180) * 3.0
    frames = counts(Beam(degrees, 12, 48, 25.3, 5.5, np.inf), other)
    frames[:60] = FRAMES
    job = start(daemon, writer.path)
    for first, end in zip((0, 60, 80, 100, 115), (60, 80, 100, 115, 130), strict=True):
        writer.add(frames[first:end], degrees[first:end])
        await_live(daemon, job, previewed=end)
        eventually(lambda: daemon.job(job)["live"]["center"])
    given = {"angles": degrees[70:130].tolist(), "center": daemon.job(job)["live"]["center"]}
    assert_previews(
        daemon.download("live"),
        daemon.compute("fbp", input=frames[70:130], flats=FLATS, **given),
        1e-3,
    )
    daemon.cancel(job)
    writer.close()


def test_a_cone_and_keyed_frames(daemon, folder):
    beam = Beam(np.arange(90) * -4.0, 12, 48, 25.3, 5.5, 150)
    frames = np.concatenate([FLATS, counts(beam), FLATS + 100])
    keys, degrees = np.r_[1, 1, np.zeros(90), 1, 1], np.r_[0, 0, -beam.degrees, 0, 0]
    source, cone = {"file": str(folder / "scan.nx")}, beam.params()["cone"]
    with h5py.File(source["file"], "w", libver=("v110", "v110")) as file:
        names = "instrument/detector/data", "instrument/detector/image_key", "sample/rotation_angle"
        datasets = [
            file.create_dataset(
                f"entry/{name}", data=values[:1], maxshape=(None, *values.shape[1:])
            )
            for name, values in zip(names, (frames, keys, degrees), strict=True)
        ]
        datasets[2].attrs["units"] = "degree"
        file["entry"].attrs["NX_class"], file["entry/definition"] = "NXentry", "NXtomo"
        file.swmr_mode = True
        job = start(daemon, source["file"], cone=cone)
        for end in (30, 92, 94):
            for dataset, values in zip(datasets, (frames, keys, degrees), strict=True):
                dataset.resize(end, 0)
                dataset[:] = values[:end]
                dataset.flush()
            await_live(daemon, job, previewed=min(end - 2, 90))
    assert finish(daemon, job)["result"]["direction"] == -1
    later = daemon.compute("fbp", input=source, cone=cone)
    assert relative_error(daemon.download("followed"), later) < 1e-5
    assert_previews(daemon.download("live"), later, 0.05)


def test_half_a_frame_is_never_read_and_angles_may_come_late(daemon, folder):
    writer = Swmr(folder / "scan.h5", FLATS, 60)
    job = start(daemon, writer.path)
    writer.add(FRAMES[:30], DEGREES[:30])
    writer.data[30, :6] = FRAMES[30, :6]
    writer.data.flush()
    writer.add_angles(DEGREES[30:35])
    await_live(daemon, job, frames=30, previewed=30)
    writer.add_frames(FRAMES[30:])
    await_live(daemon, job, frames=60, previewed=35)
    writer.add_angles(DEGREES[35:])
    assert "before the writer closed" in finish(daemon, job)["warnings"][0]
    writer.close()
    later = daemon.compute("fbp", input={"file": str(writer.path)})
    assert relative_error(daemon.download("followed"), later) < 1e-5


def test_a_last_tiff_that_is_half_written_is_waited_for(daemon, folder):
    writer = Tiffs(folder / "scan", FLATS)
    writer.add(FRAMES, DEGREES)
    last = writer.path / "tomo_59.tif"
    last.write_bytes(last.read_bytes()[:700])
    job = start(daemon, writer.path, angles={"count": 60})
    await_live(daemon, job, previewed=59)
    eventually(lambda: "cut short" in (daemon.job(job)["live"]["waiting"] or ""))
    tifffile.imwrite(last, FRAMES[59])
    finish(daemon, job)
    later = daemon.compute("fbp", input={"file": str(writer.path)})
    assert relative_error(daemon.download("followed"), later) < 1e-5


def killed(folder, frames, angles):
    """A copy of an open file is what a writer leaves that is killed."""
    writer = Swmr(folder / "open.h5", FLATS)
    writer.add_frames(FRAMES[:frames])
    writer.add_angles(DEGREES[:angles])
    shutil.copy(writer.path, folder / "scan.h5")
    writer.close()
    return {"input": {"file": str(folder / "scan.h5")}, "follow": {"idle_s": 0.1}}


@pytest.mark.parametrize(
    ("frames", "angles", "given", "words"),
    [
        (35, 35, {}, "degrees"),
        (35, 0, {"angles": {"count": 60}}, "degrees"),
        (35, 0, {"angles": {"stop": 180}}, "count"),
        (60, 0, {}, "no projection with its angle"),
        (60, 30, {}, "degrees"),
    ],
)
def test_a_killed_writer_leaves_no_wrong_volume(daemon, folder, frames, angles, given, words):
    reply = daemon.attempt("fbp", **killed(folder, frames, angles), **given)
    assert (reply.status, words in reply.json["error"]["message"]) == (422, True), reply.json


def test_a_writer_killed_at_the_very_end_leaves_the_volume(daemon, folder, refused):
    given = killed(folder, 60, 59)
    job = daemon.run("fbp", output="followed", **given)
    assert "end after 59 views" in job["warnings"][0]
    expected = daemon.compute("fbp", input={"file": str(folder / "open.h5"), "select": ":59"})
    assert relative_error(daemon.download("followed"), expected) < 1e-5
    reply = daemon.attempt("fbp", input=given["input"])
    refused(reply, 422, "unreadable_file", "input", '"follow"')
    assert "h5clear" not in reply.json["error"]["message"]


def test_what_cannot_be_followed(daemon, folder, refused):
    absent = {"file": str(folder / "never.h5")}
    refused(
        daemon.attempt("fbp", input=absent, follow={"idle_s": 0.05}),
        404,
        "no_such_file",
        "input",
        "idle_s",
    )
    refused(daemon.attempt("fbp", input=FRAMES, follow=True), 422, "invalid_value", "follow")
    refused(
        daemon.attempt("fbp", input={"file": "/etc/passwd"}, follow=True),
        403,
        "outside_data_roots",
        "input",
    )


@pytest.mark.parametrize("memory", [pytest.param("auto", marks=pytest.mark.slow), "1M"])
def test_a_simulated_scan_is_followed_beside_other_jobs(tmp_path, memory):
    scan, given = {"file": "scan.h5"}, {"shape": [60, 40, 96], "center": 46.2, "noise": 0.01}
    with Daemon(tmp_path, f"--device-memory={memory}") as daemon:
        waiting = [daemon.submit("fbp", input={"file": f"{i}.h5"}, follow=True) for i in range(5)]
        busy = [start_long_job(daemon)] if memory == "auto" else []
        writing = daemon.submit("simulate_scan", frame_rate=40, output=scan, **given)
        job = start(daemon, "scan.h5")
        finish(daemon, job)
        assert finish(daemon, writing)["result"]["shape"] == [60, 40, 96]
        assert {daemon.cancel(other)["state"] for other in waiting + busy} == {"cancelled"}
        daemon.run("simulate_scan", output={"file": "at_once.h5"}, **given)
        expected = daemon.compute("fbp", input={"file": "at_once.h5"})
        assert relative_error(daemon.download("followed"), expected) < 1e-5
        assert_previews(daemon.download("live"), expected, 0.02)
