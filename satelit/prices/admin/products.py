"""Products, offers and recent merges. These pages are read-only, apart from merging, splitting and undoing."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.utils import unquote
from django.core.exceptions import PermissionDenied
from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.text import Truncator

from plumbing.admin import lists
from plumbing.admin.lists import ReadOnlyAdmin
from satelit.prices.admin import changing
from satelit.prices.catalogue.money import as_text
from satelit.prices.matching import merge_split, merges
from satelit.prices.matching.merge_split import InvalidSelection
from satelit.prices.matching.similarity import gtin
from satelit.prices.models import ImportRun, Merge, Offer, Product, Shop
from satelit.prices.search import index as indexes
from satelit.prices.search.queries import MOST_WORDS, wanted_words
from satelit.prices.search.ranking import rank
from satelit.prices.watches import drafts

SHORTEST_BARCODE = 8
IMPORTS_LISTED = 10
MOST_FOUND = 500


class CatalogueAdmin(ReadOnlyAdmin):
    product_field: str
    search_fields = ["pk"]
    search_help_text = (
        "Words, as a shopper would write them, product ids or barcodes. Separate several searches with a semicolon."
    )
    show_full_result_count = False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_merge_split_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("prices.change_product")

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Any], search_term: str) -> Any:
        if not (searches := [each.strip() for each in search_term.split(";")[:10] if each.strip()]):
            return queryset, False
        ids = [product_id for search in searches for product_id in _product_ids(search)]
        return queryset.filter(**{f"{self.product_field}__in": ids}), False

    @contextmanager
    def telling_why_not(self, request: HttpRequest) -> Iterator[None]:
        try:
            yield
        except (InvalidSelection, changing.Busy) as reason:
            self.message_user(request, str(reason), messages.ERROR)

    def show_offers(self, request: HttpRequest, product_id: int, logged: str, undo_link: str = "") -> HttpResponse:
        self.log_change(request, Product(pk=product_id), logged)
        done = "These are the offers of product {} now. Imports will leave them there. {}"
        self.message_user(request, format_html(done, product_id, undo_link))
        return redirect(_offers_page(product_id))


def _at_most(ids: QuerySet[Any, int]) -> list[int]:
    if len(chosen := list(ids[: MOST_FOUND + 1])) > MOST_FOUND:
        raise InvalidSelection(f"Choose at most {MOST_FOUND}.")
    return chosen


def _product_ids(search: str) -> list[int]:
    numbers = search.split()
    if not all(each.isdecimal() and len(each) < 18 for each in numbers):
        return rank(indexes.current(), wanted_words(search)[:MOST_WORDS], "relevance", None, MOST_FOUND).ids
    codes = [each for each in numbers if len(each) >= SHORTEST_BARCODE]
    # Only a barcode that is valid everywhere is in the index.
    coded = Q(gtin__in=list(filter(None, map(gtin, codes)))) | Q(barcode__in=[each for each in codes if not gtin(each)])
    return [*map(int, numbers), *Offer.objects.published().filter(coded).values_list("product", flat=True)[:MOST_FOUND]]


def _offers_page(product_id: int) -> str:
    return f"{reverse('admin:prices_offer_changelist')}?q={product_id}"


def offers_link(product_id: int, text: object) -> str:
    return format_html('<a href="{}">{}</a>', _offers_page(product_id), text)


@admin.register(Product)
class ProductAdmin(CatalogueAdmin):
    product_field = "pk"
    list_display = ["id", "name", "size", "shops", "lowest_price"]
    list_display_links = None
    fields = ["id", "name"]
    ordering = ["id"]
    actions = ["merge"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Product]:
        offers = Offer.objects.published()
        cheapest_first = Prefetch("offer_set", offers.select_related("shop").order_by("price"), to_attr="offers")
        return Product.objects.filter(Exists(offers.filter(product=OuterRef("pk")))).prefetch_related(cheapest_first)

    def name(self, product: Any) -> str:
        return offers_link(product.pk, product.offers[0].name)

    def size(self, product: Any) -> str:
        return str(product.offers[0].size)

    def shops(self, product: Any) -> str:
        names = sorted({offer.shop.name for offer in product.offers})
        return ", ".join(names) if len(names) <= 5 else f"{len(names)} shops"

    def lowest_price(self, product: Any) -> str:
        return as_text(product.offers[0].price)

    @admin.action(description="Merge the chosen products into one", permissions=["merge_split"])
    def merge(self, request: HttpRequest, chosen: QuerySet[Product]) -> Any:
        with self.telling_why_not(request):
            ids = _at_most(chosen.values_list("pk", flat=True))
            if not changing.is_confirmed(request):
                return self._ask_to_merge(request, ids)
            with changing.catalogue_turn():
                made = merges.merge(ids)
            return self.show_offers(request, made.product_id, f"Merge: {', '.join(map(str, ids))}", _undo_link(made))
        return None

    def _ask_to_merge(self, request: HttpRequest, ids: list[int]) -> HttpResponse:
        offers = merges.offers_to_merge(ids)
        products_of_shops = {(offer.shop_id, offer.product_id) for offer in offers}
        context: dict[str, Any] = {
            "offers": [(offer, as_text(offer.price)) for offer in offers[:MOST_FOUND]],
            "shop_has_several": len(products_of_shops) > len({offer.shop_id for offer in offers}),
            "sizes": sorted({offer.size for offer in offers} - {""}),
            "watches": drafts.count_met_by_merge(ids),
        }
        return changing.ask(self, request, "product/merge", f"Merge these {len(ids)} products?", ids, **context)


def _shops() -> lists.Conditions:
    return {str(shop.pk): (shop.name, Q(shop=shop)) for shop in Shop.objects.published().order_by("key")}


class ImportFilter(admin.SimpleListFilter):
    """The offers that an import added, and those that it was the last to change."""

    title = parameter_name = "import"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        published = ImportRun.objects.filter(status=ImportRun.Status.PUBLISHED).exclude(edition=None).order_by("-pk")
        return [(str(run.pk), f"{run.source}, {run.started_at:%Y-%m-%d}") for run in published[:IMPORTS_LISTED]]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if (key := self.value()) is None:
            return queryset
        if not (key.isdecimal() and len(key) < 18 and (run := ImportRun.objects.filter(pk=int(key)).first())):
            return queryset.none()
        new = run.new_offer_numbers
        its_own = Q(since=run.edition or 0) | Q(number__gte=new.start, number__lt=new.stop)
        return queryset.filter(its_own, shop__in=run.shares.filter(is_undone=False).values("shop"))


@admin.register(Offer)
class OfferAdmin(CatalogueAdmin):
    product_field = "product"
    list_display = ["name", "shop", "size", "barcode", "costs", "in_stock", "seen", "of_product", "placed_by_admin"]
    list_select_related = ["shop"]
    list_filter = [lists.options("shop", _shops), ImportFilter]
    fields = ["name", "shop", "costs", "size", "sku", "barcode", "brand", "category", "url", "seen", "of_product"]
    ordering = ["product_id", "number"]
    actions = ["split"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Offer]:
        return Offer.objects.published()

    @admin.display(description="Price", ordering="price")
    def costs(self, offer: Offer) -> str:
        return as_text(offer.price)

    @admin.display(description="Product")
    def of_product(self, offer: Offer) -> str:
        return offers_link(offer.product_id, offer.product_id)

    @admin.action(description="Split the chosen offers off, as a product of their own", permissions=["merge_split"])
    def split(self, request: HttpRequest, chosen: QuerySet[Offer]) -> Any:
        with self.telling_why_not(request):
            numbers = _at_most(chosen.values_list("number", flat=True))
            with changing.catalogue_turn():
                product_id = merge_split.split(numbers)
            return self.show_offers(request, product_id, f"Split: {', '.join(map(str, numbers))}")
        return None


@admin.register(Merge)
class MergeAdmin(CatalogueAdmin):
    list_display = ["products", "into", "merged_at", "undo_link"]
    list_display_links = None
    fields = ["names", "into", "merged_at"]
    search_fields = []
    product_field = "product"
    ordering = ["-pk"]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_view_permission(request, obj) or self.has_merge_split_permission(request)

    def get_urls(self) -> list[URLPattern]:
        undo = path("<path:object_id>/undo/", self.admin_site.admin_view(self.undo), name="prices_merge_undo")
        return [undo, *super().get_urls()]

    def products(self, made: Merge) -> str:
        return Truncator(made.names.replace("\n", "; ")).chars(200)

    def into(self, made: Merge) -> str:
        return offers_link(made.product_id, made.product_id)

    @admin.display(description="")
    def undo_link(self, made: Merge) -> str:
        return _undo_link(made)

    def undo(self, request: HttpRequest, object_id: str) -> HttpResponse:
        if not self.has_merge_split_permission(request):
            raise PermissionDenied
        with self.telling_why_not(request):
            if not (made := self.get_object(request, unquote(object_id))):
                raise InvalidSelection("This merge is already undone, or too old.")
            if not changing.is_confirmed(request):
                return changing.ask(self, request, "merge/undo", "Undo this merge?", names=made.names.split("\n"))
            with changing.catalogue_turn():
                revived = merges.undo(made)
            self.log_change(request, made.product, "Merge undone.")
            self.message_user(request, f"The products are apart again. Watches restored: {revived}.")
        return redirect("admin:prices_merge_changelist")


def _undo_link(made: Merge) -> str:
    return format_html('<a href="{}">Undo</a>', reverse("admin:prices_merge_undo", args=[made.pk]))
