"""The table and the plot."""

from pathlib import Path
from typing import Any

from tests.bench.timing import Timing

HEADING = f"{'':<21}{'':<24}{'size':>6}{'slices':>7}{'ms a slice':>12}{'of limit':>10}"


def line_for(timing: Timing, earlier: list[Timing], limits: Any) -> str:
    """`limits` may be None. A peer is compared with each of our jobs that does its work."""
    share, notes = "", [timing.note]
    if timing.program != "tomod":
        for ours in earlier:
            if (ours.program, ours.size, ours.job.split(",")[0]) == (
                "tomod",
                timing.size,
                timing.job,
            ):
                which = (
                    "one slice" if ours.slices == 1 else ours.job.partition(", ")[2] or "default"
                )
                notes.append(f"{timing.seconds / ours.seconds:.3g}x {which}")
    elif limits and timing.job.split(",")[0] in ("project", "backproject", "fbp"):
        if timing.job.endswith(("direct", "half")):
            share = f"{limits.seconds(timing.size, 'half' in timing.job) / timing.seconds:.0%}"
        if limits.bus_bytes and timing.job.startswith("fbp") and timing.slices > 1:
            notes.append(f"{timing.seconds * limits.bus_bytes / 4 / timing.size**2:.2g}x the bus")
    return (
        f"{timing.program:<21}{timing.job:<24}{timing.size:>6}{timing.slices or '':>7}"
        f"{1e3 * timing.seconds:>12.3f}{share:>10}  {'; '.join(filter(None, notes))}"
    )


def plot(timings: list[Timing], limits: Any, title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    curves: dict[str, list[Timing]] = {}
    for timing in timings:
        if timing.job.startswith("fbp") or (timing.program, timing.job) == ("ASTRA", "backproject"):
            kind = {0: " (quoted)", 1: ", one slice"}.get(timing.slices, "")
            curves.setdefault(f"{timing.program} {timing.job}{kind}", []).append(timing)
    for name, points in curves.items():
        style = "o-" if name.startswith("tomod") else "D" if "quoted" in name else "s--"
        axes.loglog(
            [p.size for p in points],
            [1e3 * p.seconds for p in points],
            style,
            label=name,
            markersize=4,
        )
    sizes = sorted({timing.size for timing in timings})
    if limits and limits.bus_bytes:
        axes.loglog(
            sizes, [4e3 * size**2 / limits.bus_bytes for size in sizes], "k:", label="the bus"
        )
    axes.set_xticks(sizes, [str(size) for size in sizes])
    axes.set_xticks([], minor=True)
    axes.set(xlabel="pixels to a side, and views", ylabel="milliseconds a slice", title=title)
    axes.grid(alpha=0.3)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8, frameon=False)
    figure.savefig(path, dpi=110)
