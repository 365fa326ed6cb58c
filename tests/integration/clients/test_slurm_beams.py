"""tomo --slurm on beams whose rays cross the slices, with an sbatch that runs each job at once."""

import json
import os
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest

from tests.support import scanners
from tests.support.beams import Beam, nested_balls
from tests.support.hardening import hardened
from tests.support.maths import relative_error
from tests.support.shaking import shaken
from tests.support.tomo import Tomo

# As with afterok, no job runs after one that has failed.
SBATCH = """#!/bin/sh
tasks=0
while [ "${1#-}" != "$1" ]; do
    case $1 in --array=*) tasks=$(echo "${1#*=}" | tr , ' ') ;; esac
    shift
done
for task in $tasks; do
    [ -e failed ] || SLURM_ARRAY_TASK_ID=$task sh "$@" >>log 2>&1 || touch failed
done
echo 1
"""
CONE = scanners.Cone(26, 65, 0.25)
CIRCLE = Beam(np.arange(90) * -4.0, 34, 48, 24.8, 16.5, 260, tilt_deg=1.5)
HELIX = replace(CIRCLE, degrees=np.arange(180) * 4.0, rows=20, center_row=9.5, rise=16)


@pytest.fixture
def tomo(tmp_path):
    for name, script in {"sbatch": SBATCH, "squeue": "#!/bin/sh\n"}.items():
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    return Tomo(tmp_path, PATH=f"{tmp_path}:{os.environ['PATH']}")


def write_scan(tomo, beam):
    """The beam fades and one view is dark, so that there is more to find than the geometry."""
    flux = np.linspace(60000, 50000, len(beam.degrees))[:, None, None]
    flux[40] = 3
    frames = flux * np.exp(-beam.line_integrals(nested_balls(15, 1)) / 40)
    frames += np.random.default_rng(0).normal(0, 0.002, frames.shape) * flux
    scanners.write_nikon(tomo.folder / "scan", frames.astype("u2"), abs(beam.degrees), CONE)


def described(tomo, name):
    with h5py.File(tomo.folder / name) as file:
        attributes = file["entry/data/data"].attrs
        description = json.loads(attributes["tomod_description"]) | {"history": None}
        return description, list(attributes["element_size_um"]), attributes["units"]


@pytest.mark.parametrize(
    ("beam", "words", "found"),
    [
        (CIRCLE, "--binning 2", {"direction": -1, "skip_views": [40], "flux": "air"}),
        pytest.param(
            CIRCLE,
            "--rows 2:30 --depth 60 --voxel_size_um 70 --slices -14::4",
            {},
            marks=pytest.mark.slow,
        ),
        pytest.param(
            replace(CIRCLE, width=30, center=6.4),
            "",
            {"half_acquisition": True},
            marks=pytest.mark.slow,
        ),
        pytest.param(
            replace(CIRCLE, width=72, center=22.4),
            "",
            {"half_acquisition": False},
            marks=pytest.mark.slow,
        ),
        (HELIX, "--cone.rise_mm 1.6", {"direction": 1}),
        pytest.param(
            replace(CIRCLE, laminography_deg=30),
            "--laminography_deg auto",
            {},
            marks=pytest.mark.slow,
        ),
    ],
    ids=["binned", "picked", "offset", "off the middle", "helix", "laminography"],
)
def test_the_parts_equal_one_run(tomo, beam, words, found):
    write_scan(tomo, beam)
    whole = tomo.json("fbp", "scan", "-o", "whole.h5", *words.split())
    joined = tomo.json("fbp", "scan", "-o", "joined.h5", *words.split(), "--slurm", 3)
    assert found.items() <= whole["result"].items()
    for name in whole["result"].keys() - {"output", "fingerprint"}:
        assert joined["result"][name] == whole["result"][name]
    assert "auto" not in [joined["params"][name] for name in ("center", "tilt_deg", "direction")]
    assert relative_error(tomo.volume("joined.h5"), tomo.volume("whole.h5")) < 1e-5
    assert described(tomo, "joined.h5") == described(tomo, "whole.h5")


@pytest.mark.slow
def test_the_parts_align_and_harden_as_one_run_does(tomo, tmp_path):
    beam = Beam(np.arange(90) * 2.0, 24, 80, 39.5, 11.5, np.inf, shifts=shaken(90) / 2)
    np.save(tmp_path / "lines.npy", hardened(beam.line_integrals(nested_balls(32)) / 40, 0.6))
    words = ("fbp", tmp_path / "lines.npy", "--shifts", "auto", "--beam_hardening", "auto")
    whole = tomo.json(*words, "-o", "whole.h5")
    tomo.json(*words, "-o", "joined.h5", "--slurm", 2)
    assert len(whole["result"]["beam_hardening"]) > 1
    assert relative_error(tomo.volume("joined.h5"), tomo.volume("whole.h5")) < 1e-3


def test_the_parts_fill_one_store(tomo):
    write_scan(tomo, CIRCLE)
    tomo.json("fbp", "scan", "-o", "whole.h5")
    joined = tomo.json("fbp", "scan", "-o", "v.ome.zarr/", "--dtype", "uint16", "--slurm", 3)
    shutil.rmtree(joined["result"]["parts"])
    tomo.json("copy", "v.ome.zarr", "-o", "back.h5")
    assert relative_error(tomo.volume("back.h5"), tomo.volume("whole.h5")) < 1e-4
    assert described(tomo, "back.h5") == described(tomo, "whole.h5")


def test_a_solver_is_not_divided(tomo):
    write_scan(tomo, CIRCLE)
    result = tomo.attempt("tv", "scan", "-o", "v.h5", "--slurm", 2)
    assert result.returncode == 4 and "cannot be divided for a cone beam" in result.stderr
    assert not list(tomo.folder.glob("v.h5.parts-*/*.h5"))


def test_a_time_series_and_a_followed_scan_are_not_divided(tomo):
    write_scan(tomo, CIRCLE)
    result = tomo.attempt("fbp", "scan", "-o", "v.h5", "--views_per_volume", 90, "--slurm", 2)
    assert result.returncode != 0 and "cannot divide a time series" in result.stderr
    (tomo.folder / "failed").unlink()
    result = tomo.attempt("fbp", "scan", "-o", "w.h5", "--follow", "--slurm", 2)
    assert result.returncode != 0 and "only a scan that is complete" in result.stderr
