"""What each word of a name says about the goods: "Lapte 2.5%" is milk, "Ciocolată cu lapte" only mentions it."""

from itertools import takewhile

from satelit.prices.search.words import Word, words_of
from satelit.prices.spelling import plain_words

# They carry no meaning of their own, so they are neither indexed nor asked for.
LINKS = frozenset(plain_words("cu de din în la și pentru with of in and for с со из и для в на з із зі та і"))
_PREPOSITIONS = LINKS | frozenset(plain_words("fără f gust aromă without без вкус вкусом смаком"))

KIND = 100_000
QUALIFIED_KIND = 80_000
"""As in "lapte de corp", which is less surely milk than "lapte" is."""
LIKELY_KIND = 60_000
BRAND = 50_000
DETAIL = 2_000
MENTION = 1_000

THE_THING_ITSELF = BRAND - DETAIL
"""No sum of details and mentions reaches this."""

MOST_WORDS = 60


def weigh(name: str, brand: str) -> dict[str, int]:
    """The words to index. Each loses a point for every word of the name, so that plainer names win ties."""
    words = words_of(name)[:MOST_WORDS]
    lettered = [word for word in words if word.written]
    brand_words = {word.text for word in words_of(brand)[:MOST_WORDS]}
    leading = list(takewhile(lambda word: word.text in brand_words, lettered)) or _leading_capitals(lettered)
    rest = lettered[len(leading) :]
    subject = list(takewhile(lambda word: word.text not in _PREPOSITIONS, rest))

    # From the least telling to the most, since a later entry replaces an earlier one.
    weights = {text: DETAIL for word in words for text in (word.text, word.also) if text}
    weights |= {word.text: MENTION for word in rest[len(subject) :]}
    weights |= {word.text: DETAIL for word in subject}
    weights |= dict.fromkeys((*brand_words, *(word.text for word in leading)), BRAND)
    if not leading and (titled := list(takewhile(lambda word: word.written.istitle(), subject))):
        # A brand that is not in capitals: "Lunca Verde Lapte integral".
        weights[titled[-1].text] = LIKELY_KIND
    if subject:
        weights[subject[0].text] = QUALIFIED_KIND if len(subject) == 1 < len(rest) else KIND
    return {text: weight - len(words) for text, weight in weights.items() if text not in LINKS}


def _leading_capitals(words: list[Word]) -> list[Word]:
    """Many shops put the brand first, in capitals. That tells nothing if the whole name is in capitals."""
    capitals = list(takewhile(lambda word: word.written.isupper(), words))
    return capitals if len(capitals) < len(words) else []
