"""Shops' files as rows of cells, with a module for each format. What the cells mean is left to `importing`."""

import re
from pathlib import Path

from satelit.prices.feeds import delimited, json
from satelit.prices.feeds.feed import Feed, Unreadable
from satelit.prices.feeds.text import NOT_TEXT, TextFile

_JSON = re.compile(r"""\s*(\{\s*["}]|\[\s*[{\[\]])""")


def open_feed(path: Path) -> Feed:
    """The content can show the format too, since an upload or an address need not have a telling name."""
    file = TextFile(path)
    with file.open() as text:
        start = text.read(4096)
    if not start.strip():
        raise Unreadable("the file is empty.")
    if "\0" in start[:16]:
        raise Unreadable(NOT_TEXT)
    if start.lstrip().startswith("<"):
        raise Unreadable("this is XML or HTML. Save the prices as CSV, TSV or JSON.")
    return json.read(file) if _JSON.match(start) or path.suffix.lower() == ".json" else delimited.read(file)
