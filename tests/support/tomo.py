"""Runs the tomo that lies beside the daemon under test."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import h5py
from numpy.typing import NDArray

from tests.support.daemon import BINARY

TOMO = str(Path(BINARY).with_name("tomo"))
Found = TypeVar("Found")


def clean_environment(**added: str) -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if not k.startswith("TOMOD")} | added


class Tomo:
    def __init__(self, folder: Path, program: str = TOMO, **environment: str) -> None:
        self.folder, self.program = folder, program
        self.environment = clean_environment(**environment)

    def start(self, *words: object, **streams: Any) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [self.program, *map(str, words)],
            cwd=self.folder,
            env=self.environment,
            text=True,
            errors="replace",
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams,
        )

    def attempt(self, *words: object) -> subprocess.CompletedProcess[str]:
        with self.start(*words) as process:
            try:
                output, messages = process.communicate(timeout=600)
            finally:
                process.kill()
        return subprocess.CompletedProcess(process.args, process.returncode, output, messages)

    def text(self, *words: object) -> str:
        result = self.attempt(*words)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def json(self, *words: object) -> Any:
        return json.loads(self.text("--json", *words))

    def volume(self, name: str) -> NDArray[Any]:
        with h5py.File(self.folder / name) as file:
            values: NDArray[Any] = file["entry/data/data"][()]
        return values


def eventually(look: Callable[[], Found], patience_s: float = 120) -> Found:
    """The first true value that `look` gives."""
    end = time.monotonic() + patience_s
    while not (found := look()):
        assert time.monotonic() < end, "It never happened."
        time.sleep(0.02)
    return found
