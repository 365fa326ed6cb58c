"""What is found in a scan's data: it is corrected, or the scan is refused with the cause."""

import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest
from scipy import ndimage

from tests.support import maths
from tests.support.daemon import Daemon
from tests.support.scans import Scan

CLEAN = Scan()
FULL = replace(CLEAN, degrees=np.arange(360.0))
TILTED = replace(CLEAN, rows=40, tilt_deg=2.0)


def error_of(image, scan, row=0):
    """Against NumPy's reconstruction of the same sample, without faults and on a wide detector."""
    ideal = Scan(rows=scan.rows, width=256, center=127.5, radius=scan.radius, sample=scan.sample)
    lines = ideal.line_integrals()[:, row : row + 1]
    truth = maths.fbp(lines, ideal.degrees, image.shape, ideal.center)[0]
    inside = maths.radii(image.shape) < 0.45 * len(image)
    blurred = [ndimage.gaussian_filter(values, 1)[inside] for values in (image, truth)]
    return maths.relative_error(*blurred)


@pytest.fixture
def reconstruct(daemon, folder):
    def run(scan, op="fbp", has_angles=True, **params):
        source = scan.write(folder / "scan.h5", has_angles=has_angles)
        return daemon.run(op, input=source, output="slices", **params), daemon.download("slices")

    return run


@pytest.mark.parametrize("beam", [60, 20000])
@pytest.mark.parametrize("scan", [replace(CLEAN, rows=24), FULL], ids=["half", "full"])
def test_a_clean_scan_is_left_alone(reconstruct, scan, beam):
    scan = replace(scan, beam=beam)
    job, found = reconstruct(scan)
    off = {"flux": "none", "skip_views": [], "half_acquisition": False}
    assert job["warnings"] == []
    np.testing.assert_array_equal(
        found, reconstruct(scan, center=job["result"]["center"], **off)[1]
    )


@pytest.mark.parametrize(
    ("degrees", "stop", "endpoint"),
    [
        (np.arange(180.0), 180, False),
        (np.arange(360.0), 360, False),
        (np.arange(121.0) * 3, 360, True),
    ],
    ids=["half", "full", "closed"],
)
def test_the_turn_is_found(reconstruct, degrees, stop, endpoint):
    job, slices = reconstruct(replace(CLEAN, degrees=degrees), has_angles=False)
    angles = job["params"]["angles"]
    assert (angles["stop"], angles["endpoint"]) == (stop, endpoint)
    assert error_of(slices[0], CLEAN) < 0.05


def test_jitter_of_a_sample_that_crosses_an_edge(reconstruct, rng):
    still = replace(FULL, center=100.2, radius=70, sample="foam", flux=rng.normal(1, 0.002, 360))
    job, expected = reconstruct(still)
    assert "jitter" not in job["result"]
    shaken = replace(still, jitter=rng.normal(0, 1, 360))
    job, mended = reconstruct(shaken)
    assert 0.7 < job["result"]["jitter"] < 1.1
    left = reconstruct(shaken, shifts="none")[1]
    errors = [
        maths.relative_error(*(ndimage.gaussian_filter(a[0], 1) for a in (slices, expected)))
        for slices in (mended, left)
    ]
    assert errors[0] < 0.8 * errors[1]  # The slow part of the jitter stays.


@pytest.mark.parametrize("stop", [180, 360])
def test_the_turn_of_a_square_lattice(reconstruct, stop):
    scan = replace(CLEAN, degrees=np.arange(180) * stop / 180, sample="struts")
    assert reconstruct(scan, has_angles=False)[0]["params"]["angles"]["stop"] == stop


def test_a_sample_with_an_exact_fourfold_symmetry_needs_angles(daemon, folder, refused):
    turn, across = np.radians(CLEAN.degrees)[:, None, None], np.arange(128) - 66.3
    rods = sum(np.exp(-(((across - 35 * np.cos(turn + k * np.pi / 2)) / 4) ** 2)) for k in range(4))
    np.save(folder / "rods.npy", rods.astype("f4"))
    source = {"file": str(folder / "rods.npy")}
    refused(daemon.attempt("fbp", input=source), 422, "ambiguous_scan", "angles", "symmetric")
    job = daemon.run("fbp", input=source, angles={"stop": 180}, output="rods")
    assert job["result"]["center"] == pytest.approx(66.3, abs=0.2)


def test_a_smooth_sample_does_not_pass_for_a_full_turn_about_another_centre(reconstruct):
    scan = Scan(np.arange(360) / 2, 2, 300, 162.37, 215, seed=4086, beam=1000, sample="shells")
    assert reconstruct(scan, has_angles=False)[0]["params"]["angles"]["stop"] == 180


def test_the_centre_of_a_lattice_is_not_half_a_period_off(reconstruct):
    scan = Scan(width=200, center=109.684, radius=56.644, seed=4040, beam=1000, sample="struts")
    assert reconstruct(scan)[0]["result"]["center"] == pytest.approx(scan.center, abs=0.3)


def test_a_round_sample_that_swings_out_and_back_makes_half_a_turn(reconstruct):
    scan = replace(
        CLEAN, spheres=0, radius=30, jitter=5 * np.sin(np.radians(CLEAN.degrees)), seed=1
    )
    job, _ = reconstruct(scan, has_angles=False)
    assert job["params"]["angles"]["stop"] == 180


@pytest.mark.parametrize("flux", [0.5, np.linspace(1.3, 0.7, 180)], ids=["dim", "fading"])
@pytest.mark.parametrize("method", [None, "air", {"select": ":,:8"}], ids=str)
def test_flux(reconstruct, flux, method):
    job, slices = reconstruct(replace(CLEAN, flux=flux), flux=method)
    assert job["result"]["flux"] == "air"
    assert error_of(slices[0], CLEAN) < 0.03


def test_gains_reach_the_kernels_for_gpus(gpu_kernels_daemon):
    source = replace(CLEAN, flux=np.linspace(2, 1, 180)).write(gpu_kernels_daemon.root / "flux.h5")
    assert error_of(gpu_kernels_daemon.compute("fbp", input=source)[0], CLEAN) < 0.03


def test_the_edges_of_a_wide_sample_are_not_air(reconstruct):
    job, _ = reconstruct(replace(CLEAN, radius=100))
    assert job["result"]["flux"] == "none"
    assert any("not absolute" in text for text in job["warnings"])


def test_bad_views_are_left_out_and_named(reconstruct):
    obstacle = np.zeros((180, 1, 128))
    obstacle[20:24], obstacle[90, :, 40:70], obstacle[150] = 30, 6, 3
    job, slices = reconstruct(replace(CLEAN, obstacle=obstacle))
    assert job["result"]["skip_views"] == [20, 21, 22, 23, 90, 150]
    assert "20 to 23, 90, 150" in " ".join(job["warnings"])
    assert error_of(slices[0], CLEAN) < 0.04


def test_views_that_a_thin_sample_has_swung_out_of_are_kept(reconstruct):
    scan = replace(FULL, width=200, center=140.8, radius=125, sample="needle", seed=20079)
    masses = scan.line_integrals().sum((1, 2))
    assert masses.min() < 0.2 * masses.max()
    assert reconstruct(scan)[0]["result"]["skip_views"] == []


def test_views_skips_and_shifts_on_an_array(both_daemons, rng):
    scan = rng.random((9, 7, 20), "f4")
    shifts = rng.integers(-2, 3, (9, 2))
    params = {"views": "1:8", "skip_views": [0, 3, 7]}
    wanted = [ndimage.shift(scan[v], -shifts[v], order=0, mode="nearest") for v in (1, 2, 4, 5, 6)]
    for given in (shifts.tolist(), shifts.astype("f4")):
        for rows in (":", "::-2", "3"):
            found = both_daemons.compute("prepare", input=scan, shifts=given, rows=rows, **params)
            part = eval(f"a[:, {rows}]", {"a": np.array(wanted)})
            np.testing.assert_allclose(found.reshape(part.shape), part, atol=1e-6)


def test_a_tilt_is_found_and_corrected_in_any_part(reconstruct, daemon, folder):
    job, volume = reconstruct(TILTED)
    assert job["result"]["tilt_deg"] == pytest.approx(2, abs=0.15)
    assert max(error_of(volume[row], TILTED, row) for row in (5, 20, 34)) < 0.04
    assert error_of(reconstruct(TILTED, tilt_deg=0)[1][5], TILTED, 5) > 0.05
    for rows in ("7:8", "::-1", "3::9"):
        np.testing.assert_allclose(
            reconstruct(TILTED, rows=rows)[1], eval(f"volume[{rows}]"), atol=2e-5
        )
    binned = reconstruct(TILTED, binning=2)[1]
    assert maths.relative_error(binned, volume.reshape(20, 2, 64, 2, 64, 2).mean((1, 3, 5))) < 0.08
    with Daemon(folder, "--device-memory=5M") as small:
        np.testing.assert_allclose(
            small.compute("fbp", input={"file": "scan.h5"}), volume, atol=2e-5
        )


@pytest.mark.parametrize("center", [30.4, 80.2])
def test_halves_are_joined_if_the_sample_crosses_the_near_edge(reconstruct, center):
    scan = replace(FULL, center=center, radius=70)
    job, slices = reconstruct(scan)
    assert job["result"]["half_acquisition"] and error_of(slices[0], scan) < 0.04
    assert not reconstruct(replace(scan, radius=25))[0]["result"]["half_acquisition"]


def test_jitter_does_not_move_the_centre(daemon, folder):
    jitter = np.zeros(180)
    jitter[1::2], jitter[:6], jitter[-6:] = 1, 2, 2
    source = replace(CLEAN, jitter=jitter - jitter.mean()).write(folder / "scan.h5")
    found = daemon.run("find_center", input=source)["result"]["center"]
    assert found == pytest.approx(CLEAN.center, abs=0.6)


@pytest.mark.parametrize("sample", ["spheres", "needle"])
def test_jitter_is_taken_out(reconstruct, rng, sample):
    jitter = rng.normal(0, 1.5, 180)
    scan = replace(CLEAN, jitter=jitter, sample=sample, beam=2000)
    turn = np.radians(scan.degrees)
    waves = np.stack([turn**0, np.cos(turn), np.sin(turn)], 1)
    jitter -= waves @ np.linalg.lstsq(waves, jitter, rcond=None)[0]  # That part is no jitter.
    job, slices = reconstruct(scan)
    assert job["result"]["jitter"] == pytest.approx(1.5, abs=0.3)
    left_in = reconstruct(scan, shifts="none")[1]
    assert error_of(slices[0], scan) < 0.6 * error_of(left_in[0], scan)


def test_a_flickering_beam_is_no_jitter(reconstruct, rng):
    slopes = rng.normal(0, 0.02, (180, 1, 1)) * np.linspace(-1, 1, 128)
    assert "jitter" not in reconstruct(replace(CLEAN, obstacle=slopes))[0]["result"]


@pytest.mark.parametrize("tilt", [0, -2])
def test_a_tilt_is_found_without_the_samples_outline(daemon, folder, tilt):
    scan = replace(CLEAN, rows=48, width=300, center=132.5, radius=199, seed=170, tilt_deg=tilt)
    found = daemon.run("find_center", input=scan.write(folder / "scan.h5"))["result"]["tilt_deg"]
    assert found == pytest.approx(tilt, rel=0.1)


def test_a_faint_sample_is_seen_to_cross_the_edge(daemon, folder):
    scan = replace(FULL, center=100, radius=70, sample="faint", seed=2, beam=300)
    assert scan.line_integrals().max() < 0.2
    source = scan.write(folder / "scan.h5")
    assert daemon.run("fbp", input=source, center=100)["result"]["half_acquisition"]


def test_another_centre_uses_the_last_survey(folder):
    scan = replace(FULL, rows=16, center=30.4, radius=70, flux=0.5)
    params = {"input": scan.write(folder / "scan.h5"), "slices": "3:4", "output": "slice"}
    np.save(folder / "other.npy", np.ones((100, 2500), "f4"))
    with Daemon(folder, "--device-memory=5M", "--host-memory=1M") as daemon:

        def run(center):
            for i in range(6):  # These push the scan out of the cache.
                shutil.copy(folder / "other.npy", folder / f"{i}.npy")
                daemon.run("stats", input={"file": f"{i}.npy"})
            return daemon.run("fbp", center=center, **params), daemon.download("slice")

        first, wanted = run(30.4)
        assert not run(100)[0]["result"]["half_acquisition"]
        again, found = run(30.4)
        assert again["bytes_read"] == 2 * 128 * (360 + 2) < first["bytes_read"] / 4
        assert (again["result"], again["warnings"]) == (first["result"], first["warnings"])
        np.testing.assert_array_equal(found, wanted)
        replace(scan, flux=1).write(folder / "scan.h5")
        assert run(30.4)[0]["result"]["flux"] == "none"


def test_uploaded_floats_with_darks_are_counts(daemon):
    counts = 100 + 3000 * np.exp(-CLEAN.line_integrals())
    slices = daemon.compute("fbp", input=counts, darks=100, center=CLEAN.center)
    assert error_of(slices[0], CLEAN) < 0.03


def test_solvers_hold_a_sample_wider_than_the_detector(reconstruct, daemon):
    scan = replace(CLEAN, radius=90)
    slices = reconstruct(scan, "cgls", rows=0)[1]
    plain = daemon.compute("cgls", input=scan.line_integrals()[:, 0], center=scan.center)
    assert error_of(slices[0], scan) < 0.6 * error_of(plain, scan)
    again = reconstruct(scan, "cgls", rows=0, initial="slices")[1]
    assert error_of(again[0], scan) < 0.8 * error_of(plain, scan)


def test_floats_and_emission_counts(daemon, write_scan, refused):
    lines = CLEAN.line_integrals()
    for beam in (1, 30000):
        source = write_scan(beam * np.exp(-lines), theta=CLEAN.degrees)
        assert error_of(daemon.compute("fbp", input=source)[0], CLEAN) < 0.03
    for data, words in (
        (0.6 * np.exp(-lines), "transmission"),
        ((99 * lines).astype("u2"), "emission"),
    ):
        reply = daemon.attempt("fbp", input=write_scan(data, theta=CLEAN.degrees))
        refused(reply, 422, "ambiguous_scan", "minus_log", words)


def aborted(file):
    file["exchange/data"][100:] = 0


def in_radians(file):
    file["exchange/theta"][:] = np.radians(file["exchange/theta"])


def halved(file):
    file["exchange/theta"][:] = file["exchange/theta"][:] / 2


def changed(file):
    file["exchange/data"][360:] = (
        replace(FULL, seed=5).line_integrals().clip(0, 1.3) * -9000 + 20000
    )


@pytest.mark.parametrize(
    ("scan", "spoil", "field", "words"),
    [
        (CLEAN, aborted, "views", "100 to 179"),
        (
            replace(CLEAN, obstacle=6.0 * (abs(np.arange(180) - 70) < 8)[:, None, None]),
            id,
            "views",
            "63 to 77",
        ),
        (replace(CLEAN, degrees=np.arange(165.0)), lambda _: None, "angles", "only 164"),
        (CLEAN, in_radians, "angles", "radians"),
        (replace(FULL, spheres=30), halved, "angles", '"stop": 360'),
        (replace(CLEAN, degrees=np.arange(720.0)), changed, "views", "turns"),
    ],
    ids=["aborted", "blocked", "short", "radians", "halved", "changed"],
)
def test_what_cannot_be_right_is_refused(daemon, folder, refused, scan, spoil, field, words):
    source = scan.write(folder / "scan.h5")
    with h5py.File(source["file"], "a") as file:
        spoil(file)
    refused(daemon.attempt("fbp", input=source), 422, "ambiguous_scan", field, words)
    assert words in " ".join(daemon.run("find_center", input=source)["warnings"])
    assert daemon.compute("fbp", input=source, views=":", center=scan.center).any()


def test_a_centre_that_cannot_be_right_is_refused(daemon, folder, refused):
    source = CLEAN.write(folder / "scan.h5")
    refused(daemon.attempt("fbp", input=source, center=663), 422, "ambiguous_scan", "center", "off")
    daemon.run("fbp", input=source, center=663, half_acquisition=False)
    wedge = replace(CLEAN, degrees=np.arange(100.0), radius=90).write(folder / "wedge.h5")
    reply = daemon.attempt("fbp", input=wedge, views=":")
    refused(reply, 422, "ambiguous_scan", "center", "best guess")
    few = replace(CLEAN, degrees=np.arange(16.0) * 6, center=100, radius=60).write(
        folder / "few.h5"
    )
    reply = daemon.attempt("fbp", input=few, views=":")
    refused(reply, 422, "ambiguous_scan", "center", "best guess")
