from satelit.prices import sample
from satelit.prices.models import Offer, PriceChange, Product, Shop, Term


def sizes_of_tables():
    return [model.objects.count() for model in (Shop, Product, Offer, PriceChange, Term)]


def test_a_stranger_finds_sample_milk_that_says_it_is_a_sample(stranger):
    sample.load()
    result = stranger.call("search_prices", query="lapte 2.5%")
    assert result["sample"] is True
    assert result["found"] == 3
    assert all(product["sample"] and product["shops"] == 3 for product in result["products"])


def test_loading_the_sample_again_changes_nothing_and_removing_it_leaves_nothing():
    sample.load()
    once = sizes_of_tables()
    sample.load()
    assert sizes_of_tables() == once
    sample.remove()
    assert sizes_of_tables() == [0] * 5
