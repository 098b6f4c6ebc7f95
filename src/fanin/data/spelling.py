"""Matching a word in a later file or an option to the words that a model knows."""

import unicodedata
from collections import Counter, defaultdict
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
        """The words that differ from another only in case, width or a final full stop."""
        keys = [unicodedata.normalize("NFKC", word).casefold().rstrip(".") for word in self._words]
        counts = Counter(keys)
        return [word for word, key in zip(self._words, keys, strict=True) if counts[key] > 1]
