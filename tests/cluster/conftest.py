"""A real Slurm of one node, with its own munge, in a temporary folder."""

import os
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.tomo import Tomo, eventually

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
AuthInfo=socket={folder}/munge.socket
SlurmUser=root
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0,sched_min_interval=0
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=3 State=UNKNOWN
PartitionName=usual Nodes=node Default=YES
PartitionName=other Nodes=node
"""


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=60).stdout


@pytest.fixture(scope="session")
def slurm():
    interfaces = {name for _, name in socket.if_nameindex()}
    assert "lo" in interfaces and not output_of("ip", "route"), "Run this by make test-cluster."
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))
        folder.chmod(0o755)
        log = stack.enter_context(open(folder / "log", "w"))

        def serve(*command):
            process = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
            stack.callback(process.terminate)

        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)
        host = socket.gethostname().split(".")[0]
        (folder / "slurm.conf").write_text(CONFIGURATION.format(host=host, folder=folder))
        os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
        serve("/usr/sbin/munged", "--foreground", f"--socket={folder}/munge.socket", *files)
        eventually((folder / "munge.socket").exists, 30)
        serve("/usr/sbin/slurmctld", "-D")
        serve("/usr/sbin/slurmd", "-D", "-N", "node")
        try:
            eventually(lambda: "idle" in output_of("sinfo", "--noheader", "--format=%T"), 60)
        except AssertionError:
            pytest.fail((folder / "log").read_text())
        yield
        output_of("scancel", "--user=root")
        eventually(lambda: not output_of("squeue", "--noheader"))


@pytest.fixture
def tomo(slurm, tmp_path):
    client = Tomo(tmp_path)
    scan = ["--shape", "96,43,80", "--center", 41.3, "--noise", 0.01]
    client.text("simulate_scan", "-o", "scan.h5", *scan)
    return client
