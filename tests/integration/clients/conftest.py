"""The Python client, and the browser for the tests of the web page."""

import pytest
import tomod

from tests.support.browser import Browser, what_is_missing


@pytest.fixture
def client(daemon):
    with tomod.Client(daemon.url) as connected:
        yield connected


@pytest.fixture(scope="module")
def chromium():
    if missing := what_is_missing():
        pytest.skip(
            f"NO BROWSER: {missing} is missing (chromium, chromium-driver, python3-selenium)"
        )
    with Browser() as browser:
        yield browser


@pytest.fixture
def page(chromium, daemon):
    yield chromium
    chromium.visit("about:blank")
    for job in daemon.get("/v1/jobs?last=0")["jobs"]:
        daemon.request("DELETE", f"/v1/jobs/{job['id']}?wait=60")
    assert chromium.faults() == []
