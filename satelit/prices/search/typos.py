"""Typo correction: the known words that are one edit away from a typed word."""

from string import ascii_lowercase

from satelit.prices.search.index import Index
from satelit.prices.search.language.alphabets import is_cyrillic
from satelit.prices.search.language.inflection import stems

SHORTEST = 4
"""At this length only a swap or a missing letter is corrected, since other edits mostly give another real word."""
LONGEST = 24
MOST_CHOICES = 6

_CYRILLIC = "абвгдежзиклмнопрстуфхцчшщъыьэюяєіґ"


def corrections(index: Index, word: str) -> list[str]:
    """The choices: with a letter doubled, words of the vocabulary, other words of the catalogue, other forms."""
    if not (word.isalpha() and SHORTEST <= len(word) <= LONGEST):
        return []
    vocabulary, edits = index.vocabulary, _single_edits(word)
    listed = [each for each in edits if each in vocabulary.written]
    near_stems = (edit for stem in stems(word) if len(stem) > SHORTEST for edit in _single_edits(stem))
    inflected = (lemma for stem in near_stems if stem in vocabulary.by_stem for lemma in vocabulary.by_stem[stem])
    other_forms = [] if listed else [each for each in inflected if each in vocabulary.written]
    present = index.present(edits)
    doubled = [each for at in range(len(word)) if (each := word[: at + 1] + word[at:]) in present]
    in_names = [each for each in edits if each in present]
    return list(dict.fromkeys([*doubled, *listed, *in_names, *other_forms]))[:MOST_CHOICES]


def _single_edits(word: str) -> list[str]:
    """Swaps, insertions, deletions and replacements: the likeliest first."""
    letters = _CYRILLIC if is_cyrillic(word) else ascii_lowercase
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    edits = [start + end[1] + end[0] + end[2:] for start, end in cuts if len(end) > 1]
    edits += [start + letter + end for start, end in cuts for letter in letters]
    if len(word) > SHORTEST:
        edits += [start + end[1:] for start, end in cuts if end]
        edits += [start + letter + end[1:] for start, end in cuts if end for letter in letters]
    return edits
