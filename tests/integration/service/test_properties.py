"""Seeded random input for each parser, judged by NumPy, Python, JSON Schema or what was planted."""

import ast
import io
import json
import re
import warnings
from urllib.parse import quote

import jsonschema
import numpy as np
import pytest


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def damaged(rng, text, alphabet, end=None):
    """With one of its first `end` bytes replaced."""
    at = rng.integers(end or len(text))
    return text[:at] + bytes([pick(rng, *alphabet)]) + text[at + 1 :]


def check_refusal(reply, sent):
    assert 400 <= reply.status < 500, (sent, reply.body)
    error = reply.json["error"]
    assert error["code"] and error["message"], sent
    return error


def random_term(rng):
    def number():
        return pick(rng, "", "", str(rng.integers(-9, 10)), pick(rng, "+2", " 1 ", "-" + "9" * 30))

    index, two, three = str(rng.integers(-5, 5)), f"{number()}:{number()}", f":{number()}"
    return pick(rng, index, two, two + three, two + three, "...")


def test_selections(daemon, rng):
    refusals = 0
    for _ in range(12):
        shape = rng.integers(1, 7, rng.integers(1, 6))
        array = np.arange(shape.prod(), dtype="i4").reshape(shape)
        daemon.upload("a", array)
        for _ in range(40):
            terms = [random_term(rng) for _ in range(rng.integers(1, array.ndim + 2))]
            select = pick(rng, ",", ", ").join(terms) + pick(rng, "", ",")
            reply = daemon.request("GET", f"/v1/arrays/a/data?select={quote(select)}")
            try:
                expected = eval(f"array[{select}]")
            except (IndexError, ValueError):
                assert check_refusal(reply, select)["field"] == "select"
                refusals += 1
                continue
            assert reply.status == 200, (select, reply.body)
            got = np.load(io.BytesIO(reply.body))
            assert (got.shape, got.tolist()) == (expected.shape, expected.tolist()), select
    assert 50 < refusals < 300


def random_npy(rng):
    kind = pick(rng, *"b1 u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8 c8 c16".split())
    shape = rng.integers(1, 4, rng.integers(0, 9))
    values = rng.uniform(0 if kind[0] in "bu" else -120, 120, (2, *shape))
    values = {"c": values[0] + 1j * values[1], "b": values[0] > 60}.get(kind[0], values[0])
    array = np.array(values, pick(rng, "<", ">") + kind, order=pick(rng, "C", "F"))
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, (int(rng.integers(1, 4)), 0))
    return array, stream.getvalue()


def check_same(got, array, sent):
    kept = {"f": "f4", "c": "c8", "b": "u1"}.get(array.dtype.kind)
    with np.errstate(all="ignore"):
        expected = array.astype(kept or f"{array.dtype.kind}{min(array.itemsize, 4)}")
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape), sent
    np.testing.assert_array_equal(got, expected, str(sent))


def test_npy_uploads_and_files(daemon, folder, rng):
    for number in range(60):
        array, body = random_npy(rng)
        assert daemon.request("PUT", "/v1/arrays/a", body).status == 200, body[:128]
        check_same(daemon.download("a"), array, body[:128])
        path = folder / f"{number}.npy"
        path.write_bytes(body)
        check_same(daemon.compute("copy", input={"file": str(path)}), array, body[:128])


def test_a_damaged_npy_header_is_refused_or_read_rightly(daemon, rng):
    refusals = 0
    for _ in range(400):
        array, body = random_npy(rng)
        body = damaged(rng, body, b"\0\1\2\xff0123489 ,()'<>-bfiuTL", body.index(b"}"))
        reply = daemon.request("PUT", "/v1/arrays/a", body)
        if reply.status != 200:
            check_refusal(reply, body[:128])
            refusals += 1
            continue
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                array = np.load(io.BytesIO(body))
        except Exception:  # NumPy minds the punctuation too; the array is then the one written
            pass
        check_same(daemon.download("a"), array, body[:128])
    assert 200 < refusals < 400


# Integers stay within 32 bits, and reals away from poles and jumps.
INTEGER_FORMS = "X+X X-X X*N -X X//N X%N X&X X|X abs(X) minimum(X,X) clip(X,-N,X) where(X<X,X,N)"
REAL_FORMS = (
    "X+X X-X X*X -X X/N/N X/(N+X**2) N**-tanh(X) -tanh(X)**2 sin(X) hypot(X,X) maximum(X,X)"
)


def random_expression(rng, forms, depth):
    """With only the parentheses that Python's precedence needs."""

    def fill(hole):
        if hole[0] == "N":
            return str(rng.integers(2, 10))
        return f"({random_expression(rng, forms, depth - 1)})" if depth else pick(rng, "a", "b")

    return ast.unparse(ast.parse(re.sub("[XN]", fill, pick(rng, *forms.split()))))


@pytest.mark.parametrize(
    ("forms", "dtype", "wide", "tolerance"),
    [(INTEGER_FORMS, "i1", "i8", 0), (REAL_FORMS, "f4", "f8", 1e-4)],
    ids=["integers", "reals"],
)
def test_expressions(daemon, rng, forms, dtype, wide, tolerance):
    """Each costs a compilation, so they are few and long."""
    a, b = (rng.uniform(-1, 1, (2, 500)) * (127 if dtype == "i1" else 1.5)).astype(dtype)
    inputs = {"a": daemon.upload("a", a), "b": daemon.upload("b", b)}
    for _ in range(2):
        expression = " - ".join(f"({random_expression(rng, forms, 2)})" for _ in range(8))
        expected = eval(expression, vars(np) | {"a": a.astype(wide), "b": b.astype(wide)})
        got = daemon.compute("evaluate", expression=expression, inputs=inputs)
        np.testing.assert_allclose(got, expected, tolerance, tolerance, err_msg=expression)


def test_what_python_cannot_parse_is_refused(daemon, rng):
    inputs = dict.fromkeys("ab", daemon.upload("a", np.ones(3, "i1")))
    refusals = 0
    for _ in range(200):
        tokens = re.findall(r"\w+|\*\*|//|\S", random_expression(rng, INTEGER_FORMS, 1))
        tokens[rng.integers(len(tokens))] = pick(rng, "", *"( ) , * ** < ~ and a 1.5 . = é".split())
        expression = " ".join(tokens)
        try:
            ast.parse(expression.strip(), mode="eval")
        except SyntaxError:
            reply = daemon.attempt("evaluate", expression=expression, inputs=inputs)
            assert check_refusal(reply, expression)["field"] == "expression"
            refusals += 1
    assert refusals > 100


def random_angle_file(rng, angles):
    separator, point = pick(rng, ",", ", ", ";", "\t", " ", "   "), pick(rng, ".", ",")
    form = pick(rng, "{:.2f}", "{:+.4f}", "{:.6e}", "{:.6E}")
    if "," in separator and point == "," or rng.random() < 0.2:
        form = f'"{form}"'

    def written(numbers):
        return [form.format(number).replace(".", point) for number in numbers]

    others = [
        ["frame", *map(str, range(len(angles)))],
        ["file", *(f"view_{index}.tif" for index in range(len(angles)))],
        ["current", *written(rng.uniform(200, 300, len(angles)))],
    ]
    columns = [[pick(rng, "angle", "Theta", "rot_z", "Winkel[°]"), *written(angles)]]
    columns += [column for column in others if rng.random() < 0.4]
    rng.shuffle(columns)
    heading, *rows = (separator.join(row) for row in zip(*columns, strict=True))
    lines = pick(rng, [], ["Scan 12 of a tooth"], ["# 25 keV", ""])
    if len(columns) > 1 or rng.random() < 0.5:
        lines.append(pick(rng, "", "# ") + heading)
    for row in rows:
        lines += [row, *pick(rng, [], [], [], [], [""], ["# beam lost, 3 s"])]
    end = pick(rng, "\n", "\r\n", "\r")
    mark, encoding = pick(
        rng, ("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")
    )
    return (mark + end.join(lines) + pick(rng, "", end)).encode(encoding)


def test_angle_files(daemon, folder, rng):
    for number in range(200):
        # Many, and far apart, since "3,5" and "4,5" could be numbered lines.
        angles = rng.integers(-720, 0) / 4 + rng.integers(8, 99, rng.integers(6, 16)).cumsum() / 4
        content = random_angle_file(rng, angles)
        path = folder / f"{number}.txt"
        path.write_bytes(content)
        reply = daemon.attempt("copy", input={"file": str(path)}, output="read")
        assert reply.status == 200, (content, reply.body)
        assert daemon.download("read").tolist() == angles.tolist(), content


def random_json(rng, depth=2):
    plain = pick(rng, True, "", "auto", "a.h5", "é" * 300, 0, -1, 2, 0.5, 2**31, -(2**63), 1e308)
    if depth == 0 or rng.random() < 0.4:
        return plain
    items = [random_json(rng, depth - 1) for _ in range(rng.integers(4))]
    keys = "file array select range dtype count stop delta_beta other".split()
    return pick(rng, items, {pick(rng, *keys): item for item in items})


def test_what_the_schema_forbids_is_refused(daemon, rng):
    refusals = 0
    for op in daemon.get("/v1/ops")["ops"]:
        for param in op["params"] * 2:
            sent = {param["name"]: random_json(rng)}
            if not jsonschema.Draft202012Validator(param["schema"]).is_valid(sent[param["name"]]):
                error = check_refusal(daemon.request("POST", f"/v1/ops/{op['name']}", sent), sent)
                assert error["field"] == param["name"], (sent, error)
                refusals += 1
    assert refusals > 500


def test_a_damaged_body_is_refused(daemon, rng):
    """The input does not exist, so even a body that survives starts no job."""
    params = {
        "input": {"array": "absent", "select": "::2"},
        "angles": {"start": -1.5e1, "count": 9, "endpoint": True},
        "center": [1, 2.5],
        "output": {"file": "é.h5", "dtype": "uint8", "range": [0, 1], "overwrite": None},
    }
    codes = set()
    for _ in range(300):
        body = damaged(rng, json.dumps(params).encode(), b'\0\xff\xc3\\"{}[]:,-.e09 ')
        codes.add(check_refusal(daemon.request("POST", "/v1/ops/fbp", body), body)["code"])
    assert codes >= {"malformed_json", "unknown_parameter", "invalid_value", "no_such_array"}
