"""A daemon of one's own, which ends with the Python process."""

from __future__ import annotations

import os
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from ._errors import UnreachableError
from ._settings import LocalPath

QUOTED_LOG = 600


def find_program() -> str:
    """The wheel's own comes first, because its environment need not be on the PATH."""
    for folder in Path(__file__).resolve().parents[1:5]:
        if (folder / "libexec/tomod").is_dir() and (folder / "bin/tomod").is_file():
            return str(folder / "bin/tomod")
    program = shutil.which("tomod")
    if not program:
        raise UnreachableError(
            "Only the client is installed, and there is no tomod on the PATH. Install the whole "
            "wheel, or name the daemon with program=.",
            "unreachable",
        )
    return program


class PrivateDaemon:
    def __init__(
        self, program: LocalPath | None, roots: Sequence[LocalPath], settings: Mapping[str, object]
    ) -> None:
        self.token = secrets.token_hex(24)
        self._owner = os.getpid()
        command = [
            program or find_program(),
            *(f"--{name.replace('_', '-')}={value}" for name, value in settings.items()),
            *(f"--data-root={os.path.expanduser(root)}" for root in roots),
            *("--listen=127.0.0.1:0", "--token-file=/dev/stdin", "--stop-with-parent"),
        ]
        with tempfile.TemporaryFile() as token, tempfile.TemporaryFile() as log:
            os.pwrite(token.fileno(), self.token.encode(), 0)
            # In a session of its own, the daemon is spared the Ctrl-C that cancels a job.
            self._process = subprocess.Popen(
                command, stdin=token, stdout=subprocess.PIPE, stderr=log, start_new_session=True
            )
            assert self._process.stdout
            try:
                line = self._process.stdout.readline().decode()
                if not line.startswith("listening on "):
                    log.seek(0)
                    said = log.read().decode(errors="replace")[-QUOTED_LOG:].strip()
                    raise UnreachableError(f"The daemon did not start. {said}", "unreachable")
            except BaseException:
                self.stop()
                raise
        self.url = line.split()[-1]

    def stop(self) -> None:
        if os.getpid() == self._owner:  # a forked child must leave its parent's daemon
            with self._process:
                self._process.terminate()
