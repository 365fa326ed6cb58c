"""Jobs share the device, and no result shows that they did."""

import h5py
import numpy as np
import pytest
import tifffile

from tests.support.daemon import Daemon
from tests.support.jobs import VOLUME, start_long_job
from tests.support.maths import relative_error
from tests.support.tomo import eventually

SCAN = {"file": "shared_scan.h5"}
ENDLESS = {
    "input": SCAN,
    "rows": 20,
    "center": 47,
    "iterations": 100_000,
    "tolerance": 0,
    "size": 1024,
}


@pytest.fixture(scope="module", autouse=True)
def scan(daemon):
    daemon.run("simulate_scan", shape=[90, 40, 96], noise=0.01, output=SCAN)


@pytest.fixture
def busy(daemon):
    """A long job, which is to write the array "held"."""
    job = start_long_job(daemon, "held")
    yield job
    daemon.cancel(job)


def submit_held(daemon, values, output):
    """A job that writes the values only after the long job has ended."""
    daemon.submit("copy", input=values, output="held")
    return daemon.submit("copy", input="held", output=output)


def assert_waits(daemon, job):
    """A later job gets by, so this one has had its chance."""
    daemon.run("phantom", shape=[2, 2], output="later")
    assert daemon.job(job, 0.1)["state"] == "queued"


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


@pytest.mark.slow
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


def test_endless_jobs_all_advance_and_keep_no_other_waiting(daemon, folder):
    outputs = [{"file": str(folder / f"{i}.h5")} for i in range(6)]
    endless = [daemon.submit("sirt", output=output, **ENDLESS) for output in outputs]
    for _ in range(2):
        before = [daemon.job(job)["progress"] for job in endless[:4]]
        for job, known in zip(endless[:4], before, strict=True):
            eventually(lambda job=job, known=known: daemon.job(job)["progress"] > known)
        daemon.run("fbp", input=SCAN, output={"file": str(folder / "v.h5"), "overwrite": True})
        daemon.run("system_matrix", size=4, angles=[0])
    assert [daemon.job(job)["state"] for job in endless] == ["running"] * 4 + ["queued"] * 2
    daemon.cancel(endless[0])
    eventually(lambda: daemon.job(endless[4])["progress"] > 0)
    assert {daemon.cancel(job)["state"] for job in endless[::-1]} == {"cancelled"}
    assert [path.name for path in folder.iterdir()] == ["v.h5"]


@pytest.mark.parametrize("memory", ["2M", "5M"])
def test_jobs_that_do_not_fit_together_all_succeed(daemon, memory):
    solving = {"input": SCAN, "center": 47, "iterations": 4, "tolerance": 0}
    requests = [("tv", {"lambda_": 0.1}), ("fbp", None), ("sirt", {}), ("cgls", {})] * 2
    with Daemon(daemon.root, f"--device-memory={memory}") as tight:

        def submit(index):
            op, more = requests[index]
            given = {"input": SCAN} if more is None else solving | more
            return tight.submit(op, output=f"out{index}", **given)

        def outcome(index, job):
            assert tight.job(job, 600)["state"] == "done", tight.job(job)["error"]
            return tight.download(f"out{index}")

        alone = [outcome(index, submit(index)) for index in range(4)]
        for index, job in enumerate([submit(index) for index in range(8)]):
            assert relative_error(outcome(index, job), alone[index % 4]) < 1e-3


def test_names_mean_what_they_would_in_order(daemon, busy):
    submit_held(daemon, np.ones(VOLUME), "made")
    reader = daemon.submit("copy", input={"array": "made", "select": "2"}, output="read")
    rewriter = daemon.submit("phantom", shape=[3, 3], output="made")
    assert_waits(daemon, reader)
    assert_waits(daemon, rewriter)
    daemon.cancel(busy)
    assert [daemon.job(job, 600)["state"] for job in (reader, rewriter)] == ["done", "done"]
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
    busy = start_long_job(daemon, "held")
    submit_held(daemon, np.ones(VOLUME, "f4"), output)
    path = {"name": name, "glob": "ma*.tif", "folder": "made"}.get(way, f"{way}.h5")
    reader = daemon.submit("copy", input={"file": f"{folder}/{path}", "select": "0"}, output="read")
    assert_waits(daemon, reader)
    daemon.cancel(busy)
    assert daemon.job(reader, 600)["state"] == "done"
    assert (daemon.download("read") == 1).all()


@pytest.mark.parametrize("exists", [False, True])
def test_a_writer_does_not_pass_a_job_that_reads_through_links(daemon, folder, busy, exists):
    (folder / "links").mkdir()
    (folder / "links/1.tif").symlink_to("../frame.tif")
    if exists:
        tifffile.imwrite(folder / "frame.tif", np.full(VOLUME, 1, "f4"), photometric="minisblack")
    submit_held(daemon, np.ones(1), "read")  # which holds the reader back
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
    submit_held(daemon, np.full((6, 7), 2, "f4"), output)
    reader = daemon.submit("copy", input={"file": f"{folder}/{series}"}, output="read")
    assert_waits(daemon, reader)
    daemon.cancel(busy)
    assert daemon.job(reader, 600)["state"] == "done"
    assert daemon.download("read")[:, 0, 0].tolist() == [1, 2]


def test_a_mistake_is_reported_at_once(daemon, folder, refused):
    busy = start_long_job(daemon, {"file": str(folder / "long.h5")})
    (folder / "cut.h5").write_bytes((daemon.root / SCAN["file"]).read_bytes()[:999])
    for name, status in (("cut.h5", 422), ("absent.h5", 404)):
        assert daemon.attempt("fbp", input={"file": str(folder / name)}, wait=60).status == status
    refused(daemon.attempt("fbp", input=SCAN, rows="50:"), 422, "invalid_value", "rows")
    refused(daemon.attempt("phantom", shape=[9000] * 3), 507, "out_of_memory", None)
    assert daemon.cancel(busy)["state"] == "cancelled"


@pytest.mark.parametrize("first", ["junior", "senior"])
def test_each_can_be_cancelled_while_the_other_goes_on(daemon, busy, first):
    jobs = {"senior": busy, "junior": daemon.submit("sirt", **ENDLESS)}
    while daemon.job(jobs["junior"], 0.02)["progress"] == 0:
        assert daemon.job(busy)["state"] == "running"
    assert daemon.cancel(jobs.pop(first))["state"] == "cancelled"
    (other,) = jobs.values()
    assert daemon.job(other, 0.1)["state"] == "running"
    assert daemon.cancel(other)["state"] == "cancelled"


def test_without_room_it_waits_and_takes_nothing_from_the_long_job(tmp_path):
    with Daemon(tmp_path, "--host-memory=1M") as daemon:
        busy = start_long_job(daemon, {"file": "long.h5"})
        job = daemon.submit("phantom", shape=[600, 600])
        eventually(lambda: "waits for memory" in daemon.log())
        assert_waits(daemon, job)
        assert daemon.cancel(busy)["state"] == "cancelled"
        assert daemon.job(job, 600)["state"] == "done"
