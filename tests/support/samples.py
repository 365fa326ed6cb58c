"""Kinds of sample, as lists of ellipsoids. Lengths are in units of the sample's radius."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

Rng = np.random.Generator


class Body(NamedTuple):
    """An ellipsoid. Without a `tall` it is a rod, whose x moves by `lean` for each unit of z."""

    level: float
    x: float
    y: float
    long: float
    short: float
    turn: float = 0
    z: float = 0
    tall: float = np.inf
    lean: float = 0


def place(rng: Rng, reach: float) -> tuple[float, float]:
    point = reach * np.sqrt(rng.random()) * np.exp(2j * np.pi * rng.random())
    return point.real, point.imag


def spheres(rng: Rng, height: float, count: int = 12) -> Iterator[Body]:
    x, y = rng.uniform(-0.05, 0.05, 2)
    yield Body(1, x, y, 0.92, 0.92)
    for _ in range(count):
        x, y, size, level = rng.uniform([-0.52, -0.52, 0.06, -0.7], [0.52, 0.52, 0.16, 1.2])
        yield Body(level, x, y, size, size, z=rng.uniform(-0.5, 0.5) * height, tall=size)


def faint(rng: Rng, height: float) -> Iterator[Body]:
    """The whole absorbs little, or else its features differ little from what is round them."""
    whole, features = (0.15, 0.15) if rng.random() < 0.5 else (1, 0.1)
    for i, body in enumerate(spheres(rng, height)):
        yield body._replace(level=body.level * (features if i else whole))


def scatter(
    rng: Rng, height: float, levels: tuple[float, float], flattest: float
) -> Iterator[Body]:
    for _ in range(int(60 + 100 * min(height, 1))):
        size, z = rng.uniform(0.03, 0.09), rng.uniform(-0.5, 0.5) * (height + 0.1)
        short, turn = size * rng.uniform(flattest, 1), rng.uniform(0, np.pi)
        yield Body(rng.uniform(*levels), *place(rng, 0.8), size, short, turn, z, size)


def foam(rng: Rng, height: float) -> Iterator[Body]:
    yield Body(1, *place(rng, 0.05), 0.92, 0.92)
    yield from scatter(rng, height, (-1, -1), 1)


def grains(rng: Rng, height: float) -> Iterator[Body]:
    """They lie loose in a tube with a thin wall."""
    x, y = place(rng, 0.04)
    yield from (Body(1, x, y, 0.95, 0.95), Body(-1, x, y, 0.9, 0.9))
    yield from scatter(rng, height, (1, 3), 0.5)


def needle(rng: Rng, height: float) -> Iterator[Body]:
    """It is thin, stands off the axis, and leans."""
    x, y = place(rng, 0.6)
    size, lean = rng.uniform(0.08, 0.2), rng.uniform(-0.1, 0.1)
    yield Body(0.7 / size, x, y, size, 0.7 * size, rng.uniform(0, np.pi), lean=lean)
    for _ in range(4):
        dx, dy = place(rng, 0.4 * size)
        z = rng.uniform(-0.5, 0.5) * height
        yield Body(-0.5 / size, x + dx + lean * z, y + dy, size / 4, size / 4, z=z, tall=size / 2)


def layers(rng: Rng, height: float) -> Iterator[Body]:
    """Upright sheets of different density, side by side."""
    turn, lean = rng.uniform(0, np.pi), rng.uniform(-0.1, 0.1)
    for across in np.linspace(-0.45, 0.45, rng.integers(5, 12)):
        point = (rng.uniform(-0.08, 0.08) + 1j * across) * np.exp(1j * turn)
        long, short = rng.uniform([0.6, 0.02], [0.75, 0.045])
        yield Body(rng.uniform(0.5, 2), point.real, point.imag, long, short, turn, lean=lean)


def fibres(rng: Rng, height: float) -> Iterator[Body]:
    """A bundle in an oval of resin."""
    yield Body(0.6, *place(rng, 0.05), 0.92, 0.7, rng.uniform(0, np.pi))
    for _ in range(50):
        size = rng.uniform(0.015, 0.035)
        yield Body(1.5, *place(rng, 0.6), size, size, lean=rng.normal(0, 0.1))


def shells(rng: Rng, height: float) -> Iterator[Body]:
    """Hollow ovals, each within the last, as in a seed or a bone."""
    for size in (0.9, 0.6, 0.3):
        (x, y), (turn, flat, wall) = place(rng, 0.06), rng.uniform([0, 0.8, 0.8], [np.pi, 1, 0.93])
        outer = Body(rng.uniform(1, 2.5), x, y, size, flat * size, turn, tall=size + height)
        yield outer
        yield outer._replace(level=-outer.level, long=wall * size, short=wall * flat * size)


def rock(rng: Rng, height: float) -> Iterator[Body]:
    """A core with cracks, and a few small and very dense grains."""
    yield Body(1, *place(rng, 0.05), 0.9, 0.85, rng.uniform(0, np.pi))
    for _ in range(5):
        long, turn, lean = rng.uniform([0.15, 0, -0.3], [0.35, np.pi, 0.3])
        yield Body(-0.9, *place(rng, 0.45), long, 0.015, turn, lean=lean)
    for _ in range(int(6 + 20 * min(height, 1))):
        size, z = rng.uniform(0.02, 0.05), rng.uniform(-0.5, 0.5) * height
        yield Body(5, *place(rng, 0.75), size, size, z=z, tall=size)


def struts(rng: Rng, height: float) -> Iterator[Body]:
    """A printed lattice of leaning rods, with nothing round it."""
    turn = np.exp(2j * np.pi * rng.random())
    for x, y in np.ndindex(5, 5):
        point = 0.28 * (x - 2 + 1j * (y - 2)) * turn + complex(*rng.normal(0, 0.01, 2))
        yield Body(3, point.real, point.imag, 0.05, 0.04, lean=0.1 * (-1) ** (x + y))


def tissue(rng: Rng, height: float) -> Iterator[Body]:
    """Large soft organs in an oval body, with a spine and ribs."""
    turn = rng.uniform(0, np.pi)
    yield Body(0.9, *place(rng, 0.04), 0.93, 0.75, turn)
    for _ in range(6):
        long, short, level = rng.uniform([0.15, 0.1, -0.4], [0.3, 0.15, 0.3])
        yield Body(level, *place(rng, 0.4), long, short, rng.uniform(0, np.pi), tall=0.3 + height)
    for angle in rng.uniform(0, 2 * np.pi, 8):
        point = (0.78 * np.cos(angle) + 0.62j * np.sin(angle)) * np.exp(1j * turn)
        yield Body(1, point.real, point.imag, 0.05, 0.03, angle, lean=rng.normal(0, 0.05))


def concrete(rng: Rng, height: float) -> Iterator[Body]:
    """Stones and air voids in a drilled core, with one steel bar."""
    yield Body(0.8, *place(rng, 0.05), 0.92, 0.92)
    yield Body(4, *place(rng, 0.6), 0.07, 0.07, lean=rng.normal(0, 0.2))
    for _ in range(25):
        size, z = rng.uniform(0.05, 0.18), rng.uniform(-0.5, 0.5) * (height + 0.2)
        level, short = rng.choice([0.3, 0.3, -0.7]), size * rng.uniform(0.5, 1)
        yield Body(level, *place(rng, 0.68), size, short, rng.uniform(0, np.pi), z, size)


def cable(rng: Rng, height: float) -> Iterator[Body]:
    """A few twisted copper cores in a light sheath."""
    x, y = place(rng, 0.15)
    yield Body(0.4, x, y, 0.8, 0.75, rng.uniform(0, np.pi))
    count, start = rng.integers(2, 6), rng.random()
    for core in range(count):
        point = 0.42 * np.exp(2j * np.pi * (start + core / count))
        yield Body(2.5, x + point.real, y + point.imag, 0.16, 0.16, lean=-0.2 * point.imag)


def tooth(rng: Rng, height: float) -> Iterator[Body]:
    """Two lobes with a hard rim and a canal each, and a filling."""
    turn = np.exp(2j * np.pi * rng.random())
    for side in (-1, 1):
        point = side * rng.uniform(0.3, 0.42) * turn
        long, short, angle = rng.uniform([0.42, 0.3, 0], [0.52, 0.4, np.pi])
        for level, share in ((1.6, 1), (-0.7, 0.82), (-0.8, 0.2)):
            yield Body(
                level, point.real, point.imag, share * long, share * short, angle, tall=2 + height
            )
    yield Body(4, *place(rng, 0.3), 0.1, 0.07, tall=0.1 + height / 2)


SAMPLES: dict[str, Callable[[Rng, float], Iterator[Body]]] = {
    make.__name__: make
    for kinds in (
        (spheres, faint, foam, grains, needle, layers, fibres, shells, struts),
        (rock, tissue, concrete, cable, tooth),
    )
    for make in kinds
}
