"""Large compressed frames, which are decoded in bands so that no thread holds a whole one."""

from itertools import cycle

import h5py
import numpy as np
import pytest
import tifffile

from tests.support.compression import FILTERS, save
from tests.support.daemon import IS_SANITIZED, Daemon

MIB = 2**20
SHAPE = (5, 701, 419)
FRAME = (1, *SHAPE[1:])
CHAINS = FILTERS | {
    "lzf alone": {"compression": "lzf"},
    "lz4, shuffled": {"compression": 32004, "shuffle": True},
    "blosc that stores": {"compression": 32001, "compression_opts": (0, 0, 0, 0, 0, 0, 1)},
    "shuffle alone": {"shuffle": True},
    "sum alone": {"fletcher32": True},
}
STORAGES = [("<u2", FRAME), (">i4", (2, 701, 419)), ("f8", (1, 200, 419))]
SELECTS = [":", "::-2,::-1", "1:,690:3:-7,5:400:3", ":,333:420,::-1"]


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    """Whatever it decompresses goes to a scratch file, and so in bands."""
    root = tmp_path_factory.mktemp("root")
    with Daemon(root, "--host-memory=100K", f"--scratch-dir={root}") as daemon:
        yield daemon


@pytest.fixture(scope="module")
def counts():
    """With matches of every length and distance, and a frame of noise that no filter shrinks."""
    rng = np.random.default_rng(4)
    frames = rng.poisson(250, SHAPE)
    frames[1] = rng.integers(0, 2**16, SHAPE[1:])
    frames[2, 100:500] = 7
    for row in range(SHAPE[1]):
        frames[3, row] = np.resize(frames[3, row, : 1 + row % 40], SHAPE[2])
    frames[4] = np.resize(frames[4, :75], SHAPE[1:])  # as far back as LZ4 reaches
    return frames


def check(daemon, source, array, selects=SELECTS):
    for select in selects:
        values = daemon.compute("copy", input=source | {"select": select})
        np.testing.assert_array_equal(values, eval(f"a[{select}]", {"a": array}), select)


@pytest.mark.parametrize(("name", "storage"), [*zip(CHAINS, cycle(STORAGES))], ids=CHAINS)
def test_filters(tight, counts, name, storage):
    (dtype, chunks), options = storage, CHAINS[name]
    check(tight, save(tight.root / "a.h5", counts.astype(dtype), chunks, **options), counts)


@pytest.mark.parametrize("name", ["gzip", "lzf", "bitshuffle and lz4", "blosc"])
def test_bytes_and_one_long_line(tight, counts, name):
    frames = counts.astype("u1")
    check(tight, save(tight.root / "a.h5", frames, FRAME, **FILTERS[name]), frames)
    line = counts.ravel().astype("u2")
    source = save(tight.root / "a.h5", line, line.shape, **FILTERS[name])
    check(tight, source, line, [":", "::-3", "400000:"])


@pytest.mark.parametrize(
    ("libver", "userblock", "limits"),
    [
        ("earliest", 0, SHAPE),
        ("v110", 512, SHAPE),
        ("v110", 0, (9, 1500, 900)),
        ("v110", 0, (None, 1500, 419)),
        ("v110", 0, (5, None, 419)),
        ("v110", 0, (None, None, 419)),
    ],
    ids=str,
)
def test_each_index_of_chunks(tight, counts, limits, libver, userblock):
    """The chunks all have one length, so only their values show a wrong address."""
    with h5py.File(tight.root / "a.h5", "w", libver=libver, userblock_size=userblock) as file:
        file.create_dataset(
            "data", data=counts.astype("u4"), chunks=(1, 300, 419), maxshape=limits, shuffle=True
        )
    check(tight, {"file": "a.h5"}, counts, [":"])


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_virtual_dataset_of_unlike_parts(tight, counts, axis):
    layout = h5py.VirtualLayout(SHAPE, "u2")
    cut = SHAPE[axis] // 2
    for name, span in {"lzf": np.s_[:cut], "bitshuffle and lz4": np.s_[cut:]}.items():
        part = (*[slice(None)] * axis, span)
        frames = counts[part].astype("u2")
        save(tight.root / f"{name}.h5", frames, (1, *frames.shape[1:]), **FILTERS[name])
        layout[part] = h5py.VirtualSource(f"{name}.h5", "frames", frames.shape)
    with h5py.File(tight.root / "a.h5", "w") as file:
        file.create_virtual_dataset("data", layout)
    check(tight, {"file": "a.h5"}, counts)


def test_keyed_frames_and_a_scan_stored_as_sinograms(tight, counts):
    with h5py.File(tight.root / "a.h5", "w") as file:
        frames = counts.astype("u2")
        file.create_dataset("scan/data", data=frames, chunks=(2, 701, 419), **FILTERS["lzf"])
        file["scan/image_key"] = [0, 3, 3, 0, 0]
    with h5py.File(tight.root / "b.h5", "w") as file:
        data = file.create_dataset("exchange/data", data=frames, chunks=FRAME, **FILTERS["lzf"])
        data.attrs["axes"] = "y:theta:x"
    for name, scan in {"a.h5": frames[[0, 3, 4]], "b.h5": frames.swapaxes(0, 1)}.items():
        params = {"rows": "::-1", "angles": {"count": len(scan)}}
        np.testing.assert_allclose(
            tight.compute("prepare", input={"file": name}, **params),
            tight.compute("prepare", input=scan, **params),
            atol=1e-5,
        )


@pytest.mark.parametrize(
    ("rows", "chunks"),
    [(":", (1, 1000, 512)), ("::-1", (4, 1000, 512)), ("7::2", (12, 300, 512))],
    ids=str,
)
def test_a_chunk_is_not_begun_anew_for_each_band(tight, rng, rows, chunks):
    frames = rng.poisson(250, (12, 1000, 512)).astype("u2")
    source = save(tight.root / "a.h5", frames, chunks, compression="gzip", compression_opts=1)
    tight.run("copy", input=source | {"select": "0"})  # the driver reads files as it compiles
    before = tight.bytes_read()
    check(tight, source, frames, [f":,{rows}"])
    assert tight.bytes_read() - before < 2.2 * frames.nbytes  # the file, then its plain copy


@pytest.mark.parametrize("name", ["bitshuffle and lz4", "blosc"])
def test_a_few_rows_take_only_their_blocks(daemon, folder, rng, name):
    frames = rng.poisson(250, (3, 4000, 1024)).astype("u2")
    source = save(folder / "a.h5", frames, (1, 4000, 1024), **FILTERS[name])
    check(daemon, source, frames, [":,-2:", ":,2000:2002"])
    before = daemon.bytes_read()
    check(daemon, source, frames, [":,100:102"])
    assert daemon.bytes_read() - before < (folder / "a.h5").stat().st_size / 4


def damage(source, change):
    with h5py.File(source["file"], "r+") as file:
        _, chunk = file["frames"].id.read_direct_chunk((0, 0, 0))
        file["frames"].id.write_direct_chunk((0, 0, 0), change(chunk))


@pytest.mark.parametrize("name", ["gzip", "lzf", "lz4", "bitshuffle and lz4", "blosc"])
def test_a_chunk_that_is_cut_short(tight, counts, refused, name):
    options = FILTERS[name]
    source = save(tight.root / "a.h5", counts.astype("u2"), FRAME, **options)
    damage(source, lambda chunk: chunk[:-3])
    refused(tight.attempt("copy", input=source), 422, "unreadable_file", "input", "(0, 0, 0)")


@pytest.mark.parametrize("virtual", [False, True])
@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("gzip", lambda chunk: chunk[:-1] + bytes([chunk[-1] ^ 1])),
        ("sum alone", lambda chunk: bytes([chunk[0] ^ 1]) + chunk[1:]),
        ("lzf", lambda chunk: b"\0\0" + chunk),  # one literal more, which shifts all that follow
        ("lz4", lambda chunk: chunk[:-1]),
    ],
    ids=["gzip", "sum", "lzf", "lz4"],
)
def test_damage_that_shows_only_past_the_wanted_rows(tight, counts, refused, name, change, virtual):
    source = save(tight.root / "a.h5", counts.astype("u2"), FRAME, **CHAINS[name])
    damage(source, change)
    if virtual:
        layout = h5py.VirtualLayout(SHAPE, "u2")
        layout[:] = h5py.VirtualSource("a.h5", "frames", SHAPE)
        source = {"file": str(tight.root / "b.h5")}
        with h5py.File(source["file"], "w") as file:
            file.create_virtual_dataset("data", layout)
    reply = tight.attempt("copy", input=source | {"select": "0,:300"})
    refused(reply, 422, "unreadable_file", "input", "(0, 0, 0)")


def test_shuffled_frames_without_a_scratch_folder(tmp_path, rng):
    frames = rng.poisson(250, (4, 2100, 4096)).astype("u2")  # too large to hold two
    source = save(tmp_path / "a.h5", frames, (1, 2100, 4096), **FILTERS["lzf"])
    with Daemon(tmp_path, "--host-memory=8M", f"--scratch-dir={tmp_path}/none") as daemon:
        check(daemon, source, frames, [":,5:9"])


@pytest.mark.parametrize("storage", [{"rowsperstrip": 50}, {"tile": (128, 128)}], ids=str)
def test_tiff_in_strips_and_tiles(tight, counts, storage):
    for frames, selects in ((counts, SELECTS), (counts[0], [":", "::-3,7:"])):
        tifffile.imwrite(tight.root / "a.tif", frames.astype("u2"), compression="zlib", **storage)
        check(tight, {"file": "a.tif"}, frames, selects)


@pytest.mark.slow
@pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer's memory is not the daemon's")
@pytest.mark.parametrize(
    "name",
    [
        "gzip",
        "lzf",
        "lz4",
        "bitshuffle and lz4",
        "blosc",
        pytest.param("tiff", marks=pytest.mark.slow),
    ],
)
def test_ten_times_the_rows_take_no_more_memory(tmp_path, rng, name):
    """The frames are of 2 and 20 MiB."""
    rows = rng.poisson(3, (4, 1024, 1024)).astype("u2")
    for copies in (1, 10):
        path, frames = tmp_path / str(copies), np.tile(rows, (1, copies, 1))
        if name == "tiff":
            options = {"compression": "zlib", "rowsperstrip": 32, "photometric": "minisblack"}
            tifffile.imwrite(path, frames, **options)
        else:
            level = {"compression_opts": 1} if name == "gzip" else {}
            save(path, frames, (1, *frames.shape[1:]), **FILTERS[name] | level)

    def peak(copies):
        flags = "--device-memory=4M", "--host-memory=4M", f"--scratch-dir={tmp_path}"
        with Daemon(tmp_path, *flags) as daemon:
            daemon.run("stats", input={"file": "1"})  # compiling takes memory too
            job, taken = daemon.run_with_peak("stats", input={"file": str(copies)})
            assert job["result"]["mean"] == pytest.approx(rows.mean())
            return taken

    assert peak(10) < peak(1) + 8 * MIB
