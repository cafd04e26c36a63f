"""Which offers are one product. A wrong join gives a false "cheapest", so doubtful ones stay apart."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from satelit.prices.importing.rows import fingerprint
from satelit.prices.models import Offer
from satelit.prices.search.words import words_of


def likeness(name: str, brand: str, size: str) -> int | None:
    """The same words, in any order and spelling, for the same known size."""
    if not size:
        return None
    return fingerprint(size, *sorted({word.text for word in (*words_of(name), *words_of(brand))}))


def place(offers: Sequence[Offer], new_ids: Iterator[int], foreign_shops: Collection[int]) -> list[int]:
    """Give each offer its product, and return the ids that are new. Nothing joins an offer of a foreign shop.

    An offer that has a product already is one whose likeness has changed. It keeps a product that it had to itself.
    """
    moving = {offer.number for offer in offers}
    alike = Offer.objects.filter(likeness__in={offer.likeness for offer in offers} - {None})
    products: dict[int | None, set[int]] = defaultdict(set)
    for number, until, shop_id, product_id, mark, pinned in alike.values_list(
        "number", "until", "shop_id", "product_id", "likeness", "placed_by_admin"
    ):
        if until is None and not pinned and number not in moving and shop_id not in foreign_shops:
            products[mark].add(product_id)

    members: dict[int, dict[int, int]] = defaultdict(dict)
    concerned = {offer.product_id for offer in offers if offer.product_id}.union(*products.values())
    for number, until, shop_id, product_id in Offer.objects.filter(product_id__in=concerned).values_list(
        "number", "until", "shop_id", "product_id"
    ):
        if until is None:
            members[product_id][shop_id] = number

    created = []
    for offer in offers:
        if members[offer.product_id] != {offer.shop_id: offer.number}:
            members[offer.product_id].pop(offer.shop_id, None)
            open_to_it = (each for each in products[offer.likeness] if offer.shop_id not in members[each])
            if not (product_id := min(open_to_it, default=0)):
                created.append(product_id := next(new_ids))
            offer.product_id = product_id
            members[product_id][offer.shop_id] = offer.number
        if offer.likeness is not None:
            products[offer.likeness].add(offer.product_id)
    return created
