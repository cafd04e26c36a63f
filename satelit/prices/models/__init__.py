from satelit.prices.models.catalogue import Offer, PriceChange, Product, Shop, Term
from satelit.prices.models.editions import Edition, Versioned
from satelit.prices.models.imports import FilePart, ImportRun
from satelit.prices.models.shown import Shown
from satelit.prices.models.watches import Watch

__all__ = [
    "Edition",
    "FilePart",
    "ImportRun",
    "Offer",
    "PriceChange",
    "Product",
    "Shop",
    "Shown",
    "Term",
    "Versioned",
    "Watch",
]
