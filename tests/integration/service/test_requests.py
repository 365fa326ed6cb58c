"""Refusals, access, and what the daemon says of itself."""

import json
import re

import jsonschema
import numpy as np
import pytest

from tests.support.daemon import Daemon

BAD_BODIES = [
    ('{"input": "a"', 400, "malformed_json", None, "byte"),
    ('{"input": "a"} x', 400, "malformed_json", None, "byte 15"),
    ("{'input': 'a'}", 400, "malformed_json", None, "quotes"),
    ('["a"]', 400, "malformed_json", None, "object"),
    ('{"input": "a\\u0000b"}', 400, "malformed_json", None, "NUL"),
    ("[" * 5000, 413, "too_large", None, "5000 deep"),
    ("{}", 400, "missing_parameter", "input", "needs"),
    ('{"input": "a", "centre": 3}', 400, "unknown_parameter", "centre", 'mean "center"'),
    ('{"input": "a", "Filter": "hann"}', 400, "unknown_parameter", "Filter", 'mean "filter"'),
    (
        '{"input": {"file": "a", "datset": "b"}}',
        400,
        "unknown_parameter",
        "input",
        'mean "dataset"',
    ),
    ('{"input": "a", "size": 3, "size": 4}', 400, "repeated_parameter", "size", "twice"),
    ('{"input": "a", "mask": 1}', 400, "malformed_value", "mask", "true or false"),
    ('{"input": "a", "size": 2.5}', 400, "malformed_value", "size", "whole"),
    ('{"input": "a", "center": "middle"}', 400, "malformed_value", "center", "auto"),
    ('{"input": "a", "angles": [0, "1"]}', 400, "malformed_value", "angles", "number"),
    ('{"input": "scans/a.h5"}', 400, "malformed_value", "input", '{"file": PATH}'),
    ('{"input": {"array": "a", "file": "b"}}', 400, "malformed_value", "input", "exactly one"),
    ('{"input": "a", "rows": "1-3"}', 400, "malformed_value", "rows", "start:stop"),
    ('{"input": "a", "size": 0}', 422, "invalid_value", "size", "from 1"),
    ('{"input": "a", "center": 1e999}', 422, "invalid_value", "center", "finite"),
    ('{"input": "a", "filter": "han"}', 422, "invalid_value", "filter", 'mean "hann"'),
    ('{"input": "a", "rows": "7:9"}', 422, "invalid_value", "rows", "2 rows"),
    ('{"input": "a", "center": [1, 2, 3]}', 422, "shape_mismatch", "center", "3 centres for 2"),
    ('{"input": {"array": "a", "select": "0,0"}}', 422, "shape_mismatch", "input", "(8,)"),
    ('{"input": {"array": "a", "select": "5:5"}}', 422, "shape_mismatch", "input", "empty"),
    ('{"input": "tooth.h5"}', 404, "no_such_array", "input", '{"file": PATH}'),
    ('{"input": "a", "flats": "absent"}', 404, "no_such_array", "flats", "absent"),
    ('{"input": {"file": "absent.h5"}}', 404, "no_such_file", "input", "absent.h5"),
]


@pytest.mark.parametrize(
    ("body", "status", "code", "field", "words"), BAD_BODIES, ids=range(len(BAD_BODIES))
)
def test_refusal_and_then_the_next_job_works(daemon, refused, body, status, code, field, words):
    daemon.upload("a", np.ones((6, 2, 8)))
    refused(daemon.request("POST", "/v1/ops/fbp?wait=600", body), status, code, field, words)
    assert daemon.compute("fbp", input="a").shape == (2, 8, 8)


def test_wrong_addresses(daemon, refused):
    refused(daemon.request("POST", "/v1/ops/fpb"), 404, "no_such_op", None, 'mean "fbp"')
    refused(daemon.request("GET", "/v2/ops"), 404, "no_such_route", None)
    refused(daemon.request("GET", "/v1/jobs/absent"), 404, "no_such_job", None)
    refused(daemon.request("POST", "/v1/ops/phantom?wait=-1"), 422, "invalid_value", "wait")
    refused(daemon.request("PUT", "/v1/arrays/a%20b", b"x"), 400, "malformed_value", None)
    reply = daemon.request("PUT", "/v1/jobs/x")
    refused(reply, 405, "method_not_allowed", None)
    assert reply.headers["Allow"] == "GET, DELETE"


def test_body_limit(tmp_path, refused):
    body = json.dumps({"shape": [2, 2]}).encode().ljust(3000)
    with Daemon(tmp_path, "--max-body=2K") as daemon:
        for sent in (body, iter([body])):
            refused(
                daemon.request("POST", "/v1/ops/phantom", sent), 413, "too_large", None, "2 KiB"
            )
        assert daemon.request("POST", "/v1/ops/phantom", body[:2048]).status == 202


def test_descriptions_agree_with_each_other_and_with_real_jobs(daemon, rng):
    document = daemon.get("/openapi.json")
    ops = daemon.get("/v1/ops")["ops"]
    schemas = {}
    for op in ops:
        assert daemon.get(f"/v1/ops/{op['name']}") == op
        body = document["paths"][f"/v1/ops/{op['name']}"]["post"]["requestBody"]
        schema = schemas[op["name"]] = body["content"]["application/json"]["schema"]
        jsonschema.Draft202012Validator.check_schema(schema)
        assert list(schema["properties"]) == [param["name"] for param in op["params"]]
        for param in op["params"]:
            assert param["help"].endswith(".")
            if param["default"] is not None:
                jsonschema.validate(param["default"], param["schema"])

    job = daemon.run("fbp", input=rng.random((6, 8)))
    jsonschema.validate(
        job, document["components"]["schemas"]["Job"] | {"components": document["components"]}
    )
    assert list(job["params"]) == list(schemas["fbp"]["properties"])
    jsonschema.validate({k: v for k, v in job["params"].items() if v is not None}, schemas["fbp"])
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"input": "a", "filter": "none"}, schemas["fbp"])


def test_metrics_count(daemon):
    def metrics():
        lines = daemon.request("GET", "/metrics").body.decode().splitlines()
        samples = [
            re.fullmatch(r'(tomod_\w+(?:\{\w+="\w+"\})?) (\S+)', s) for s in lines if s[0] != "#"
        ]
        return {sample[1]: float(sample[2]) for sample in samples}

    daemon.run("phantom", shape=[2, 2])
    before = metrics()
    daemon.run("phantom", shape=[10, 10])
    after = metrics()
    assert (
        after['tomod_jobs_ended_total{state="done"}']
        - before['tomod_jobs_ended_total{state="done"}']
        == 1
    )
    assert after["tomod_array_bytes"] - before["tomod_array_bytes"] == 400
