"""Macros break a sound kernel, to show that the check can fail."""

import numpy as np
import pytest

from tests.kernels.case import Case, noise
from tests.kernels.oclgrind import SimulatedDaemon

pytestmark = pytest.mark.quick


def test_a_write_one_element_past_the_end_is_reported(tmp_path):
    with SimulatedDaemon(tmp_path, "cpu", "-Dvstore8(run,i,to)=vstore8(run,i,to+1)") as daemon:
        _, faults = daemon.examine(Case("prepare", input=noise(1, 1, 8)))
    assert [fault.split(" at ")[0] for fault in faults] == ["Invalid write of size 32"]


def test_output_that_is_not_written_is_nan(tmp_path):
    with SimulatedDaemon(tmp_path, "cpu", "-Dvstore8(run,i,to)=") as daemon:
        results, _ = daemon.examine(Case("prepare", input=noise(1, 1, 8)))
    assert np.isnan(results["output"]).all()


def test_a_missing_barrier_is_reported(tmp_path):
    with SimulatedDaemon(tmp_path, "gpu", "-Dbarrier(fence)=") as daemon:
        _, faults = daemon.examine(Case("project", input=noise(1, 1), angles=[0]))
    assert any("data race at local memory" in fault for fault in faults)
