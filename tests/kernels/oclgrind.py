"""A daemon whose device is Oclgrind's simulator."""

from __future__ import annotations

import re
import shlex
from pathlib import Path

from tests.kernels.case import Array, Case
from tests.kernels.intended_races import is_intended
from tests.support.daemon import BINARY, Daemon

WATCHED = Path(BINARY).with_name("tomod-watched")
# Each variant of the kernels, by the setting that gives it in that binary; see watch.c.
VARIANTS = {"cpu": "cpu", "gpu": "gpu", "wide": "auto"}
# Each launch costs the race detector time for every byte in use. Transfer buffers and the FFT's
# batches shrink with the budgets.
BUDGETS = ["--device-memory=1M", "--host-memory=1M"]


class SimulatedDaemon(Daemon):
    def __init__(self, root: Path, variant: str, *defines: str) -> None:
        self._reports = root / "oclgrind.log"
        self._reported = 0
        options = ["-include", str(Path(__file__).with_name("workarounds.h")), *defines]
        # It gets optimised code wrong that counts a vector's truths.
        options += ["-cl-opt-disable", "-Dinline=static"]
        command = ["oclgrind", "--data-races", "--num-threads", "1", "--max-errors", "1000000"]
        command += ["--log", str(self._reports), "--build-options", " ".join(options)]
        script = root / "simulated.sh"
        script.write_text(f'#!/bin/sh\nexec {shlex.join([*command, str(WATCHED)])} "$@"\n')
        script.chmod(0o700)
        flags = [f"--kernels={VARIANTS[variant]}", "--device=Oclgrind", *BUDGETS]
        super().__init__(root, *flags, binary=str(script))

    def examine(self, case: Case) -> tuple[dict[str, Array], list[str]]:
        """The results, and what Oclgrind reported meanwhile. Its exit status tells nothing."""
        return case.run(self), self._new_faults()

    def _new_faults(self) -> list[str]:
        with self._reports.open("rb") as file:
            file.seek(self._reported)
            text = file.read()
        self._reported += len(text)
        reports = [report.strip() for report in re.split(r"\n(?=\S)", text.decode())]
        return [report for report in reports if report and not is_intended(report)]

    def launched(self) -> set[tuple[str, str]]:
        """The file and the name of each kernel that has run."""
        return set(re.findall(r"^launch (\S+) (\S+)", self.log(), re.MULTILINE))
