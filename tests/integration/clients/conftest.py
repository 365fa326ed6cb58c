"""The browser, for the tests of the web page."""

import pytest

from tests.support.browser import Browser, what_is_missing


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
