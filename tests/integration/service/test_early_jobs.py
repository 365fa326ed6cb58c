"""Brief jobs run in the pauses of a long one, and no result shows that they did."""

import h5py
import numpy as np
import pytest
import tifffile

from tests.support.daemon import Daemon
from tests.support.jobs import VOLUME, start_long_job

SCAN = {"file": "early_scan.h5"}


@pytest.fixture(scope="module", autouse=True)
def scan(daemon):
    daemon.run("simulate_scan", shape=[90, 40, 96], noise=0.01, output=SCAN)


@pytest.fixture
def busy(daemon, folder):
    """A long job, which is to write long.h5 in the folder."""
    job = start_long_job(daemon, {"file": str(folder / "long.h5")})
    yield job
    daemon.cancel(job)


def assert_waits(daemon, job):
    """A later job gets by, so this one has had its chance."""
    daemon.run("phantom", shape=[2, 2], output="later")
    assert daemon.job(job)["state"] == "queued"


def test_what_the_page_asks_for_runs_at_once_and_is_the_same(daemon):
    requests = [
        ("inspect", {}),
        ("find_center", {}),
        ("fbp", {"rows": 20, "stripes": "all", "output": "brief"}),
        ("tv", {"rows": "20:21", "iterations": 3, "lambda": 0.1, "output": "brief"}),
        ("prepare", {"rows": 7, "output": "brief"}),
        ("copy", {"input": SCAN | {"select": ":,:,5"}, "output": "brief"}),
        ("median", {"input": "brief", "output": "brief"}),
        ("stats", {"input": "brief"}),
    ]

    def answers():
        for op, params in requests:
            yield daemon.run(op, **{"input": SCAN} | params)["result"]
            yield daemon.download("brief") if "output" in params else None

    alone = list(answers())
    long_job = start_long_job(daemon)
    np.testing.assert_equal(list(answers()), alone)
    assert daemon.job(long_job)["state"] == "running"
    assert daemon.cancel(long_job)["state"] == "cancelled"


@pytest.mark.parametrize("memory", ["auto", "2M"])
def test_the_long_job_is_none_the_worse(daemon, memory):
    with Daemon(daemon.root, f"--device-memory={memory}") as shared:
        one_slice = {"input": SCAN, "rows": 3, "center": 47}
        expected = shared.compute("fbp", **one_slice)
        for iterations in 4 ** np.arange(2, 9):
            volume = {"input": SCAN, "iterations": int(iterations), "tolerance": 0}
            long_job = shared.submit("sirt", output="volume", **volume)
            passed = 0
            while shared.job(long_job)["state"] in ("queued", "running"):
                np.testing.assert_array_equal(shared.compute("fbp", **one_slice), expected)
                passed += shared.job(long_job)["state"] == "running"
            if passed > 2:
                break
        assert passed > 2
        np.testing.assert_array_equal(shared.download("volume"), shared.compute("sirt", **volume))


def test_volumes_and_matrices_keep_their_turn(daemon, busy):
    jobs = [
        daemon.submit("fbp", input=SCAN),
        daemon.submit("stats", input=SCAN),
        daemon.submit("phantom", shape=VOLUME),
        daemon.submit("system_matrix", size=4, angles=[0]),
    ]
    for job in jobs:
        assert_waits(daemon, job)
    daemon.cancel(busy)
    assert [daemon.job(job, 600)["state"] for job in jobs] == ["done"] * 4
    assert daemon.job(jobs[0])["warnings"] == daemon.run("fbp", input=SCAN)["warnings"]


def test_names_mean_what_they_would_in_order(daemon, busy):
    daemon.submit("phantom", shape=VOLUME, output="made")
    reader = daemon.submit("copy", input={"array": "made", "select": "2"}, output="read")
    rewriter = daemon.submit("phantom", shape=[3, 3], output="made")
    assert_waits(daemon, reader)
    assert_waits(daemon, rewriter)
    daemon.cancel(busy)
    daemon.job(rewriter, 600)
    assert (daemon.download("read").shape, daemon.download("made").shape) == ((6, 7), (3, 3))


@pytest.mark.parametrize("way", ["name", "symlink", "external link", "virtual", "glob", "folder"])
@pytest.mark.parametrize("exists", [pytest.param(False, marks=pytest.mark.slow), True])
def test_a_file_that_an_earlier_job_writes_is_waited_for(daemon, folder, way, exists):
    name = {"glob": "made.tif", "folder": "made/"}.get(way, "made.h5")
    output = {"file": f"{folder}/{name}", "overwrite": True}
    (folder / "symlink.h5").symlink_to("made.h5")
    with h5py.File(folder / "external link.h5", "w") as file:
        file["data"] = h5py.ExternalLink("made.h5", "/entry/data/data")
    with h5py.File(folder / "virtual.h5", "w") as file:
        layout = h5py.VirtualLayout(tuple(VOLUME), "f4")
        layout[:] = h5py.VirtualSource("made.h5", "/entry/data/data", tuple(VOLUME))
        file.create_virtual_dataset("data", layout)
    if exists:
        daemon.run("copy", input=np.zeros(VOLUME, "f4"), output=output)
    busy = start_long_job(daemon)
    daemon.submit("copy", input=np.ones(VOLUME, "f4"), output=output)
    path = {"name": name, "glob": "ma*.tif", "folder": "made"}.get(way, f"{way}.h5")
    reader = daemon.submit("copy", input={"file": f"{folder}/{path}", "select": "0"}, output="read")
    assert_waits(daemon, reader)
    daemon.cancel(busy)
    assert daemon.job(reader, 600)["state"] == "done"
    assert (daemon.download("read") == 1).all()


@pytest.mark.parametrize("exists", [False, True])
def test_a_brief_writer_does_not_pass_a_job_that_reads_through_links(daemon, folder, busy, exists):
    (folder / "links").mkdir()
    (folder / "links/1.tif").symlink_to("../frame.tif")
    if exists:
        tifffile.imwrite(folder / "frame.tif", np.full(VOLUME, 1, "f4"), photometric="minisblack")
    daemon.submit("phantom", shape=VOLUME, output="read")  # which holds the reader back
    reader = daemon.submit("copy", input={"file": str(folder / "links")}, output="read")
    output = {"file": str(folder / "frame.tif"), "overwrite": True}
    writer = daemon.submit("copy", input=np.full((6, 7), 2, "f4"), output=output)
    assert_waits(daemon, writer)
    daemon.cancel(busy)
    assert daemon.job(writer, 600)["state"] == "done"
    assert (tifffile.imread(folder / "frame.tif") == 2).all()
    if exists:
        assert (daemon.download("read") == 1).all()
    else:
        assert daemon.job(reader)["error"]["code"] == "no_such_file"


@pytest.mark.parametrize("series", ["unequal links", "run [1]/*.tif"])
def test_a_series_that_an_earlier_job_completes_is_waited_for(daemon, folder, busy, series):
    frames = folder / series.split("/")[0]
    frames.mkdir()
    tifffile.imwrite(frames / "1.tif", np.full((6, 7), 1, "f4"))
    second = frames / "2.tif"
    if series == "unequal links":
        second = folder / "frame.tif"
        tifffile.imwrite(second, np.zeros((3, 3), "f4"))
        (frames / "2.tif").symlink_to(second)
    output = {"file": str(second), "overwrite": True}
    daemon.submit("copy", input=np.full((6, 7), 2, "f4"), output=output)
    reader = daemon.submit("copy", input={"file": f"{folder}/{series}"}, output="read")
    assert_waits(daemon, reader)
    daemon.cancel(busy)
    assert daemon.job(reader, 600)["state"] == "done"
    assert daemon.download("read")[:, 0, 0].tolist() == [1, 2]


def test_a_mistake_is_reported_at_once(daemon, busy, refused):
    refused(daemon.attempt("fbp", input=SCAN, rows="50:"), 422, "invalid_value", "rows")
    assert daemon.job(busy)["state"] == "running"


@pytest.mark.parametrize("first", ["brief", "long"])
def test_each_can_be_cancelled_while_the_other_goes_on(daemon, busy, first):
    endless = {"iterations": 100_000, "tolerance": 0, "size": 2048}
    jobs = {"long": busy, "brief": daemon.submit("sirt", input=SCAN, rows=20, **endless)}
    while daemon.job(jobs["brief"], 0.02)["progress"] == 0:
        assert daemon.job(busy)["state"] == "running"
    assert daemon.cancel(jobs.pop(first))["state"] == "cancelled"
    (other,) = jobs.values()
    assert daemon.job(other, 0.1)["state"] in ("queued", "running")
    assert daemon.cancel(other)["state"] == "cancelled"


def test_without_room_it_waits_and_takes_nothing_from_the_long_job(tmp_path):
    with Daemon(tmp_path, "--host-memory=1M") as daemon:
        busy = start_long_job(daemon, {"file": "long.h5"})
        job = daemon.submit("phantom", shape=[600, 600])
        assert_waits(daemon, job)
        assert daemon.cancel(busy)["state"] == "cancelled"
        assert daemon.job(job, 600)["state"] == "done"
