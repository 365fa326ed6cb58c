"""A file with a wrong byte is read or refused, and the daemon goes on."""

import h5py
import numpy as np
import pytest
import tifffile

from tests.support.daemon import IS_SANITIZED

COUNTS = np.arange(100, 244, dtype="u2").reshape(6, 3, 8)


def write_angles(path, user_block=0, address_bytes=8):
    """In degrees, which only their units tell."""
    creation = h5py.h5p.create(h5py.h5p.FILE_CREATE)
    creation.set_userblock(user_block)
    creation.set_sizes(address_bytes, address_bytes)
    with h5py.File(h5py.h5f.create(bytes(path), fcpl=creation)) as file:
        file["theta"] = np.arange(6.0)
        file["theta"].attrs.update(before="odd", units="degrees" + " " * 500, zafter="rad")
    return {"file": str(path), "dataset": "theta"}


@pytest.mark.parametrize("layout", [{}, {"user_block": 1024}, {"address_bytes": 4}], ids=str)
def test_strings_are_found_in_any_layout(daemon, folder, layout):
    angles = write_angles(folder / "angles.h5", **layout)
    job = daemon.run("project", input=np.ones((2, 2), "f4"), angles=angles)
    assert (job["params"]["angle_unit"], job["warnings"]) == ("deg", [])


def test_a_damaged_string_counts_as_none(daemon, folder):
    """HDF5 1.10 itself crashes or hangs on several of these."""
    angles = write_angles(folder / "angles.h5")
    whole = (folder / "angles.h5").read_bytes()
    heap = whole.index(b"GCOL")
    reference = whole.index((507).to_bytes(4, "little") + heap.to_bytes(8, "little"))
    daemon.upload("image", np.ones((2, 2), "f4"))
    outcomes = set()
    for at in [*range(heap, heap + 56), *range(reference, reference + 16)]:
        for byte in (0, 0x7F, 0xFF):
            (folder / "angles.h5").write_bytes(whole[:at] + bytes([byte]) + whole[at + 1 :])
            job = daemon.run("project", input="image", angles=angles, output="views")
            outcomes.add((job["params"]["angle_unit"], "no unit" in "".join(job["warnings"])))
    assert outcomes == {("deg", False), ("rad", True)}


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


def test_integers_of_a_megabyte(daemon, folder):
    with h5py.File(folder / "wide.h5", "w") as file:
        file.create_dataset("data", data=COUNTS, compression="gzip")
    usual = bytes.fromhex("10000000 02000000 0000 1000")  # class, size, first bit and bits
    wide = bytes.fromhex("10000000 02001000 0000 1000")
    (folder / "wide.h5").write_bytes((folder / "wide.h5").read_bytes().replace(usual, wide))
    reply = daemon.attempt("copy", input={"file": str(folder / "wide.h5"), "dataset": "data"})
    assert reply.status in (404, 422)  # a later HDF5 will not open it


@pytest.mark.parametrize("name", ["plain.h5", "gzip.h5", "plain.tif", "zlib.tif"])
def test_seeded_damage(daemon, folder, rng, name):
    path = folder / name
    if IS_SANITIZED and path.suffix == ".h5":
        pytest.skip("HDF5 1.10 ITSELF over-reads and leaks on damaged headers (docs/faults.md)")
    compression = None if path.stem == "plain" else path.stem
    if path.suffix == ".tif":
        tifffile.imwrite(path, COUNTS, photometric="minisblack", compression=compression)
    else:
        with h5py.File(path, "w") as file:
            file.create_dataset("exchange/data", data=COUNTS, compression=compression)
            file["exchange/data"].attrs["axes"] = "theta:y:x"
    whole = path.read_bytes()
    statuses = set()
    for at in rng.choice(np.flatnonzero(np.frombuffer(whole, "u1")), 150):
        path.write_bytes(whole[:at] + rng.bytes(1) + whole[at + 1 :])
        source = {"file": str(path), "select": ":6,:3,:8"}
        statuses.add(daemon.attempt("copy", input=source, output="read").status)
    assert {200, 422} <= statuses <= {200, 404, 413, 422}
