"""An invented catalogue, for trying the tools before there are real prices. No shop or brand in it exists."""

from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from random import Random

from django.utils import timezone

from satelit.prices import shops
from satelit.prices.drafts import Draft, sole_writer
from satelit.prices.importing.report import Report
from satelit.prices.importing.rows import Row
from satelit.prices.importing.sorting import SortedRows
from satelit.prices.importing.staging import Staging
from satelit.prices.models import Shop

SHOPS = ("Coșul Vesel", "Prăvălia din Colț", "Trei Nuci")
WEEKS = 16

# Brand, name, usual price in hundredths.
GOODS = (
    ("Văcuța Lunii", "Lapte pasteurizat 2.5%, 1 l", 1790),
    ("Văcuța Lunii", "Lapte pasteurizat 3.5%, 1 l", 2090),
    ("Văcuța Lunii", "Lapte pasteurizat 2.5%, 500 ml", 1050),
    ("Roua Dealului", "Lapte UHT 2,5%, 950 ml", 2650),
    ("Roua Dealului", "Lapte fără lactoză 1,5%, 1 l", 3390),
    ("Roua Dealului", "Chefir 2,5%, 500 g", 1290),
    ("Roua Dealului", "Iaurt cu căpșuni 2%, 4x125 g", 2790),
    ("Văcuța Lunii", "Smântână 20%, 350 g", 2590),
    ("Văcuța Lunii", "Unt 82.5%, 200 g", 4650),
    ("Văcuța Lunii", "Brânză de vaci 5%, 400 g", 3890),
    ("Roua Dealului", "Cașcaval 45%, 300 g", 6490),
    ("Cuibul Vesel", "Ouă de găină M, 10 buc", 3190),
    ("Cuibul Vesel", "Piept de pui refrigerat, kg", 10900),
    ("Spicul Lunii", "Pâine albă feliată, 500 g", 1090),
    ("Spicul Lunii", "Pâine de secară, 400 g", 1450),
    ("Spicul Lunii", "Făină de grâu, 2 kg", 2690),
    ("Spicul Lunii", "Paste cu ouă, 400 g", 1990),
    ("Bobul Isteț", "Orez cu bob rotund, 1 kg", 2790),
    ("Bobul Isteț", "Hrișcă, 800 g", 2290),
    ("Bobul Isteț", "Zahăr, 1 kg", 1890),
    ("Bobul Isteț", "Ulei de floarea-soarelui, 1 l", 3290),
    ("", "Mere Golden, kg", 1490),
    ("", "Cartofi, kg", 990),
    ("", "Roșii, kg", 3490),
    ("", "Banane, kg", 2990),
    ("Izvorul Mierlei", "Apă minerală, 1.5 l", 950),
    ("Izvorul Mierlei", "Suc de mere, 1 l", 2190),
    ("Ceasul Dulce", "Ceai verde, 25x2 g", 2990),
    ("Ceasul Dulce", "Cafea măcinată, 250 g", 8990),
    ("Ceasul Dulce", "Ciocolată cu lapte, 90 g", 2190),
    ("Norișor Alb", "Hârtie igienică, 8 buc", 5990),
    ("Norișor Alb", "Pastă de dinți, 75 ml", 3250),
    ("Norișor Alb", "Detergent de vase, 500 ml", 2790),
)


def load() -> str:
    with sole_writer(), closing(SortedRows()) as file:
        if Shop.objects.published().filter(is_sample=False).exists():
            return "The sample catalogue was skipped: there are real shops."
        file.fill(_rows())
        draft, report = Draft(), Report()
        Staging(draft, file, report, sample=True).stage(file.listings(report))
        draft.publish()
        draft.sweep()
    return f"Sample catalogue: {len(GOODS)} invented products in {len(SHOPS)} invented shops."


def remove() -> str:
    with sole_writer():
        return "The sample catalogue was removed." if shops.remove_samples() else "There is no sample catalogue."


def _rows() -> Iterator[Row]:
    """A price depends only on the goods, the shop and the week, so loading again on a later day adds to the past."""
    today = timezone.localdate()
    monday = today - timedelta(days=today.weekday())
    days = sorted({today, *(monday - timedelta(weeks=weeks) for weeks in range(WEEKS))})
    for line, (brand, goods, usual) in enumerate(GOODS, start=1):
        name = f"{brand} {goods}".strip()
        for shop in SHOPS:
            regular = round(usual * Random(f"{name} {shop}").uniform(0.92, 1.12) / 5) * 5
            for day in days:
                on_offer = Random(f"{name} {shop} {day:%G-%V}").random() < 0.15
                price, old_price = (regular * 85 // 500 * 5, regular) if on_offer else (regular, None)
                yield Row(line=line, shop=shop, date=day, name=name, brand=brand, price=price, old_price=old_price)
