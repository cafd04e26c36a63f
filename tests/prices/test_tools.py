"""The tools that open a product, and the rule that ids come from a search."""

import json
from datetime import date, timedelta

import jsonschema
import pytest
from asgiref.sync import async_to_sync
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from plumbing.db import outages
from satelit.prices import sample
from satelit.prices.models import Shown
from satelit.prices.tools.search import search_prices
from satelit_mcp import Caller, executors, tool
from tests.prices.conftest import days_ago
from tests.support.pending import arriving_together

BY_ID = ["get_product", "price_history", "watch_price", "remove_watch"]


def test_a_product_lists_its_offers_cheapest_first_and_those_off_sale_last(clock, importer, shopper, id_of):
    importer("name,price,old price,url\nOrez 500g,12,15,https://nuca.example/orez\n")
    importer.prices({"Orez 0,5 kg": 11}, shop="Aluna")
    importer("name,price,in_stock\nOrez 500g,8,no\n", shop="Gol")
    importer.prices({"Orez 500g": 9}, days_ago(14), shop="Vechi")
    product = shopper.call("get_product", id=str(id_of("orez")))
    assert (product["cheapest"], product["shops"]) == ({"store": "Aluna", "price": 11}, 4)
    assert [(each["store"], each["in_stock"], "stale" in each) for each in product["offers"]] == [
        *(("Aluna", True, False), ("Nuca", True, False), ("Gol", False, False), ("Vechi", True, True))
    ]
    assert product["offers"][1] == {
        **{"store": "Nuca", "name": "Orez 500g", "size": "500 g", "price": 12, "old_price": 15, "unit_price": 24},
        **{"in_stock": True, "url": "https://nuca.example/orez", "updated": timezone.localdate().isoformat()},
    }


def test_history_covers_every_shop_and_begins_with_the_price_that_held_on_its_first_day(
    clock, importer, shopper, id_of
):
    for days, price in ((40, 30), (20, 18), (10, 18), (5, 21), (0, 21)):
        importer.prices({"Orez 1kg": price}, days_ago(days))
    importer.prices({"Orez 1kg": 15}, days_ago(30), shop="Aluna")

    def history(**days):
        result = shopper.call("price_history", id=id_of("orez"), **days)
        ages = [(timezone.localdate() - date.fromisoformat(each["date"])).days for each in result["history"]]
        prices = [(age, each["store"], each["price"]) for age, each in zip(ages, result["history"], strict=True)]
        return prices, result["lowest"], result["highest"]

    assert history() == ([(40, "Nuca", 30), (30, "Aluna", 15), (20, "Nuca", 18), (5, "Nuca", 21)], 15, 30)
    assert history(days=7) == ([(7, "Nuca", 18), (5, "Nuca", 21)], 18, 21)
    assert shopper.call("price_history", id=id_of("orez"))["listed_until"] == {"Nuca": str(timezone.localdate())}


def test_shops_are_listed_with_size_and_freshness_as_of_the_latest_import(clock, importer, mcp):
    assert mcp.call("list_shops") == {"shops": []}
    importer.prices({"Orez": 1, "Sare": 2})
    importer.prices({"Orez": 1}, days_ago(20), shop="Alună")
    today = timezone.localdate()
    assert mcp.call("list_shops")["shops"] == [
        {"name": "Alună", "products": 1, "updated": str(today - timedelta(20)), "stale": True},
        {"name": "Nuca", "products": 2, "updated": str(today), "stale": False},
    ]


def test_an_id_works_only_for_the_person_who_searched_and_unknown_ones_get_the_same(
    importer, shopper, id_of, mcp_of, make_user, stranger
):
    importer.prices({"Orez 1kg": 20})
    rice, other = id_of("orez"), mcp_of(make_user("pro"))
    stranger.call("search_prices", query="orez")
    for wrong in (rice, rice + 1, 0, -1, 10**30):
        refusals = [other.refusal(tool, id=wrong) for tool in BY_ID]
        refusals.append(other.refusal("compare_basket", items=[{"query": "orez"}, {"id": wrong}]))
        for refusal in refusals:
            assert refusal.keys() == {"status", "message"}
            assert (refusal["status"], refusal["message"][:12]) == ("search_first", "Search again")
    assert other.call("get_account")["used"].items() >= {"day": 0, "writes": 0, "distinct": 0}.items()
    other.call("compare_basket", items=[{"query": "orez"}])
    assert other.call("get_product", id=rice) == shopper.call("get_product", id=rice)
    assert "id:" in shopper.error("get_product", id=True)


def test_a_search_after_an_import_opens_only_the_products_that_it_shows(importer, search, stranger, set_limits):
    set_limits("pro", results=1)
    importer.prices({"Orez sort A": 20})
    stranger.call("search_prices", query="orez")
    importer.prices({"Orez": 20}, shop="Aluna")
    [found] = search("orez")
    assert list(Shown.objects.values_list("product_number", flat=True)) == [found["id"]]
    assert found["name"] == "Orez"


def test_searches_and_lists_that_arrive_together_keep_their_products_apart(url, importer, make_user, mcp_of):
    names = ["Orez", "Lapte", "Unt"]
    importer.prices(dict.fromkeys(names, 20))
    people = [make_user("pro") for _ in range(4)]
    clients = [mcp_of(person) for person in people]
    tokens, queries = [each.token for each in clients], [{"query": query} for query in (*names, "Ceai", "Orez")]

    found = [call.data()["products"] for call in arriving_together(url, [*tokens, None], "search_prices", queries)]
    assert [[product["name"] for product in each] for each in found] == [["Orez"], ["Lapte"], ["Unt"], [], ["Orez"]]
    shown = {(person.pk, each[0]["id"]) for person, each in zip(people, found[:3], strict=False)}
    assert set(Shown.objects.values_list("user", "product_number")) == shown

    clients[1].call("search_prices", query="Orez")
    for person, product, below in [(0, 0, 5), (1, 1, 6), (1, 0, 7)]:
        clients[person].call("watch_price", id=found[product][0]["id"], below=below)
    lists = [call.data()["watches"] for call in arriving_together(url, tokens[:3], "list_watches")]
    assert [[(watch["name"], watch["below"]) for watch in each] for each in lists] == [
        *([("Orez", 5)], [("Lapte", 6), ("Orez", 7)], [])
    ]


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has no time zone of its own.")
def test_the_time_zone_of_the_database_changes_no_result(importer, shopper, id_of, monkeypatch):
    importer.prices({"Orez": 20})
    monkeypatch.setenv("PGTZ", "<+48>-48")  # Two days ahead, so that a misread time has another date.
    outages.distrust_connections()
    watched = shopper.call("watch_price", id=id_of("orez"), below=5)
    assert [each["since"] for each in shopper.call("list_watches")["watches"]] == [watched["since"]]


def test_only_a_first_page_of_cached_words_is_ranked_without_a_thread(importer, shopper, monkeypatch):
    def threads_for(query, found=1, **arguments):
        submitted.clear()
        assert shopper.call("search_prices", query=query, **arguments)["found"] == found
        return len(submitted)

    importer.prices({"Orez": 20, "Lapte": 10})
    submitted, submit = [], executors.threads.submit
    monkeypatch.setattr(executors.threads, "submit", lambda *step: submitted.append(step) or submit(*step))
    assert threads_for("orez") > 0
    assert [threads_for(query) for query in ("orez", "lapte", "lapte", "lapet", "lapet")] == [0, 1, 0, 1, 0]
    assert [threads_for("zzqx", found=0) for _ in range(2)] == [1, 0]  # It is in no name, so it needs no statement.
    assert [threads_for("orez", sort="price"), threads_for("orez", page=2), threads_for("orez sub 30 lei")] == [1, 1, 1]


def test_a_plain_tool_can_search_through_async_to_sync(importer, serve_tools, shopper):
    @tool(read_only=True)
    def cheapest_rice(caller: Caller) -> float:
        """Search from a thread."""
        return async_to_sync(search_prices.function)(caller, "orez")["products"][0]["min_price"]

    importer.prices({"Orez": 20})
    serve_tools(cheapest_rice)
    assert [shopper.call("cheapest_rice") for _ in range(2)] == [{"result": 20}] * 2
    assert Shown.objects.count() == 1


def test_an_id_lapses_at_midnight_unless_it_is_watched(clock, importer, rest_of, user):
    importer.prices({"Orez sort A": 20, "Orez sort B": 30})
    rest = rest_of(user)
    watched, other = (each["id"] for each in rest.post("search_prices", json={"query": "orez"}).json()["products"])
    rest.post("watch_price", json={"id": watched})
    call_command("prune")
    assert rest.post("get_product", json={"id": other}).status_code == 200
    clock.shift(timedelta(hours=12))
    assert rest.post("get_product", json={"id": other}).json()["status"] == "search_first"
    assert rest.post("get_product", json={"id": watched}).status_code == 200
    call_command("prune")
    assert not Shown.objects.exists()


def test_opening_counts_each_product_once_and_a_basket_counts_all_or_none(importer, shopper, search, set_limits):
    importer.prices({f"Orez sort {letter}": 20 for letter in "XYZ"})
    set_limits("pro", distinct=2)
    first, second, third = (each["id"] for each in search("orez"))
    shopper.call("get_product", id=first)
    assert shopper.refusal("compare_basket", items=[{"id": second}, {"id": third}])["limit"] == "distinct"
    shopper.call("price_history", id=second)
    shopper.call("compare_basket", items=[{"id": first}, {"id": second}])
    assert shopper.refusal("get_product", id=third)["limit"] == "distinct"
    assert shopper.refusal("get_product", id=third + 9)["status"] == "search_first"


def test_history_and_baskets_need_the_family_plan(mcp):
    for refusal in (mcp.refusal("price_history", id=1), mcp.refusal("compare_basket", items=[{"query": "orez"}])):
        assert (refusal["status"], refusal["needed_plan"]) == ("plan_required", "Satelit Family")


def test_every_tool_gives_the_same_answer_over_rest_and_mcp_and_keeps_to_its_schema(clock, make_user, rest_of, mcp_of):
    sample.load()
    user = make_user("pro")
    rest, mcp = rest_of(user), mcp_of(user)
    milk = {"id": mcp.call("search_prices", query="lapte")["products"][0]["id"]}
    calls = {
        "search_prices": {"query": "lapte 2.5%", "sort": "unit_price", "lang": "ro"},
        "get_product": milk,
        "price_history": milk | {"days": 90},
        "compare_basket": {"items": [milk, {"query": "orez", "quantity": 2}, {"query": "nimic"}]},
        "watch_price": milk | {"below": 9.5},
        "list_watches": {},
        "remove_watch": milk,
        "list_shops": {},
        "get_account": {},
    }
    schemas = {tool["name"]: tool["outputSchema"] for tool in mcp.result("tools/list")["tools"]}
    assert list(schemas) == list(calls)
    over_mcp = {name: mcp.call(name, **arguments) for name, arguments in calls.items()}
    over_rest = {name: rest.post(name, json=arguments).json() for name, arguments in calls.items()}
    for name, schema in schemas.items():
        jsonschema.validate(over_mcp[name], schema)
    assert [name for name in calls if not over_mcp[name].get("sample")] == ["remove_watch", "get_account"]
    assert over_rest["get_account"].pop("used")["day"] == over_mcp["get_account"].pop("used")["day"] + 8
    assert over_rest == over_mcp
    refused = rest.post("get_product", json={"id": 10**6})
    assert (refused.status_code, refused.json()) == (403, mcp.refusal("get_product", id=10**6))


def test_the_export_has_a_line_for_each_product_and_counts_as_one_call(importer, make_user, rest_of, set_limits):
    importer.prices({f"Orez sort {number}, 1kg": 20 for number in range(300)})
    importer.prices({"Orez sort 7, 1kg": 19}, shop="Aluna")
    rest = rest_of(make_user(bulk_access=True))
    response = rest.get("export")
    assert response.headers["content-type"] == "application/x-ndjson"
    lines = [json.loads(line) for line in response.iter_lines()]
    assert len({line["id"] for line in lines}) == len(lines) == 300
    [shared] = [line for line in lines if line["shops"] == 2]
    assert [offer["price"] for offer in shared["offers"]] == [19, 20]
    assert rest.post("get_account").json()["used"].items() >= {"day": 1, "distinct": 0}.items()
    set_limits("free", day=1)
    assert rest.get("export").status_code == 429


def test_the_export_needs_bulk_access_and_an_api_key(make_user, rest_of, tokens, user):
    rest = rest_of(make_user("pro"))
    refused = rest.get("export")
    assert (refused.status_code, refused.json()["status"]) == (403, "bulk_access_required")
    assert refused.json()["bulk"] in refused.json()["message"]
    assert rest.post("get_account").json()["used"]["day"] == 0
    user.bulk_access = True
    user.save()
    assert rest.get("export", headers={"Authorization": f"Bearer {tokens['access_token']}"}).status_code == 401
    described = rest.get("openapi.json").json()["paths"]["/api/v1/export"]["get"]["responses"]
    assert {"401", "403", "429"} < described.keys()
    assert list(described["200"]["content"]) == ["application/x-ndjson"]
