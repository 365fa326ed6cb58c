"""tomo with several inputs, --like, --skip-done and --summary."""

import csv
import json
import os
import shutil
import signal

import numpy as np
import pytest

from tests.support.tomo import Tomo, eventually

CENTERS = {"a": 25.5, "=b": 21.0, "007": 23.5}
SCANS = [f"{name}.h5" for name in CENTERS]


@pytest.fixture
def tomo(daemon, folder):
    for name, center in CENTERS.items():
        output = {"file": str(folder / f"{name}.h5")}
        daemon.run("simulate_scan", shape=[60, 4, 48], center=center, output=output)
    return Tomo(folder, TOMOD_URL=daemon.url)


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def run_batch(tomo, *words):
    result = tomo.attempt(*words, "--json")
    return result.returncode, json.loads(result.stdout)["scans"]


def test_a_bad_scan_is_reported_and_the_rest_go_on(tomo):
    (tomo.folder / "bad.h5").write_text("no scan")
    words = ["fbp", "bad.h5", *SCANS, "-o", "rec/{name}.h5", "--stripes", "sort"]
    words += ["--beam_hardening", "1,0.01"]
    result = Tomo(tomo.folder).attempt(*words, "--summary", "night.csv")
    assert result.returncode == 4 and "1 of 4 scans is not done" in result.stderr
    bad, *rows = rows_of(tomo.folder / "night.csv")
    assert bad["state"] == "failed" and bad["error"] in result.stdout
    assert [row["name"] for row in rows] == ["a", "'=b", "'007"]
    for row, center in zip(rows, CENTERS.values(), strict=True):
        assert float(row["center"]) == pytest.approx(center, abs=0.3)
        assert row["confidence"] in result.stdout and "stripes sort" in row["corrections"]
        assert "beam_hardening" in row["corrections"]
    assert sorted(os.listdir(tomo.folder / "rec")) == sorted(SCANS)
    assert tomo.attempt(*words, "--summary", "night.csv").returncode == 5
    assert (
        tomo.attempt(*words[:2], *words[3:], "--summary", "night.csv", "--skip-done").stdout == ""
    )
    assert len(rows_of(tomo.folder / "night.csv")) == 4


def test_mistakes_are_refused_before_any_work(daemon, tomo):
    (tomo.folder / "notes.csv").write_text("sample,owner\n")
    jobs = daemon.get("/v1/jobs?last=0")["jobs"]
    for words, status, said in [
        ("a.h5 007.h5 -o v.h5", 2, "{name}"),
        ("a.h5 day/a.nxs -o r/{name}.h5", 2, "/r/a.h5"),
        ("x/t_*.tif y/t_*.tif -o r/{name}.h5", 2, "{folder}"),
        ("a.h5 a_r.h5 -o {name}_r.h5 --overwrite", 2, "both an input"),
        ("a.h5 -o {name}.npy --skip-done", 2, ".npy"),
        ("a.h5 -o v.h5 --summary notes.csv --overwrite", 5, "no summary"),
        ("a.h5 -o v.h5 --summary s.csv --detach", 2, "--detach"),
        ("a.h5 007.h5 -o r/{name}.h5 --slurm 2", 2, "--slurm"),
    ]:
        result = tomo.attempt("fbp", *words.split())
        assert result.returncode == status and said in result.stderr, (words, result.stderr)
    assert daemon.get("/v1/jobs?last=0")["jobs"] == jobs


@pytest.mark.parametrize("old", ["old.h5", "old.tif", "old/"])
def test_like_takes_the_settings_and_nothing_of_the_old_scan(tomo, old):
    tuned = ["--filter", "hann", "--cutoff", 0.8, "--pixel_size_um", 2, "--dtype", "uint16"]
    white = ["--flats.dataset", "/exchange/data_white"]
    tomo.text("fbp", "a.h5", "-o", old, *tuned, "--center", 25.5, "--flats", "a.h5", *white)
    result = tomo.attempt("fbp", "=b.h5", "-o", "new.h5", "--like", old, "--cutoff", 1, "--json")
    assert "--filter hann" in result.stderr and "--center 25.5 of" in result.stderr
    scan = str(tomo.folder / "=b.h5")
    assert json.loads(result.stdout)["request"] == {
        "input": {"file": scan},
        "output": {"file": str(tomo.folder / "new.h5"), "dtype": "uint16"},
        "flats": {"file": scan, "dataset": "/exchange/data_white"},
        "filter": "hann",
        "cutoff": 1,
        "pixel_size_um": 2,
    }


def test_like_asks_about_what_it_cannot_judge(tomo):
    tomo.text("fbp", "a.h5", "-o", "old.h5", "--flats", "007.h5")
    words = ["fbp", "=b.h5", "-o", "new.npy", "--like", "old.h5"]
    assert "--flats null" in tomo.attempt(*words).stderr
    assert tomo.json(*words, "--flats", "null")["params"]["flats"]["file"].endswith("=b.h5")
    assert "keeps no request" in tomo.attempt(*words[:-1], "new.npy").stderr
    assert "made by fbp" in tomo.attempt("median", *words[1:]).stderr


def test_only_a_whole_and_current_output_of_the_same_request_is_done(tomo):
    names = ["same", "other", "partial", "rescanned", "foreign"]
    for name in names:
        shutil.copy(tomo.folder / "a.h5", tomo.folder / f"{name}.h5")
    words = ["fbp", *(f"{name}.h5" for name in names), "-o", "rec/{name}/", "--skip-done"]
    _, first = run_batch(tomo, *words)
    tomo.text("fbp", "other.h5", "-o", "rec/other/", "--filter", "hann", "--overwrite")
    (tomo.folder / "rec/partial/slice_00003.tif").unlink()
    shutil.copy(tomo.folder / "007.h5", tomo.folder / "rescanned.h5")
    shutil.copytree(tomo.folder / "rec/same", tomo.folder / "rec/foreign", dirs_exist_ok=True)

    status, scans = run_batch(tomo, *words)
    assert status == 5 and [scan["state"] for scan in scans] == ["skipped"] + ["failed"] * 4
    assert scans[0]["result"]["center"] == first[0]["result"]["center"]
    for scan, said in zip(scans[1:], ['"filter"', "shape", "changed", '"input"'], strict=True):
        assert said in scan["error"]["message"]
    status, scans = run_batch(tomo, *words, "--overwrite")
    assert status == 0 and [scan["state"] for scan in scans] == ["skipped"] + ["done"] * 4


def test_an_interrupt_cancels_all_jobs_and_leaves_a_whole_summary(daemon, tomo):
    np.save(tomo.folder / "last.npy", np.ones((8, 8), "f4"))
    endless = ["--iterations", 100000, "--tolerance", 0, "--size", 200]
    words = ["sirt", *SCANS, "last.npy", "-o", "rec/{name}.h5", *endless, "--summary", "s.csv"]

    def running():
        return [job for job in daemon.get("/v1/jobs?last=0")["jobs"] if job["state"] == "running"]

    with tomo.start(*words) as process:
        try:
            eventually(lambda: len(running()) == 3)
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    states = [row["state"] for row in rows_of(tomo.folder / "s.csv")]
    assert states == ["cancelled"] * 3 + ["not started"] and not running()
