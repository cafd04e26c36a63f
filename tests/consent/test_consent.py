import re
from datetime import timedelta

import pytest

from oauth.models import Code
from tests.support.app import CALLBACK, App, callback_parameters
from tests.support.browser import PASSWORD, Browser, Page


def test_denying_tells_the_client_and_issues_nothing(url, app, browser):
    answer = callback_parameters(browser.submit(browser.open(app.authorize_url()), decision="deny"))
    assert (answer["error"], answer["state"], answer["iss"]) == ("access_denied", "where-we-were", url)
    assert not Code.objects.exists()


@pytest.mark.parametrize("redirect_uri", [CALLBACK, "http://127.0.0.1:9/"])
def test_consent_is_asked_every_time(url, browser, redirect_uri):
    app = App(url, redirect_uri=redirect_uri).register()
    app.connect(browser)
    assert Page(browser.open(app.authorize_url())).form("decision")


def test_a_famous_name_stands_below_the_real_host_in_punycode(url, browser):
    app = App(url, redirect_uri="https://сlaude.example/callback").register(client_name="<b>Claude</b>")
    response = browser.open(app.authorize_url())
    assert "<b>Claude" not in response.text
    heading, _, below = response.text.partition("<h1")[2].partition("</h1>")
    assert "xn--laude-0ye.example" in heading
    assert "Claude" not in heading
    assert "&lt;b&gt;Claude" in below


def test_the_screen_loads_nothing_from_another_host_not_even_the_apps_logo(url, browser):
    app = App(url).register(logo_uri="https://logos.example/a.png")
    response = browser.open(app.authorize_url())
    assert "default-src 'self'" in response.headers["content-security-policy"]
    addresses = re.findall(r'(?:src|href)="([^"]*)"', response.text)
    assert {response.url.join(address).netloc for address in addresses} == {response.url.netloc}


def test_only_a_destination_on_this_computer_gets_the_warning(url, app, browser):
    local = App(url, redirect_uri="http://127.0.0.1:9/").register()
    assert "this computer" in Page(browser.open(local.authorize_url())).text
    assert "this computer" not in Page(browser.open(app.authorize_url())).text


def test_an_answer_counts_once(app, browser):
    screen = browser.open(app.authorize_url())
    browser.submit(screen, decision="approve")
    assert browser.submit(screen, decision="approve").status_code == 400
    assert Code.objects.count() == 1


def test_an_unanswered_screen_expires(clock, app, browser):
    screen = browser.open(app.authorize_url())
    cookie = "; ".join(f"{each.name}={each.value}" for each in browser.http.cookies.jar)
    clock.shift(timedelta(hours=1))
    browser.http.headers["Cookie"] = cookie
    assert browser.submit(screen, decision="approve").status_code == 400


def test_the_form_works_only_in_the_browser_that_began_the_attempt(app, browser, user, browser_of):
    form = Page(browser.open(app.authorize_url())).form("decision")
    other = browser_of(user)
    own_token = Page(other.open(app.authorize_url())).form("decision").fields
    assert other.open(form.action).status_code == 400
    assert other.post(form, decision="approve", **own_token).status_code == 400
    assert not Code.objects.exists()


def test_the_form_works_only_for_the_person_who_saw_it(app, browser, make_user):
    form = Page(browser.open(app.authorize_url())).form("decision")
    browser.http.cookies.delete("sessionid")
    browser.sign_in(make_user().email)
    own_token = Page(browser.open(app.authorize_url())).form("decision").fields
    assert browser.post(form, decision="approve", **own_token).status_code == 400


def test_another_site_cannot_post_the_form(app, browser):
    form = Page(browser.open(app.authorize_url())).form("decision")
    assert browser.http.post(form.action, data={"decision": "approve"}).status_code == 403


def test_added_fields_change_nothing(app, browser):
    form = Page(browser.open(app.authorize_url(scope="mcp"))).form("decision")
    approved = browser.post(form, decision="approve", redirect_uri="https://other.example/", scope="mcp openid")
    assert approved.headers["location"].startswith(CALLBACK)
    assert app.redeem(callback_parameters(approved)["code"]).json()["scope"] == "mcp"


def test_two_tabs_do_not_mix(url, app, user):
    other, browser = App(url, redirect_uri="https://other.example/").register(), Browser(url)
    first_sign_in, second_sign_in = (browser.open(each.authorize_url()) for each in (app, other))
    first = browser.sign_in(user.email, at=first_sign_in)
    second = browser.open(second_sign_in.url)
    assert browser.submit(first, decision="approve").headers["location"].startswith(f"{CALLBACK}?code=")
    assert browser.submit(second, decision="deny").headers["location"].startswith("https://other.example/?error=")


def test_pages_on_the_path_cannot_be_framed_or_read_by_other_origins_and_work_in_a_popup(url, app, browser):
    for response in (Browser(url).open(app.authorize_url()), browser.open(app.authorize_url())):
        assert "frame-ancestors 'none'" in response.headers["content-security-policy"]
        assert "form-action" not in response.headers["content-security-policy"]
        assert response.headers["cross-origin-opener-policy"] == "unsafe-none"
        assert response.headers["referrer-policy"] == "same-origin"
        assert "no-store" in response.headers["cache-control"]
        assert "access-control-allow-origin" not in response.headers


@pytest.mark.parametrize("target", ["https://other.example/", "//other.example/", "http://["])
def test_sign_in_answers_303_and_only_to_a_local_address(url, user, target):
    browser = Browser(url)
    form = Page(browser.open("/accounts/login/")).form("login")
    response = browser.http.post(
        form.action, data=form.fields | {"login": user.email, "password": PASSWORD, "next": target}
    )
    assert (response.status_code, response.next_request.url.netloc) == (303, browser.http.base_url.netloc)


def test_failed_sign_ins_count_against_the_address_despite_a_success_or_a_forged_header(url, user):
    def signs_in(email, forwarded):
        browser = Browser(url, headers={"X-Forwarded-For": f"203.0.113.{forwarded}"})
        return browser.sign_in(email).url.path != "/accounts/login/"

    assert not any(signs_in(f"nobody{n}@example.com", n) for n in range(9))
    assert signs_in(user.email, 9)
    assert not signs_in("nobody@example.com", 10)
    assert not signs_in(user.email, 11)
