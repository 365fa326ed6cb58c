"""A daemon whose device fails on demand; see tests/faults/inject.c."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tests.support.daemon import BINARY, Daemon

ALLOCATIONS, COMMANDS, IS_LOST, KERNEL_HANGS, COMPILER_HANGS = range(5)


class FaultyDaemon(Daemon):
    def __init__(self, root: Path, *flags: str, environment: Sequence[str] = ()) -> None:
        self.faults = np.memmap(root / "faults", np.int64, "w+", shape=5)
        setting = f"TOMOD_FAULTS={root / 'faults'}"
        super().__init__(
            root, *flags, binary=f"{BINARY}-faulty", under=["env", setting, *environment]
        )
