"""How far the default strengths are from the best, on textured samples with correlated noise."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter

from tests.support.daemon import Daemon
from tests.support.textures import KINDS, Array, decibels, fine_sample, scanned, with_photons

METHODS = ("tv", "tgv", "nlm")
WAVELENGTH_UM = 1.23984e-3 / 20


def through_phase(rays: Array, length: float) -> tuple[Array, dict[str, Any]]:
    """The transmission with the fringes that Paganin's filter of this length undoes."""
    rows, columns = (np.pi * np.arange(n) / n for n in rays.shape[1:])
    gain = 1 + length**2 * (rows[:, None] ** 2 + columns**2)
    seen = fft.idctn(fft.dctn(np.exp(-rays), axes=(1, 2)) * gain, axes=(1, 2))
    phase = {
        "delta_beta": 4 * np.pi * length**2 / WAVELENGTH_UM / 1e4,
        "energy_kev": 20,
        "distance_mm": 10,
    }
    return seen, {"paganin": phase, "pixel_size_um": 1}


def noisy_scans(rays: Array, photons: float) -> Iterator[tuple[str, Array, dict[str, Any]]]:
    """Transmission, and the parameters for it. Phase contrast serves for fainter samples."""
    plain = with_photons(np.exp(-rays), photons)
    for name in "ramp", "hann", "parzen":
        yield name, plain, {"filter": name}
    yield "blurred", gaussian_filter(plain, (0, 0.8, 0.8)), {}
    for length in 1.5, 4:
        seen, params = through_phase(rays / (4 * length**2), length)
        yield f"paganin {length}", with_photons(seen, 3 * photons * length**1.5), params


def losses(daemon: Daemon, op: str, truth: Array, **params: Any) -> tuple[float, float]:
    """The default's decibels, and how many more the best strength gives."""
    name = "strength" if op == "denoise_nlm" else "lambda"
    scale = params.pop("scale", 1)

    def score(**given: Any) -> tuple[float, float]:
        result = daemon.run(op, input="noisy", output="smooth", **params, **given)["result"]
        inner = slice(3, -3) if truth.ndim == 3 else slice(None)
        return decibels(scale * daemon.download("smooth")[inner], truth[inner]), result[name]

    own, default = score()
    best = own
    for step in 2**0.5, 2**-0.5:
        last, strength = own, default * step
        while (now := score(**{name: strength})[0]) > last + 0.01:
            last, strength, best = now, strength * step, max(best, now)
    return own, best - own


def survey_strengths(daemon: Daemon, size: int, kinds: tuple[str, ...] = KINDS) -> None:
    """The seed, the grain, the doses and the sizes are not those that the rules were fitted on."""
    degrees = np.linspace(0, 180, 7 * size // 5, endpoint=False)
    print(
        "The default's dB, and its loss against the best strength: tv, tgv and nlm of the volume,"
    )
    print("the same of a slice, and the op tv.")
    for kind in kinds:
        truth, rays = scanned(daemon, fine_sample(kind, 20, size, seed=16, grain=1.05), degrees)
        for photons in 250, 2500:
            for name, scan, params in noisy_scans(rays, photons):
                scale = 4e-4 * float(name.split()[1]) ** 2 if "paganin" in params else 1
                params |= {"angles": degrees.tolist(), "minus_log": True}
                volume = scale * daemon.compute("fbp", input=scan, **params)
                found = []
                for part in slice(None), 10:
                    daemon.upload("noisy", volume[part].astype("f4"))
                    found += [losses(daemon, f"denoise_{m}", truth[part]) for m in METHODS]
                if params.pop("filter", "ramp") == "ramp":
                    daemon.upload("noisy", scan)
                    found.append(losses(daemon, "tv", truth, scale=scale, **params))
                figures = "".join(f"{own:7.1f} -{loss:.1f}" for own, loss in found)
                print(f"{kind:<8}{photons:>5} {name:<12}{figures}", flush=True)


def survey_network(
    daemon: Daemon, size: int, rows: int, doses: tuple[int, ...] = (300, 3000)
) -> None:
    """This needs PyTorch, and the Python client on the path."""
    import tomod
    from tomod.torch import noise2inverse

    degrees = np.linspace(0, 180, 45 * size // 32, endpoint=False)
    with tomod.Client(daemon.url) as client:
        for kind in KINDS[:3]:
            truth, rays = scanned(daemon, fine_sample(kind, rows, size, seed=12), degrees)
            for photons in doses:
                scan = client.put(-np.log(with_photons(np.exp(-rays), photons)))
                plain = client.fbp(scan)
                made = {
                    "fbp": plain,
                    **{m: getattr(client, f"denoise_{m}")(plain) for m in METHODS},
                }
                made["coupled tv"] = client.tv(scan, couple_slices=True)
                start = time.perf_counter()
                made["network"] = noise2inverse(client, scan)
                seconds = time.perf_counter() - start
                figures = ", ".join(
                    f"{name} {decibels(np.asarray(volume)[4:-4], truth[4:-4]):.1f}"
                    for name, volume in made.items()
                )
                print(
                    f"{kind}, {photons} photons: {figures} dB in {seconds:.0f} s;",
                    made["network"].result["scores"],
                    flush=True,
                )
