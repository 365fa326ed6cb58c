"""Many clients at once, on a daemon with too little memory for them."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from tests.soak.client import SCAN, Client, write_scan
from tests.support.daemon import Daemon

TIGHT_BUDGETS = ["--device-memory=6M", "--host-memory=32M"]


class Crowd:
    def __init__(self, daemon: Daemon, size: int) -> None:
        self.daemon = daemon
        self.clients = [Client(daemon, number) for number in range(size)]
        self.has_failed = threading.Event()

    def endings(self) -> Counter[str]:
        return sum((client.endings.copy() for client in self.clients), Counter[str]())

    def work_until(self, jobs: int) -> None:
        """Returns with the daemon at rest."""

        def work(client: Client) -> None:
            try:
                while self.endings().total() < jobs and not self.has_failed.is_set():
                    client.do_one_task()
            except BaseException:
                self.has_failed.set()
                raise

        with ThreadPoolExecutor(len(self.clients)) as pool:
            list(pool.map(work, self.clients))


def held_besides_cache(daemon: Daemon) -> int:
    return int(sum(daemon.memory_used()) - daemon.get("/v1/device")["cache"]["bytes"])


@contextmanager
def gathered(root: Path, size: int, *flags: str) -> Iterator[Crowd]:
    """Checks at the end that nothing is left behind."""
    with Daemon(root, *TIGHT_BUDGETS, *flags) as daemon:
        write_scan(daemon)
        held = held_besides_cache(daemon)
        crowd = Crowd(daemon, size)
        yield crowd
        for client in crowd.clients:
            client.leave()
        assert daemon.get("/v1/arrays")["arrays"] == []
        assert held_besides_cache(daemon) == held
        assert [path.name for path in root.iterdir()] == [SCAN["file"]]
