"""How well the corrections for hard scans do, on textured samples and discs."""

import time
from functools import partial
from typing import Any

import numpy as np

from tests.support import rings
from tests.support.daemon import Daemon
from tests.support.hardening import cupping, hardened
from tests.support.maths import relative_error
from tests.support.shaking import moved, shaken, shift_errors
from tests.support.textures import KINDS, Array, fine_sample, scanned, with_photons


def ring_shares(daemon: Daemon, clean: Array, seed: int, **params: Any) -> dict[str, float]:
    """The share of each kind's error that is left, and for none the slices' change."""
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
    degrees = np.arange(size) * 180 / size
    for kind in KINDS:
        _, rays = scanned(daemon, fine_sample(kind, 12, size, seed=24), degrees)
        for photons in 2000, 20000:
            shares = ring_shares(daemon, -np.log(with_photons(np.exp(-rays), photons)), seed=25)
            figures = "".join(f"{name:>10}{100 * share:5.1f}" for name, share in shares.items())
            print(f"{kind:<8}{photons:>6} photons{figures}", flush=True)


def seconds_of(daemon: Daemon, op: str, **params: Any) -> float:
    """Of the second run, whose kernels are compiled."""
    daemon.run(op, output="made", **params)
    start = time.perf_counter()
    daemon.run(op, output="made", **params)
    return time.perf_counter() - start


def tall_scan(daemon: Daemon, kind: str, size: int, degrees: Array) -> Array:
    """A cube's views. Its sample repeats along the axis, mirrored, to be quick to make."""
    rays = scanned(daemon, fine_sample(kind, size // 8, size, seed=23), degrees)[1]
    return np.tile(np.concatenate([rays, rays[:, ::-1]], 1), (1, 4, 1))


def survey_hard_scans(daemon: Daemon, size: int) -> None:
    degrees, rng = np.arange(size) * 180 / size, np.random.default_rng(0)
    print(f"{size} views of {size} x {size}:")
    for seed, kind in enumerate(KINDS):
        rays, shifts = tall_scan(daemon, kind, size, degrees), shaken(size, seed)
        noise = 0.01 * rays.max() * rng.standard_normal(rays.shape, "f4")
        frames = moved(rays, shifts) + noise
        daemon.upload("scan", frames)
        seconds = seconds_of(daemon, "align", input="scan")
        errors = shift_errors(daemon.download("made"), shifts, degrees)
        print(f"{kind:<8}align {seconds:.1f} s, off by {errors.round(3)} rows and columns")
        daemon.upload("scan", frames[..., size // 8 : -size // 8])
        start = time.perf_counter()
        refusal = daemon.attempt("align", input="scan", output="made").json.get("error")
        seconds = time.perf_counter() - start
        errors = shift_errors(daemon.download("made"), shifts, degrees)
        outcome = refusal["message"] if refusal else f"off by {errors.round(3)}"
        print(f"{'':<8}with three quarters of the columns: {seconds:.1f} s, {outcome}")

        fbp = partial(daemon.compute, "fbp", input="scan", slices=f"0:{size // 8}")
        truth, spread = fbp(input=rays), 0.55
        daemon.upload("scan", hardened(rays, spread) + noise)
        before, after = (cupping(fbp(beam_hardening=how), truth) for how in ([1], "auto"))
        daemon.upload("scan", rays + noise)
        change = relative_error(fbp(beam_hardening="auto"), fbp())
        print(
            f"{'':<8}cupping of {before:.1%} becomes {after:.1%}; without any, {change:.1%} changes"
        )
    for params in {}, {"beam_hardening": "auto"}, {"stripes": "all"}, {"stripes": "strong"}:
        print(
            f"fbp with {params}: {seconds_of(daemon, 'fbp', input='scan', **params):.2f} s",
            flush=True,
        )
