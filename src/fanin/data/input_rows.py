"""The rows of a dataset as the words of a port."""

from collections.abc import Callable, Mapping

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import listing
from fanin._util.workers import ONE_THREAD, Workers
from fanin.data.dataset import Dataset, as_text
from fanin.data.numbers import is_missing, numbers_in
from fanin.data.port import Port
from fanin.data.quantise import Quantiser
from fanin.data.spelling import Spellings


class InputRows:
    """A missing value has the word 0 and its flag set. A number that does not fit saturates.

    The hardware has no word for an unseen category, or for a gap in a column that had none. Such
    a row is refused or, with `keep_going`, marked in `unanswerable`. `advice` ends the refusal.
    """

    def __init__(self, port: Port, data: Dataset, keep_going: bool = False, advice: str = ""):
        self.port, self._data, self._columns = port, data, port.locate(data)
        self._keep_going, self._advice = keep_going, advice
        self.unanswerable = np.zeros(len(data), bool)
        # For each part of the rows, the values of each word that did not fit.
        self._saturated: list[Array] = []
        plain = isinstance(data.cells, np.ndarray) and not (port.flags or port.has_categories)
        self._matrix = np.asarray(data.cells) if plain and not keep_going else None
        self._quantiser = Quantiser(port)
        # Without names, columns keep their order.
        in_order = not data.has_header or list(self._columns) == sorted(self._columns)
        same = in_order and len(self._columns) == len(data.names)
        self._chosen = np.s_[:] if same else list(self._columns)

    def __len__(self) -> int:
        return len(self._data)

    @property
    def saturated(self) -> dict[str, int]:
        """Column name to its values that did not fit, among the rows encoded so far."""
        counts = sum(self._saturated, np.zeros(1, int))
        return {self.port.fields[i].name: int(counts[i]) for i in np.flatnonzero(counts)}

    def words(self, workers: Workers = ONE_THREAD) -> Array:
        """(rows, words) of the port's dtype."""
        words = np.empty((len(self), len(self.port.formats)), self.port.dtype)
        words_at = self.in_parts()
        workers.over_rows(lambda rows: np.copyto(words[rows], words_at(rows)), len(self), 1024)
        return words

    def in_parts(self) -> Callable[[slice], Array]:
        """Like `words`, for some rows at a time. A matrix is then never copied whole."""
        matrix = self._matrix
        if matrix is None:
            return self._encode_columns(as_words=True).__getitem__

        def words_at(rows: slice) -> Array:
            self._saturated.append(counts := np.zeros(len(self.port.formats), np.int64))
            words, finite = self._quantiser.of_matrix(matrix, rows, self._chosen, counts)
            # The slow way finds the cell to blame.
            return words if finite else self._encode_columns(as_words=True)[rows]

        return words_at

    def values(self) -> Array:
        """Like `words`, but numbers stay as they are."""
        if self._matrix is not None:
            matrix = self._matrix[:, self._chosen]
            if matrix.dtype.kind != "f" or np.isfinite(matrix).all():
                return matrix
        return self._encode_columns(as_words=False)

    def _encode_columns(self, as_words: bool) -> Array:
        port = self.port
        words = np.zeros((len(port.formats), len(self)), port.dtype if as_words else float)
        self._saturated.append(counts := np.zeros(len(port.formats), np.int64))
        for index, column in enumerate(self._columns):
            categories, cells = port.fields[index].categories, self._data.column(column)
            if as_words and categories is None and isinstance(cells, np.ndarray):
                unfit, finite = self._quantiser.of_column(cells, index, words[index])
                if finite:
                    counts[index] = unfit
                    continue
            values, missing = self._read_column(column, categories)
            if as_words:
                counts[index] = self._quantiser.of_column(values, index, words[index])[0]
            else:
                words[index] = values
            if index in port.flags:
                words[port.flags[index]] = missing
            elif missing.any():
                problem = (
                    "the value is missing, but none was in training, so the hardware has no "
                    "flag for that. Fill it in, or train on rows that have such gaps."
                )
                self._reject(column, missing, problem)
        return words.T

    def _read_column(self, column: int, categories: tuple[str, ...] | None) -> tuple[Array, Array]:
        """Numbers or category indices, and where they are missing."""
        if categories is None:
            values = numbers_in(self._data, column)
            missing = np.isnan(values)
            return np.where(missing, 0, values) if missing.any() else values, missing
        text, spellings = as_text(self._data.column(column)), Spellings(categories)
        found = list(map(spellings.find, text.values))
        indices = np.array([-1 if index is None else index for index in found], int)
        unseen = (indices < 0) & ~np.array(list(map(is_missing, text.values)), bool)
        if (rows := unseen[text.codes]).any():
            problem = (
                f"the category {text.values[text.codes[rows.argmax()]][:60]!r} was not in the "
                f"training data. Use one of {listing(categories)}, or train again with it."
            )
            self._reject(column, rows, problem)
        return np.maximum(indices, 0)[text.codes], indices[text.codes] < 0

    def _reject(self, column: int, rows: Array, problem: str) -> None:
        if not self._keep_going:
            raise self._data.refuse(column, rows, f"{problem} {self._advice}".strip())
        self.unanswerable |= rows


def describe_saturation(counts: Mapping[str, int]) -> str:
    total, worst = sum(counts.values()), sorted(counts, key=lambda name: -counts[name])
    values = "1 value does" if total == 1 else f"{total:,} values do"
    return (
        f"{values} not fit the words of {listing(worst, 4)}, and saturated. Wired straight to "
        "in_data they would wrap: use the module with named ports, or train with a wider format."
    )
