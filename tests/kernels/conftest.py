from contextlib import ExitStack
from functools import cache

import pytest

from tests.kernels.oclgrind import SimulatedDaemon
from tests.support.daemon import Daemon


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """Gives the daemon for a variant."""
    with ExitStack() as daemons:
        yield cache(
            lambda variant: daemons.enter_context(
                SimulatedDaemon(tmp_path_factory.mktemp(variant), variant)
            )
        )


@pytest.fixture(scope="session")
def simulate(simulated):
    """Runs a case once in a variant, and gives its results and Oclgrind's reports."""
    return cache(lambda case, variant: simulated(variant).examine(case))


@pytest.fixture(scope="session")
def expected(tmp_path_factory):
    """Gives a case's results on a real device."""
    with Daemon(tmp_path_factory.mktemp("real")) as daemon:
        yield cache(lambda case: case.run(daemon))
