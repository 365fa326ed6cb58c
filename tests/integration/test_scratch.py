"""A decompressed scan lies in several scratch files, which are freed as the job passes them."""

import ctypes
import os
import struct

import numpy as np
import pytest

from tests.support.compression import save
from tests.support.daemon import Daemon

SHAPE = (6, 1100, 512)  # four files of 256 rows, and one of 76
IN_MODIFY, IN_CLOSE_WRITE = 2, 8
SLICES = {"center": 250.5, "size": 32}
PAGANIN = {"paganin": {"energy_kev": 25, "distance_mm": 5, "delta_beta": 5}, "pixel_size_um": 2}


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    """With the same scan twice: packed.h5 and plain.npy."""
    root = tmp_path_factory.mktemp("root")
    frames = np.random.default_rng(5).poisson(2000, SHAPE).astype("u2")
    save(root / "packed.h5", frames, (1, *SHAPE[1:]), compression="gzip", compression_opts=1)
    np.save(root / "plain.npy", frames)
    with Daemon(root, "--device-memory=4M", "--host-memory=1M", f"--scratch-dir={root}") as daemon:
        yield daemon


@pytest.mark.parametrize(
    ("op", "params"),
    [
        ("fbp", SLICES),
        ("fbp", SLICES | {"rows": "::-1"}),
        ("fbp", SLICES | {"rows": "1090:3:-2", "zingers": True}),
        ("prepare", {"rows": "255:", "binning": 2, "zingers": True}),
        pytest.param("tv", SLICES | {"iterations": 2, "lambda": 0.1}, marks=pytest.mark.slow),
        pytest.param("prepare", PAGANIN | {"binning": 4}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_no_rows_are_freed_too_soon(tight, op, params):
    """They would still be right, but decompressed again."""

    def run(scan):
        before = tight.bytes_read()
        tight.run(op, input={"file": scan}, output={"file": "out.npy", "overwrite": True}, **params)
        return tight.bytes_read() - before, np.load(tight.root / "out.npy")

    run("plain.npy")  # the driver reads files as it compiles
    plain_bytes, expected = run("plain.npy")
    packed_bytes, values = run("packed.h5")
    np.testing.assert_array_equal(values, expected)
    assert packed_bytes - plain_bytes < 1.5 * (tight.root / "packed.h5").stat().st_size


def events_during(action, folder):
    """The kinds and file names of writes and closes in a folder, in order."""
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb") as queue:
        watched = IN_MODIFY | IN_CLOSE_WRITE
        assert libc.inotify_add_watch(queue.fileno(), bytes(folder), watched) >= 0
        action()
        records = queue.read()
    events = []
    while records:
        _, kind, _, length = struct.unpack_from("iIII", records)
        events.append((kind, records[16 : 16 + length].rstrip(b"\0")))
        records = records[16 + length :]
    return events


@pytest.mark.parametrize(("op", "params"), [("fbp", SLICES), ("prepare", {})])
def test_scratch_is_freed_while_the_output_is_written(tight, op, params):
    output = {"file": "out.npy", "overwrite": True}
    events = events_during(
        lambda: tight.run(op, input={"file": "packed.h5"}, output=output, **params), tight.root
    )
    last_write = max(index for index, (kind, _) in enumerate(events) if kind == IN_MODIFY)
    freed = [name for kind, name in events[:last_write] if kind == IN_CLOSE_WRITE]
    assert len(set(freed) - {events[last_write][1]}) >= 2
