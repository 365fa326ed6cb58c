"""Compressed HDF5, written by the filters' own plugins and read without them."""

import h5py
import numpy as np
import pytest

from tests.support.compression import FILTERS, save
from tests.support.daemon import Daemon
from tests.support.maths import relative_error


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """A daemon that finds no plugins."""
    root = tmp_path_factory.mktemp("root")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HDF5_PLUGIN_PATH", str(tmp_path_factory.mktemp("empty")))
        running = Daemon(root)
    with running:
        yield running


@pytest.fixture
def counts(rng):
    """Smooth enough to shrink, but for one frame of noise that no filter can."""
    frames = rng.poisson(50, (7, 45, 131))
    frames[3] = rng.integers(0, 2**15, frames[3].shape)
    return frames


@pytest.mark.parametrize("options", FILTERS.values(), ids=FILTERS)
@pytest.mark.parametrize(
    ("dtype", "chunks"), [("<u2", (1, 45, 131)), (">i4", (2, 16, 50)), ("f8", (7, 1, 131))]
)
def test_filters(bare, counts, options, dtype, chunks):
    for index, select in enumerate([":", "1::2,40:3:-9,5:120:7", "3,44"]):
        source = save(bare.root / f"{index}.h5", counts.astype(dtype), chunks, **options)
        values = bare.compute("copy", input=source | {"select": select})
        np.testing.assert_array_equal(values, eval(f"a[{select}]", {"a": counts}))


@pytest.mark.parametrize("name", ["gzip", "bitshuffle and lz4", "blosc"])
@pytest.mark.parametrize("interleaved", [False, True])
def test_virtual_dataset_of_compressed_files(bare, counts, refused, name, interleaved):
    parts = [np.s_[::2], np.s_[1::2]] if interleaved else [np.s_[:3], np.s_[3:]]
    layout = h5py.VirtualLayout(counts.shape, "u2")
    for index, part in enumerate(parts):
        save(
            bare.root / f"part{index}.h5", counts[part].astype("u2"), (1, 45, 131), **FILTERS[name]
        )
        layout[part] = h5py.VirtualSource(f"part{index}.h5", "frames", counts[part].shape)
    with h5py.File(bare.root / "master.h5", "w") as file:
        file.create_virtual_dataset("data", layout)
    source = {"file": "master.h5", "select": "1:,::2"}
    np.testing.assert_array_equal(bare.compute("copy", input=source), counts[1:, ::2])
    (bare.root / "part1.h5").unlink()
    refused(bare.attempt("copy", input=source), 404, "no_such_file", "input", "part1.h5")


@pytest.mark.parametrize(
    "order", ["lzf", "shuffle lzf", "sum shuffle", "sum gzip", "sum shuffle gzip", "gzip lzf"]
)
def test_large_frames_through_filters_in_any_order(bare, rng, order):
    """Each is a piece of work on its own, and is decoded where it belongs if it is wanted whole."""
    frames = rng.poisson(50, (6, 300, 512)).astype("u2")
    frames[1::3] = rng.integers(0, 2**16, frames[0].shape)  # LZF gives up, and gzip makes it grow
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    add = {
        "sum": creation.set_fletcher32,
        "shuffle": creation.set_shuffle,
        "gzip": creation.set_deflate,
        "lzf": lambda: creation.set_filter(h5py.h5z.FILTER_LZF, h5py.h5z.FLAG_OPTIONAL),
    }
    for name in order.split():
        add[name]()
    for index, select in enumerate([":", "::-1", ":,7:200"]):
        path = bare.root / f"{index}.h5"
        source = save(path, frames, (1, 300, 512), dcpl=creation.copy())
        with h5py.File(path) as file:
            assert file["frames"].id.get_create_plist().get_nfilters() == len(order.split())
        values = bare.compute("copy", input=source | {"select": select})
        np.testing.assert_array_equal(values, eval(f"a[{select}]", {"a": frames}))


@pytest.mark.parametrize("depth", [1, 2])
def test_a_virtual_source_is_not_opened_for_each_frame(bare, depth):
    """Opening reads the index of all its chunks, so the time would grow with their square."""
    frames = np.arange(600, dtype="u2").reshape(-1, 1, 1) + np.zeros((256, 512), "u2")
    save(bare.root / "level0.h5", frames, (1, 256, 512), compression="gzip")
    for level in range(depth):
        layout = h5py.VirtualLayout(frames.shape, "u2")
        layout[:] = h5py.VirtualSource(f"level{level}.h5", "frames", frames.shape)
        with h5py.File(bare.root / f"level{level + 1}.h5", "w") as file:
            file.create_virtual_dataset("frames", layout)
    bare.compute("copy", input=frames[:, 9])  # the driver reads files as it compiles
    before = bare.bytes_read()
    values = bare.compute("copy", input={"file": f"level{depth}.h5", "select": ":,9"})
    assert bare.bytes_read() - before < 10 * (bare.root / "level0.h5").stat().st_size
    np.testing.assert_array_equal(values, frames[:, 9])


def test_missing_filter(bare, counts, refused):
    source = save(bare.root / "bzip2.h5", counts, (1, 45, 131), compression=307)
    reply = bare.attempt("fbp", input=source)
    refused(reply, 422, "unreadable_file", "input", "bzip2", "hdf5-filter-plugin")


def test_a_search_for_plugins_does_not_change_arithmetic(tmp_path, counts):
    """Debian's for bitshuffle make the thread that loads them flush denormal numbers to zero."""
    source = save(tmp_path / "bzip2.h5", counts, (1, 45, 131), compression=307)
    with Daemon(tmp_path) as daemon:
        np.testing.assert_array_equal(daemon.compute("copy", input=source), counts)
        result = daemon.run("stats", input=np.zeros(3, "f4"), bins=1, range=[-1, 0])["result"]
    assert result["histogram"]["counts"] == [3]


@pytest.mark.parametrize("name", ["gzip", "lzf", "lz4", "bitshuffle and lz4", "blosc"])
def test_damaged_chunk(bare, counts, refused, name):
    source = save(bare.root / "damaged.h5", counts.astype("u2"), (1, 45, 131), **FILTERS[name])
    with h5py.File(source["file"], "r+") as file:
        _, chunk = file["frames"].id.read_direct_chunk((2, 0, 0))
        file["frames"].id.write_direct_chunk((2, 0, 0), chunk[: len(chunk) // 2])
    refused(bare.attempt("copy", input=source), 422, "unreadable_file", "input", "(2, 0, 0)")


def test_frames_are_decompressed_once_however_many_slabs(daemon, tmp_path, rng):
    scan = rng.integers(1000, 3000, (96, 320, 128)).astype("u2")
    source = save(tmp_path / "scan.h5", scan, (1, 320, 128), compression="gzip")
    params = {"flats": source | {"select": "0"}, "center": 60, "size": 16}
    with Daemon(tmp_path, "--device-memory=2M", "--host-memory=2M") as tight:
        tight.run("fbp", input=source, **params)  # the driver reads files as it compiles
        before = tight.bytes_read()
        job = tight.run("fbp", input=source, output="slices", **params)
        assert tight.bytes_read() - before < 3 * scan.nbytes  # the file, then its plain copy
        assert job["bytes_read"] < 1.1 * scan.nbytes
        roomy = daemon.compute("fbp", input=scan, **params | {"flats": scan[0]})
        assert relative_error(tight.download("slices"), roomy) < 1e-5
    assert [path.name for path in tmp_path.iterdir()] == ["scan.h5"]


def test_without_a_scratch_folder_it_is_slow_but_right(tmp_path, rng):
    scan = rng.integers(1000, 3000, (24, 320, 128)).astype("u2")
    source = save(tmp_path / "scan.h5", scan, (1, 320, 128), compression="gzip")
    flags = ["--device-memory=1M", "--host-memory=1M", f"--scratch-dir={tmp_path}/none"]
    with Daemon(tmp_path, *flags) as tight:
        job = tight.run("copy", input=source, output={"file": "out.npy"})
    assert "--scratch-dir" in job["warnings"][0]
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), scan)
