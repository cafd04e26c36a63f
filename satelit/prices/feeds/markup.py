"""Telling the XML formats apart, by their root."""

from satelit.prices.feeds import merchant, xml, yml
from satelit.prices.feeds.feed import Feed, Unreadable
from satelit.prices.feeds.text import TextFile

_READERS = {"yml_catalog": yml.read, "rss": merchant.read, "rdf": merchant.read, "feed": merchant.read}


def read(file: TextFile) -> Feed:
    with file.open() as text:
        if text.read(4096).lstrip().lower().startswith(("<!doctype html", "<html")):
            raise Unreadable("this is a web page, not a price list.")
    root = next(xml.parts(file)).name
    if root not in _READERS:
        raise Unreadable(f"this XML begins with <{root[:60]}>, so it is neither a Google Merchant feed nor YML.")
    return _READERS[root](file)
