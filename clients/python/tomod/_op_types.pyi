# `make docs` generates this file from the op table.
# fmt: off
# ruff: noqa: E501

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Protocol

from numpy.typing import ArrayLike

from ._array import Array

class SparseMatrix(Protocol):
    def tocsr(self) -> Any: ...

Sink = str | PathLike[str] | Mapping[str, Any]
Source = Array | ArrayLike | Sink | SparseMatrix

class OpTypes:
    def inspect(
        self,
        input: str | Source,
    ) -> dict[str, Any]:
        """Say what a file or an array holds, without reading its frames."""
    def copy(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
    ) -> Array:
        """Load, save, crop or change the file format of an array; load or save a CSR matrix."""
    def join(
        self,
        parts: Sequence[Any],
        *,
        output: str | Sink | None = ...,
        warnings: Sequence[Any] | None = ...,
        request: Mapping[str, Any] | None = ...,
    ) -> Array:
        """Show arrays in several HDF5 files as one, without copying them."""
    def phantom(
        self,
        *,
        output: str | Sink | None = ...,
        shape: ArrayLike | None = ...,
        noise: float | None = ...,
        kind: Literal["shepp-logan", "disc"] | None = ...,
        seed: int | None = ...,
    ) -> Array:
        """Make a test image or volume."""
    def simulate_scan(
        self,
        *,
        output: str | Sink | None = ...,
        shape: ArrayLike | None = ...,
        center: float | None = ...,
        noise: float | None = ...,
        stripes: float | None = ...,
        frame_rate: float | None = ...,
        angles: ArrayLike | Mapping[str, Any] | str | Source | None = ...,
        angle_unit: Literal["deg", "rad", "mdeg", "mrad", "urad", "turn", "arcmin", "arcsec", "gon"] | None = ...,
        cone: Mapping[str, Any] | Literal["none"] | None = ...,
        center_row: float | None = ...,
        tilt_deg: float | None = ...,
        laminography_deg: float | None = ...,
        direction: Literal[1, -1] | None = ...,
        voxel_size_um: float | None = ...,
        depth: int | None = ...,
        kind: Literal["shepp-logan", "disc"] | None = ...,
        seed: int | None = ...,
    ) -> Array:
        """Write a raw uint16 scan of the phantom (depth, columns, columns) as a Data Exchange file."""
    def project(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        angles: ArrayLike | Mapping[str, Any] | str | Source | None = ...,
        angle_unit: Literal["deg", "rad", "mdeg", "mrad", "urad", "turn", "arcmin", "arcsec", "gon"] | None = ...,
        width: int | None = ...,
        height: int | None = ...,
        center: float | ArrayLike | None = ...,
        cone: Mapping[str, Any] | Literal["none"] | None = ...,
        center_row: float | None = ...,
        tilt_deg: float | None = ...,
        laminography_deg: float | None = ...,
        direction: Literal[1, -1] | None = ...,
        voxel_size_um: float | None = ...,
        vectors: str | Source | None = ...,
        method: Literal["auto", "direct", "fourier"] | None = ...,
        precision: Literal["single", "half"] | None = ...,
    ) -> Array:
        """Project an image or a volume by Joseph's method, or by its Fourier form."""
    def backproject(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        angles: ArrayLike | Mapping[str, Any] | str | Source | None = ...,
        angle_unit: Literal["deg", "rad", "mdeg", "mrad", "urad", "turn", "arcmin", "arcsec", "gon"] | None = ...,
        size: int | ArrayLike | None = ...,
        center: float | ArrayLike | None = ...,
        cone: Mapping[str, Any] | Literal["none"] | None = ...,
        center_row: float | None = ...,
        tilt_deg: float | None = ...,
        laminography_deg: float | None = ...,
        direction: Literal[1, -1] | None = ...,
        voxel_size_um: float | None = ...,
        depth: int | None = ...,
        vectors: str | Source | None = ...,
        method: Literal["auto", "direct", "fourier"] | None = ...,
        precision: Literal["single", "half"] | None = ...,
    ) -> Array:
        """Apply the exact transpose of project: no filter, scale, mask or logarithm."""
    def prepare(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        angles: ArrayLike | Mapping[str, Any] | str | Source | None = ...,
        angle_unit: Literal["deg", "rad", "mdeg", "mrad", "urad", "turn", "arcmin", "arcsec", "gon"] | None = ...,
        flats: str | Source | float | None = ...,
        darks: str | Source | float | None = ...,
        flat_timing: Literal["auto", "mean", "ends", "eigen"] | None = ...,
        center: float | Literal["auto"] | ArrayLike | None = ...,
        rows: str | int | None = ...,
        binning: int | None = ...,
        minus_log: bool | None = ...,
        zingers: bool | float | None = ...,
        stripes: Literal["none", "sort", "all", "strong"] | None = ...,
        stripe_window: int | None = ...,
        beam_hardening: ArrayLike | Literal["auto"] | None = ...,
        paganin: Mapping[str, Any] | None = ...,
        pixel_size_um: float | Literal["auto"] | None = ...,
        half_acquisition: bool | Literal["auto"] | None = ...,
        tilt_deg: float | Literal["auto"] | None = ...,
        flux: Literal["none", "monitor", "air", "auto"] | Mapping[str, Any] | None = ...,
        views: str | None = ...,
        skip_views: ArrayLike | Literal["auto"] | None = ...,
        shifts: Literal["none", "auto"] | Sequence[Any] | str | Source | None = ...,
        cone: Mapping[str, Any] | Literal["none"] | None = ...,
        center_row: float | None = ...,
        laminography_deg: float | Literal["auto"] | None = ...,
        direction: Literal[1, -1] | Literal["auto"] | None = ...,
    ) -> Array:
        """Turn a raw scan into line integrals: darks, flats, the logarithm and the other corrections."""
    def find_center(
        self,
        input: str | Source,
        *,
        angles: ArrayLike | Mapping[str, Any] | str | Source | None = ...,
        angle_unit: Literal["deg", "rad", "mdeg", "mrad", "urad", "turn", "arcmin", "arcsec", "gon"] | None = ...,
        flats: str | Source | float | None = ...,
        darks: str | Source | float | None = ...,
        flat_timing: Literal["auto", "mean", "ends", "eigen"] | None = ...,
        center: float | Literal["auto"] | ArrayLike | None = ...,
        rows: str | int | None = ...,
        binning: int | None = ...,
        minus_log: bool | None = ...,
        zingers: bool | float | None = ...,
        stripes: Literal["none", "sort", "all", "strong"] | None = ...,
        stripe_window: int | None = ...,
        beam_hardening: ArrayLike | Literal["auto"] | None = ...,
        paganin: Mapping[str, Any] | None = ...,
        pixel_size_um: float | Literal["auto"] | None = ...,
        half_acquisition: bool | Literal["auto"] | None = ...,
        tilt_deg: float | Literal["auto"] | None = ...,
        flux: Literal["none", "monitor", "air", "auto"] | Mapping[str, Any] | None = ...,
        views: str | None = ...,
        skip_views: ArrayLike | Literal["auto"] | None = ...,
        shifts: Literal["none", "auto"] | Sequence[Any] | str | Source | None = ...,
        cone: Mapping[str, Any] | Literal["none"] | None = ...,
        center_row: float | None = ...,
        laminography_deg: float | Literal["auto"] | None = ...,
        direction: Literal[1, -1] | Literal["auto"] | None = ...,
    ) -> dict[str, Any]:
        """Find the column of the rotation axis, for a half or a full turn."""
    def align(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        angles: ArrayLike | Mapping[str, Any] | str | Source | None = ...,
        angle_unit: Literal["deg", "rad", "mdeg", "mrad", "urad", "turn", "arcmin", "arcsec", "gon"] | None = ...,
        flats: str | Source | float | None = ...,
        darks: str | Source | float | None = ...,
        flat_timing: Literal["auto", "mean", "ends", "eigen"] | None = ...,
        center: float | Literal["auto"] | ArrayLike | None = ...,
        rows: str | int | None = ...,
        binning: int | None = ...,
        minus_log: bool | None = ...,
        zingers: bool | float | None = ...,
        stripes: Literal["none", "sort", "all", "strong"] | None = ...,
        stripe_window: int | None = ...,
        beam_hardening: ArrayLike | Literal["auto"] | None = ...,
        paganin: Mapping[str, Any] | None = ...,
        pixel_size_um: float | Literal["auto"] | None = ...,
        half_acquisition: bool | Literal["auto"] | None = ...,
        tilt_deg: float | Literal["auto"] | None = ...,
        flux: Literal["none", "monitor", "air", "auto"] | Mapping[str, Any] | None = ...,
        views: str | None = ...,
        skip_views: ArrayLike | Literal["auto"] | None = ...,
        shifts: Literal["none", "auto"] | Sequence[Any] | str | Source | None = ...,
        cone: Mapping[str, Any] | Literal["none"] | None = ...,
        center_row: float | None = ...,
        laminography_deg: float | Literal["auto"] | None = ...,
        direction: Literal[1, -1] | Literal["auto"] | None = ...,
    ) -> Array:
        """Find how far the sample stands displaced in each view, without markers."""
    def center_sweep(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        angles: ArrayLike | Mapping[str, Any] | str | Source | None = ...,
        angle_unit: Literal["deg", "rad", "mdeg", "mrad", "urad", "turn", "arcmin", "arcsec", "gon"] | None = ...,
        flats: str | Source | float | None = ...,
        darks: str | Source | float | None = ...,
        flat_timing: Literal["auto", "mean", "ends", "eigen"] | None = ...,
        center: float | Literal["auto"] | ArrayLike | None = ...,
        rows: str | int | None = ...,
        binning: int | None = ...,
        minus_log: bool | None = ...,
        zingers: bool | float | None = ...,
        stripes: Literal["none", "sort", "all", "strong"] | None = ...,
        stripe_window: int | None = ...,
        beam_hardening: ArrayLike | Literal["auto"] | None = ...,
        paganin: Mapping[str, Any] | None = ...,
        pixel_size_um: float | Literal["auto"] | None = ...,
        half_acquisition: bool | Literal["auto"] | None = ...,
        tilt_deg: float | Literal["auto"] | None = ...,
        flux: Literal["none", "monitor", "air", "auto"] | Mapping[str, Any] | None = ...,
        views: str | None = ...,
        skip_views: ArrayLike | Literal["auto"] | None = ...,
        shifts: Literal["none", "auto"] | Sequence[Any] | str | Source | None = ...,
        cone: Mapping[str, Any] | Literal["none"] | None = ...,
        center_row: float | None = ...,
        laminography_deg: float | Literal["auto"] | None = ...,
        direction: Literal[1, -1] | Literal["auto"] | None = ...,
        voxel_size_um: float | None = ...,
        depth: int | None = ...,
        mask: bool | None = ...,
        precision: Literal["single", "half"] | None = ...,
        method: Literal["auto", "direct", "fourier"] | None = ...,
        size: int | ArrayLike | None = ...,
        row: int | None = ...,
        slices: str | None = ...,
        range: float | ArrayLike | None = ...,
        step: float | None = ...,
        filter: Literal["ramp", "shepp-logan", "cosine", "hamming", "hann", "tukey", "lanczos", "parzen"] | None = ...,
        cutoff: float | None = ...,
    ) -> Array:
        """Reconstruct one row at a series of centres, to pick the sharpest by eye."""
    def fbp(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        angles: ArrayLike | Mapping[str, Any] | str | Source | None = ...,
        angle_unit: Literal["deg", "rad", "mdeg", "mrad", "urad", "turn", "arcmin", "arcsec", "gon"] | None = ...,
        flats: str | Source | float | None = ...,
        darks: str | Source | float | None = ...,
        flat_timing: Literal["auto", "mean", "ends", "eigen"] | None = ...,
        center: float | Literal["auto"] | ArrayLike | None = ...,
        rows: str | int | None = ...,
        binning: int | None = ...,
        minus_log: bool | None = ...,
        zingers: bool | float | None = ...,
        stripes: Literal["none", "sort", "all", "strong"] | None = ...,
        stripe_window: int | None = ...,
        beam_hardening: ArrayLike | Literal["auto"] | None = ...,
        paganin: Mapping[str, Any] | None = ...,
        pixel_size_um: float | Literal["auto"] | None = ...,
        half_acquisition: bool | Literal["auto"] | None = ...,
        tilt_deg: float | Literal["auto"] | None = ...,
        flux: Literal["none", "monitor", "air", "auto"] | Mapping[str, Any] | None = ...,
        views: str | None = ...,
        skip_views: ArrayLike | Literal["auto"] | None = ...,
        shifts: Literal["none", "auto"] | Sequence[Any] | str | Source | None = ...,
        cone: Mapping[str, Any] | Literal["none"] | None = ...,
        center_row: float | None = ...,
        laminography_deg: float | Literal["auto"] | None = ...,
        direction: Literal[1, -1] | Literal["auto"] | None = ...,
        voxel_size_um: float | None = ...,
        depth: int | None = ...,
        mask: bool | None = ...,
        precision: Literal["single", "half"] | None = ...,
        method: Literal["auto", "direct", "fourier"] | None = ...,
        slices: str | None = ...,
        dry_run: bool | None = ...,
        views_per_volume: int | None = ...,
        volume_step: int | None = ...,
        size: int | ArrayLike | None = ...,
        filter: Literal["ramp", "shepp-logan", "cosine", "hamming", "hann", "tukey", "lanczos", "parzen"] | None = ...,
        cutoff: float | None = ...,
        follow: bool | Mapping[str, Any] | None = ...,
    ) -> Array:
        """Reconstruct slices by filtered backprojection, from a raw scan or a sinogram."""
    def sirt(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        angles: ArrayLike | Mapping[str, Any] | str | Source | None = ...,
        angle_unit: Literal["deg", "rad", "mdeg", "mrad", "urad", "turn", "arcmin", "arcsec", "gon"] | None = ...,
        flats: str | Source | float | None = ...,
        darks: str | Source | float | None = ...,
        flat_timing: Literal["auto", "mean", "ends", "eigen"] | None = ...,
        center: float | Literal["auto"] | ArrayLike | None = ...,
        rows: str | int | None = ...,
        binning: int | None = ...,
        minus_log: bool | None = ...,
        zingers: bool | float | None = ...,
        stripes: Literal["none", "sort", "all", "strong"] | None = ...,
        stripe_window: int | None = ...,
        beam_hardening: ArrayLike | Literal["auto"] | None = ...,
        paganin: Mapping[str, Any] | None = ...,
        pixel_size_um: float | Literal["auto"] | None = ...,
        half_acquisition: bool | Literal["auto"] | None = ...,
        tilt_deg: float | Literal["auto"] | None = ...,
        flux: Literal["none", "monitor", "air", "auto"] | Mapping[str, Any] | None = ...,
        views: str | None = ...,
        skip_views: ArrayLike | Literal["auto"] | None = ...,
        shifts: Literal["none", "auto"] | Sequence[Any] | str | Source | None = ...,
        cone: Mapping[str, Any] | Literal["none"] | None = ...,
        center_row: float | None = ...,
        laminography_deg: float | Literal["auto"] | None = ...,
        direction: Literal[1, -1] | Literal["auto"] | None = ...,
        voxel_size_um: float | None = ...,
        depth: int | None = ...,
        mask: bool | None = ...,
        precision: Literal["single", "half"] | None = ...,
        method: Literal["auto", "direct", "fourier"] | None = ...,
        slices: str | None = ...,
        dry_run: bool | None = ...,
        views_per_volume: int | None = ...,
        volume_step: int | None = ...,
        tolerance: float | None = ...,
        initial: str | Source | None = ...,
        matrix: str | Source | None = ...,
        size: int | ArrayLike | None = ...,
        vectors: str | Source | None = ...,
        iterations: int | None = ...,
        nonnegative: bool | None = ...,
    ) -> Array:
        """Reconstruct by the simultaneous iterative reconstruction technique."""
    def cgls(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        angles: ArrayLike | Mapping[str, Any] | str | Source | None = ...,
        angle_unit: Literal["deg", "rad", "mdeg", "mrad", "urad", "turn", "arcmin", "arcsec", "gon"] | None = ...,
        flats: str | Source | float | None = ...,
        darks: str | Source | float | None = ...,
        flat_timing: Literal["auto", "mean", "ends", "eigen"] | None = ...,
        center: float | Literal["auto"] | ArrayLike | None = ...,
        rows: str | int | None = ...,
        binning: int | None = ...,
        minus_log: bool | None = ...,
        zingers: bool | float | None = ...,
        stripes: Literal["none", "sort", "all", "strong"] | None = ...,
        stripe_window: int | None = ...,
        beam_hardening: ArrayLike | Literal["auto"] | None = ...,
        paganin: Mapping[str, Any] | None = ...,
        pixel_size_um: float | Literal["auto"] | None = ...,
        half_acquisition: bool | Literal["auto"] | None = ...,
        tilt_deg: float | Literal["auto"] | None = ...,
        flux: Literal["none", "monitor", "air", "auto"] | Mapping[str, Any] | None = ...,
        views: str | None = ...,
        skip_views: ArrayLike | Literal["auto"] | None = ...,
        shifts: Literal["none", "auto"] | Sequence[Any] | str | Source | None = ...,
        cone: Mapping[str, Any] | Literal["none"] | None = ...,
        center_row: float | None = ...,
        laminography_deg: float | Literal["auto"] | None = ...,
        direction: Literal[1, -1] | Literal["auto"] | None = ...,
        voxel_size_um: float | None = ...,
        depth: int | None = ...,
        mask: bool | None = ...,
        precision: Literal["single", "half"] | None = ...,
        method: Literal["auto", "direct", "fourier"] | None = ...,
        slices: str | None = ...,
        dry_run: bool | None = ...,
        views_per_volume: int | None = ...,
        volume_step: int | None = ...,
        tolerance: float | None = ...,
        initial: str | Source | None = ...,
        matrix: str | Source | None = ...,
        size: int | ArrayLike | None = ...,
        vectors: str | Source | None = ...,
        iterations: int | None = ...,
    ) -> Array:
        """Reconstruct by conjugate gradients on the least-squares problem."""
    def tv(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        angles: ArrayLike | Mapping[str, Any] | str | Source | None = ...,
        angle_unit: Literal["deg", "rad", "mdeg", "mrad", "urad", "turn", "arcmin", "arcsec", "gon"] | None = ...,
        flats: str | Source | float | None = ...,
        darks: str | Source | float | None = ...,
        flat_timing: Literal["auto", "mean", "ends", "eigen"] | None = ...,
        center: float | Literal["auto"] | ArrayLike | None = ...,
        rows: str | int | None = ...,
        binning: int | None = ...,
        minus_log: bool | None = ...,
        zingers: bool | float | None = ...,
        stripes: Literal["none", "sort", "all", "strong"] | None = ...,
        stripe_window: int | None = ...,
        beam_hardening: ArrayLike | Literal["auto"] | None = ...,
        paganin: Mapping[str, Any] | None = ...,
        pixel_size_um: float | Literal["auto"] | None = ...,
        half_acquisition: bool | Literal["auto"] | None = ...,
        tilt_deg: float | Literal["auto"] | None = ...,
        flux: Literal["none", "monitor", "air", "auto"] | Mapping[str, Any] | None = ...,
        views: str | None = ...,
        skip_views: ArrayLike | Literal["auto"] | None = ...,
        shifts: Literal["none", "auto"] | Sequence[Any] | str | Source | None = ...,
        cone: Mapping[str, Any] | Literal["none"] | None = ...,
        center_row: float | None = ...,
        laminography_deg: float | Literal["auto"] | None = ...,
        direction: Literal[1, -1] | Literal["auto"] | None = ...,
        voxel_size_um: float | None = ...,
        depth: int | None = ...,
        mask: bool | None = ...,
        precision: Literal["single", "half"] | None = ...,
        method: Literal["auto", "direct", "fourier"] | None = ...,
        slices: str | None = ...,
        dry_run: bool | None = ...,
        views_per_volume: int | None = ...,
        volume_step: int | None = ...,
        tolerance: float | None = ...,
        initial: str | Source | None = ...,
        matrix: str | Source | None = ...,
        size: int | ArrayLike | None = ...,
        vectors: str | Source | None = ...,
        lambda_: float | Literal["auto"] | None = ...,
        couple_slices: bool | None = ...,
        iterations: int | None = ...,
        nonnegative: bool | None = ...,
        isotropic: bool | None = ...,
    ) -> Array:
        """Reconstruct from few or noisy views: minimise |Ax - b|^2 / 2 + lambda * total variation."""
    def tgv(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        angles: ArrayLike | Mapping[str, Any] | str | Source | None = ...,
        angle_unit: Literal["deg", "rad", "mdeg", "mrad", "urad", "turn", "arcmin", "arcsec", "gon"] | None = ...,
        flats: str | Source | float | None = ...,
        darks: str | Source | float | None = ...,
        flat_timing: Literal["auto", "mean", "ends", "eigen"] | None = ...,
        center: float | Literal["auto"] | ArrayLike | None = ...,
        rows: str | int | None = ...,
        binning: int | None = ...,
        minus_log: bool | None = ...,
        zingers: bool | float | None = ...,
        stripes: Literal["none", "sort", "all", "strong"] | None = ...,
        stripe_window: int | None = ...,
        beam_hardening: ArrayLike | Literal["auto"] | None = ...,
        paganin: Mapping[str, Any] | None = ...,
        pixel_size_um: float | Literal["auto"] | None = ...,
        half_acquisition: bool | Literal["auto"] | None = ...,
        tilt_deg: float | Literal["auto"] | None = ...,
        flux: Literal["none", "monitor", "air", "auto"] | Mapping[str, Any] | None = ...,
        views: str | None = ...,
        skip_views: ArrayLike | Literal["auto"] | None = ...,
        shifts: Literal["none", "auto"] | Sequence[Any] | str | Source | None = ...,
        cone: Mapping[str, Any] | Literal["none"] | None = ...,
        center_row: float | None = ...,
        laminography_deg: float | Literal["auto"] | None = ...,
        direction: Literal[1, -1] | Literal["auto"] | None = ...,
        voxel_size_um: float | None = ...,
        depth: int | None = ...,
        mask: bool | None = ...,
        precision: Literal["single", "half"] | None = ...,
        method: Literal["auto", "direct", "fourier"] | None = ...,
        slices: str | None = ...,
        dry_run: bool | None = ...,
        views_per_volume: int | None = ...,
        volume_step: int | None = ...,
        tolerance: float | None = ...,
        initial: str | Source | None = ...,
        matrix: str | Source | None = ...,
        size: int | ArrayLike | None = ...,
        vectors: str | Source | None = ...,
        lambda_: float | Literal["auto"] | None = ...,
        couple_slices: bool | None = ...,
        iterations: int | None = ...,
        nonnegative: bool | None = ...,
        isotropic: bool | None = ...,
        alpha: float | None = ...,
    ) -> Array:
        """As tv, with total generalised variation, which leaves smooth gradients without steps."""
    def sparsify(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        threshold: float | None = ...,
    ) -> Array:
        """Turn a dense matrix into CSR."""
    def densify(
        self,
        input: str | Source | None = ...,
        *,
        matrix: str | Source | None = ...,
        output: str | Sink | None = ...,
    ) -> Array:
        """Turn a CSR matrix into a dense one. Repeated indices add."""
    def csr_from_parts(
        self,
        data: str | Source,
        indices: str | Source,
        indptr: str | Source,
        *,
        shape: int | ArrayLike | None = ...,
        output: str | Sink | None = ...,
    ) -> Array:
        """Make a CSR matrix of SciPy's three arrays."""
    def csr_parts(
        self,
        input: str | Source | None = ...,
        *,
        matrix: str | Source | None = ...,
        data: str | Sink | None = ...,
        indices: str | Sink | None = ...,
        indptr: str | Sink | None = ...,
    ) -> dict[str, Any]:
        """Take a CSR matrix apart into SciPy's three arrays."""
    def csr_transpose(
        self,
        input: str | Source | None = ...,
        *,
        matrix: str | Source | None = ...,
        output: str | Sink | None = ...,
    ) -> Array:
        """Transpose a CSR matrix."""
    def spmv(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        matrix: str | Source,
        transpose: bool | None = ...,
    ) -> Array:
        """Multiply a vector, or a block of columns, by a CSR matrix."""
    def svd(
        self,
        matrix: str | Source,
        *,
        rank: int | None = ...,
        left: str | Sink | None = ...,
        right: str | Sink | None = ...,
    ) -> dict[str, Any]:
        """Find the largest singular values of a dense or CSR matrix, and their vectors."""
    def system_matrix(
        self,
        *,
        output: str | Sink | None = ...,
        size: int | ArrayLike,
        center: float | None = ...,
        angles: ArrayLike | Mapping[str, Any] | str | Source | None = ...,
        angle_unit: Literal["deg", "rad", "mdeg", "mrad", "urad", "turn", "arcmin", "arcsec", "gon"] | None = ...,
        width: int | None = ...,
    ) -> Array:
        """Give the projector of one slice as a CSR matrix."""
    def denoise_tv(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        lambda_: float | Literal["auto"] | None = ...,
        iterations: int | None = ...,
        tolerance: float | None = ...,
        couple_slices: bool | None = ...,
        isotropic: bool | None = ...,
        noise: float | Literal["auto"] | None = ...,
    ) -> Array:
        """Remove noise and keep edges: minimise |x - f|^2 / 2 + lambda * total variation."""
    def denoise_tgv(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        lambda_: float | Literal["auto"] | None = ...,
        iterations: int | None = ...,
        tolerance: float | None = ...,
        couple_slices: bool | None = ...,
        isotropic: bool | None = ...,
        alpha: float | None = ...,
        noise: float | Literal["auto"] | None = ...,
    ) -> Array:
        """As denoise_tv, with total generalised variation, which leaves smooth gradients without steps."""
    def denoise_nlm(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        mode: Literal["reflect", "constant", "nearest", "mirror", "wrap", "grid-constant", "grid-mirror", "grid-wrap"] | None = ...,
        cval: float | None = ...,
        strength: float | Literal["auto"] | None = ...,
        patch_radius: int | ArrayLike | None = ...,
        search_radius: int | ArrayLike | None = ...,
        weights: Literal["exact", "scikit-image"] | None = ...,
        noise: float | Literal["auto"] | None = ...,
    ) -> Array:
        """Remove noise and keep texture, by non-local means: average neighbours with like surroundings."""
    def median(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        mode: Literal["reflect", "constant", "nearest", "mirror", "wrap", "grid-constant", "grid-mirror", "grid-wrap"] | None = ...,
        cval: float | None = ...,
        size: int | ArrayLike | None = ...,
    ) -> Array:
        """Replace each element by the median of its window, which removes outliers and keeps edges."""
    def mean(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        mode: Literal["reflect", "constant", "nearest", "mirror", "wrap", "grid-constant", "grid-mirror", "grid-wrap"] | None = ...,
        cval: float | None = ...,
        size: int | ArrayLike | None = ...,
    ) -> Array:
        """Replace each element by the mean of its window."""
    def kuwahara(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        mode: Literal["reflect", "constant", "nearest", "mirror", "wrap", "grid-constant", "grid-mirror", "grid-wrap"] | None = ...,
        cval: float | None = ...,
        size: int | ArrayLike | None = ...,
    ) -> Array:
        """Replace each element by the mean of the most even corner of its window, which sharpens edges."""
    def gaussian(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        mode: Literal["reflect", "constant", "nearest", "mirror", "wrap", "grid-constant", "grid-mirror", "grid-wrap"] | None = ...,
        cval: float | None = ...,
        sigma: float | ArrayLike | None = ...,
        truncate: float | None = ...,
    ) -> Array:
        """Smooth with a Gaussian."""
    def normalize_local(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        mode: Literal["reflect", "constant", "nearest", "mirror", "wrap", "grid-constant", "grid-mirror", "grid-wrap"] | None = ...,
        cval: float | None = ...,
        sigma: float | ArrayLike | None = ...,
        truncate: float | None = ...,
    ) -> Array:
        """Even out brightness and contrast: subtract the Gaussian mean, and divide by the Gaussian deviation."""
    def sobel(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        mode: Literal["reflect", "constant", "nearest", "mirror", "wrap", "grid-constant", "grid-mirror", "grid-wrap"] | None = ...,
        cval: float | None = ...,
        axis: int | None = ...,
    ) -> Array:
        """Take Sobel's derivative along one axis, as scipy.ndimage.sobel does."""
    def structure_tensor(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        mode: Literal["reflect", "constant", "nearest", "mirror", "wrap", "grid-constant", "grid-mirror", "grid-wrap"] | None = ...,
        cval: float | None = ...,
        sigma: float | ArrayLike | None = ...,
        truncate: float | None = ...,
    ) -> Array:
        """Find the local orientation: the products of Sobel's derivatives, smoothed with a Gaussian."""
    def convolve(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        mode: Literal["reflect", "constant", "nearest", "mirror", "wrap", "grid-constant", "grid-mirror", "grid-wrap"] | None = ...,
        cval: float | None = ...,
        kernel: str | Source | None = ...,
        kernels: Sequence[Any] | None = ...,
        method: Literal["auto", "direct", "separable", "fft"] | None = ...,
    ) -> Array:
        """Convolve with a kernel, as scipy.ndimage.convolve does."""
    def deconvolve(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        psf: str | Source,
        iterations: int | None = ...,
        mode: Literal["reflect", "constant", "nearest", "mirror", "wrap", "grid-constant", "grid-mirror", "grid-wrap"] | None = ...,
        cval: float | None = ...,
        method: Literal["auto", "direct", "separable", "fft"] | None = ...,
    ) -> Array:
        """Undo a known blur, by the Richardson-Lucy iteration."""
    def fft(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        axes: int | ArrayLike | None = ...,
        inverse: bool | None = ...,
        real: bool | None = ...,
        shift: bool | None = ...,
        length: int | None = ...,
    ) -> Array:
        """Take the discrete Fourier transform, of any length and along any axes, as numpy.fft does."""
    def gradient(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        symmetric: bool | None = ...,
    ) -> Array:
        """Take forward differences, zero at the last index; or the symmetric part of a vector field's backward ones."""
    def divergence(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        symmetric: bool | None = ...,
    ) -> Array:
        """Apply the negative transpose of gradient."""
    def evaluate(
        self,
        expression: str,
        *,
        inputs: Mapping[str, Any] | None = ...,
        input: str | Source | None = ...,
        output: str | Sink | None = ...,
    ) -> Array:
        """Compute an expression over arrays, element by element and in one pass."""
    def stats(
        self,
        input: str | Source,
        *,
        percentiles: float | ArrayLike | None = ...,
        bins: int | None = ...,
        range: ArrayLike | None = ...,
        reference: str | Source | None = ...,
        data_range: float | None = ...,
    ) -> dict[str, Any]:
        """Measure an array's finite values, and compare it with a reference."""
    def combine_frames(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        method: Literal["mean", "median", "sigma_clip"] | None = ...,
        sigma: float | None = ...,
    ) -> Array:
        """Make one frame from a stack of them, along the first axis."""
    def affine(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        matrix: Sequence[Any] | None = ...,
        offset: float | ArrayLike | None = ...,
        shape: ArrayLike | None = ...,
        order: int | None = ...,
        mode: Literal["reflect", "constant", "nearest", "mirror", "wrap", "grid-constant", "grid-mirror", "grid-wrap"] | None = ...,
        cval: float | None = ...,
    ) -> Array:
        """Shift, turn, scale or shear, as scipy.ndimage.affine_transform does."""
    def resample(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        shape: ArrayLike,
        grid_mode: bool | None = ...,
        order: int | None = ...,
    ) -> Array:
        """Stretch or shrink to a shape, as scipy.ndimage.zoom does. Smooth first where you shrink noisy data."""
    def warp(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        coordinates: str | Source,
        transpose: bool | None = ...,
        shape: ArrayLike | None = ...,
        order: int | None = ...,
        mode: Literal["reflect", "constant", "nearest", "mirror", "wrap", "grid-constant", "grid-mirror", "grid-wrap"] | None = ...,
        cval: float | None = ...,
    ) -> Array:
        """Read an image or a volume at given coordinates, as scipy.ndimage.map_coordinates does; or apply the transpose."""
    def stitch(
        self,
        parts: Sequence[Any],
        *,
        overlap: float | Literal["auto"] | None = ...,
        output: str | Sink | None = ...,
    ) -> Array:
        """Make one volume of several that overlap along z: find their offsets, match their grey values and blend them."""
    def label(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        connectivity: int | None = ...,
    ) -> Array:
        """Number the connected regions of nonzero elements, as scipy.ndimage.label does."""
    def distance_transform(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        sampling: float | ArrayLike | None = ...,
    ) -> Array:
        """Give each element its exact distance to the nearest zero, as scipy.ndimage.distance_transform_edt does."""
    def match_template(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        mode: Literal["reflect", "constant", "nearest", "mirror", "wrap", "grid-constant", "grid-mirror", "grid-wrap"] | None = ...,
        cval: float | None = ...,
        template: str | Source,
        mask: str | Source | None = ...,
        rotations: Sequence[Any] | None = ...,
        best_rotation: str | Sink | None = ...,
    ) -> Array:
        """Find a template, by masked normalised correlation over its rotations."""
    def track_speckle(
        self,
        input: str | Source,
        *,
        output: str | Sink | None = ...,
        reference: str | Source,
        window: int | None = ...,
        search: int | None = ...,
    ) -> Array:
        """Find at each pixel the shift of a reference's pattern that best matches the input, over all frames."""
