import pytest
from playwright.sync_api import expect

from tests.browser.steps import allow_call_and_disconnect, answer_at_callback, sign_in_by_keyboard
from tests.support.app import App
from tests.support.browser import PASSWORD

pytestmark = pytest.mark.browser

PHONE = {"width": 360, "height": 740}


@pytest.mark.parametrize("javascript", [True, False])
def test_a_newcomer_signs_up_allows_an_app_and_disconnects_it(open_page, local_app, javascript):
    page = open_page(java_script_enabled=javascript)
    page.goto(local_app.authorize_url())
    page.get_by_role("link", name="Create an account").click()
    page.get_by_label("E-mail address").fill("newcomer@example.com")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()

    expect(page.get_by_role("heading", level=1)).to_contain_text("127.0.0.1")
    page.get_by_role("button", name="Resend the e-mail").click()
    expect(page.get_by_role("status")).to_contain_text("a moment ago")
    page.get_by_role("button", name="Allow").click()
    tokens = local_app.redeem(answer_at_callback(page)["code"]).json()
    assert local_app.mcp(tokens).call("get_account")["email"] == "newcomer@example.com"

    page.goto("/settings/apps/")
    row = page.get_by_role("article").filter(has_text="Notes")
    expect(row.get_by_role("img", name="Calls by day")).to_be_visible()
    row.get_by_role("button", name="Disconnect").click()
    expect(page.get_by_text("No apps are connected")).to_be_visible()
    assert not local_app.works_with(tokens)


def test_a_popup_keeps_its_opener_while_a_person_switches_account_and_denies(open_page, local_app, make_user):
    first, second = make_user(), make_user()
    opener = open_page()
    opener.goto(local_app.redirect_uri)
    with opener.expect_popup() as opening:
        opener.evaluate("address => { window.signIn = window.open(address) }", local_app.authorize_url())
    popup = opening.value
    sign_in_by_keyboard(popup, first)
    popup.get_by_role("button", name="Switch account").click()
    sign_in_by_keyboard(popup, second)

    expect(popup.get_by_text(second.email)).to_be_visible()
    assert opener.evaluate("window.signIn.closed") is False
    popup.get_by_role("button", name="Deny").press("Enter")
    assert answer_at_callback(popup)["error"] == "access_denied"


def test_a_sign_in_in_a_popup_reaches_the_tools(open_page, local_app, user):
    opener = open_page(viewport={"width": 500, "height": 600})
    opener.goto(local_app.redirect_uri)
    with opener.expect_popup() as opening:
        opener.evaluate("address => { window.open(address, '_blank', 'popup') }", local_app.authorize_url())
    sign_in_by_keyboard(opening.value, user)
    assert opening.value.evaluate("window.opener !== null")
    assert allow_call_and_disconnect(opening.value, local_app)["email"] == user.email


def test_a_double_click_on_allow_still_reaches_the_app(open_page, local_app, user):
    page = open_page()
    page.goto(local_app.authorize_url())
    sign_in_by_keyboard(page, user)
    page.get_by_role("button", name="Allow").evaluate(
        "allow => { allow.click(); setTimeout(() => allow.click(), 150) }"
    )
    assert "code" in answer_at_callback(page)


@pytest.mark.parametrize("name", ["W" * 200, "مساعد الملاحظات " * 12])
def test_a_long_name_and_host_fit_a_phone_and_leave_the_host_largest(open_page, url, browser, user, name):
    host = f"{'a' * 60}.{'b' * 60}.example"
    app = App(url, redirect_uri=f"https://{host}/callback").register(client_name=name)
    app.connect(browser)
    page = open_page(viewport=PHONE)
    page.goto(app.authorize_url())
    sign_in_by_keyboard(page, user)

    largest = page.evaluate("""() => {
        const size = element => parseFloat(getComputedStyle(element).fontSize);
        return [...document.querySelectorAll("body *")].sort((a, b) => size(b) - size(a))[0].textContent;
    }""")
    assert largest == host
    for address in (page.url, "/settings/apps/"):
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_the_home_page_copies_the_address(open_page, url):
    page = open_page(permissions=["clipboard-read", "clipboard-write"])
    page.goto("/")
    page.get_by_role("button", name="Copy").first.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == f"{url}/mcp"


@pytest.mark.parametrize("language", ["en", "uk"])
def test_the_settings_menu_leaves_most_of_a_phone_to_the_page(open_page, user, language):
    user.language = language
    user.save()
    page = open_page(viewport=PHONE)
    page.goto("/accounts/login/")
    sign_in_by_keyboard(page, user)
    assert page.locator(".settings > nav").bounding_box()["height"] < PHONE["height"] / 4
