"""What an output does to the file or the folder that is in its place."""

import os
import re
import shutil
import struct
import subprocess

import h5py
import numpy as np
import pytest
import tifffile

from tests.support.daemon import Daemon
from tests.support.jobs import start_long_job
from tests.support.tomo import Tomo

ACL = "system.posix_acl_access"
# The owner may read and write, and user 1234 may read. The group and others may not.
ENTRIES = [(1, 6, -1), (2, 4, 1234), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
ONE_READER = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in ENTRIES)
GROUP = 4321 if os.getuid() == 0 else os.getgroups()[-1]


def access(path):
    acl = os.getxattr(path, ACL) if ACL in os.listxattr(path) else None
    return path.stat().st_mode, path.stat().st_gid, acl


def set_acl(path, kind=ACL):
    try:
        os.setxattr(path, kind, ONE_READER)
    except OSError:
        pytest.skip("NO ACLS on this file system")


@pytest.fixture(params=["a.h5", "a.tif", "a/", "tomo get"])
def target(request, daemon, folder):
    """A file, and a function that replaces it and says whether that worked."""
    daemon.upload("replacing", np.ones((2, 3, 3)))
    tomo = Tomo(folder, TOMOD_URL=daemon.url)
    name = request.param

    def write():
        if name == "tomo get":
            return tomo.attempt("get", "replacing", "-o", "a.npy", "--overwrite").returncode == 0
        output = {"file": f"{folder}/{name}", "overwrite": True}
        return daemon.attempt("copy", input="replacing", output=output).status == 200

    assert write()
    return folder / {"a/": "a/slice_00001.tif", "tomo get": "a.npy"}.get(name, name), write


@pytest.mark.parametrize("acl", [None, "own", "default"])
def test_a_replaced_file_keeps_its_mode_group_and_acl(target, acl):
    path, write = target
    os.chown(path, -1, GROUP)
    path.chmod(0o640)
    if acl:
        set_acl(*((path,) if acl == "own" else (path.parent, "system.posix_acl_default")))
    before, old = access(path), path.stat().st_ino
    assert write()
    assert (access(path), path.stat().st_ino == old) == (before, False)


def test_a_read_only_file_is_not_replaced(target):
    path, write = target
    path.chmod(0o444)
    old = path.stat().st_ino
    assert not write()
    assert path.stat().st_ino == old


@pytest.mark.parametrize("name", ["private.h5", "private/"])
def test_what_replaces_a_private_file_is_private_while_it_is_written(daemon, folder, name):
    output = {"file": f"{folder}/{name}", "overwrite": True}
    daemon.run("phantom", output=output)
    next(path for path in folder.rglob("*") if path.is_file()).chmod(0o600)
    job = start_long_job(daemon, output)
    modes = [path.stat().st_mode & 0o077 for path in folder.rglob(".*")]
    daemon.cancel(job)
    assert modes == [0]


def test_a_folder_stays_the_same_folder(daemon, folder):
    os.chown(folder, -1, GROUP)
    folder.chmod(0o2770)
    before = access(folder), folder.stat().st_ino
    tomo = Tomo(folder, TOMOD_URL=daemon.url)
    for slices in (3, 2):
        tomo.text("phantom", "--shape", f"{slices},4,4", "-o", "./", "--overwrite")
        assert (access(folder), folder.stat().st_ino) == before
        assert [path.stat().st_gid for path in folder.iterdir()] == [GROUP] * slices


def test_a_failed_job_leaves_no_folders(daemon, folder):
    daemon.cancel(start_long_job(daemon, {"file": f"{folder}/new/deeper/a.h5"}))
    daemon.cancel(start_long_job(daemon, {"file": f"{folder}/new/slices/"}))
    assert os.listdir(folder) == []


@pytest.mark.parametrize("dataset", ["/recon", "/exchange", "exchange/data"])
@pytest.mark.parametrize("overwrite", [False, True])
def test_a_named_dataset_never_drops_another(daemon, write_scan, refused, dataset, overwrite):
    scan = write_scan(np.ones((2, 3, 4)), theta=[0, 90])
    reply = daemon.attempt("phantom", output=scan | {"dataset": dataset, "overwrite": overwrite})
    refused(reply, 409, "would_overwrite", "output", "holds /exchange/")
    assert '"overwrite"' not in reply.json["error"]["message"]
    with h5py.File(scan["file"]) as file:
        assert list(file["exchange"]) == ["data", "theta"]


@pytest.mark.parametrize("op", ["project", "sparsify"])
def test_a_named_dataset_replaces_itself(daemon, folder, refused, op):
    output = {"file": str(folder / "a.h5"), "dataset": "my//result", "overwrite": True}
    for _ in range(2):
        daemon.run(op, input=np.eye(4), output=output)
    reply = daemon.attempt(op, input=np.eye(4), output=output | {"dataset": "other"})
    refused(reply, 409, "would_overwrite", "output", "holds /my/result")
    with h5py.File(output["file"], "a") as file:
        file["entry/process/notes"] = "mine"
    refused(daemon.attempt(op, input=np.eye(4), output=output), 409, "would_overwrite", "output")


def test_overwriting_is_advised_only_for_tomods_own_files(daemon, folder, write_scan):
    write_scan(np.ones((2, 2)), name="raw.h5")
    (folder / "raw").mkdir()
    for name in ("raw.tif", "raw/slice_00000.tif"):
        tifffile.imwrite(folder / name, np.ones((2, 2)))
    for ending in (".h5", ".tif", "/"):
        daemon.run("phantom", output={"file": f"{folder}/own{ending}"})
        for name in ("raw", "own"):
            reply = daemon.attempt("phantom", output={"file": f"{folder}/{name}{ending}"})
            advises = '"overwrite"' in reply.json["error"]["message"]
            assert (reply.status, advises) == (409, name == "own")


@pytest.mark.skipif(not shutil.which("strace"), reason="NO STRACE here")
@pytest.mark.parametrize("name", ["new/a.h5", "new/a/"])
def test_the_disk_has_the_data_before_the_name_and_the_name_before_the_answer(tmp_path, name):
    trace = tmp_path / "trace"
    with Daemon(tmp_path) as daemon:
        calls = "--trace=fsync,rename,renameat,renameat2"
        command = ["strace", "-fy", calls, "-o", trace, "-p", str(daemon.process.pid)]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as tracer:
            if "attached" not in tracer.stderr.readline():
                pytest.skip("NO TRACING of another process here")
            daemon.run("phantom", shape=[2, 8, 8], output={"file": name})
            tracer.terminate()
    lines = [line for line in trace.read_text().splitlines() if str(tmp_path) in line]
    (naming,) = (i for i, line in enumerate(lines) if "rename" in line)
    before, after = (
        re.findall(r"fsync\(\d+<([^>]*)>", "\n".join(part))
        for part in (lines[:naming], lines[naming:])
    )
    assert sum(".partial" in path for path in before) == (3 if name.endswith("/") else 1)
    assert {str(tmp_path), str(tmp_path / "new")} <= set(after)
