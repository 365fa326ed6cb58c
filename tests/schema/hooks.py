"""What Schemathesis does before each request, and the checks on each reply."""

import json
import os
from random import Random
from typing import Any
from urllib.request import Request, urlopen

import schemathesis

from tests.schema.samples import ARRAYS, FILES, NAMES
from tests.schema.steering import TEXTS, steer_parameters
from tests.support.daemon import npy_bytes

JOB_SECONDS = 2
CANCEL_SECONDS = 60
# These have the status 507, and are the right answer to a request past the budgets.
PAST_BUDGET = ("out_of_memory", "disk_full")


def ask(method: str, path: str) -> Any:
    with urlopen(Request(os.environ["TOMOD_URL"] + path, method=method)) as reply:
        return json.load(reply)


OPS = {f"/v1/ops/{op['name']}": op for op in ask("GET", "/v1/ops")["ops"]}


def steer_path(case: Any, random: Random) -> None:
    variables = case.path_parameters
    if "name" in variables:
        variables["name"] = random.choice(NAMES) if case.method == "GET" else "uploaded"
    if "id" in variables:
        variables["id"] = ask("GET", "/v1/jobs?last=1")["jobs"][0]["id"]
    if "op" in variables:
        variables["op"] = random.choice(list(OPS.values()))["name"]
    if "select" in case.query:
        case.query["select"] = random.choice(TEXTS["select"])
    if case.method == "PUT":
        case.body = npy_bytes(random.choice(list(ARRAYS.values())))
        case.media_type = "application/octet-stream"


def before_call(context: Any, case: Any, kwargs: Any) -> None:
    random = Random(repr((case.path, case.path_parameters, case.query, case.body)))
    if case.path in OPS:
        case.query["wait"] = JOB_SECONDS
        if isinstance(case.body, dict):
            case.body = steer_parameters(OPS[case.path], case.body, random)
    elif "path" in case.query:
        case.query["path"] = random.choice(FILES)
    elif random.random() < 0.7:
        steer_path(case, random)


def no_server_fault(context: Any, response: Any, case: Any) -> None:
    if response.status_code >= 500:
        assert response.json()["error"]["code"] in PAST_BUDGET, response.text


def job_ends_well(context: Any, response: Any, case: Any) -> None:
    """Cancels a job that outlasts the wait. The reply's status has shown any other's fate."""
    if response.status_code == 202:
        job = ask("DELETE", f"/v1/jobs/{response.json()['id']}?wait={CANCEL_SECONDS}")
        assert job["state"] not in ("queued", "running"), f"Cancelling does not stop it: {job}"
        assert job["state"] != "failed" or job["error"]["code"] not in (
            "io_error",
            "device_error",
        ), job


schemathesis.hook(before_call)
schemathesis.check(no_server_fault)
schemathesis.check(job_ends_well)
