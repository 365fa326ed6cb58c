"""Filters, transforms and searches on images.

Runs have 4, 8 or 16 elements, an item takes up to 8 rows, and a work-group 32 runs by 4 items.
"""

import numpy as np

from tests.kernels.case import Case, Strided, noise

MODES = ["reflect", "constant", "nearest", "mirror", "wrap", "grid-constant", "grid-wrap"]
DIRECT = {"method": "direct"}

CONVOLUTION = [
    *(Case("convolve", input=noise(2, 3), kernel=noise(5, 8), mode=m, **DIRECT) for m in MODES),
    Case("convolve", input=noise(1, 1), kernel=noise(3, 3), **DIRECT),
    Case("convolve", quick=True, input=noise(18, 35), kernel=noise(3, 4), **DIRECT),
    Case("convolve", input=noise(17, 32), kernel=noise(2, 2), mode="constant", **DIRECT),
    Case("convolve", input=noise(3, 2, 12), kernel=noise(4, 10, 1), mode="wrap", **DIRECT),
    Case("convolve", input=noise(3, 7), kernel=noise(4, 2), method="fft"),
    Case("gaussian", quick=True, input=Strided(noise(3, 9, 17, dtype="int16")), sigma=0.7),
    Case("gaussian", input=noise(33, 4), sigma=0.5, mode="constant", cval=2),
    Case("mean", input=noise(1, 257), size=[1, 2]),
    Case("normalize_local", input=noise(3, 7), sigma=1, error=1e-3),
    Case("structure_tensor", input=noise(3, 5), sigma=0.5),
    Case("deconvolve", input=noise(5, 7), psf=noise(3, 2), iterations=1),
]

WINDOWS = [
    Case("median", quick=True, input=noise(5, 17, dtype="uint8"), size=[2, 3]),
    Case("median", input=Strided(noise(2, 3, 7)), size=3, mode="constant"),
    Case("median", input=noise(1, 3, dtype="int16"), size=[7, 12], mode="mirror"),
    Case("kuwahara", input=noise(3, 33), size=3),
    Case("kuwahara", input=noise(2, 1, 3), size=5, mode="constant"),
    Case("denoise_nlm", input=noise(9, 17), patch_radius=1, search_radius=1, noise=0.3),
    Case("denoise_nlm", input=noise(2, 9, 3), search_radius=1, noise=0.3, weights="scikit-image"),
    Case("denoise_nlm", input=noise(2, 1, 3), patch_radius=[1, 0, 2], search_radius=1, noise=0.3),
    Case("combine_frames", input=noise(1, 1, 1)),
    Case("combine_frames", input=noise(4, 3, 17, dtype="uint16"), method="median"),
    Case("combine_frames", input=Strided(noise(7, 2, 9)), method="sigma_clip", sigma=1.5),
]

FEW = {"iterations": 2, "tolerance": 0}
DIFFERENCES = [
    Case("gradient", input=noise(1, 1)),
    Case("gradient", input=noise(2, 5, 16)),
    Case("gradient", input=noise(2, 3, 33), symmetric=True),
    Case("divergence", input=noise(2, 5, 7)),
    Case("divergence", input=noise(6, 2, 1, 16), symmetric=True),
    Case("denoise_tv", input=noise(5, 17), **FEW),
    Case("denoise_tv", input=noise(1, 1025), lambda_=0.1, **FEW),
    Case("denoise_tv", input=noise(17, 2, 3), lambda_=0.1, **FEW),
    Case("denoise_tv", input=noise(3, 17, 5), lambda_=0.1, couple_slices=False, **FEW),
    Case("denoise_tgv", input=noise(1, 1), lambda_=0.1, **FEW),
    Case("denoise_tgv", input=noise(2, 3, 15), lambda_=0.1, **FEW),
]

FOURIER = [
    Case("fft", input=noise(1)),
    Case("fft", input=noise(3, 11), shift=True),
    Case("fft", input=Strided(noise(5, 6, dtype="uint8")), real=True, axes=[0]),
    Case("fft", input=noise(2, 3, dtype="complex64"), real=True, inverse=True, length=5, axes=[1]),
]

TURNED = {"matrix": [[0.83, 0.41], [-0.37, 0.91]], "offset": [-1.3, 0.7]}
AROUND = 9 * noise(3, 131) - 11  # from outside the volume on one side to outside on the other
INTERPOLATION = [
    *(Case("affine", input=noise(7, 5), shape=[9, 7], mode=mode, **TURNED) for mode in MODES),
    Case("affine", input=noise(1, 1), shape=[5, 33], mode="mirror", **TURNED),
    Case("affine", input=Strided(noise(3, 5, dtype="uint8")), order=0, **TURNED),
    Case("affine", input=noise(9, 3), matrix=[-1, 1], offset=[8, 0]),
    Case("resample", input=noise(2, 3, 5), shape=[3, 9, 7]),
    Case("warp", input=noise(2, 3, 5), coordinates=AROUND, mode="reflect"),
    Case("warp", input=noise(131), coordinates=AROUND[:2], transpose=True, shape=[3, 5]),
]

SPECKLE = noise(2, 5, 9)
SEARCHES = [
    Case("label", input=np.ones((1, 1), "uint8")),
    Case("label", input=noise(5, 33) > 1.4),
    Case("label", input=noise(3, 5, 7) > 1.7, connectivity=3),
    Case("match_template", input=noise(7, 9), template=noise(7, 9)[2:5, 3:7], error=1e-3),
    Case(
        "track_speckle",
        input=np.roll(SPECKLE, 1, -1),
        reference=SPECKLE,
        window=3,
        search=1,
        error=1e-3,
    ),
]

RAMP = np.sin(np.arange(14)[:, None, None] * noise(9, 9) / 3).astype("float32")
WHOLE_VOLUMES = [
    Case("distance_transform", input=noise(3, 5, 7, dtype="uint8") // 30, sampling=[2, 1, 0.5]),
    Case("distance_transform", input=Strided(noise(9, 2, dtype="uint8") // 30)),
    Case("stitch", parts=(RAMP[:10], RAMP[3:]), overlap=7, error=2e-2),
    Case("stitch", parts=(noise(2, 3, 5), Strided(noise(3, 1, 7, dtype="uint16"))), overlap=0.5),
]

CASES = CONVOLUTION + WINDOWS + DIFFERENCES + FOURIER + INTERPOLATION + SEARCHES + WHOLE_VOLUMES
