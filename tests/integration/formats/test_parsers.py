"""Files are parsed in a process of each job's own, whose fate is only that job's."""

import contextlib
import ctypes
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile

from tests.support.daemon import IS_SANITIZED, Daemon, bytes_read_by, status_bytes, write_token
from tests.support.damage import COUNTS, write_hdf5, write_virtual
from tests.support.preload import preloading
from tests.support.tomo import eventually

SCAN = {"file": "scan.h5"}

# A parser's read of a file does what the files in FOLDER say. A parser may look but not write.
MISHAPS = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static int is_asked(const char *flag) {
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return strcmp(name, "tomod-parser") == 0 && access(flag, F_OK) == 0;
}

ssize_t pread(int file, void *to, size_t bytes, off_t at) {
    ssize_t (*real)(int, void *, size_t, off_t) = dlsym(RTLD_NEXT, "pread");
    const ssize_t count = real(file, to, bytes, at);
    while (is_asked(FOLDER "/stall")) {
        prctl(PR_SET_NAME, "stalled");
        usleep(20000);
        prctl(PR_SET_NAME, "tomod-parser");
    }
    while (is_asked(FOLDER "/spin")) {
    }
    for (int i = 0; is_asked(FOLDER "/grow"); i++) {
        i < 400 ? memset(malloc(1 << 20), 1, 1 << 20) : (usleep(20000), NULL);
    }
    if (is_asked(FOLDER "/crash") && count > 0 && memmem(to, count, "fatal", 5)) {
        _exit(3);
    }
    if (is_asked(FOLDER "/stray") &&
        (open(FOLDER "/outside", O_RDONLY) >= 0 || open(FOLDER "/root/new", O_CREAT, 0600) >= 0 ||
         open(FOLDER "/root/scan.h5", O_WRONLY) >= 0 || unlink(FOLDER "/root/scan.h5") == 0)) {
        _exit(3);
    }
    return count;
}
"""

NO_LANDLOCK = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <sys/syscall.h>
long syscall(long number, long a, long b, long c, long d, long e, long f) {
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return number == SYS_landlock_create_ruleset ? (errno = ENOSYS, -1)
                                                 : real(number, a, b, c, d, e, f);
}
"""


@pytest.fixture
def start(tmp_path):
    """Starts a daemon whose parsers have the mishap."""
    (root := tmp_path / "root").mkdir()
    write_hdf5(root / "scan.h5", chunks=(1, 8, 16), compression="gzip")

    def with_mishap(mishap, *flags):
        (tmp_path / mishap).touch()
        return Daemon(root, *flags, under=preloading(tmp_path, MISHAPS))

    return with_mishap


def stalled_parser(daemon):
    def find():
        threads = [path for pid in daemon.parsers() for path in Path(f"/proc/{pid}/task").iterdir()]
        return [path.parts[2] for path in threads if (path / "comm").read_text() == "stalled\n"]

    return int(eventually(find)[0])


def has_ended(pid):
    return status_bytes(pid, "VmRSS") == 0


def test_a_zeroed_sector_in_a_joined_file_fails_only_its_job(tmp_path, refused):
    with Daemon(tmp_path, "--max-parser-seconds=1") as daemon:
        daemon.run("copy", input=COUNTS, output={"file": "part.h5"})
        daemon.run("join", parts=[{"file": "part.h5"}] * 2, output={"file": "all.h5"})
        whole = bytearray((tmp_path / "all.h5").read_bytes())
        first_object = whole.index(b"GCOL") + 16
        whole[first_object : first_object + 512] = bytes(512)
        (tmp_path / "all.h5").write_bytes(whole)
        reply = daemon.attempt("copy", input={"file": "all.h5"})
        refused(reply, 422, "unreadable_file", "input", "all.h5", "damaged")
        reply = daemon.attempt("join", parts=[{"file": "all.h5"}], output={"file": "again.h5"})
        refused(reply, 422, "unreadable_file", "parts", "all.h5", "damaged")
        for output in ({"file": "all.h5"}, {"file": "all.h5", "dataset": "x", "overwrite": True}):
            assert daemon.attempt("copy", input=COUNTS, output=output).status in (409, 422)
        assert (tmp_path / "all.h5").read_bytes() == whole
        assert np.array_equal(daemon.compute("copy", input={"file": "part.h5"}), COUNTS)


@pytest.mark.parametrize(
    ("mishap", "setting"),
    [("spin", "--max-parser-seconds=1"), ("grow", "--max-parser-memory=200M")],
)
def test_a_parser_past_its_limit_is_killed(start, tmp_path, refused, mishap, setting):
    with start(mishap, setting) as daemon:
        reply = daemon.attempt("copy", input=SCAN)
        refused(reply, 422, "unreadable_file", "input", "scan.h5", setting.split("=")[0])
        daemon.await_no_parsers()
        (tmp_path / mishap).unlink()
        assert np.array_equal(daemon.compute("copy", input=SCAN), COUNTS)


def test_a_huge_name_is_refused_as_such(daemon, write_scan):
    scan, huge = write_scan(COUNTS), "x" * 10**6
    for source in ({"file": huge}, scan | {"dataset": huge}):
        error = daemon.attempt("copy", input=source).json["error"]
        assert error["code"] in ("invalid_value", "too_large"), error


@pytest.mark.parametrize("chunks", [(1, 128, 256), (3, 128, 256), (2, 128, 200)], ids=str)
@pytest.mark.parametrize("libver", ["earliest", "v110"])
def test_plain_chunks_are_read_by_the_daemon_if_they_hold_whole_frames(
    daemon, folder, rng, chunks, libver
):
    frames = rng.integers(0, 1 << 16, (7, 128, 256)).astype(">u4")
    with h5py.File(folder / "a.h5", "w", libver=(libver, "v110"), userblock_size=512) as file:
        data = file.create_dataset("data", frames.shape, ">u4", chunks=chunks)
        for index in rng.permutation(7):
            data[index] = frames[index]
    parts = [{"file": str(folder / "a.h5"), "select": part} for part in ("2:7", "1:5")]
    daemon.run("join", parts=parts, output={"file": str(folder / "joined.h5")})
    for name, whole in ("a.h5", frames), ("joined.h5", np.concatenate([frames[2:], frames[1:5]])):
        for select in ("1::4,5:9", "::-2,100,::3", ":"):
            os.utime(folder / name)  # or it would come from the cache
            before = bytes_read_by(daemon.process.pid)
            found = daemon.compute("copy", input={"file": str(folder / name), "select": select})
            assert np.array_equal(found, eval(f"a[{select}]", {"a": whole}))
        assert (bytes_read_by(daemon.process.pid) - before >= whole.nbytes) == (chunks[2] == 256)


def test_a_slow_file_system_is_not_a_hang(start, tmp_path):
    with start("stall", "--max-parser-seconds=1") as daemon:
        job = daemon.submit("copy", input=SCAN, output="read")
        stalled_parser(daemon)
        assert daemon.job(job, 2)["state"] in ("queued", "running")
        (tmp_path / "stall").unlink()
        assert daemon.job(job, 600)["state"] == "done"
        assert np.array_equal(daemon.download("read"), COUNTS)


@pytest.mark.parametrize("mishap", ["spin", "stall"])
def test_cancelling_and_stopping_do_not_wait_for_a_parser(start, mishap):
    with start(mishap, "--max-parser-seconds=100000") as daemon:
        job = daemon.submit("copy", input=SCAN)
        eventually(daemon.parsers)
        assert daemon.cancel(job)["state"] == "cancelled"
        daemon.await_no_parsers()
        daemon.submit("copy", input=SCAN)
        (parser,) = eventually(daemon.parsers)
        assert daemon.stop() == 0
    eventually(lambda: has_ended(parser))


def test_a_parser_that_is_killed_fails_its_job(start, tmp_path):
    with start("stall") as daemon:
        job = daemon.submit("copy", input=SCAN)
        os.kill(stalled_parser(daemon), signal.SIGKILL)
        error = daemon.job(job, 600)["error"]
        assert (error["code"], "killed" in error["message"]) == ("unreadable_file", True)
        (tmp_path / "stall").unlink()
        assert np.array_equal(daemon.compute("copy", input=SCAN), COUNTS)


def test_a_crash_on_an_optional_value_is_not_taken_for_its_absence(start):
    with start("crash") as daemon:
        with h5py.File(daemon.root / "scan.h5", "a") as file:
            file["padding"] = np.zeros(1 << 16)
            pixel = file.create_dataset("exchange/x_pixel_size", data=2.0, chunks=None)
            pixel.attrs["units"] = np.bytes_("um")
            pixel.attrs["note"] = np.bytes_("fatal")
        for op in ("inspect", "fbp"):
            assert daemon.attempt(op, input=SCAN).json["error"]["code"] == "unreadable_file"


@pytest.mark.parametrize("victim", ["daemon", "zygote"])
def test_no_process_outlives_the_others(start, victim):
    with start("stall") as daemon:
        daemon.submit("copy", input=SCAN)
        processes = {"daemon": daemon.process.pid, "zygote": daemon.zygote()}
        processes["parser"] = stalled_parser(daemon)
        os.kill(processes[victim], signal.SIGKILL)
        daemon.process.communicate(timeout=120)
        eventually(lambda: all(map(has_ended, processes.values())))
        assert victim == "daemon" or (daemon.process.returncode, "zygote" in daemon.log()) == (1, 1)


def test_a_parser_inherits_no_descriptors(start, tmp_path):
    token = write_token(tmp_path / "token", "secret")
    (tmp_path / "stall").touch()
    under = ["sh", "-c", f'exec "$@" <{token} 7<{token}', "sh", *preloading(tmp_path, MISHAPS)]
    with Daemon(tmp_path / "root", "--token-file=/dev/stdin", under=under) as daemon:
        daemon.headers["Authorization"] = "Bearer secret"
        daemon.submit("copy", input=SCAN)
        links = Path(f"/proc/{stalled_parser(daemon)}/fd").iterdir()
        # A sanitizer keeps the daemon's log.
        held = {os.readlink(link) for link in links if not (IS_SANITIZED and link.name == "2")}
        files = {name for name in held if not name.startswith("socket:")}
        assert files == {"/dev/null", str(daemon.root / "scan.h5")}


def test_a_parser_can_only_read_and_only_under_the_roots(start, tmp_path):
    (tmp_path / "outside").touch()
    with start("stray") as daemon:
        if "not confined" in daemon.log():
            pytest.skip("NO LANDLOCK here")
        assert np.array_equal(daemon.compute("copy", input=SCAN), COUNTS)
        assert os.listdir(daemon.root) == ["scan.h5"]


def write_every_kind(folder, frames):
    folder.mkdir(parents=True)
    np.save(folder / "a.npy", frames)
    frames.tofile(folder / "a.raw")
    tifffile.imwrite(folder / "a.tif", frames, photometric="minisblack", compression="zlib")
    for name, storage in ("plain", {}), ("gzip", {"compression": "gzip"}):
        with h5py.File(folder / f"{name}.h5", "w") as file:
            file.create_dataset("exchange/data", data=frames, **storage)


def test_swapping_a_link_between_check_and_open_gains_nothing(tmp_path):
    """Without Landlock, while a folder and a link to another one keep changing places."""
    root, outside = tmp_path / "root", tmp_path / "outside"
    write_every_kind(root / "in", COUNTS)
    write_every_kind(outside, 0 * COUNTS)
    (root / "link").symlink_to(outside)
    write_virtual(root / "turns.h5", "in/gzip.h5", 2)
    with h5py.File(root / "link.h5", "w") as file:
        file["exchange/data"] = h5py.ExternalLink("in/gzip.h5", "exchange/data")
    with h5py.File(root / "external.h5", "w") as file:
        file.create_dataset("data", COUNTS.shape, "u2", external=[("in/a.raw", 0, COUNTS.nbytes)])
    inputs = ["in/a.npy", "in/a.tif", "in/plain.h5", "in/gzip.h5", "in/*.tif"]
    inputs += ["turns.h5", "link.h5", "external.h5"]
    before, is_done = sorted(os.listdir(outside)), threading.Event()

    def swap():
        at_cwd, exchange = -100, 2
        names = at_cwd, bytes(root / "in"), at_cwd, bytes(root / "link"), exchange
        rename, rng = ctypes.CDLL(None).renameat2, np.random.default_rng(0)
        while not is_done.wait(rng.exponential(0.002)):
            if rename(*names) != 0 or is_done.wait(1e-5) or rename(*names) != 0:
                return

    with (
        Daemon(root, under=preloading(tmp_path, NO_LANDLOCK)) as daemon,
        ThreadPoolExecutor() as pool,
    ):
        assert "not confined" in daemon.log()
        for name in inputs:
            assert np.array_equal(daemon.compute("copy", input={"file": name}), COUNTS)
        swapping = pool.submit(swap)
        try:
            for turn in range(25):
                for name in before:
                    with contextlib.suppress(OSError):
                        os.utime(root / "in" / name)  # or it would come from the cache
                for name in inputs:
                    if daemon.attempt("copy", input={"file": name}, output="read").status == 200:
                        assert np.array_equal(daemon.download("read"), COUNTS), name
                for ending in (".npy", ".h5", "/"):
                    daemon.attempt(
                        "copy", input="computed", output={"file": f"in/{turn}/o{ending}"}
                    )
        finally:
            is_done.set()
        swapping.result()
    assert sorted(os.listdir(outside)) == before
