"""The races that kernels have on purpose, each on a word that only ever moves one way."""

from __future__ import annotations

import re

# The kernel, and a piece of the source or the instruction of each of the two accesses.
INTENDED = [
    # A look that spares most items the atomic; a stale value only costs one.
    ("find", "index < *first", "atomic_min(first,"),
    ("find_beam", "!*found", "atomic_or(found, 1)"),
    ("measure_range", "low < range[0]", "atomic_min(range, low)"),
    ("measure_range", "high > range[1]", "atomic_max(range + 1, high)"),
    # Union-find without locks, where a stale parent is still an ancestor.
    ("link_rows", "load volatile", "atomic_min(parents +"),
    ("mark_roots", "load volatile", "atomic_min(parents +"),
    ("mark_roots", "load volatile", "parents[index] = root;"),
]

RACE = re.compile(
    r"[\w-]+ data race at global memory address \w+\s+Kernel: (\w+)\s+"
    r"First entity:(.*)Second entity:(.*)",
    re.DOTALL,
)


def is_intended(report: str) -> bool:
    race = RACE.fullmatch(report)
    return race is not None and any(
        kernel == race[1] and one in first and other in second
        for kernel, one, other in INTENDED
        for first, second in [(race[2], race[3]), (race[3], race[2])]
    )
