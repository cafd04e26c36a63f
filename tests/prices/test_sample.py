from satelit.prices import sample
from satelit.prices.models import Offer, PriceChange, Product, Shop, Term


def sizes_of_tables():
    return [model.objects.count() for model in (Shop, Product, Offer, PriceChange, Term)]


def test_a_stranger_finds_sample_milk_that_says_it_is_a_sample(stranger):
    sample.load()
    result = stranger.call("search_prices", query="lapte 2.5%")
    assert result["sample"] is True
    assert result["found"] == 3
    assert all(product["sample"] and product["shops"] >= 2 for product in result["products"])


def test_the_sample_has_months_of_history_and_shops_that_differ(shopper, id_of):
    sample.load()
    history = shopper.call("price_history", id=id_of("unt"))
    assert len({change["date"][:7] for change in history["history"]}) >= 4
    assert history["lowest"] < history["highest"]
    wanted = "lapte paine oua orez zahar cartofi mere ceai cafea sapun"
    basket = shopper.call("compare_basket", items=[{"query": query} for query in wanted.split()])
    assert basket["cheapest_shop"] == basket["shops"][0]["store"]
    assert basket["split"]["total"] < basket["shops"][0]["total"]
    assert basket["shops"][-1]["missing"]


def test_loading_the_sample_again_changes_nothing_and_removing_it_leaves_nothing():
    sample.load()
    once = sizes_of_tables()
    sample.load()
    assert sizes_of_tables() == once
    sample.remove()
    assert sizes_of_tables() == [0] * 5
