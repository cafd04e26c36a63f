from satelit.prices.admin import imports, shops

__all__ = ["imports", "shops"]
