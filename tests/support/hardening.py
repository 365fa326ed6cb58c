"""Line integrals as a beam of several energies measures them."""

import numpy as np

from tests.support.maths import radii
from tests.support.textures import Array


def hardened(rays: Array, spread: float) -> Array:
    """Three energies, whose attenuations are 1 and that plus and minus `spread`."""
    return np.asarray(
        -np.log(sum(np.exp(-k * rays) for k in (1 - spread, 1, 1 + spread)) / 3), "f4"
    )


def cupping(volume: Array, truth: Array) -> float:
    """By how much the middle is darker than the rim, beside the truth."""
    reach = radii(truth.shape) / truth.shape[-1]
    gains = [
        np.vdot(volume[..., ring], truth[..., ring]) / np.vdot(truth[..., ring], truth[..., ring])
        for ring in (reach < 0.15, (reach > 0.37) & (reach < 0.42))
    ]
    return float(1 - gains[0] / gains[1])
