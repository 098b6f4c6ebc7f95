"""Matching a word in a later file or an option to the words that a model knows."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence


def _fold(word: str) -> str:
    return unicodedata.normalize("NFC", word.strip()).casefold()


class Spellings:
    """An exact match wins. Letter case is folded only where that leaves a single match."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = words
        self._exact = {word: index for index, word in enumerate(words)}
        self._folded: dict[str, list[int]] = defaultdict(list)
        for index, word in enumerate(words):
            self._folded[_fold(word)].append(index)

    def find(self, word: str) -> int | None:
        if word in self._exact:
            return self._exact[word]
        matches = self._folded.get(_fold(word), [])
        return matches[0] if len(matches) == 1 else None

    def lookalikes(self) -> list[str]:
        """The words that differ from another only in letter case."""
        return [self._words[i] for group in self._folded.values() if len(group) > 1 for i in group]
