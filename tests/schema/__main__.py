"""Runs Schemathesis against a daemon of its own. The arguments go to `schemathesis run`."""

import os
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.schema import samples
from tests.support.daemon import CHECKOUT, Daemon

LARGEST_FILE = 256 << 20
CHECKS = "no_server_fault,job_ends_well,response_schema_conformance,content_type_conformance"


def run_schemathesis(daemon: Daemon, folder: str) -> int:
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{daemon.url}/openapi.json"]
    command += [f"--checks={CHECKS}", "--phases=coverage,fuzzing", "--request-timeout=90"]
    command += ["--suppress-health-check=all", "--warnings=off", "--generation-database=none"]
    command += ["--no-shrink", "--continue-on-failure"]
    environment = os.environ | {
        "SCHEMATHESIS_HOOKS": "tests.schema.hooks",
        "PYTHONPATH": str(CHECKOUT),
        "TOMOD_URL": daemon.url,
    }
    return subprocess.run(command + sys.argv[1:], env=environment, cwd=folder).returncode


def report_jobs(daemon: Daemon) -> bool:
    """Returns whether every op got to the end of some job, without which a pass says little."""
    jobs = daemon.get("/v1/jobs")["jobs"]
    endings = Counter(
        job["error"]["code"] if job["state"] == "failed" else job["state"] for job in jobs
    )
    print(f"{len(jobs)} jobs:", ", ".join(f"{n} {ending}" for ending, n in endings.most_common()))
    never_done = {job["op"] for job in jobs} - {job["op"] for job in jobs if job["state"] == "done"}
    if never_done:
        print("No job was done for:", ", ".join(sorted(never_done)))
    return not never_done


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "root")
        root.mkdir()
        flags = ["--device-memory=128M", "--host-memory=128M", "--max-history=100000"]
        with Daemon(root, *flags, f"--scratch-dir={folder}") as daemon:
            resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (LARGEST_FILE,) * 2)
            samples.provide(daemon)
            status = run_schemathesis(daemon, folder)
            assert daemon.process.poll() is None, daemon.log()[-6000:]
            return 0 if report_jobs(daemon) and status == 0 else 1


sys.exit(main())
