"""Replaces functions of the C library in a program under test."""

import os
import subprocess
from pathlib import Path


def preloading(folder: Path, source: str) -> list[str]:
    """A command that runs its arguments with the C source preloaded. FOLDER is defined for it."""
    library = folder / "preloaded.so"
    compiler = ["cc", "-shared", "-fPIC", f'-DFOLDER="{folder}"', "-o", str(library), "-xc", "-"]
    subprocess.run(compiler, input=source, text=True, check=True)
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return ["env", f"LD_PRELOAD={library}", f"ASAN_OPTIONS={sanitizer}"]
