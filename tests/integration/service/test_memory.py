"""The cache, the budgets and the slabs."""

import os

import h5py
import numpy as np
import pytest

from tests.support.daemon import IS_SANITIZED, Daemon, npy_bytes
from tests.support.maths import disc_sinogram, half_turn, relative_error

MIB = 2**20


def test_cache_serves_any_part_of_what_was_read(daemon, folder, rng):
    array = rng.random((20, 10, 12), "f4")
    np.save(folder / "a.npy", array)

    def bytes_read(select):
        job = daemon.run(
            "copy", input={"file": str(folder / "a.npy"), "select": select}, output="a"
        )
        np.testing.assert_array_equal(daemon.download("a"), eval(f"a[{select}]", {"a": array}))
        return job["bytes_read"]

    assert bytes_read("::2,2:8") == 10 * 6 * 12 * 4
    assert [bytes_read(select) for select in ("::2,2:8", "16:1:-4,3", "4,5,6")] == [0, 0, 0]
    assert bytes_read("1,2:8") == 6 * 12 * 4
    assert bytes_read(":") == array.nbytes
    assert bytes_read("::-1,::3") == 0


def test_cache_sees_every_rewrite(daemon, folder):
    path = folder / "a.npy"
    for value in range(30):
        np.save(path, np.full(8, value))
        os.utime(path, (1e9, 1e9))  # as cp -p does
        assert daemon.compute("copy", input={"file": str(path)}).tolist() == [value] * 8


def test_cache_drops_the_least_recently_used(tmp_path):
    for name in "abc":
        np.save(tmp_path / f"{name}.npy", np.ones((100, MIB // 100), "f4"))
    with Daemon(tmp_path, "--device-memory=11M", "--host-memory=1M") as daemon:

        def is_cached(name):
            output = {"file": "out.npy", "overwrite": True}
            return (
                daemon.run("copy", input={"file": f"{name}.npy"}, output=output)["bytes_read"] == 0
            )

        assert [is_cached(name) for name in "abacab"] == [False, False, True, False, True, False]


def test_arrays_move_to_the_host_and_back_and_are_never_lost(tmp_path, rng, refused):
    arrays = [rng.random((8, 256, 256), "f4") for _ in range(7)]
    with Daemon(tmp_path, "--device-memory=8M", "--host-memory=10M") as daemon:

        def locations():
            return [a["location"] for a in daemon.get("/v1/arrays")["arrays"]]

        for index, array in enumerate(arrays):
            daemon.upload(f"a{index}", array)
        assert locations() == ["host"] * 4 + ["device"] * 3
        reply = daemon.request("PUT", "/v1/arrays/extra", npy_bytes(arrays[0]))
        refused(reply, 507, "out_of_memory", None, "--device-memory")
        for index in (0, 6):
            daemon.run("fbp", input=f"a{index}", output={"file": f"{index}.npy"})
        for index, array in enumerate(arrays):
            np.testing.assert_array_equal(daemon.download(f"a{index}"), array)
        for index in range(1, 7):
            daemon.delete(f"a{index}")
        daemon.run("copy", input="a0", output={"file": "copy.npy"})
        assert locations() == ["device"]
        np.testing.assert_array_equal(np.load(tmp_path / "copy.npy"), arrays[0])


@pytest.mark.parametrize(("device", "host"), [("400K", "64K"), ("3M", "64M"), ("9M", "1M")])
def test_results_do_not_depend_on_the_budgets(daemon, tmp_path, device, host):
    shape = [90, 67, 96]
    simulated = {"shape": shape, "center": 45.2, "noise": 0.01, "stripes": 0.02}
    roomy = daemon.run("simulate_scan", **simulated)["result"]["output"]
    steps = [
        ("prepare", "scan.h5", {}),
        ("fbp", "scan.h5", {"rows": "::-1"}),
        ("project", "fbp.h5", {"angles": {"count": 50}}),
        ("backproject", "project.h5", {"size": [70, 101]}),
        ("copy", "prepare.h5", {}),
    ]
    with Daemon(tmp_path, "--device-memory", device, "--host-memory", host) as tight:
        tight.run("simulate_scan", output={"file": "scan.h5"}, **simulated)
        for op, name, params in steps:
            tight.run(op, input={"file": name}, output={"file": f"{op}.h5"}, **params)
            given = roomy if name == "scan.h5" else {"file": f"{device}_{name}"}
            daemon.run(op, input=given, output={"file": f"{device}_{op}.h5"}, **params)
            with (
                h5py.File(tmp_path / f"{op}.h5") as a,
                h5py.File(daemon.root / f"{device}_{op}.h5") as b,
            ):
                assert relative_error(a["entry/data/data"][()], b["entry/data/data"][()]) < 1e-5
            state = tight.get("/v1/device")
            assert all(
                state[m]["used"] <= state[m]["budget"] for m in ("device_memory", "host_memory")
            )


def test_too_little_memory_is_refused_and_the_next_job_works(tmp_path, rng, refused):
    sinogram = rng.random((30, 64), "f4")
    with Daemon(tmp_path, "--device-memory=4M", "--host-memory=4M") as daemon:
        expected = daemon.compute("fbp", input=sinogram)
        before = daemon.get("/v1/device")
        to_array = daemon.attempt("phantom", shape=[64, 256, 256])
        refused(to_array, 507, "out_of_memory", None, "16 MiB", "file")
        to_file = daemon.attempt("fbp", input="given_input", size=2000, output={"file": "a.h5"})
        refused(to_file, 507, "out_of_memory", None, "one slice", "--device-memory")
        assert os.listdir(tmp_path) == []
        after = daemon.get("/v1/device")
        assert after["arrays"] == before["arrays"]
        assert (
            sum(after[m]["used"] - before[m]["used"] for m in ("device_memory", "host_memory")) == 0
        )
        np.testing.assert_array_equal(daemon.compute("fbp", input=sinogram), expected)


def test_cache_sees_writes_through_a_memory_map(daemon, folder):
    mapped = np.lib.format.open_memmap(folder / "a.npy", "w+", "f4", (8,))
    for value in (1, 2):
        mapped[:] = value
        assert daemon.compute("copy", input={"file": str(folder / "a.npy")})[0] == value


def test_cache_leaves_named_arrays_room_to_move(tmp_path, rng):
    np.save(tmp_path / "scan.npy", rng.random((256, 24, 256), "f4"))
    with Daemon(tmp_path, "--device-memory=8M", "--host-memory=8M") as daemon:
        for name in "abc":
            daemon.upload(name, np.ones(660_000, "f4"))
        daemon.run("fbp", input={"file": "scan.npy"}, center=127, output={"file": "out.npy"})
    assert np.load(tmp_path / "out.npy").shape == (24, 256, 256)


STEPS = {
    "zingers": {"zingers": 0.02, "rows": "3:60:2"},
    "binning and stripes": {"binning": 2, "zingers": 0.02, "stripes": "all"},
    "paganin": {
        "paganin": {"delta_beta": 50, "energy_kev": 20, "distance_mm": 50},
        "pixel_size_um": 1,
    },
    "half acquisition": {
        "half_acquisition": True,
        "stripes": "sort",
        "center": np.linspace(69, 71, 67).tolist(),
    },
}


@pytest.mark.parametrize("params", STEPS.values(), ids=STEPS)
def test_corrections_do_not_depend_on_the_slabs(daemon, folder, params):
    source = {"file": str(folder / "scan.h5")}
    daemon.run(
        "simulate_scan",
        shape=[90, 67, 96],
        center=70,
        noise=0.02,
        stripes=0.02,
        angles={"stop": 360},
        output=source,
    )
    with h5py.File(source["file"], "r+") as file:
        file["exchange/data"][::7, ::3, 40] = 0
    roomy = daemon.run("fbp", input=source, output="roomy", **params)
    with Daemon(folder, "--device-memory=900K", "--host-memory=200K") as tight:
        job = tight.run("fbp", input=source, output={"file": "out.npy"}, **params)
    assert relative_error(np.load(folder / "out.npy"), daemon.download("roomy")) < 1e-5
    assert job["warnings"] == roomy["warnings"] != []


@pytest.mark.parametrize("compression", [None, "lzf"])
@pytest.mark.slow
def test_a_volume_eight_times_the_budgets(tmp_path, compression):
    """1 GiB, from few views so that it is quick."""
    sinogram = disc_sinogram([(1, 0, 0, 200)], half_turn(64), 512, 255.5)
    with h5py.File(tmp_path / "scan.h5", "w") as file:
        storage = {"chunks": (1, 1024, 512), "compression": compression} if compression else {}
        scan = file.create_dataset("data", (64, 1024, 512), "f4", **storage)
        for view, line in enumerate(sinogram):
            scan[view] = np.arange(1, 1025)[:, None] * line
    with Daemon(tmp_path, "--device-memory=128M", "--host-memory=128M") as daemon:
        daemon.run("fbp", input={"file": "scan.h5"}, output={"file": "volume.h5"})
        # A GPU's driver maps its own memory into the process.
        if daemon.get("/v1/device")["type"] != "gpu" and not IS_SANITIZED:
            assert daemon.status_bytes("VmHWM") < 700 * MIB
    with h5py.File(tmp_path / "volume.h5") as file:
        middles = file["entry/data/data"][:, 256, 200:300].mean(1)
    (tmp_path / "volume.h5").unlink()
    np.testing.assert_allclose(middles, np.arange(1, 1025), rtol=0.01)


@pytest.fixture
def large_gpu(daemon):
    if daemon.get("/v1/device")["device_memory"]["largest_buffer"] < 10 * 2**30:
        pytest.skip("NEEDS A LARGE GPU")


def test_a_divided_launch_past_two_to_the_31_items(large_gpu, tmp_path):
    """An item for each pixel and shift. The daemon is its own, so that its buffers are let go."""
    with Daemon(tmp_path) as daemon:
        daemon.run("phantom", shape=[16, 2048, 2048], noise=0.1, output="frames")
        shifts = daemon.compute("track_speckle", input="frames", reference="frames", search=20)
    assert np.abs(shifts).max() < 0.5


def test_a_volume_past_two_to_the_31_voxels(large_gpu, daemon):
    sinogram = disc_sinogram([(1, 0, 0, 900)], half_turn(128), 2048, 1023.5).astype("f4")
    scan = sinogram[:, None] * np.arange(1, 531, dtype="f4")[:, None]
    daemon.run("fbp", input=scan, output="huge")
    last = daemon.download("huge", "-1")
    daemon.delete("huge")
    assert relative_error(last, 530 * daemon.compute("fbp", input=sinogram)) < 1e-4
