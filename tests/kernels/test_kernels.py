import re

import numpy as np
import pytest

from tests.kernels import array_cases, image_cases, tomography_cases
from tests.kernels.oclgrind import VARIANTS
from tests.support.daemon import CHECKOUT

# They need inline PTX for NVIDIA's matrix units.
NOT_PORTABLE = {"backproject_half.cl", "pack_halves.cl", "project_half.cl"}

# Results that are rounded to a step may differ by that too.
ROUNDED = {"shift_uncertainty": 0.01}
RUNS = [
    (case, variant)
    for case in tomography_cases.CASES + image_cases.CASES + array_cases.CASES
    for variant in ([case.only] if case.only else VARIANTS)
]


def each_run(mark_quick):
    return pytest.mark.parametrize(
        ("case", "variant"),
        [
            pytest.param(
                case,
                variant,
                id=f"{case.name}-{variant}",
                marks=[pytest.mark.quick] if mark_quick and case.quick else [],
            )
            for case, variant in RUNS
        ],
    )


@each_run(mark_quick=True)
def test_oclgrind_finds_no_fault(simulate, case, variant):
    results, faults = simulate(case, variant)
    assert not faults, f"{len(faults)} reports, beginning with:\n\n" + "\n\n".join(faults[:3])
    for name, values in results.items():
        assert np.isfinite(values).all(), f"{name} was made from memory that nothing wrote"


# Not quick, because the driver may have to compile every kernel.
@each_run(mark_quick=False)
def test_a_real_device_agrees(simulate, expected, case, variant):
    results, _ = simulate(case, variant)
    assert results.keys() == expected(case).keys()
    for name, values in expected(case).items():
        error = case.error * np.abs(values).max(initial=0) + ROUNDED.get(name, 0)
        np.testing.assert_allclose(results[name], values, rtol=0, atol=error, err_msg=name)


def kernels_in(source):
    names = re.findall(r"^(?:kernel\b[^{]*?\bvoid|\w+_KERNEL)\s+(\w+)\(", source, re.MULTILINE)
    whole_heads = re.findall(r"^(\w+)_KERNEL \{", source, re.MULTILINE)
    return names + [name.lower() for name in whole_heads]


def test_every_portable_kernel_ran(simulate, simulated):
    for case, variant in RUNS:
        simulate(case, variant)
    portable = {
        (f"{path.parent.name}/{path.name}", name)
        for path in (CHECKOUT / "kernels").glob("*/*.cl")
        if path.name not in NOT_PORTABLE
        for name in kernels_in(path.read_text())
    }
    assert set().union(*(simulated(variant).launched() for variant in VARIANTS)) == portable
