import numpy as np
import pytest
from scipy import special

NUMPY = vars(np) | {"erf": special.erf, "abs": np.abs, "round": np.round}


def evaluate(daemon, expression, **arrays):
    inputs = {name: daemon.upload(f"operand_{name}", array) for name, array in arrays.items()}
    return daemon.compute("evaluate", expression=expression, inputs=inputs)


def by_numpy(expression, **arrays):
    wide = {
        name: array.astype({"f": "f8", "c": "c16"}.get(array.dtype.kind, "i8"))
        for name, array in arrays.items()
    }
    with np.errstate(all="ignore"):
        return eval(expression, NUMPY | wide)


@pytest.mark.parametrize(
    "expression",
    [
        "-a**2 + 2**-b * 3 - a / b / 4 - (a - b - 1.5e-1) + +a - -2**2",
        "a // b + 10 * (a % b) + abs(a) ** 0.5 ** b**2 + power(2, a)",
        "where((a > b) & ~(a >= 1) | (b <= -1), log(a), sqrt(b)) + (a < 0) + (a == a) + (a != b)",
        "sin(a) + 2 * cos(a) + 3 * tan(a / 9) + arctan2(a, b) + 4 * arctan(b) + hypot(a, b) * pi",
        "arcsin(a / 9) + 2 * arccos(b / 9) + sinh(a) + 2 * cosh(a) + 3 * tanh(b) + 4 * erf(b) * e",
        "exp(a) + 2 * expm1(b) + log2(abs(a)) + 2 * log10(abs(a)) + 3 * log1p(abs(b))",
        "floor(a) + 3 * ceil(b) + 9 * round(a * 2) + 27 * trunc(b) + sign(a) / 2",
        "clip(a, -0.5, 1) + 2 * minimum(a, log(b)) + 3 * maximum(sqrt(a + 1), b)",
        "1 * isnan(sqrt(a)) + 2 * isinf(where(b > 0, inf, nan)) + 4 * isfinite(1 / floor(b))",
        "z * conj(z + 1) / (z - 2j) - exp(1j * a) * abs(z) + where(b > 0, z**2, -z) + (z == z)",
        "real(z) + 2 * imag(z) + 3 * angle(z) + angle(a) + imag(b)",
    ],
)
def test_matches_numpy(daemon, rng, expression):
    a, b = rng.standard_normal((2, 23, 41), "f4")
    arrays = {"a": a, "b": b, "z": (b + 1j * a[::-1]).astype("c8")}
    expected = by_numpy(expression, **arrays)
    np.testing.assert_allclose(evaluate(daemon, expression, **arrays), expected, 1e-5, 2e-5)


@pytest.mark.parametrize(
    "shapes",
    [
        ((5, 7, 36), (5, 7, 36)),
        ((5, 1, 37), (7, 1)),
        ((40, 3), (3,)),
        ((), (9,)),
        ((), ()),
        ((2, 1, 3, 1, 2, 1, 2, 5), (2, 1, 4, 1, 3, 1, 1)),
    ],
)
def test_broadcasting(both_daemons, rng, shapes):
    a, b = rng.standard_normal(shapes[0], "f4"), rng.integers(0, 60000, shapes[1], "u2")
    got = evaluate(both_daemons, "a * 2 - b / 8", a=a, b=b)
    assert got.shape == np.broadcast_shapes(*shapes)
    np.testing.assert_array_equal(got, a * np.float32(2) - b.astype("f4") / np.float32(8))


def test_selections_files_and_input(each_daemon, rng):
    a = rng.standard_normal((6, 50), "f4")
    np.save(each_daemon.root / "operand.npy", a)
    inputs = {
        "back": {"array": each_daemon.upload("a", a), "select": "::-1,1:42"},
        "row": {"file": "operand.npy", "select": "2,9:"},
    }
    got = each_daemon.compute(
        "evaluate", expression="x + back - row", input=a[:, :41], inputs=inputs
    )
    np.testing.assert_array_equal(got, a[:, :41] + a[::-1, 1:42] - a[2, 9:])


@pytest.mark.parametrize(
    ("expression", "dtype"),
    [
        ("n == 2000000001", "u1"),
        ("u - v - 1 + (u & 12 | 1) + (u - v) // 7 + (v - u) % 5", "i4"),
        ("u * v", "u4"),
        ("where(u > v, n, -3)", "i4"),
        ("n * n * n * u", "f4"),
    ],
)
def test_integers_are_exact_and_never_wrap(daemon, rng, expression, dtype):
    u, v = rng.integers(0, 65535, (2, 99), "u2", endpoint=True)
    n = rng.integers(2000000000, 2000000003, 99, "i4")
    got = evaluate(daemon, expression, u=u, v=v, n=n)
    assert got.dtype == dtype
    expected = by_numpy(expression, u=u, v=v, n=n.astype(float) if dtype == "f4" else n)
    np.testing.assert_allclose(got, expected, 1e-6 if dtype == "f4" else 0)


def test_words_for_logic_and_uploaded_truths(daemon):
    mask, a = np.array([True, True, False, False]), np.array([0, 0.5, 0, -2])
    got = evaluate(daemon, "(mask and not a) + 2 * (~mask or a > 0 and mask)", mask=mask, a=a)
    np.testing.assert_array_equal(got, [1, 2, 2, 2])


def test_names_never_reach_the_compiler(daemon):
    names = ["kernel", "float", "table", "output", "t0", "WIDTH", "sin", "e"]
    got = evaluate(
        daemon, " + ".join(names), **{name: np.full(3, 2.0**k) for k, name in enumerate(names)}
    )
    np.testing.assert_array_equal(got, [255] * 3)


def test_an_input_may_come_from_a_job_that_is_still_queued(daemon):
    daemon.submit("phantom", shape=[40, 40], output="queued")
    doubled = daemon.compute("evaluate", expression="2 * p", inputs={"p": "queued"})
    np.testing.assert_array_equal(doubled, 2 * daemon.download("queued"))


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("", "It ends"),
        ("a +", "character 4"),
        ("a b", "an operator"),
        ("(a", '")"'),
        ("a + c", "none of the inputs, which are: a, z"),
        ("sqr(a)", 'mean "sqrt"'),
        ("where(a, 1)", "3 arguments"),
        ("sin(a, 1)", "1 argument."),
        ("a ^ 2", '"**"'),
        ("0 < a < 1", "do not chain"),
        ("a > 0 & a < 1", "(a > 0) & (b < 1)"),
        ("2a", "not a number"),
        ("0x10", "not a number"),
        ("1e39", "float32"),
        ("z > 0", "complex"),
        ("a[0]", "select"),
        ("a; } kernel void other() {", "no meaning"),
        ("a /* é */", "stands where"),
        ("a\n#define a", "no meaning"),
    ],
)
def test_faults_are_placed_and_explained(daemon, refused, expression, words):
    inputs = {"a": daemon.upload("a", np.ones(3)), "z": daemon.upload("z", np.ones(3, "c8"))}
    refused(
        daemon.attempt("evaluate", expression=expression, inputs=inputs),
        422,
        "invalid_value",
        "expression",
        words,
    )


def test_limits_and_bad_inputs(daemon, refused):
    daemon.upload("a", np.ones(3))
    daemon.upload("b", np.ones(4))

    def attempt(expression="a", **inputs):
        return daemon.attempt("evaluate", expression=expression, inputs=inputs)

    refused(attempt("(" * 5000 + "a", a="a"), 413, "too_large", "expression", "100 deep")
    refused(attempt("+".join("a" * 300), a="a"), 413, "too_large", "expression", "512")
    refused(attempt(**dict.fromkeys("abcdefghi", "a")), 413, "too_large", "inputs", "8 arrays")
    refused(attempt(a="a", b="b"), 422, "shape_mismatch", "inputs", '"b"', "(4,)", "(3,)")
    refused(attempt(**{"a b": "a"}), 422, "invalid_value", "inputs", "cannot name")
    refused(attempt(a="absent"), 404, "no_such_array", "inputs")
    refused(attempt(), 400, "missing_parameter", "inputs")


@pytest.mark.parametrize("expression", ["sin(a) + 2 * cos(a) + tan(a)", "exp(1j * a)"])
def test_a_huge_angle_leaves_its_neighbours_alone(daemon, expression):
    a = np.tile(np.array([1e-4, -3e-3, 0.3, 1e7, 0, -1e30, np.inf, 2], "f4"), 4)
    got = evaluate(daemon, expression, a=a)
    np.testing.assert_allclose(got, by_numpy(expression, a=a), 1e-5)


def test_floor_division_by_infinity(daemon):
    a, b = np.array([[-2.5], [0], [7]], "f4"), np.array([-np.inf, -2, 0.5, np.inf], "f4")
    np.testing.assert_array_equal(evaluate(daemon, "a // b", a=a, b=b), a // b)


def test_clip_keeps_integers_exact(daemon):
    labels = np.array([0, 2**24 + 1, 2**32 - 1], "u4")
    got = evaluate(daemon, "clip(n, 1, 4000000001)", n=labels)
    assert (got.dtype, got.tolist()) == ("u4", [1, 2**24 + 1, 4000000001])
