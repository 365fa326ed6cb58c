"""With a state-dir, jobs outlast the daemon."""

import os
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import numpy as np
import pytest

from tests.support.daemon import BINARY, Daemon
from tests.support.faults import IS_LOST, FaultyDaemon
from tests.support.jobs import start_long_job
from tests.support.tomo import eventually


@pytest.fixture
def root(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


@pytest.fixture
def start(root):
    return lambda *flags: Daemon(root, f"--state-dir={root.parent / 'state'}", *flags)


def change_journal(root, sql):
    with closing(sqlite3.connect(root.parent / "state/journal.sqlite")) as journal, journal:
        return journal.execute(sql).fetchall()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_what_becomes_of_each_job(root, start, number):
    np.save(root / "in.npy", np.arange(6.0))
    source = {"file": "in.npy"}
    with start() as daemon:
        ended = [
            daemon.run("stats", input=source),
            daemon.attempt("copy", input={"file": "x"}).json,
        ]
        running = start_long_job(daemon, "held")
        ended += [daemon.cancel(daemon.submit("copy", input="held"))]
        daemon.submit("evaluate", input=source, expression="x + 1", output="held")
        chained = daemon.submit("copy", input="held", output={"file": "out.npy"})
        lost = [daemon.submit("copy", input=np.ones(3), output="held")]
        lost += [daemon.submit("copy", input="held", output={"file": "never.npy"})]
        daemon.stop(number)
    with start() as daemon:
        assert [daemon.job(job["id"]) for job in ended] == ended
        for job in lost:
            assert "was lost when the daemon restarted" in daemon.job(job)["error"]["message"]
        eventually(lambda: daemon.job(running)["progress"] > 0)
        daemon.cancel(running)
        assert daemon.job(chained, 600)["state"] == "done"
    np.testing.assert_array_equal(np.load(root / "out.npy"), np.arange(1, 7))
    assert sorted(os.listdir(root)) == ["in.npy", "long.npy", "out.npy"]


def test_a_job_that_ran_in_two_crashes_fails_and_stops_do_not_count(root, start):
    (root / "a/b/c/d/e/f/g").mkdir(parents=True)
    with start() as daemon:
        jobs = [start_long_job(daemon, {"file": f"a/b/c/d/e/f/g/{i}.h5"}) for i in range(2)]
        daemon.stop(signal.SIGKILL)
    for number in (signal.SIGTERM, signal.SIGKILL):
        with start() as daemon:
            eventually(lambda: daemon.job(jobs[0])["progress"] > 0)
            assert daemon.job(jobs[1], 0.2)["state"] == "queued"  # so that it is not blamed
            daemon.stop(number)
    with start() as daemon:
        assert daemon.job(jobs[0])["error"]["code"] == "crashed"
        assert daemon.cancel(jobs[1])["state"] == "cancelled"
    assert os.listdir(root / "a/b/c/d/e/f/g") == []


def test_a_lost_device_leaves_its_jobs_to_the_next_daemon(root, start):
    with FaultyDaemon(root, f"--state-dir={root.parent / 'state'}") as daemon:
        running = start_long_job(daemon, "held")
        waiting = daemon.submit("phantom", output="held")
        daemon.faults[IS_LOST] = 1
        assert daemon.job(waiting, 600)["state"] == "queued"
        assert daemon.process.wait(120) == 1
    assert change_journal(root, "SELECT is_running FROM jobs ORDER BY id") == [(1,), (0,)]
    with start() as daemon:
        daemon.cancel(running)
        assert daemon.job(waiting, 600)["state"] == "done"


@pytest.mark.parametrize("name", ["out.npy", "out/"])
@pytest.mark.parametrize("is_its_own", [True, False])
def test_a_job_replaces_only_the_file_that_it_had_put_in_place(root, start, name, is_its_own):
    """A trigger keeps the journal as a kill just after the file's renaming would leave it."""
    start().stop()
    change_journal(
        root, "CREATE TRIGGER lose BEFORE UPDATE OF record ON jobs BEGIN SELECT RAISE(IGNORE); END"
    )
    with start() as daemon:
        job = daemon.run("phantom", shape=[2, 3, 4], output={"file": name})["id"]
    change_journal(root, "DROP TRIGGER lose")
    made = min(path for path in root.rglob("*") if path.is_file())
    if not is_its_own:
        made.write_bytes(made.read_bytes() + b" ")
    before = made.stat().st_size
    with start() as daemon:
        error = daemon.job(job, 600).get("error")
    assert (error and error["code"]) == (None if is_its_own else "would_overwrite")
    assert made.stat().st_size == before


def test_a_job_does_not_follow_its_paths_to_other_files(root, start):
    with start() as daemon:
        job = start_long_job(daemon, {"file": "out.h5"})
    (root / "other").mkdir()
    with Daemon(root / "other", f"--state-dir={root.parent / 'state'}") as daemon:
        assert "lead to other files" in daemon.job(job)["error"]["message"]


def test_the_journal_is_private_and_bounded(root, start):
    with start("--max-history=3") as daemon:
        jobs = [daemon.run("phantom", shape=[2, 2], output="a")["id"] for _ in range(30)]
    assert change_journal(root, "SELECT count(*) FROM jobs") == [(4,)]
    assert (root.parent / "state/journal.sqlite").stat().st_mode & 0o077 == 0
    with start("--max-history=3") as daemon:
        assert [job["id"] for job in daemon.get("/v1/jobs")["jobs"]] == jobs[-3:]


def test_a_journal_that_cannot_be_used_stops_the_start_and_is_kept(root, start):
    def complaint():
        flags = [
            "--listen=127.0.0.1:0",
            f"--data-root={root}",
            f"--state-dir={root.parent / 'state'}",
        ]
        ran = subprocess.run([BINARY, *flags], capture_output=True, text=True, timeout=60)
        assert ran.returncode == 1
        return ran.stderr

    with start():
        assert "Another daemon" in complaint()
    change_journal(root, "PRAGMA user_version = 2")
    assert "version 2" in complaint()
    path = root.parent / "state/journal.sqlite"
    path.write_text("no database" * 99)
    assert "Move it away" in complaint()
    assert path.read_text() == "no database" * 99
    path.chmod(0o666)
    assert "Other users" in complaint()


@pytest.mark.parametrize("kills", [5, pytest.param(200, marks=pytest.mark.slow)])
def test_kills_at_random_moments_lose_nothing(root, start, rng, kills):
    values = rng.random((24, 128, 128), "f4")
    np.save(root / "0.npy", values)
    steps = [
        ("0.npy", "1.h5"),
        ("1.h5", "2/"),
        ("0.npy", "3.tif"),
        ("2/", "4.npy"),
        ("3.tif", "5/"),
    ]

    def submit_all(daemon):
        return [daemon.submit("copy", input={"file": a}, output={"file": b}) for a, b in steps]

    def check_and_clear(daemon, jobs):
        assert [daemon.job(job, 600).get("error") for job in jobs] == [None] * len(jobs)
        assert sorted(os.listdir(root)) == ["0.npy", "1.h5", "2", "3.tif", "4.npy", "5"]
        for _, name in steps:
            np.testing.assert_array_equal(daemon.compute("copy", input={"file": name}), values)
        assert len(os.listdir(root / "2")) == len(os.listdir(root / "5")) == len(values)
        subprocess.run(["rm", "-r", *(name for _, name in steps)], cwd=root, check=True)

    daemon, interrupted = start(), 0
    try:
        jobs = submit_all(daemon)
        span = daemon.job(jobs[3], 600)["timing"]["total_s"]
        check_and_clear(daemon, jobs)
        for _ in range(kills):
            jobs = submit_all(daemon)
            time.sleep(rng.uniform(0, span))
            daemon.stop(signal.SIGKILL)
            daemon = start()
            check_and_clear(daemon, jobs)
            interrupted += " copy done" in daemon.log() and any(job in daemon.log() for job in jobs)
    finally:
        daemon.stop()
    print(f"{interrupted} of {kills} kills interrupted a job")
