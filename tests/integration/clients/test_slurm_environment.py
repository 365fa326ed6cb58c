"""tomo --slurm against mocks of Slurm's commands. tests/cluster has the real ones."""

import os
import signal

import pytest

from tests.support.tomo import Tomo, eventually

# As in Slurm, a variable of the command's own acts as a filter, and here it matches no job.
MOCKS = {
    "sbatch": """
        echo "$SBATCH_ACCOUNT$SBATCH_WAIT$SBATCH_ARRAY_INX" >>submitted
        wc -l <submitted | tee -a queue""",
    "squeue": "env | grep -q ^SQUEUE_ || sed 's/$/ PENDING/' queue; echo >>looks",
    "scancel": "env | grep -q ^SCANCEL_ || : >queue",
}
COMMAND = "fbp", "scan.h5", "-o", "volume.h5", "--slurm", 2


@pytest.fixture
def tomo(tmp_path):
    for name, script in MOCKS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "queue").touch()
    return Tomo(tmp_path, PATH=f"{tmp_path}:{os.environ['PATH']}")


def test_filters_in_the_environment_hide_no_job(tomo, tmp_path):
    tomo.environment |= {
        "SQUEUE_PARTITION": "other",
        "SQUEUE_STATES": "running",
        "SCANCEL_PARTITION": "other",
        "SBATCH_ACCOUNT": "beamline",
        "SBATCH_ARRAY_INX": "0-9",
        "SBATCH_WAIT": "1",
    }
    assert [tomo.text(*COMMAND, "--detach") for _ in range(2)] == ["3\n", "3\n"]
    with tomo.start(*COMMAND) as process:
        try:
            eventually(lambda: len((tmp_path / "looks").read_text()) > 3)
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(120) == 130
    assert (tmp_path / "submitted").read_text() == "beamline\n" * 3
    assert (tmp_path / "queue").read_text() == ""


def test_jobs_are_not_sent_where_they_cannot_be_followed(tomo, tmp_path):
    tomo.environment["SBATCH_CLUSTERS"] = "far"
    result = tomo.attempt(*COMMAND)
    assert result.returncode == 2 and "SLURM_CLUSTERS" in result.stderr
    assert not (tmp_path / "submitted").exists()
