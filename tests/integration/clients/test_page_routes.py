"""What the daemon does for the web page; no browser is needed."""

import re

from tests.support.daemon import CHECKOUT, Daemon, write_token

WEB = CHECKOUT / "clients/web"
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg"}


def test_every_file_is_served_with_its_type_and_a_strict_policy(daemon):
    for path, file in [
        ("/", WEB / "index.html"),
        *((f"/page/{f.name}", f) for f in WEB.rglob("*.*")),
    ]:
        reply = daemon.request("GET", path)
        assert (reply.status, reply.body) == (200, file.read_bytes())
        assert reply.headers["Content-Type"].startswith(TYPES[file.suffix])
        policy = reply.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy


def test_the_page_names_no_other_host_and_no_absolute_address():
    for file in WEB.rglob("*.*"):
        text = file.read_text().replace("http://www.w3.org/2000/svg", "")
        assert not re.search(r"https?://|[\"'`]/(v1|page)/|innerHTML", text), file.name


def test_a_file_that_the_page_lacks_is_refused(daemon, refused):
    refused(daemon.request("GET", "/page/absent.js"), 404, "no_such_route", None, "absent.js")
    assert daemon.request("GET", "/page/../../Makefile").status == 404
    assert daemon.request("POST", "/").status == 405


def test_only_the_pages_files_need_no_token(tmp_path):
    write_token(tmp_path / "token", "s3cret")
    with Daemon(tmp_path, "--token-file", str(tmp_path / "token")) as daemon:
        paths = ["/", "/page/main.js", "/v1/ops", "/v1/files"]
        assert [daemon.request("GET", path).status for path in paths] == [200, 200, 401, 401]


def test_the_list_of_jobs_can_be_thinned(tmp_path, refused):
    with Daemon(tmp_path) as daemon:

        def outputs(query):
            return [job["params"]["output"] for job in daemon.get(f"/v1/jobs?{query}")["jobs"]]

        assert outputs("last=1&skip_outputs=a") == []
        names = ["scratch-1", "a", "b", "scratch-2", "c", "scratch-3"]
        for name in names:
            daemon.run("phantom", shape=[8, 8], output=name)
        assert outputs("") == outputs("last=99") == names
        assert outputs("last=2") == ["c", "scratch-3"]
        assert outputs("skip_outputs=scratch-") == ["a", "b", "c"]
        assert outputs("last=2&skip_outputs=scratch-") == ["b", "c"]
        refused(daemon.request("GET", "/v1/jobs?last=-1"), 422, "invalid_value", "last")

        daemon.run("phantom", shape=[256, 256], output="sinogram")
        daemon.submit("sirt", input="sinogram", iterations=100000, tolerance=0, output="slow")
        daemon.submit("copy", input="slow", output="queued")
        assert outputs("last=0") == ["slow", "queued"]
