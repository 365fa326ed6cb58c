"""tomo --slurm against one plain run."""

import json
import os
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest

from tests.cluster.conftest import output_of
from tests.support.maths import relative_error
from tests.support.tomo import eventually

PAGANIN = ["--paganin", '{"delta_beta": 300, "energy_kev": 20, "distance_mm": 100}']


def compare(tomo, op, *words, parts=3):
    single = tomo.json(op, "scan.h5", "-o", "single.h5", *words)
    joined = tomo.json(op, "scan.h5", "-o", "joined.h5", *words, "--slurm", parts)
    assert joined["result"]["center"] == single["result"]["center"]
    assert joined["result"]["shape"] == single["result"]["shape"]
    return single, joined, relative_error(tomo.volume("joined.h5"), tomo.volume("single.h5"))


def test_three_parts_equal_one_run_under_any_name(tomo):
    name = "$(touch pwned); `touch pwned` 'é' \"%j %b\" *"
    (tomo.folder / name).mkdir()
    (tomo.folder / "scan.h5").rename(tomo.folder / name / f"{name}.h5")
    scan, volume = f"{name}/{name}.h5", f"{name}/of {name}.h5"
    tomo.text("fbp", scan, "-o", "single.h5")
    job = tomo.json("fbp", scan, "-o", volume, "--slurm", 3, "--", "-p", "other", "--time=7")
    assert relative_error(tomo.volume(volume), tomo.volume("single.h5")) < 1e-6
    assert not list(tomo.folder.rglob("pwned")) and job["warnings"] == []
    assert (Path(job["result"]["parts"]) / "part_2.log").exists()
    seen = output_of("squeue", "--states=all", "--noheader", "--format=%P %l").splitlines()
    assert seen.count("other 7:00") == 5

    (tomo.folder / name).rename(tomo.folder / "moved")
    volume = f"moved/of {name}.h5"
    with h5py.File(tomo.folder / volume) as file:
        assert file["entry/data/data"].is_virtual
        request = json.loads(file["entry/process/request"][()])
        assert set(request) == {"input", "output"} and request["input"]["file"].endswith(scan)
        assert json.loads(file["entry/part_process/parameters"][()])["center"] == pytest.approx(
            41.3, abs=0.2
        )
    tomo.text("copy", volume, "-o", "copy.h5")
    np.testing.assert_array_equal(tomo.volume("copy.h5"), tomo.volume(volume))


def test_paganin_leaves_no_seam(tomo):
    words = [*PAGANIN, "--pixel_size_um", 2, "--binning", 2, "--rows", "1:", "--zingers"]
    assert compare(tomo, "fbp", *words)[2] < 1e-4


def test_lambda_and_range_are_settled_once(tomo):
    words = ["--rows", "8:34", "--couple_slices", "--dtype", "uint16", "--compression", "gzip"]
    single, joined, error = compare(tomo, "tv", *words)
    assert joined["result"]["lambda"] == single["result"]["lambda"]
    assert joined["result"]["range"] == pytest.approx(single["result"]["range"], rel=1e-2)
    assert error < 5e-3
    with h5py.File(tomo.folder / "joined.h5") as file:
        assert list(file["entry/data/data"].attrs["range"]) == joined["result"]["range"]


def test_a_sampled_range_that_clips_says_so(tomo):
    with h5py.File(tomo.folder / "scan.h5", "r+") as file:
        file["exchange/data"][:, 20, 38:45] //= 8  # the sample takes the odd rows
    job = tomo.json("fbp", "scan.h5", "-o", "v.h5", "--dtype", "uint8", "--slurm", 2)
    assert job["result"]["clipped"] and any("--range" in each for each in job["warnings"])
    with h5py.File(job["result"]["output"]["file"]) as file:
        assert json.loads(file["entry/process/warnings"][()]) == job["warnings"]


def test_more_parts_than_slices(tomo):
    assert compare(tomo, "cgls", "--rows", "20:22", "--iterations", 3)[2] < 1e-4


def slow_job(tomo):
    words = ["sirt", "scan.h5", "--iterations", 1500, "--tolerance", 0, "--rows", "10:34"]
    return words, [*words, "-o", "joined.h5", "--slurm", 3]


def test_a_killed_part_alone_is_redone(tomo):
    words, command = slow_job(tomo)
    with tomo.start(*command) as first:
        marker = eventually(lambda: next(tomo.folder.glob("*.parts-*/part_1.log"), None))
        array = output_of("squeue", "--noheader", "--states=running", "--format=%F").split()[-1]
        output_of("scancel", "--full", "--signal=KILL", f"{array}_1")
        messages = first.communicate(timeout=300)[1]
    assert first.returncode == 1 and "1 of 3 parts are missing (1)" in messages
    assert not (tomo.folder / "joined.h5").exists()
    kept = [marker.with_name(f"part_{part}.h5") for part in (0, 2)]
    before = [path.stat().st_mtime_ns for path in kept]

    tomo.text(*command)
    assert [path.stat().st_mtime_ns for path in kept] == before
    tomo.text(*words, "-o", "single.h5")
    assert relative_error(tomo.volume("joined.h5"), tomo.volume("single.h5")) < 1e-4


def test_a_second_tomo_follows_the_same_jobs_and_an_interrupt_cancels_them(tomo):
    command = ["fbp", "scan.h5", "-o", "v.h5", "--slurm", 2]
    held = ["--", "--hold"]
    first = tomo.text(*command, "--detach", *held)
    assert tomo.text(*command, "--detach", *held) == first
    assert len(output_of("squeue", "--noheader").splitlines()) == 3
    with tomo.start(*command, *held) as follower:
        wchan = Path(f"/proc/{follower.pid}/wchan")
        eventually(lambda: "sleep" in wchan.read_text())
        follower.send_signal(signal.SIGINT)
        assert follower.wait(60) == 130
    eventually(lambda: not output_of("squeue", "--noheader"))


def test_damaged_parts_are_redone_and_those_of_a_changed_scan_refused(tomo):
    command = ["fbp", "scan.h5", "-o", "v.h5", "--slurm", 2]
    parts = Path(tomo.json(*command)["result"]["parts"])
    whole = tomo.volume("v.h5")
    os.truncate(parts / "part_1.h5", 5000)
    tomo.text(*command)
    np.testing.assert_array_equal(tomo.volume("v.h5"), whole)

    assert tomo.attempt(*command, "--filter", "hann").returncode == 5
    os.utime(tomo.folder / "scan.h5", (1, 1))
    changed = tomo.attempt(*command, "--overwrite")
    assert changed.returncode == 4 and "input has changed" in changed.stderr


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["absent.h5"], 3, "absent.h5"),
        (["scan.h5", "--", "--partition=absent"], 1, "invalid partition"),
        (["scan.h5", "--", "--array=1-3"], 2, "--array"),
    ],
)
def test_failures_name_their_cause(tomo, words, status, said):
    result = tomo.attempt("fbp", "-o", "v.h5", "--slurm", 2, *words)
    assert result.returncode == status and said in result.stderr
    assert not output_of("squeue", "--noheader")
