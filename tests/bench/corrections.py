"""How well the corrections for hard scans do, on textured samples and discs."""

from functools import partial
from typing import Any

import numpy as np

from tests.support import rings
from tests.support.daemon import Daemon
from tests.support.textures import KINDS, Array, fine_sample, scanned, with_photons


def ring_shares(daemon: Daemon, clean: Array, seed: int, **params: Any) -> dict[str, float]:
    """For each kind of stripe, the share of its error that is left. For none, the slices' change."""
    reconstruct = partial(daemon.compute, "fbp", **params)
    truth = reconstruct(input=clean)
    change = reconstruct(input=clean, stripes="strong") - truth
    shares = {"none": float(np.linalg.norm(change) / np.linalg.norm(truth))}
    for kind in rings.KINDS:
        striped = clean + rings.soft_stripes(kind, clean.shape, seed)
        left, whole = (reconstruct(input=striped, stripes=s) - truth for s in ("strong", "none"))
        shares[kind] = float(np.linalg.norm(left) / np.linalg.norm(whole))
    return shares


def survey_rings(daemon: Daemon, size: int) -> None:
    print("Percent of the rings' error that is left, and of change without any:")
    for kind in KINDS:
        rays = scanned(daemon, fine_sample(kind, 6, size, seed=21), np.arange(size) * 180 / size)[1]
        for photons in 2000, 20000:
            shares = ring_shares(daemon, -np.log(with_photons(np.exp(-rays), photons)), seed=22)
            figures = "".join(f"{name:>10}{100 * share:5.1f}" for name, share in shares.items())
            print(f"{kind:<8}{photons:>6} photons{figures}", flush=True)
