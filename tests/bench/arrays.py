"""What one request costs while the daemon holds many small arrays."""

import json
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median

import numpy as np

from tests.support.daemon import Daemon, npy_bytes

ARRAY_BYTES = 4096
MOST_REPEATS, MOST_SECONDS = 200, 2.0


def median_ms(step: Callable[[int], None]) -> float:
    times: list[float] = []
    while len(times) < MOST_REPEATS and sum(times) < MOST_SECONDS:
        start = time.perf_counter()
        step(len(times))
        times.append(time.perf_counter() - start)
    return 1e3 * median(times)


def measure(daemon: Daemon, count: int) -> list[float]:
    small = npy_bytes(np.ones(ARRAY_BYTES // 4, "f4"))
    with closing(daemon.connect()) as connection:

        def ask(method: str, path: str, body: bytes | None = None) -> None:
            connection.request(method, f"/v1/{path}", body)
            reply = connection.getresponse()
            text = reply.read()
            assert reply.status == 200, text

        def run_job(index: int) -> None:
            ask("POST", "ops/copy?wait=600", json.dumps({"input": f"a{index}"}).encode())

        for index in range(count):
            ask("PUT", f"arrays/a{index}", small)
        times = [median_ms(lambda index: ask("PUT", f"arrays/b{index}", small)), median_ms(run_job)]
        memory = daemon.get("/v1/device")["device_memory"]
        daemon.upload("filler", np.ones(memory["budget"] - memory["used"] - 2048, "u1"))
        times.append(median_ms(lambda index: ask("PUT", f"arrays/c{index}", small)))
        times.append(median_ms(run_job))
        return [*times, median_ms(lambda index: ask("DELETE", f"arrays/a{index}"))]


def time_many_arrays(root: Path, flags: list[str]) -> None:
    """The host has room for only a part of the arrays, which makes room hardest to work out."""
    headings = ["arrays", "upload, ms", "job", "upload, full", "job, full", "delete"]
    print("".join(f"{heading:>14}" for heading in headings))
    for count in (1000, 10_000, 50_000):
        budgets = [f"--device-memory={count * ARRAY_BYTES + 2**24}", "--host-memory=12M"]
        with Daemon(root, *flags, *budgets) as daemon:
            times = measure(daemon, count)
        print(f"{count:>14}" + "".join(f"{ms:14.2f}" for ms in times), flush=True)
