import pytest

from satelit.prices.models import Watch
from tests.admin.pages import keys, listed
from tests.prices.conftest import days_ago
from tests.support.browser import Page

WATCHES = "/settings/watches/"


@pytest.fixture
def milk(importer, mcp):
    for days, price in ((30, 20), (10, 18)):
        importer(f"name,price\nLapte <b>Bun</b> 1l,{price}\n", days_ago(days))
    return {"id": mcp.call("search_prices", query="lapte")["products"][0]["id"]}


def test_without_a_target_the_person_is_asked_for_one(mcp, milk):
    asked = mcp.able_to_ask("watch_price", milk)
    assert "18.00 MDL" in asked.text
    assert not Watch.objects.exists()
    assert mcp.answer(asked, "watch_price", milk, below=15.5).json()["result"]["structuredContent"]["below"] == 15.5
    assert mcp.call("get_account")["used"]["writes"] == 1


def test_an_empty_answer_means_any_drop_and_a_declined_one_no_watch(mcp, milk):
    assert mcp.answer(mcp.able_to_ask("watch_price", milk), "watch_price", milk, action="decline").json()["result"][
        "isError"
    ]
    assert not Watch.objects.exists()
    mcp.answer(mcp.able_to_ask("watch_price", milk), "watch_price", milk)
    assert Watch.objects.get().below is None


def test_the_page_charts_ones_own_watches_which_nobody_else_can_see_or_remove(
    mcp, milk, browser, browser_of, make_user
):
    mcp.call("watch_price", **milk, below=15)
    page = browser.open(WATCHES)
    assert "Lapte &lt;b&gt;Bun" in page.text
    assert "between 18.00 MDL and 20.00 MDL" in page.text
    form, other = Page(page).form(action="/remove/"), browser_of(make_user())
    assert "Lapte" not in other.open(WATCHES).text
    assert other.post(form, **Page(other.open("/settings/keys/")).form("name").fields).status_code == 404
    assert "You watch no prices" in browser.post(form).text


def test_an_admin_filters_watches_and_finds_them_by_person(mcp, milk, user, admin):
    mcp.call("watch_price", **milk, below=15)
    watch = keys(Watch.objects.get())
    for query, found in {"met=no": watch, "met=yes": [], f"q={user.email.upper()}": watch, "q=nobody": []}.items():
        assert listed(admin, f"/admin/prices/watch/?{query}") == found, query
