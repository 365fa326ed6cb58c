"""Jobs that keep a daemon busy, and jobs that wait for them."""

from typing import Any

import numpy as np

from tests.support.daemon import Daemon
from tests.support.tomo import eventually

VOLUME = [5, 6, 7]


def start_long_job(daemon: Daemon, output: Any = None, **params: Any) -> str:
    """One that takes many seconds on any device. Returns once it is under way."""
    views, size = (100_000, 8192) if daemon.get("/v1/device")["type"] == "gpu" else (60_000, 1024)
    if not (daemon.root / "long.npy").exists():
        np.save(daemon.root / "long.npy", np.ones((views, 16, 4), "u1"))
    given = {"input": {"file": "long.npy"}, "size": size, "output": output} | params
    job = daemon.submit("backproject", **given)

    def is_under_way() -> bool:
        state = daemon.job(job)
        assert state["state"] in ("queued", "running"), state
        return bool(state["progress"] > 0)

    eventually(is_under_way)
    return job
