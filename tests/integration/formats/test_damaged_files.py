"""A file with a wrong byte is read or refused, and the daemon goes on."""

import os
import re
import struct
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest

from tests.support.daemon import Daemon
from tests.support.damage import COUNTS as FRAMES
from tests.support.damage import damaged, write_samples

COUNTS = np.arange(100, 244, dtype="u2").reshape(6, 3, 8)


@pytest.fixture(scope="module")
def wary_daemon(daemon):
    """HDF5 overruns its buffers on some of these files, so a sanitizer's reports go to the log. One
    about the daemon itself still fails the tests, by its exit status."""
    options = f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:log_path=stderr"
    with Daemon(daemon.root, "--max-parser-seconds=1", under=["env", options]) as running:
        yield running


def write_angles(path, user_block=0, address_bytes=8):
    """In degrees, which only their units tell."""
    creation = h5py.h5p.create(h5py.h5p.FILE_CREATE)
    creation.set_userblock(user_block)
    creation.set_sizes(address_bytes, address_bytes)
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_libver_bounds(h5py.h5f.LIBVER_EARLIEST, h5py.h5f.LIBVER_V18)  # without checksums
    with h5py.File(h5py.h5f.create(bytes(path), fcpl=creation, fapl=access)) as file:
        file["theta"] = np.arange(6.0)
        file["theta"].attrs.update(before="odd", units="degrees" + " " * 500, zafter="rad")
    return {"file": str(path), "dataset": "theta"}


@pytest.mark.parametrize("layout", [{}, {"user_block": 1024}, {"address_bytes": 4}], ids=str)
def test_strings_are_found_in_any_layout(daemon, folder, layout):
    angles = write_angles(folder / "angles.h5", **layout)
    job = daemon.run("project", input=np.ones((2, 2), "f4"), angles=angles)
    assert (job["params"]["angle_unit"], job["warnings"]) == ("deg", [])


def test_frames_in_a_newer_format_are_named_and_never_passed_over(wary_daemon, folder, refused):
    """HDF5 2 writes version 5 of the layout; the test takes one that no library knows."""
    path = folder / "scan.h5"
    with h5py.File(path, "w", libver="earliest") as file:
        file.create_dataset("frames", data=COUNTS, chunks=(1, 3, 8), compression="gzip")
        file["flats"] = COUNTS
    with h5py.File(folder / "master.h5", "w") as file:
        file["exchange/data"] = h5py.ExternalLink("scan.h5", "frames")
    whole, chunked_layout = path.read_bytes(), b"\3\2\4"
    assert whole.count(chunked_layout) == 1
    path.write_bytes(whole.replace(chunked_layout, b"\77\2\4"))
    reply = wary_daemon.attempt("copy", input={"file": str(path)})
    refused(reply, 422, "ambiguous_dataset", "input", "/flats", "/frames")
    for source in ({"file": str(path), "dataset": "frames"}, {"file": str(folder / "master.h5")}):
        reply = wary_daemon.attempt("copy", input=source)
        refused(reply, 422, "unreadable_file", "input", "too new", "libver")


def test_a_damaged_string_counts_as_none_or_fails_the_job(wary_daemon, folder):
    angles = write_angles(folder / "angles.h5")
    whole = (folder / "angles.h5").read_bytes()
    heap = whole.index(b"GCOL")
    reference = whole.index((507).to_bytes(4, "little") + heap.to_bytes(8, "little"))
    wary_daemon.upload("image", np.ones((2, 2), "f4"))
    outcomes = set()
    for at in [heap, heap + 5, *range(reference + 4, reference + 16)]:
        (folder / "angles.h5").write_bytes(whole[:at] + b"\x7f" + whole[at + 1 :])
        job = wary_daemon.attempt("project", input="image", angles=angles, output="views").json
        if job.get("error"):
            assert job["error"]["code"] == "unreadable_file"
        else:
            outcomes.add((job["params"]["angle_unit"], "no unit" in "".join(job["warnings"])))
    assert outcomes == {("deg", False), ("rad", True)}


def test_a_damaged_header_is_not_called_absent(wary_daemon, folder, refused):
    with h5py.File(folder / "header.h5", "w", libver="v108") as file:
        header = h5py.h5o.get_info(file.create_dataset("data", data=COUNTS).id).addr
    with (folder / "header.h5").open("r+b") as file:
        file.seek(header + 20)
        file.write(b"wrong")
    source = {"file": str(folder / "header.h5"), "dataset": "data"}
    refused(wary_daemon.attempt("copy", input=source), 422, "unreadable_file", "input", "damaged")
    absent = wary_daemon.attempt("copy", input=source | {"dataset": "/"})
    refused(absent, 404, "no_such_dataset", "input", "no dataset")


def test_compressed_chunks_without_their_filter(daemon, folder, refused):
    with h5py.File(folder / "short.h5", "w") as file:
        dataset = file.create_dataset("data", (1000,), "u2", chunks=(1000,))
        dataset.id.write_direct_chunk((0,), b"deflated")
    reply = daemon.attempt("copy", input={"file": str(folder / "short.h5")})
    refused(reply, 422, "unreadable_file", "input", "damaged")


def test_a_shape_that_outgrew_its_data(daemon, folder, refused):
    with h5py.File(folder / "grown.h5", "w") as file:
        file["data"], file["after"] = COUNTS, COUNTS[:5]
    true, grown = (np.array([frames, 3, 8], "<u8").tobytes() for frames in (6, 7))
    (folder / "grown.h5").write_bytes((folder / "grown.h5").read_bytes().replace(true, grown))
    reply = daemon.attempt("copy", input={"file": str(folder / "grown.h5"), "dataset": "data"})
    refused(reply, 422, "unreadable_file", "input", "damaged")


@pytest.mark.parametrize("size", [4, 26, 2**20 + 2])
def test_integers_wider_than_their_chunks_hold(daemon, folder, size):
    with h5py.File(folder / "wide.h5", "w") as file:
        file.create_dataset("data", data=COUNTS, compression="gzip")
    # The class, size, first bit and bits.
    usual, wide = (struct.pack("<IIHH", 16, n, 0, 16) for n in (2, size))
    (folder / "wide.h5").write_bytes((folder / "wide.h5").read_bytes().replace(usual, wide))
    reply = daemon.attempt("copy", input={"file": str(folder / "wide.h5"), "dataset": "data"})
    cause = "damaged" if size < 100 else "does not hold numbers"
    assert reply.status == 422 and cause in reply.json["error"]["message"]


def write_attributes(path, libver):
    """So many, and of such kinds, that the header goes on in further blocks."""
    with h5py.File(path, "w", libver=libver) as file:
        file["kind"] = np.dtype([("a", "i2"), ("b", "f8", (3,))])
        attributes = file.create_dataset("data", data=COUNTS, chunks=(1, 3, 8)).attrs
        attributes.create("committed", np.zeros(2, file["kind"].dtype), dtype=file["kind"])
        attributes.update(null=h5py.Empty("f4"), none=np.zeros((0, 9)), large=np.ones((80, 100)))
        attributes.update({"é": np.bytes_("fixed"), "list": ["a", "bc"], "yes": True})
        for index in range(40):
            file[f"between{index}"] = attributes[f"number{index}"] = index
        attributes["units"] = "counts"
    return {"file": str(path), "dataset": "data"}


@pytest.mark.parametrize("libver", ["earliest", "v108"])
def test_no_sound_attribute_is_taken_for_damage(daemon, folder, libver):
    source = write_attributes(folder / "attributes.h5", (libver, "v110"))
    assert np.array_equal(daemon.compute("copy", input=source), COUNTS)


@pytest.mark.parametrize("field", [-6, -5, -4, -3, -2, -1, 23], ids=str)
def test_an_attribute_larger_than_its_message(wary_daemon, folder, field):
    """The sizes of its name, type and dataspace stand before the name; its elements' follows."""
    source = write_attributes(folder / "attributes.h5", ("earliest", "v110"))
    damaged = bytearray((folder / "attributes.h5").read_bytes())
    damaged[damaged.index(b"number39\0") + field] = 0x7E
    (folder / "attributes.h5").write_bytes(damaged)
    error = wary_daemon.attempt("copy", input=source, output="read").json.get("error")
    if error:
        assert error["code"] == "unreadable_file"
    else:
        assert np.array_equal(wary_daemon.download("read"), COUNTS)


def test_values_at_an_impossible_address(daemon, folder, refused):
    with h5py.File(folder / "far.h5", "w") as file:
        offset = file.create_dataset("data", data=COUNTS).id.get_offset()
    near, far = (struct.pack("<QQ", at, COUNTS.nbytes) for at in (offset, offset + 2**63))
    (folder / "far.h5").write_bytes((folder / "far.h5").read_bytes().replace(near, far))
    reply = daemon.attempt("copy", input={"file": str(folder / "far.h5"), "dataset": "data"})
    refused(reply, 422, "unreadable_file", "input", "damaged")


def test_a_wrong_checksum_is_not_waited_for(daemon, folder, refused):
    """`inspect` opens a file as an SWMR reader, which expects the writer to finish the block."""
    with h5py.File(folder / "sum.h5", "w", libver=("v110", "v110")) as file:
        file["data"] = COUNTS
    spoilt = bytearray((folder / "sum.h5").read_bytes())
    spoilt[44] ^= 1  # the superblock's checksum
    (folder / "sum.h5").write_bytes(spoilt)
    reply = daemon.attempt("inspect", input={"file": str(folder / "sum.h5")})
    refused(reply, 422, "unreadable_file", "input", "damaged")


def work_on_sound_files(daemon, folder, is_done):
    """Returns how many jobs it ran."""
    rng = np.random.default_rng(1)
    scan, count = {"file": str(folder / "sound.h5")}, 0
    while not is_done.is_set():
        frames = rng.integers(0, 1000, (6, 64, 64), "u2")
        with h5py.File(scan["file"], "w") as file:
            file.create_dataset("data", data=frames, compression=[None, "gzip"][count % 2])
        daemon.run("evaluate", expression="2 * x", inputs={"x": scan}, output="doubled")
        assert np.array_equal(daemon.download("doubled"), 2 * frames)
        assert daemon.request("GET", "/v1/health").status == 200
        count += 1
    return count


@pytest.mark.parametrize("count", [200, pytest.param(5000, marks=pytest.mark.slow)])
def test_seeded_damage_harms_no_other_job(wary_daemon, folder, rng, count):
    daemon, is_done, endings = wary_daemon, threading.Event(), Counter()
    samples = write_samples(daemon, folder)
    for name in set(samples.values()):
        assert np.array_equal(daemon.compute("copy", input={"file": str(folder / name)}), FRAMES)
    descriptors = daemon.descriptors()

    def read_damaged(name, op):
        sound = (folder / name).read_bytes()
        (folder / name).write_bytes(damaged(sound, rng))
        source = {"file": str(folder / samples[name])}
        given = {"input": source | {"select": ":6,:8,:16"}, "output": "read"}
        reply = daemon.attempt(op, **({"input": source} if op == "inspect" else given))
        error = reply.json.get("error") or {"code": "done", "message": ""}
        assert reply.status in (200, 403, 404, 413, 422), (name, error)
        fate = re.search(r"its parser (crashed|computed|took|gave \w+|found)", error["message"])
        endings[fate[0] if fate else error["code"]] += 1
        (folder / name).write_bytes(sound)

    with ThreadPoolExecutor() as pool:
        others = pool.submit(work_on_sound_files, daemon, folder, is_done)
        try:
            for index in range(count):
                read_damaged(rng.choice(list(samples)), "copy" if index % 3 else "inspect")
        finally:
            is_done.set()
    print(f"{others.result()} other jobs, and {dict(endings)}")
    assert others.result() > 0 and endings["done"] > 0 and endings["unreadable_file"] > 0
    daemon.await_no_parsers()
    assert daemon.descriptors() == descriptors
