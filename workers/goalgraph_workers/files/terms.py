"""The words of a text and of a query, as the search index takes them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

import Stemmer

_MAX_QUERY_WORDS = 64
_MAX_RELATIVES = 30
_MIN_ROOT_CHARS = {"german": 4, "russian": 3}
_FILLER = re.compile(
    "an?|the|and|or|of|in|on|at|to|for|from|by|with|as|is|are|was|were|be|been|do|does|did|has|have|had|it|its|s"
    "|this|that|these|those|what|which|who|whom|whose|when|where|why|how|both|there|their|than"
)
_CAMEL_CASE = re.compile(r"\b[A-Za-z]*?[a-z]{2}[A-Z][a-z][A-Za-z]*")
_HYPHENATED = re.compile(r"\b(\w+)-\n(\w+)")
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]")
_SPELLINGS = str.maketrans({"ß": "ss", "\xad": "", "\u0451": "\u0435"})
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


def spaced(text: str) -> str:
    """camelCase and hyphenated words count whole and as their parts. In Asian scripts each character is a word."""
    if not text.isascii():
        text = _UNSPACED.sub(r" \g<0> ", unicodedata.normalize("NFKC", text).translate(_SPELLINGS))
    if "-\n" in text:
        text = _HYPHENATED.sub(r"\1 \2 \1\2", text)
    return _CAMEL_CASE.sub(lambda match: match[0] + re.sub("^|(?=[A-Z][a-z])", " ", match[0]), text)


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\s!-/:-@\[-`{-~\0]+", spaced(text).lower())[:_MAX_QUERY_WORDS]


def telling_words(text: str) -> list[str]:
    return [word for word in words_of(text) if not _FILLER.fullmatch(word)]


def exact_expression(query: str) -> str:
    """Match any word that carries meaning, and neighbours again as a phrase. Nothing in a query is syntax."""
    words = words_of(query)
    telling = telling_words(query) or words
    pairs = [f"{first} {second}" for first, second in pairwise(words) if first in telling and second in telling]
    return _any_of([*telling, *pairs])


def related_expression(query: str, vocabulary: str) -> str:
    """Match other forms and compounds of the query's words. The vocabulary has each term between line feeds."""
    return _any_of(
        term
        for word in telling_words(query)
        if word.isalpha() and len(word) > 3
        for term in islice(_relatives(word, vocabulary), _MAX_RELATIVES)
    )


def _relatives(word: str, vocabulary: str) -> Iterator[str]:
    yield from sorted({word.translate(_UMLAUTS), re.sub("(?<=[aou])e", "", word)} - {word})
    language = "russian" if "\u0430" <= word[0] <= "\u044f" else "german"
    root = Stemmer.Stemmer(language).stemWord(word)
    if len(word) >= 10:  # The word may be a compound itself.
        parts = (part for at in range(3, len(root) - 3) for part in (root[:at], root[at:]))
        yield from (part for part in parts if len(part) > 4 and f"\n{part}\n" in vocabulary)
    if len(root) < _MIN_ROOT_CHARS[language]:
        return
    for match in re.finditer(re.escape(root), vocabulary):
        start = vocabulary.rfind("\n", 0, match.start()) + 1
        end = vocabulary.find("\n", match.end())
        begins_term = start == match.start()
        ends_compound = end == match.end() and match.start() - start > 2
        # A short root stands inside many words by chance, so it must begin or end one.
        if (len(root) > 4 or begins_term or ends_compound) and vocabulary[start:end] != word:
            yield vocabulary[start:end]


def _any_of(terms: Iterable[str]) -> str:
    return " OR ".join(f'"{term}"' for term in dict.fromkeys(terms)) or '""'
