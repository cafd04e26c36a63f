"""What any way of installing Satelit has to deliver."""

import re

from tests.support.app import App, callback_parameters
from tests.support.browser import Browser, Page
from tests.support.mcp_client import McpClient


def demo_sign_in(output):
    return re.search(r"Demo sign-in: +(\S+) +password: (\S+)", output).groups()


def assert_it_does_the_main_job(url, email, password):
    assert McpClient(f"{url}/mcp").call("search_prices", query="lapte")["products"]

    app, browser = App(url).register(), Browser(url)
    sign_in = browser.open(app.authorize_url())
    consent = browser.sign_in(email, password, at=sign_in)
    assert "assistant.example" in Page(consent).text
    tokens = app.redeem(callback_parameters(browser.submit(consent, decision="approve"))["code"]).json()
    tokens = app.refresh(tokens["refresh_token"]).json()
    assert app.mcp(tokens).call("get_account")["email"] == email

    connected_apps = browser.open("/settings/apps/")
    browser.submit(connected_apps, action="/disconnect/")
    assert not app.works_with(tokens)

    for page in (sign_in, consent, connected_apps):
        files = re.findall(r'(?:href|src)="(/static/[^"]+)"', page.text)
        assert any(".css" in file for file in files), page.text
        assert {file: browser.open(file).status_code for file in files} == dict.fromkeys(files, 200)
