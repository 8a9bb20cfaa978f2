"""The answers of a column: which spellings mean the same, and in what order they stand."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from desktop_app.sheets.cells import Cells, number_text
from desktop_app.sheets.numbers import parse_number
from desktop_app.sheets.words import MINUS_SIGNS, OPPOSITES, SCALES, fold, is_missing

_BAND = re.compile(
    r"[\[(]?(?P<below><=?|≤|under|less than)?(?P<above>>=?|≥|over|more than)? ?(?P<from>\d+(?:[.,]\d+)?)"
    r"(?P<rest> ?(?:-|–|to|,) ?\d+(?:[.,]\d+)?| ?\+| (?:and|or) (?:over|older|more))?[\])]?(?: ?[^\W\d]+)?"
)
_GENOTYPE = re.compile(r"(?:([a-z])\1)+")


class Levels(NamedTuple):
    codes: np.ndarray  # for each row, -1 for a gap
    names: tuple[str, ...]
    ordered: bool
    respelled: np.ndarray  # the rows that spell their level in another way


def _word(text: str) -> str:
    return "-" if text in MINUS_SIGNS else fold(text).rstrip(".,;!") or text


def _number(text: str) -> str | None:
    """One spelling for 1, 01, 1.0 and 1,0."""
    typed = parse_number(text)
    return number_text(typed.value) if typed and not typed.side and not typed.unit else None


def _meaning(text: str) -> str:
    return _number(text) or _word(text)


def _opposites(words: set[str]) -> tuple[frozenset[str], frozenset[str]] | None:
    return next((pair for pair in OPPOSITES if words <= pair[0] | pair[1]), None)


def _minus_is_level(texts: Sequence[str]) -> bool:
    words = {fold(text) for text in texts}
    return any(re.fullmatch(r"\d?\++|±|\+/?-", word) for word in words)


def _spelling_key(texts: list[str]) -> Callable[[str], object]:
    """The function that gives spellings of one answer the same key."""
    words = {_word(text) for text in texts}
    if all(map(_number, texts)):
        return _number
    if pair := _opposites({_meaning(text) for text in texts}):
        return lambda text: _meaning(text) in pair[1]
    if all(map(_GENOTYPE.fullmatch, words)) or (len(words) == 1 and len(texts[0]) == 1):
        return str
    return _word


def _order(names: list[str]) -> tuple[list[str], bool]:
    """The levels sorted, and whether their order means something."""
    words = {name: _meaning(name) for name in names}
    if all(map(_number, names)):
        return sorted(names, key=lambda name: float(words[name])), False
    if pair := _opposites(set(words.values())):
        return sorted(names, key=lambda name: words[name] in pair[1]), False
    graded = {name: re.sub(r"^(stage|grade|class|nyha) ", "", word) for name, word in words.items()}
    for scale in SCALES:
        if all(word in scale for word in graded.values()):
            ranks = {name: scale[word] for name, word in graded.items()}
            return sorted(names, key=lambda name: (ranks[name], name)), len(set(ranks.values())) == len(names)
    bands = {name: band for name, word in graded.items() if (band := _BAND.fullmatch(word))}
    if len(bands) == len(names):
        starts = {
            n: (float(b["from"].replace(",", ".")), bool(b["above"]) - bool(b["below"]), n) for n, b in bands.items()
        }
        return sorted(names, key=starts.__getitem__), True
    return sorted(names, key=lambda name: (words[name], name)), False


def read_levels(cells: Cells) -> Levels:
    cells = cells.as_text()
    minus = _minus_is_level(cells.texts)
    present = [i for i, text in enumerate(cells.texts) if not is_missing(text) or (minus and text in MINUS_SIGNS)]
    key = _spelling_key([cells.texts[index] for index in present])
    spellings = defaultdict(list)
    for index in present:
        spellings[key(cells.texts[index])].append(index)
    named = {}
    respelled = np.zeros(len(cells.texts), dtype=bool)
    for group in spellings.values():
        usual = max(group, key=lambda index: (cells.counts[index], cells.texts[index]))
        respelled[[index for index in group if index != usual]] = key is not _number
        named[re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", cells.texts[usual])] = group
    names, ordered = _order(list(named))
    codes = np.full(len(cells.texts), -1, dtype=np.int32)
    for code, name in enumerate(names):
        codes[named[name]] = code
    return Levels(codes.take(cells.codes), tuple(names), ordered, respelled.take(cells.codes))


def find_levels(levels: Sequence[str], texts: Sequence[str]) -> list[int | None]:
    """Each text's place among known levels: -1 for a gap, and None for an unknown answer."""
    places: list[int | None] = [None] * len(texts)
    for key in (str, _word, _meaning):
        known = {key(level): place for place, level in enumerate(levels)}
        if len(known) == len(levels):
            places = [
                known.get(key(text)) if place is None else place for text, place in zip(texts, places, strict=True)
            ]
    places = [-1 if place is None and is_missing(text) else place for text, place in zip(texts, places, strict=True)]
    meanings = [_meaning(level) for level in levels]
    if not (pair := _opposites(set(meanings))):
        return places
    sides = {word: place for place, own in enumerate(meanings) for side in pair if own in side for word in side}
    words = [_meaning(text) for text in texts]
    if any(word not in sides and (word.isdecimal() or word == "m") for word in words) or (
        "f" in words and {"0", "1"} == set(meanings)
    ):
        return places  # beside 2, a 1 need not mean yes; and F may be a sex, not “false”
    signs = _minus_is_level(texts)
    return [
        sides.get(word, place) if place is None or (place == -1 and signs) else place
        for word, place in zip(words, places, strict=True)
    ]
