"""A daemon that is killed, a disk that fills, and inputs that go away."""

import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile

from tests.support.daemon import Daemon
from tests.support.jobs import start_long_job
from tests.support.tomo import Tomo, eventually

SHAPE = (48, 256, 256)
OUTPUTS = [
    {"file": "out.h5"},
    {"file": "out.h5", "compression": "gzip"},
    {"file": "out.npy"},
    {"file": "out.tif"},
    {"file": "out/"},
]


def name_of(output):
    return "-".join(output.values())


def load(path):
    if path.is_dir():
        return np.stack([tifffile.imread(frame) for frame in sorted(path.glob("*.tif"))])
    if path.suffix == ".h5":
        with h5py.File(path) as file:
            return file["entry/data/data"][()]
    return np.load(path) if path.suffix == ".npy" else tifffile.imread(path)


def hidden(folder):
    return sorted(path.name for path in folder.rglob(".*"))


@pytest.mark.parametrize("output", OUTPUTS, ids=name_of)
def test_a_kill_at_any_moment_leaves_the_old_file_or_the_new(tmp_path, rng, output):
    versions = rng.random((2, *SHAPE), "f4")
    np.save(tmp_path / "in.npy", versions)
    target, ids, present, leftovers = tmp_path / output["file"], [], 0, 0

    def order(version):
        source = {"file": "in.npy", "select": str(version)}
        return {"input": source, "output": output | {"overwrite": True}}

    with Daemon(tmp_path) as daemon:
        seconds = [daemon.run("copy", **order(0))["timing"]["write_s"] for _ in range(2)][1]
    for share in np.linspace(0, 1.3, 7):
        with Daemon(tmp_path) as daemon:
            assert hidden(tmp_path) == []
            job = daemon.submit("copy", **order(1 - present))
            while not hidden(tmp_path) and daemon.job(job)["progress"] < 1:
                pass
            time.sleep(share * seconds)
            daemon.stop(signal.SIGKILL)
        ids.append(job)
        leftovers += len(hidden(tmp_path))
        if any(not name.endswith(".partial") for name in hidden(tmp_path)):
            Daemon(tmp_path).stop()  # It finishes the exchange of a folder's slices.
        found = load(target)
        (present,) = (i for i in range(2) if np.array_equal(found, versions[i]))
    with Daemon(tmp_path) as daemon:
        ids.append(daemon.run("copy", **order(1 - present))["id"])
    np.testing.assert_array_equal(load(target), versions[1 - present])
    assert leftovers > 0
    assert hidden(tmp_path) == []
    assert len({job[10:] for job in ids}) == len(ids)  # whatever the clock says in the first ten


def test_only_what_no_one_is_writing_is_cleared(tmp_path):
    (deep := tmp_path / "a/b/c").mkdir(parents=True)
    with Daemon(tmp_path) as live, Daemon(tmp_path) as doomed, Daemon(tmp_path) as idle:
        job = start_long_job(live, {"file": "a/b/c/live.h5"})
        kept = hidden(deep)
        start_long_job(doomed, {"file": "a/b/c/doomed/"})
        doomed.stop(signal.SIGKILL)
        assert not (deep / "doomed").exists()
        strangers = [f".tomod-{'1' * 24}.partial", ".tomod-notes.partial", ".tomod-1.txt"]
        stale = [f".tomod-{'2' * 24}.partial", f".tomod-{'3' * 16}.partial"]
        for name in strangers + stale:
            (deep / name).write_text("from another machine")
        for name in strangers[1:] + stale:
            os.utime(deep / name, (0, 0))
        assert len(hidden(deep)) == 7
        idle.run("phantom", output={"file": "a/b/c/slice.npy"})
        assert hidden(deep) == sorted(kept + strangers)
        with Daemon(tmp_path):
            assert hidden(deep) == sorted(kept + strangers)
        assert live.job(job)["state"] == "running"
        live.stop(signal.SIGKILL)
    with Daemon(tmp_path):
        assert hidden(deep) == sorted(strangers)


def test_tomo_clears_leftovers_too(daemon, tmp_path):
    with Daemon(tmp_path) as doomed:
        start_long_job(doomed, {"file": "doomed.h5"})
        doomed.stop(signal.SIGKILL)
    assert hidden(tmp_path) != []
    daemon.upload("fetched", np.ones(3))
    Tomo(tmp_path, TOMOD_URL=daemon.url).text("get", "fetched", "-o", "fetched.npy")
    assert (hidden(tmp_path), np.load(tmp_path / "fetched.npy").sum()) == ([], 3)


@pytest.mark.parametrize("phase", ["clearing", "filling"])
def test_an_interrupted_exchange_of_slices_is_refused_and_then_finished(tmp_path, refused, phase):
    """The folders are laid out as a kill would leave them."""
    with Daemon(tmp_path) as daemon:
        daemon.run("copy", input=np.zeros((5, 2, 2)), output={"file": "out/"})
        daemon.run("copy", input=np.arange(12).reshape(3, 2, 2), output={"file": "new/"})
        staged = (tmp_path / "new").rename(tmp_path / f"out/.tomod-{'1' * 24}.{phase}")
        for old in sorted(tmp_path.glob("out/slice_*"))[: 2 if phase == "clearing" else 5]:
            old.rename(staged / f"old_{old.name}")
        if phase == "filling":
            (staged / "slice_00001.tif").rename(tmp_path / "out/slice_00001.tif")
        reply = daemon.attempt("copy", input={"file": "out"})
        refused(reply, 422, "unreadable_file", "input", "some are missing")
        os.utime(staged, (0, 0))
    Daemon(tmp_path).stop()
    assert (load(tmp_path / "out").ravel().tolist(), hidden(tmp_path)) == (list(range(12)), [])


def on_small_disk(folder, mebibytes=3):
    """A command under which the folder is a small file system, if one can be had."""
    script = f'mount -t tmpfs -o size={mebibytes}m small "$0" && exec "$@"'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, str(folder)]
    if subprocess.run([*command, "true"], capture_output=True).returncode != 0:
        pytest.skip("NO MOUNT NAMESPACES here, for a disk that really fills")
    return command


@pytest.fixture(scope="module", params=["disk", "quota"])
def cramped(request, tmp_path_factory):
    """A daemon that can write little, and its root as it sees it."""
    root = tmp_path_factory.mktemp("root")
    is_disk = request.param == "disk"
    under = on_small_disk(root) if is_disk else ["prlimit", f"--fsize={3 << 20}"]
    with Daemon(root, under=under) as daemon:
        yield daemon, Path(f"/proc/{daemon.process.pid}/root{root}")


@pytest.mark.parametrize(
    "output", [*OUTPUTS, {"file": "z.tif", "compression": "gzip"}], ids=name_of
)
def test_a_full_disk(cramped, rng, output, refused):
    daemon, root = cramped
    output = output | {"overwrite": True}
    small = rng.random((2, 9, 9), "f4")
    daemon.upload("large", rng.random((2, 1100, 1100), "f4"))
    daemon.run("copy", input=small, output=output)
    before = daemon.memory_used(), daemon.descriptors()
    refused(daemon.attempt("copy", input="large", output=output), 507, "disk_full", "output")
    assert (daemon.memory_used(), daemon.descriptors(), hidden(root)) == (*before, [])
    np.testing.assert_array_equal(daemon.compute("copy", input={"file": output["file"]}), small)
    daemon.run("copy", input=-small, output=output)
    np.testing.assert_array_equal(daemon.compute("copy", input={"file": output["file"]}), -small)


def test_a_job_gets_the_room_of_the_last_ones_scratch_file(tmp_path):
    """A large one is freed while the next job starts."""
    (scratch := tmp_path / "scratch").mkdir()
    with h5py.File(tmp_path / "scan.h5", "w") as file:
        ones = np.ones((256, 512, 512), "u2")
        file.create_dataset("data", data=ones, chunks=(1, 512, 512), compression="lzf")
    flags = "--device-memory=16M", "--host-memory=16M", f"--scratch-dir={scratch}"
    with Daemon(tmp_path, *flags, under=on_small_disk(scratch, 140)) as daemon:
        for submitted in [daemon.submit("stats", input={"file": "scan.h5"}) for _ in range(4)]:
            job = daemon.job(submitted, 600)
            assert (job["warnings"], job["result"]["mean"]) == ([], 1)
        disk = f"/proc/{daemon.process.pid}/root{scratch}"
        eventually(lambda: shutil.disk_usage(disk).used == 0)


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_room_that_ends_anywhere_in_an_hdf5_file(tmp_path, compression):
    """HDF5 writes most of its own records as it closes a file."""
    output = {"file": "out.h5", "compression": compression}
    with Daemon(tmp_path) as daemon:
        expected = daemon.compute("phantom", shape=[3, 40, 40])
        daemon.run("copy", input="computed", output=output | {"file": "all.h5"})
        descriptors, unlimited = daemon.descriptors(), resource.RLIM_INFINITY
        size = (tmp_path / "all.h5").stat().st_size
        for room in range(0, size - 100, 997):
            resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (room, unlimited))
            error = daemon.attempt("copy", input="computed", output=output).json["error"]
            assert (error["code"], "File too large" in error["message"]) == ("disk_full", True)
        assert (os.listdir(tmp_path), daemon.descriptors()) == (["all.h5"], descriptors)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        daemon.run("copy", input="computed", output=output)
    np.testing.assert_array_equal(load(tmp_path / "out.h5"), expected)


@pytest.fixture(scope="module")
def slabbed(tmp_path_factory):
    """With too little memory to read an input ahead."""
    flags = "--device-memory=3M", "--host-memory=1M"
    with Daemon(tmp_path_factory.mktemp("root"), *flags) as daemon:
        yield daemon


@pytest.mark.parametrize("harm", ["truncate", "delete"])
@pytest.mark.parametrize("stored", OUTPUTS, ids=name_of)
def test_an_input_that_goes_away(slabbed, rng, stored, harm):
    daemon = slabbed
    source = {"file": f"{harm}_{stored.get('compression')}_{stored['file']}"}
    daemon.run("phantom", shape=[200, 64, 64], noise=0.1, output=stored | source)
    path = daemon.root / source["file"]
    victim = max(path.iterdir()) if path.is_dir() else path
    before = daemon.memory_used(), daemon.descriptors()
    params = {"input": source, "lambda": 0.1, "couple_slices": False, "tolerance": 0}
    iterations = 1000 if daemon.get("/v1/device")["type"] == "gpu" else 300
    job = daemon.submit("denoise_tv", iterations=iterations, output={"file": "no.h5"}, **params)
    eventually(lambda: hidden(daemon.root))
    os.truncate(victim, 100) if harm == "truncate" else victim.unlink()
    error = daemon.job(job, 600)["error"]
    assert error["code"] == "file_changed"
    assert path.name in error["message"]
    assert (daemon.memory_used(), daemon.descriptors(), hidden(daemon.root)) == (*before, [])
    assert not (daemon.root / "no.h5").exists()
    image = rng.random((5, 5), "f4")
    np.testing.assert_array_equal(daemon.compute("copy", input=image), image)
    daemon.delete("computed")
    daemon.delete("given_input")


def test_an_array_that_is_deleted_in_use_serves_its_job_and_is_then_freed(tmp_path, rng):
    with Daemon(tmp_path) as daemon:
        empty = daemon.memory_used()
        volume = rng.random((16, 64, 64), "f4")
        params = {"input": "doomed", "lambda": 0.1, "iterations": 300, "tolerance": 0}
        daemon.upload("doomed", volume)
        expected = daemon.compute("denoise_tv", **params)
        jobs = [daemon.submit("denoise_tv", output=name, **params) for name in ("one", "two")]
        daemon.delete("doomed")
        assert [daemon.job(job, 600)["state"] for job in jobs] == ["done", "done"]
        for name in ("computed", "one", "two"):
            np.testing.assert_array_equal(daemon.download(name), expected)
            daemon.delete(name)
        assert daemon.memory_used() == empty


def test_a_new_mode_or_link_does_not_disturb_a_job(slabbed, rng):
    np.save(path := slabbed.root / "touched.npy", rng.random((200, 64, 64), "f4"))
    params = {"input": {"file": path.name}, "lambda": 0.1, "couple_slices": False, "tolerance": 0}
    job = slabbed.submit("denoise_tv", iterations=100, output={"file": "calm.h5"}, **params)
    while slabbed.job(job)["state"] in ("queued", "running"):
        path.chmod(0o640)
        os.link(path, path.with_name("twin"))
        path.with_name("twin").unlink()
        time.sleep(0.002)
    assert slabbed.job(job)["state"] == "done"
