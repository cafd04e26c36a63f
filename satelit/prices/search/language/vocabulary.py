"""Looking words up in the vocabulary: the shipped one, and the operator's own file in the data folder."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.utils.asyncio import async_unsafe

from satelit.prices.search.language.alphabets import is_cyrillic
from satelit.prices.search.language.concepts import Concept, Concepts, Phrase
from satelit.prices.search.language.inflection import ADJECTIVE, ENGLISH, Pattern, pattern_of, stems
from satelit.prices.search.language.words import STOP_WORDS, WITH

SHIPPED = Path(__file__).with_name("vocabulary.txt")

logger = logging.getLogger(__name__)


class Entry(NamedTuple):
    """What the vocabulary knows of one word."""

    lemmas: frozenset[str]
    """The listed words of which it is a form, whether they are listed alone or in a phrase."""
    concepts: tuple[Concept, ...]
    names_a_thing: bool
    is_english: bool


_UNLISTED = Entry(frozenset(), (), False, False)


class Span(NamedTuple):
    """The words of a text that mean one thing together."""

    places: tuple[int, ...]
    concepts: tuple[Concept, ...]
    names_a_thing: bool
    is_english: bool


class Vocabulary:
    @async_unsafe
    def __init__(self, *paths: Path) -> None:
        read = Concepts(*paths)
        self.concepts, self.mistakes = read.all, read.mistakes
        self.written: dict[str, str] = {}
        """The words that are listed alone, with their diacritics."""
        # Most of these hold one value, for which a set would take four times the memory.
        self.by_stem: dict[str, tuple[str, ...]] = {}
        self._patterns: dict[str, tuple[Pattern, ...]] = {}
        self._by_word: dict[str, list[Concept]] = defaultdict(list)
        self._phrases: dict[str, list[tuple[Phrase, Concept]]] = defaultdict(list)
        for concept in self.concepts:
            for phrase in concept.phrases:
                self._add(phrase, concept)
        self.entry = lru_cache(maxsize=20_000)(self._entry)

    def _add(self, phrase: Phrase, concept: Concept) -> None:
        for word in phrase.words:
            pattern = pattern_of(word, english=phrase.language == "en")
            stem = pattern.stem(word)
            self._patterns[word] = tuple({pattern, *self._patterns.get(word, ())})
            self.by_stem[stem] = tuple(sorted({word, *self.by_stem.get(stem, ())}))
            if len(phrase.words) > 1:
                self._phrases[word].append((phrase, concept))
            elif concept not in self._by_word[word]:
                self._by_word[word].append(concept)
                self.written.setdefault(word, phrase.written)

    def forms(self, lemma: str) -> frozenset[str]:
        """A form that is listed with another meaning is left out: "mare" is not a form of "măr"."""
        forms = {lemma}.union(*(pattern.forms(lemma) for pattern in self._patterns.get(lemma) or [pattern_of(lemma)]))
        meanings = set(self._by_word.get(lemma, ()))
        forms -= {each for each in self._by_word.keys() & forms if not meanings.issubset(self._by_word[each])}
        return frozenset(forms)

    def _entry(self, word: str) -> Entry:
        lemmas = [each for stem in stems(word) for each in self.by_stem.get(stem, ()) if word in self.forms(each)]
        if not lemmas:
            return _UNLISTED
        single_words = [word] if word in self._by_word else [each for each in lemmas if each in self._by_word]
        concepts = tuple(dict.fromkeys(concept for each in single_words for concept in self._by_word[each]))
        nouns = [each for each in single_words if not (ADJECTIVE in self._patterns[each] and each.endswith("и"))]
        return Entry(
            frozenset(lemmas),
            concepts,
            names_a_thing=any(concept.is_thing for each in nouns for concept in self._by_word[each]),
            is_english=any(ENGLISH in self._patterns[each] for each in single_words),
        )

    def spans(self, words: Sequence[str]) -> list[Span]:
        """The spans of all words but the stop words, in order. The longest phrases are taken first."""
        entries = {place: self.entry(word) for place, word in enumerate(words) if word not in STOP_WORDS}
        phrases: dict[tuple[int, ...], dict[Concept, Phrase]] = defaultdict(dict)
        if len(entries) > 1:
            present = frozenset().union(*(entry.lemmas for entry in entries.values()))
            for lemma in sorted(present):
                for phrase, concept in self._phrases.get(lemma, ()):
                    fits = phrase.words[0] == lemma and present.issuperset(phrase.words)
                    if fits and (places := _places(phrase, words, entries)):
                        phrases[places][concept] = phrase
        spans = []
        for places in sorted(phrases, key=lambda places: (-len(places), places)):
            if all(place in entries for place in places):
                meant = phrases[places]
                english = any(phrase.language == "en" for phrase in meant.values())
                spans.append(Span(places, tuple(meant), any(each.is_thing for each in meant), english))
                entries = {place: entry for place, entry in entries.items() if place not in places}
        spans += [Span((place,), *entry[1:]) for place, entry in entries.items()]
        return sorted(spans, key=lambda span: span.places)

    def lookalikes(self, concept: Concept) -> Iterator[Phrase]:
        """The phrases that hold a name of the concept and mean something else: "lapte de corp" for milk."""
        own = {phrase.words for each in concept.with_kinds for phrase in each.phrases}
        for words in {phrase.words for phrase in concept.phrases}:
            for phrase, other in self._phrases.get(words[0], ()):
                if other.is_thing and phrase.words not in own and set(words) < set(phrase.words):
                    yield phrase


def _places(phrase: Phrase, words: Sequence[str], entries: dict[int, Entry]) -> tuple[int, ...] | None:
    """Where the phrase's words are, in any order if Cyrillic. A brand or a quality may stand between, but no thing."""
    places: list[int] = []
    for lemma in phrase.words:
        after = places[-1] if places and not is_cyrillic(lemma) else -1
        fitting = (at for at, entry in entries.items() if at > after and at not in places and lemma in entry.lemmas)
        if (place := next(fitting, None)) is None:
            return None
        places.append(place)
    between = set(range(min(places), max(places))) - set(places)
    if any(words[at] in WITH or (at in entries and entries[at].names_a_thing) for at in between):
        return None
    return tuple(sorted(places))


@cache
def shipped() -> Vocabulary:
    return Vocabulary(SHIPPED)


@cache
def own_file(folder: Path) -> Path:
    return folder / "vocabulary.txt"


def current() -> Vocabulary:
    """The shipped vocabulary, plus the operator's file as it is now."""
    path = own_file(settings.DATA_DIR)
    try:
        status = path.stat()
    except FileNotFoundError:
        return shipped()
    return _extended(path, status.st_ctime_ns, status.st_size)


@lru_cache(maxsize=1)
def _extended(path: Path, changed: int, size: int) -> Vocabulary:
    vocabulary = Vocabulary(SHIPPED, path)
    for mistake in vocabulary.mistakes:
        logger.error("%s", mistake)
    return vocabulary
