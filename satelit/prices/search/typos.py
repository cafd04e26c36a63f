"""The words that one slip of the finger may have been."""

from string import ascii_lowercase

from satelit.prices.search.alphabets import is_cyrillic
from satelit.prices.search.index import Index
from satelit.prices.search.inflection import stems

SHORTEST = 4
"""And in a word of this length, another letter or one fewer mostly makes another word."""
LONGEST = 24
MOST_CHOICES = 6

_CYRILLIC = "абвгдежзиклмнопрстуфхцчшщъыьэюяєіґ"


def corrections(index: Index, word: str) -> list[str]:
    """Words of the vocabulary, then other words of the catalogue."""
    if not (word.isalpha() and SHORTEST <= len(word) <= LONGEST):
        return []
    vocabulary, slips = index.vocabulary, _slips(word)
    listed = [each for each in slips if each in vocabulary.written]
    near_stems = (slip for stem in stems(word) if len(stem) > SHORTEST for slip in _slips(stem))
    inflected = (
        lemma for stem in near_stems if stem in vocabulary.by_stem for lemma in sorted(vocabulary.by_stem[stem])
    )
    listed = listed or [each for each in inflected if each in vocabulary.written]
    in_names = index.present(slips)
    return list(dict.fromkeys([*listed, *(each for each in slips if each in in_names)]))[:MOST_CHOICES]


def _slips(word: str) -> list[str]:
    """The likeliest first."""
    letters = _CYRILLIC if is_cyrillic(word) else ascii_lowercase
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    slips = [start + end[1] + end[0] + end[2:] for start, end in cuts if len(end) > 1]
    slips += [start + letter + end for start, end in cuts for letter in letters]
    if len(word) > SHORTEST:
        slips += [start + end[1:] for start, end in cuts if end]
        slips += [start + letter + end[1:] for start, end in cuts if end for letter in letters]
    return slips
