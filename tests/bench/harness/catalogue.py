"""A catalogue to search, and queries of the kinds that people type, drawn from its own names."""

import json
import re
from pathlib import Path
from random import Random

from tests.bench.importing import write_prices

INVENTED_PRODUCTS = 10_000
STAPLES = [
    *("milk", "butter", "bread", "eggs", "rice", "green tea", "coffee", "apple juice", "dark chocolate", "shampoo"),
    *("молоко 2,5%", "кефир", "масло", "хлеб", "рис", "чай", "кофе", "сок 1 л", "шоколад", "шампунь"),
    *("хліб", "кава", "сік", "сир", "яйця", "цукор", "moloko", "lapte 1l", "paine", "unt 200 g"),
]


def add_options(parser):
    parser.add_argument("--catalogue", type=Path, help=f"a price file (default: {INVENTED_PRODUCTS} invented products)")
    parser.add_argument("--queries", type=int, default=300, help="how many different ones (default: %(default)s)")


def stock(installation, options):
    """Imports the catalogue, and returns the queries."""
    invented = installation.folder / "prices.csv"
    path = options.catalogue.resolve() if options.catalogue else write_prices(invented, INVENTED_PRODUCTS)
    command = "import_prices", path, "--shop=Bench"
    installation.run(*command)
    names = [json.loads(line)["name"] for line in installation.run(*command, "--dry-run").splitlines()]
    print(f"The catalogue is {path.name}, with {len(names):,} offers.", flush=True)
    chance = Random(1)
    drawn = filter(None, (_query(name, chance) for name in chance.sample(names, len(names))))
    return list(dict.fromkeys([*STAPLES, *drawn]))[: options.queries]


def _query(name, chance):
    words = re.findall(r"[^\W\d]{3,}", name.lower())
    if not words:
        return None
    sizes = re.findall(r"\d[\d.,]*\s?(?:%|[^\W\d]+)", name)
    longest = max(words, key=len)
    slip = chance.randrange(1, len(longest) - 1)
    mistyped = [word[:slip] + word[slip + 1 :] if word == longest else word for word in words[:2]]
    return " ".join(chance.choice([words[:1], words[:2], words[:3], words[:2] + sizes[:1], mistyped]))
