"""Stripes that a scintillator's defects and a changing beam leave, as line integrals to add."""

import numpy as np

from tests.support.textures import Array

KINDS = ("blurred", "drifting", "broad")


def soft_stripes(kind: str, shape: tuple[int, ...], seed: int = 0) -> Array:
    """For line integrals of up to about 1.5. Each row has its own stripes."""
    rng, (views, rows, width) = np.random.default_rng(seed), shape
    count, spread, level = {
        "blurred": (16, 1.5, 0.06),
        "drifting": (16, 1, 0.06),
        "broad": (64, 6, 0.1),
    }[kind]
    size = (rows, width // count, 1)
    places = rng.uniform(0.05 * width, 0.95 * width, size)
    profiles = rng.normal(0, level, size) * np.exp(
        -(((np.arange(width) - places) / spread) ** 2) / 2
    )
    time = np.linspace(0, 1, views)[:, None, None]
    phases = rng.uniform(0, 2 * np.pi, size[:2])
    strengths = (
        1.4 * np.sin(2.5 * time + phases) if kind == "drifting" else np.ones((views, *size[:2]))
    )
    return np.asarray(np.einsum("vrk,rkx->vrx", strengths, profiles), "f4")
