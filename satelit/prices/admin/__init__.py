from satelit.prices.admin import imports, products, shops

__all__ = ["imports", "products", "shops"]
