import json

import pytest

from tests.interop.driver import run_to_end
from tests.support import scratch
from tests.support.app import App

pytestmark = pytest.mark.interop


def test_the_conformance_suite_passes_the_authorization_server(url, person, tmp_path):
    port = scratch.free_port()
    app = App(url, redirect_uri=f"http://127.0.0.1:{port}/callback").register()
    options = [f"--url={url}", f"--client-id={app.client_id}", f"--resource={app.resource}", f"--port={port}"]
    command = ["node_modules/.bin/conformance", "authorization", *options, f"--output-dir={tmp_path}"]
    run_to_end(command, person.signs_in_and_approves)
    # It also exits with 0 when it has skipped a check, or only warned.
    checks = [check for file in tmp_path.rglob("checks.json") for check in json.loads(file.read_text())]
    assert {check["status"] for check in checks} == {"SUCCESS"}, checks
    assert {"authorization-server-metadata", "authorization-code-grant"} <= {check["id"] for check in checks}
