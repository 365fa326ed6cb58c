"""FITS, EDF, MRC and the rarer TIFFs, against their makers' libraries."""

import io
import shutil
import struct

import numpy as np
import pytest
import tifffile

from tests.support.maths import relative_error
from tests.support.scans import Scan

fits = pytest.importorskip("astropy.io.fits")
fabio = pytest.importorskip("fabio")
mrcfile = pytest.importorskip("mrcfile")

PART = np.s_[::-1, 1:9:3, 2::2]


def read(daemon, path, **members):
    return daemon.compute("copy", input={"file": str(path), **members})


def check_stack(daemon, path, expected):
    found = read(daemon, path)
    assert found.dtype.kind == expected.dtype.kind
    np.testing.assert_allclose(found, expected, rtol=2e-7)
    np.testing.assert_array_equal(read(daemon, path, select="::-1,1:9:3,2::2"), found[PART])


def numbers(rng, dtype, shape=(3, 10, 13)):
    if np.dtype(dtype).kind == "f":
        return rng.normal(size=shape).astype(dtype)
    limits = np.iinfo(np.dtype(dtype).str.replace("8", "4"))
    return rng.integers(limits.min, limits.max, shape, endpoint=True).astype(dtype)


def write_edf(path, frames, header=None):
    image = fabio.edfimage.EdfImage(frames[0], header)
    for frame in frames[1:]:
        image.append_frame(data=frame)
    image.write(str(path))


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "i8", "u8", "f4", "f8"])
def test_every_type(daemon, folder, rng, dtype):
    frames = numbers(rng, dtype)
    fits.writeto(folder / "a.fits", frames)
    write_edf(folder / "a.edf", frames)
    for name in "a.fits", "a.edf":
        check_stack(daemon, folder / name, frames)


def test_scaled_compressed_and_extended_fits(daemon, folder, rng):
    frames = numbers(rng, "u2")
    scaled = fits.PrimaryHDU(frames / 7.0)
    scaled.scale("int16", bscale=0.25, bzero=5000)
    scaled.writeto(folder / "scaled[1].fits")
    units = [fits.ImageHDU(frame) for frame in frames] + [fits.ImageHDU(frames[0], name="ERR")]
    fits.HDUList([fits.PrimaryHDU(), *units]).writeto(folder / "units.fits")
    fits.CompImageHDU(frames).writeto(folder / "rice.fits")
    check_stack(daemon, folder / "scaled[1].fits", fits.getdata(folder / "scaled[1].fits"))
    for name in "units.fits", "rice.fits":
        check_stack(daemon, folder / name, frames)


def test_the_real_radiograph(daemon, folder, shared):
    path = shutil.copy(shared / "data/formats/water_bb_00001.fits", folder)
    found = read(daemon, path)
    assert found.dtype == "u2"
    np.testing.assert_array_equal(found, fits.getdata(path, ignore_missing_simple=True))


@pytest.mark.parametrize("dtype", ["i1", "i2", "u2", ">u2", "f2", "f4", ">f4"])
def test_mrc_is_read(daemon, folder, rng, dtype):
    frames = numbers(rng, dtype)
    with mrcfile.new(folder / "a.mrc", frames) as file:
        file.voxel_size = 25000
        file.set_extended_header(np.zeros(40, "u1"))
    check_stack(daemon, folder / "a.mrc", frames)
    assert daemon.get("/v1/arrays/computed")["description"]["spacing_um"] == [2.5, 7.5, 5]


@pytest.mark.parametrize("shape", [(10, 13), (1, 10, 13), (3, 10, 13), (2, 3, 10, 13)])
def test_mrc_and_ome_tiff_are_written(daemon, folder, rng, shape):
    array = numbers(rng, "f4", shape)
    for name in "a.mrc", "a.ome.tif":
        daemon.run("copy", input=array, output={"file": str(folder / name)})
    assert mrcfile.validate(folder / "a.mrc", io.StringIO())
    np.testing.assert_array_equal(mrcfile.read(folder / "a.mrc"), array, strict=True)
    np.testing.assert_array_equal(read(daemon, folder / "a.mrc"), array, strict=True)
    with tifffile.TiffFile(folder / "a.ome.tif") as file:
        assert (file.is_ome, file.series[0].axes) == (True, "TZYX"[-array.squeeze().ndim :])
        np.testing.assert_array_equal(file.asarray(), array.squeeze())
    np.testing.assert_array_equal(read(daemon, folder / "a.ome.tif").squeeze(), array.squeeze())


def test_a_volume_keeps_its_scale_and_range(daemon, folder, refused):
    source = Scan().write(folder / "<a> & b=c.h5")
    volume = daemon.compute("fbp", input=source, pixel_size_um=2.5)
    for name in "a.mrc", "a.ome.tif":
        sink = {"file": str(folder / name), "dtype": "uint16"}
        daemon.run("fbp", input=source, pixel_size_um=2.5, output=sink)
        assert relative_error(read(daemon, folder / name), volume) < 1e-4
    with mrcfile.open(folder / "a.mrc") as file:
        assert file.voxel_size.item() == (25000, 25000, 25000)
    with tifffile.TiffFile(folder / "a.ome.tif") as file:
        assert (
            tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]["PhysicalSizeZ"] == 2.5
        )
    made = daemon.run("inspect", input={"file": sink["file"]})["result"]["made"]
    assert made["request"]["input"] == source
    reply = daemon.attempt("copy", input=volume, output={"file": "b.mrc", "dtype": "uint8"})
    refused(reply, 422, "unsupported_type", "output", "uint16")


SCAN = Scan(degrees=np.arange(100) * 111.2461 % 180, width=64, center=33.3, radius=24)


def expose(seconds, dose, line_integrals=0.0):
    counts = 100 + 10 * seconds * dose * np.exp(-line_integrals)
    return np.rint(np.broadcast_to(counts, (2, 64))).astype("u2")


def write_fits_frame(path, frame, angle, seconds, dose):
    """With the cards of NICOS at the PSI, which are not quite FITS."""
    fits.writeto(path.with_suffix(".fits"), frame, fits.Header({"EXPOSURE": seconds}))
    data = path.with_suffix(".fits").read_bytes()
    cards = [
        "HIERARCH sample_position_2/sp2_rz = b'0.028 deg'",
        f"HIERARCH sample_position_2/sp2_ry = b'{angle:.3f} deg'",
        f"HIERARCH detector/exp_avg = b'{dose:.3f}'",
        "END",
    ]
    text, end = "".join(card.ljust(80) for card in cards).encode(), data.index(b"END     ")
    path.with_suffix(".fits").write_bytes(data[:end] + text + data[end + len(text) :])


def write_edf_frame(path, frame, angle, seconds, dose):
    motors = {"motor_mne": "sx somega sz", "motor_pos": f"1 {angle:.4f} 2"}
    counters = {"counter_mne": "sec srcur", "counter_pos": f"1 {dose}", "count_time": str(seconds)}
    write_edf(path.with_suffix(".edf"), frame[None], motors | counters)


@pytest.mark.parametrize("write", [write_fits_frame, write_edf_frame])
def test_headers_give_angles_exposures_and_doses(daemon, folder, rng, write):
    views = SCAN.line_integrals()
    for i, (angle, view) in enumerate(zip(SCAN.degrees, views, strict=True)):
        seconds, dose = 2.0 + i // 50, 1000 * rng.uniform(0.9, 1.1)
        write(
            folder / f"sand_{i + 3 * (i > 9):05}", expose(seconds, dose, view), angle, seconds, dose
        )
    (folder / "ob").mkdir()
    for i in range(3):
        write(folder / f"ob/ob_{i}", expose(4, 1200), 0, 4.0, 1200)
        write(folder / f"dc_{i}", expose(0, 0), 0, 2.0, 0)
    tifffile.imwrite(folder / "preview.tif", views[0])
    source = {"file": str(folder)}
    seen = daemon.run("inspect", input=source)["result"]
    assert [seen[name] for name in ("projections", "flats", "darks")] == [100, 3, 3]
    job = daemon.run("fbp", input=source, flux="monitor", output="found")
    expected = daemon.compute("fbp", input=views, angles=SCAN.degrees.tolist(), center=33.3)
    assert job["result"]["center"] == pytest.approx(33.3, abs=0.1)
    assert relative_error(daemon.download("found"), expected) < 0.02


@pytest.mark.parametrize("card", ["-1.225D+01", "-1225.D-2", "'-12,25 deg'", "'-12.25deg'"])
def test_a_headers_number_in_another_notation(daemon, folder, card):
    for i, value in enumerate(["-20", card, "0"]):
        header = fits.Header([fits.Card.fromstring(f"THETA   = {value}")])
        fits.writeto(folder / f"a_{i}.fits", expose(1, 1), header, output_verify="ignore")
    assert read(daemon, folder, dataset="angles").tolist() == [-20, -12.25, 0]


def test_two_keys_that_could_be_the_angle_are_refused(daemon, folder, refused):
    for i, view in enumerate(SCAN.line_integrals()[:20]):
        fits.writeto(
            folder / f"a_{i}.fits", view, fits.Header({"THETA": 9 * i, "PHI": 200 - 7 * i})
        )
    reply = daemon.attempt("fbp", input={"file": str(folder)})
    refused(reply, 422, "ambiguous_scan", "angles", "THETA", "PHI")


def test_the_esrfs_raw_dark_is_a_sum_and_reduced_fields_win(daemon, folder):
    def level(dataset):
        return read(daemon, folder, dataset=dataset).mean()

    for name, value in {"a0000": 5, "a0001": 5, "ref0000_0000": 900, "darkend0000": 400}.items():
        write_edf(folder / f"{name}.edf", np.full((1, 2, 4), value, "u2"))
    (folder / f"{folder.name}.info").write_text("REF_N= 1\nDARK_N=   4\n")
    assert (level("flats"), level("darks")) == (900, 100)
    for name, value in {"refHST0000": 901, "dark": 101}.items():
        write_edf(folder / f"{name}.edf", np.full((1, 2, 4), value, "f4"))
    assert (level("flats"), level("darks")) == (901, 101)


def test_a_tilt_series_takes_the_list_beside_it(daemon, folder, refused):
    views, source = SCAN.line_integrals(), {"file": str(folder / "a.st")}
    mrcfile.new(folder / "a.st", views).close()
    expected = daemon.compute("fbp", input=views, angles=SCAN.degrees.tolist(), center=33.3)
    np.savetxt(folder / "a.rawtlt", SCAN.degrees[:-2])
    refused(daemon.attempt("fbp", input=source), 422, "shape_mismatch", "angles", "98", "100")
    np.savetxt(folder / "a.tlt", SCAN.degrees, "%8.3f", newline="\r\n")
    assert relative_error(daemon.compute("fbp", input=source, center=33.3), expected) < 1e-3


@pytest.mark.parametrize("name", ["a.fits", "a.edf", "a.mrc"])
def test_a_cut_file_is_refused(daemon, folder, rng, refused, name):
    frames, path = numbers(rng, "u2", (3, 50, 60)), folder / name
    {".fits": fits.writeto, ".edf": write_edf, ".mrc": mrcfile.write}[path.suffix](path, frames)
    whole = path.read_bytes()
    for length in 100, 700, 5000, len(whole) - 3000:
        path.write_bytes(whole[:length])
        refused(
            daemon.attempt("copy", input={"file": str(path)}), 422, "unreadable_file", "input", name
        )


def test_twelve_bits(daemon, folder, rng):
    """Rows of an odd width end in half a byte of padding."""
    image = rng.integers(0, 4096, (10, 13))
    pixels = np.packbits(
        (image[..., None] >> np.arange(11, -1, -1) & 1).reshape(10, -1), 1
    ).tobytes()
    tags = {256: 13, 257: 10, 258: 12, 259: 1, 262: 1, 273: 8, 278: 10, 279: len(pixels)}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    head = struct.pack("<2sHI", b"II", 42, 8 + len(pixels))
    for i in range(3):
        (folder / f"{i}.tif").write_bytes(head + pixels + struct.pack("<H", 8) + entries + bytes(4))
    check_stack(daemon, folder, np.stack([image] * 3).astype("u2"))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": "zlib", "tile": (16, 16)},
        {"planarconfig": "separate", "rowsperstrip": 4},
    ],
)
def test_rgb_is_read_if_it_is_grey(daemon, folder, rng, refused, options):
    frames = numbers(rng, "u2", (2, 10, 21))
    colours = np.stack([frames] * 3, 1 if "planarconfig" in options else -1)
    tifffile.imwrite(folder / "a.tif", colours, photometric="rgb", **options)
    check_stack(daemon, folder / "a.tif", frames)
    colours.flat[-1] ^= 1
    tifffile.imwrite(folder / "b.tif", colours, photometric="rgb", **options)
    reply = daemon.attempt("copy", input={"file": str(folder / "b.tif")})
    refused(reply, 422, "unsupported_type", "input", "colour")
