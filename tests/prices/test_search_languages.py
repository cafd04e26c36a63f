import io

import pytest
from django.conf import settings
from django.core.management import CommandError, call_command
from hypothesis import given
from hypothesis import strategies as st

from satelit.prices import sample
from satelit.prices.search import index, offers
from satelit.prices.search.language import vocabulary
from satelit.prices.search.queries import MOST_WORDS, wanted_words
from satelit.prices.search.ranking import rank

SHELF = {
    "ZORI Lapte 2.5% 1l": 17,
    "Dale Fresh milk 1l": 21,
    "Молоко Луговое 3,2% 1л": 19,
    "ZORI Lapte condensat 380g": 16,
    "FINA Lapte de corp 250ml": 9,
    "MILKO Ciocolată cu lapte 90g": 8,
    "Green Hill Milk chocolate 100g": 7,
    "ZORI Lapte fără lactoză 1l": 30,
    "ZORI Unt 82% 200g": 40,
    "AUR Ulei de floarea-soarelui 1l": 33,
    "Масло оливковое Роща 500 мл": 90,
    "BOB Zahăr 1kg": 18,
    "DULCE Biscuiți fără zahăr 200g": 14,
    "Mere Golden, kg": 12,
    "LIVADA Mere uscate 50g": 10,
    "BOB Sare de mare 1kg": 11,
    "LIVADA Suc de mere 1l": 22,
    "ЖУРАВУШКА Napolitane 200g": 13,
    "NUTRIX Сeai verde 50g": 24,
    "сир твердий 150г карпатський": 55,
    "ZORI Mozzarella 125g": 26,
}
MILK = {17, 21, 19, 30}


def prices(products):
    return [product["min_price"] for product in products]


@pytest.fixture
def own_words():
    path = vocabulary.own_file(settings.DATA_DIR)
    yield path
    path.unlink(missing_ok=True)


def test_any_language_form_or_alphabet_finds_names_in_any_other(importer, search):
    importer.prices(SHELF)
    expected_prices = {
        ("lapte", "laptele", "milk", "молоко", "молока", "moloko", "лапте"): MILK,
        ("сгущёнка", "condensed milk", "молоко згущене"): {16},
        ("milk chocolate", "молочный шоколад", "ciocolata cu lapte"): {8, 7},
        ("сливочное масло", "масло Zori вершкове", "butter"): {40},
        ("масло",): {40, 33, 90},
        ("oil",): {33, 90},
        ("sunflower oil", "соняшникова олія", "масло подсолнечное"): {33},
        ("măr", "apples", "яблок", "яблука"): {12},
        ("apple juice", "яблучний сік"): {22},
        ("zhuravushka", "juravusca", "журавушки"): {13},
        ("нутрикс", "ceai", "green tea", "ceai 50"): {24},
        ("cheese", "сыр", "brînză"): {55, 26},
        ("sugar", "цукру"): {18},
        ("sugar free biscuits", "печенье без сахара"): {14},
        ("безлактозное молоко", "lactose-free milk"): {30},
    }
    for queries, expected in expected_prices.items():
        for query in queries:
            assert set(prices(search(query, sort="price"))) == expected, query
    assert prices(search("zahăr")) == [18]
    assert prices(search("mere")) == [12, 10, 22]


def test_one_typo_in_an_absent_word_is_corrected_and_reported(importer, shopper):
    importer.prices(SHELF)
    for typed, meant in {"lpate": "lapte", "малоко": "молоко", "biscuitti": "biscuiți", "Nutirx": "nutrix"}.items():
        result = shopper.call("search_prices", query=typed)
        assert result["corrected"] == {typed: meant}
        assert result["products"] == shopper.call("search_prices", query=meant)["products"] != []
    for query in ("milko", "lapte 2.6%", "miere", "laaptee"):
        assert "corrected" not in shopper.call("search_prices", query=query)


def test_a_wordy_query_finds_the_thing_and_says_what_it_ignored(importer, shopper):
    importer.prices(SHELF)
    for query in ("cheapest fresh milk per litre", "cel mai ieftin lapte", "сколько стоит молоко", "найдешевше молоко"):
        result = shopper.call("search_prices", query=query, sort="unit_price")
        assert prices(result["products"]) == sorted(MILK)
        assert len(result["ignored"]) == len(query.split()) - 1


def test_nothing_else_is_passed_off_as_what_was_asked_for(importer, shopper):
    importer.prices(SHELF)
    result = shopper.call("search_prices", query="păstârnac verde")
    assert (result["products"], result["unmatched"]) == ([], ["păstârnac"])
    assert shopper.call("search_prices", query="lapte 250 ml")["only_related"] is True
    assert "only_related" not in shopper.call("search_prices", query="lapte de corp")
    basket = shopper.call("compare_basket", items=[{"query": "lapte 250 ml"}, {"query": "цукор"}])
    assert "Zahăr" in str(basket)
    assert "de corp" not in str(basket)


def test_a_category_counts_against_a_product_only_where_the_shop_has_a_fitting_one(importer, search):
    importer("name,price,category\nCartofi albi,9,Legume\nCartofi țărănești,5,Culinărie\nCartofi noi,12,\n")
    importer("name,price,category\nCartofi roz,7,Raftul 3\n", shop="Alună")
    assert prices(search("potatoes", sort="price")) == [7, 9, 12]
    assert prices(search("potatoes"))[-1] == 5


def test_a_search_sees_the_sample_go(search, shopper):
    sample.load()
    assert search("milk")
    sample.remove()
    assert shopper.call("search_prices", query="milk")["found"] == 0


def test_results_are_the_same_when_a_catalogue_outgrows_what_a_worker_holds(importer, search, monkeypatch):
    def results():
        importer.prices(SHELF)
        sorts = ("relevance", "unit_price")
        return [search(query, sort=sort, shop="Nuca") for query in ("milk", "nutirx", "zori") for sort in sorts]

    roomy = results()
    monkeypatch.setattr(index, "MOST_BYTES", 20_000)
    monkeypatch.setattr(index, "MOST_WORDS_LISTED", 5)
    monkeypatch.setattr(offers, "BATCH", 2)
    assert results() == roomy


def test_any_text_can_be_searched_for(importer):
    importer.prices(SHELF)
    pieces = st.sampled_from([*" ".join(SHELF).split(), "без", "free", "cu", "the", "0", "-"]) | st.text(max_size=6)

    @given(st.lists(pieces, max_size=6).map(" ".join), st.sampled_from(["relevance", "price"]))
    def check(query, sort):
        ranking = rank(index.current(), wanted_words(query)[:MOST_WORDS], sort, None, first=100)
        assert ranking.found == len(ranking.ids) == len(set(ranking.ids))

    check()


def test_an_operators_words_count_at_once_and_a_mistake_spoils_only_its_line(importer, search, own_words, caplog):
    importer.prices({"BOB Năsturel 50g": 6, "ZORI Lapte 1l": 17, "ZORI Lapte de matcă 100g": 5})
    assert search("watercress") == []
    assert prices(search("milk", sort="price")) == [5, 17]
    own_words.write_text(
        "watercress | năsturel | кресс |\nnonsense\nmilk | | молочишко |\n | lapte de matcă | |\n",
        encoding="utf-8-sig",
    )
    assert prices(search("watercress")) == prices(search("кресса")) == [6]
    assert prices(search("молочишко", sort="price")) == [17]
    assert "vocabulary.txt, line 2: Write four columns" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\n# Mine\nkale | kale", "line 3: Write four columns"),
        (b"[stuff]", "line 1: A heading is"),
        (b"- kale | | |", "line 1: A line that starts with"),
        (b"| | |", "line 1: The line has no words"),
        (b"kale, ? | | |", 'line 1: "?" has no word'),
        ("kale | | кале |".encode("cp1251"), "Save the file as UTF-8"),
    ],
)
def test_a_mistake_in_an_operators_words_is_named(own_words, content, message):
    own_words.write_bytes(content)
    with pytest.raises(CommandError) as caught:
        call_command("check_vocabulary")
    assert message in str(caught.value)


def test_the_shipped_vocabulary_has_no_mistakes_and_every_concept_in_four_languages(own_words):
    own_words.write_text("")
    call_command("check_vocabulary", stdout=io.StringIO())
    assert {len(concept.names) for concept in vocabulary.shipped().concepts} == {4}
