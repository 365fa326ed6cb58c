"""Turns generated parameters into ones that get past the checks and into the op.

A random string names nothing, and among thirty random parameters one is always refused. Values of
the wrong type stay as they are. No generated path survives, so nothing leaves the data root.
"""

from random import Random
from typing import Any

from tests.schema.samples import FILES, NAMES, WORKING
from tests.support.daemon import Json

OUTPUTS = ["out.h5", "out.npy", "out.tif", "out/", "new/out.nxs", "out", "scan.npy/out.h5"]
SLICES = [":", "0", "1:3", "::-1", "::2", "-1:", "2:2", "99"]
TEXTS = {
    "select": [*SLICES, ":,0", "...,:1", ":1", "...,::-3"],
    "rows": SLICES,
    "slices": SLICES,
    "dataset": ["/exchange/data", "/exchange/theta", "/exchange", "/", "angle"],
    "expression": ["x", "x // 0 + 1j", "where(x > 1, x, nan)"],
    "array": NAMES,
}


def steer_value(value: Any, name: str, kind: str, random: Random) -> Any:
    if isinstance(value, list):
        return [steer_value(item, name, kind, random) for item in value]
    if isinstance(value, dict):
        return steer_object(value, kind, random)
    if isinstance(value, str):
        if name == "file":
            return random.choice(OUTPUTS if kind == "sink" else FILES)
        if name in TEXTS:
            return random.choice(TEXTS[name]) if random.random() < 0.8 else value
        if name not in ("dtype", "compression") and kind == "sink":
            return f"out_{name}"
        if kind in ("source", "source_or_number", "sources", "named_sources", "angles"):
            return random.choice(NAMES)
    if type(value) in (int, float) and random.random() < 0.4:
        return type(value)(random.uniform(1, 9))
    return value


def steer_object(value: Json, kind: str, random: Random) -> Json:
    if "array" in value and "file" in value:
        unwanted = random.choice([("file", "dataset"), ("array",)])
        value = {name: item for name, item in value.items() if name not in unwanted}
    return {name: steer_value(item, name, kind, random) for name, item in value.items()}


def steer_parameters(op: Json, body: Json, random: Random) -> Json:
    """A request that works, with a few of the generated parameters laid over it."""
    kinds = {param["name"]: param["type"] for param in op["params"]}
    steered = dict(WORKING.get(op["name"], {"input": "scan"}))
    # A name that is made up would be a new array each time, and fill the memory.
    for name, kind in kinds.items():
        if kind == "sink" and op["name"] != "join":
            steered.setdefault(name, f"out_{name}")
    optional = [name for name in body if name not in steered or random.random() < 0.5]
    for name in random.sample(optional, min(len(optional), random.choice([1, 2, 3, 6]))):
        steered[name] = steer_value(body[name], name, kinds.get(name, ""), random)
    return steered
