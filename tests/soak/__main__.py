"""A bounded soak on loopback. It fails on a wrong result, or if memory, descriptors or
processes grow."""

import argparse
import multiprocessing
import tempfile
import time
from http.client import HTTPConnection
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

from tests.soak.crowd import Crowd, gathered
from tests.support.daemon import children_of, status_bytes

ROUNDS = 10
WARM_ROUNDS = 5  # in which kernels are compiled, and the history and the allocator's arenas fill
MOST_GROWTH_MIB = 8


def time_health(port: int, pipe: Connection) -> None:
    """In a process of its own, or it would time the other clients' hold on the interpreter."""
    seconds = []
    while not pipe.poll(0.01):
        start = time.perf_counter()
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/v1/health")
        assert connection.getresponse().status == 200
        connection.close()
        seconds.append(time.perf_counter() - start)
    pipe.send(seconds)


def run_rounds(crowd: Crowd, jobs: int) -> None:
    print("    jobs  seconds  resident, MiB  descriptors  sockets  processes")
    daemon, start = crowd.daemon, time.perf_counter()
    resident, descriptors, sockets = [], [], []
    for done in np.linspace(0, jobs, ROUNDS + 1)[1:]:
        crowd.work_until(done)
        daemon.await_no_parsers()
        processes = [daemon.process.pid, *children_of(daemon.process.pid)]
        resident.append(sum(status_bytes(pid, "VmRSS") for pid in processes) / 2**20)
        descriptors.append(daemon.descriptors())
        sockets.append(daemon.parser_sockets())
        total, seconds = crowd.endings().total(), time.perf_counter() - start
        line = f"{total:8}{seconds:9.0f}{resident[-1]:15.1f}{descriptors[-1]:13}"
        print(f"{line}{sockets[-1]:9}{len(processes):11}", flush=True)
        assert len(processes) == 2, "There is more than the daemon and its zygote."
    print(", ".join(f"{count} {ending}" for ending, count in crowd.endings().most_common()))
    assert resident[-1] - max(resident[:WARM_ROUNDS]) < MOST_GROWTH_MIB, "Memory grows."
    assert len(set(descriptors[WARM_ROUNDS:])) == 1, "Descriptors leak."
    assert len(set(sockets)) == 1, "Sockets to parsers leak."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to tomod.")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--jobs", type=int, default=10_000)
    options, flags = parser.parse_known_args()
    with (
        tempfile.TemporaryDirectory() as root,
        gathered(Path(root), options.clients, *flags) as crowd,
    ):
        print(crowd.daemon.get("/v1/device")["name"])
        ours, theirs = multiprocessing.Pipe()
        arguments = crowd.daemon.port, theirs
        multiprocessing.Process(target=time_health, args=arguments, daemon=True).start()
        theirs.close()
        try:
            run_rounds(crowd, options.jobs)
        finally:
            ours.send("stop")
        waits = 1e3 * np.percentile(ours.recv(), [50, 99, 100])
    print("/v1/health: median {:.1f} ms, 99th percentile {:.1f}, longest {:.1f}".format(*waits))


if __name__ == "__main__":
    main()
