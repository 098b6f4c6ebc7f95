"""Dilution coding: each symbol of a word turns on one neuron of its group, and all are linked."""

from functools import cache, cached_property
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
from msgspec import Struct

from fanin._util import limits
from fanin._util.archive import FileKind, Members, unpack
from fanin._util.arrays import Array, kernel
from fanin._util.errors import FaninError, listing
from fanin._util.files import write_files
from fanin._util.workers import start_workers
from fanin.memory import answers, iterative
from fanin.memory.answers import Recall, as_mask, as_rows
from fanin.memory.check import HASHES, CheckFilter, nearest_cliques
from fanin.memory.coding import Coding
from fanin.memory.risk import MOST_RISK, risk_without_filter

DECODERS = ("exact", "winner", "threshold")
# The dilution projection rule links neurons where groups * (X+ X) is over this.
_PROJECTION_LINK = 0.3
_MOST_PROJECTED, _MOST_FILTER_BITS = 4096, 2**30
_PROBES_AT_A_TIME = 256


class DilutedMemory:
    """Words of `groups` symbols, each of `bits` bits. It holds no list of them.

    rule : "hebb" links the neurons of each word. "projection" stores all words at once, and may
        lose some.
    filter : whether to keep the check filter, or its size in bits. By default it is half as large
        as the matrix, rounded up to a power of two.
    """

    def __init__(
        self, groups: int, bits: int, *, rule: str = "hebb", filter: bool | int = True
    ) -> None:
        if (
            not all(isinstance(n, Integral) for n in (groups, bits, filter))
            or groups < 2
            or bits < 1
        ):
            raise FaninError(
                f"Give 2 or more groups, 1 or more bits and a whole filter size, not {groups!r}, "
                f"{bits!r} and {filter!r}."
            )
        limits.check("Groups", groups, limits.GROUPS, "Use wider symbols, or shorter words.")
        limits.check("Bits in a symbol", bits, limits.SYMBOL_BITS, "Use more groups.")
        limits.check("Neurons", int(groups) << bits, limits.NEURONS, "Use fewer bits in a symbol.")
        limits.check("The filter's bits", filter, _MOST_FILTER_BITS, "Give fewer.")
        if rule not in ("hebb", "projection"):
            raise FaninError(f"rule must be 'hebb' or 'projection', not {rule!r}.")
        self.groups, self.bits, self.rule = int(groups), int(bits), rule
        self.neurons = self.groups << self.bits
        # Words stored, counting repeats.
        self.count = 0
        # How records or hex words become symbols, in a memory that the command made.
        self.coding: Coding | None = None
        self._links = np.zeros((self.neurons, self.groups * _span(self.bits)), np.uint64)
        size = self.neurons**2 // 2 if filter is True else int(filter)
        cells = 1 << max((size - 1).bit_length() - 3, 3)
        self.check = CheckFilter(np.zeros(cells, np.uint8)) if filter else None

    def store(self, words: Any) -> Self:
        """Add (n, groups) symbols."""
        symbols = self._symbols(as_rows(words, self.groups, "words"), "words")
        if self.rule == "hebb":
            _link(self._links, symbols)
        else:
            self._project(symbols)
        if self.check:
            self.check.add(symbols)
        self.count += len(symbols)
        self.__dict__.pop("_fills", None)
        return self

    def recall(
        self,
        probes: Any,
        known: Any = None,
        *,
        decoder: str | None = None,
        threshold: int | None = None,
        max_distance: int | None = None,
        by_symbols: bool = False,
        max_nodes: int = 3_000_000,
        max_risk: float = MOST_RISK,
        n_jobs: int | None = None,
    ) -> Recall:
        """The stored word for each of (n, groups) probes. `known` is False at erased symbols.

        decoder : "exact" (the default, but for the projection rule), "winner" or "threshold".
        threshold : ThOFF, for that decoder. By default it is just under half of the groups.
        max_distance : how far exact search looks. By default any distance for a whole probe, and
            0 for one with erased symbols.
        by_symbols : whether distance counts symbols that differ, instead of bits.
        max_nodes : the steps after which exact search gives up on a probe.
        max_risk : the chance of a false match beyond which one is `uncertain`, not `unique`.
        """
        rows = as_rows(probes, self.groups, "probes")
        mask = as_mask(known, rows)
        given = self._symbols(rows if known is None else np.where(mask, rows, 0), "probes")
        decoder = decoder or ("exact" if self.rule == "hebb" else "threshold")
        if decoder not in DECODERS:
            raise FaninError(f"decoder must be one of {listing(DECODERS)}, not {decoder!r}.")
        for name, value in {"threshold": threshold, "max_distance": max_distance}.items():
            if value is not None and not (isinstance(value, Integral) and value >= 0):
                raise FaninError(f"{name} must be a whole number from 0 up, not {value!r}.")
        words = given.copy()
        if decoder == "exact":
            codes, distance = self._search(
                given, mask, words, max_distance, by_symbols, max_nodes, max_risk, n_jobs
            )
        else:
            codes = self._iterate(words, mask, decoder, threshold)
            differences = np.bitwise_count(words ^ given) * mask
            distance = (differences > 0 if by_symbols else differences).sum(axis=1, dtype=np.int64)
        if known is not None and rows.dtype.kind in "iu" and (lost := distance < 0).any():
            words[lost] = rows[lost]
        return Recall.of(words, codes, distance)

    def merge(self, other: DilutedMemory) -> Self:
        """Add the words of a memory of the same shape."""
        shapes = [(m.groups, m.bits, m.check and m.check.size, m.coding) for m in (self, other)]
        if shapes[0] != shapes[1] or {self.rule, other.rule} != {"hebb"}:
            raise FaninError(
                "Only Hebb memories of the same groups, bits, filter size and coding can be merged."
            )
        self._links |= other._links
        if self.check and other.check:
            self.check.cells[:] |= other.check.cells
        self.count += other.count
        self.__dict__.pop("_fills", None)
        return self

    @property
    def fill(self) -> float:
        """The share of possible links that are set."""
        return self._fills[0]

    @property
    def false_pass_rate(self) -> float:
        """The chance that the filter passes a word that was never stored."""
        return self._fills[1] ** HASHES

    def matrix(self) -> Array:
        """(neurons, neurons) Booleans. Symbol v of group g is neuron g * 2**bits + v."""
        by_group = self._links.view(np.uint8).reshape(self.neurons, self.groups, -1)
        bits = np.unpackbits(by_group, axis=2, count=1 << self.bits, bitorder="little")
        return bits.reshape(self.neurons, -1).view(bool)

    def to_bytes(self) -> bytes:
        header = _Header(self.groups, self.bits, self.rule, self.count, self.coding)
        cells = self.check.cells if self.check else np.zeros(0, np.uint8)
        members = {"links": self._links.view(np.uint8), "filter": cells}
        return MEMORY_FILE.pack(header, members)

    def save(self, path: str | Path) -> None:
        write_files({Path(path): self.to_bytes()})

    @cached_property
    def _fills(self) -> tuple[float, float]:
        possible = self.neurons * (self.neurons - (1 << self.bits))
        return float(
            np.bitwise_count(self._links).sum() / possible
        ), self.check.fill if self.check else 1.0

    def _symbols(self, rows: Array, name: str) -> Array:
        most = (1 << self.bits) - 1
        if rows.size and not (
            rows.min() >= 0
            and rows.max() <= most
            and (rows.dtype.kind != "f" or not (rows % 1).any())
        ):
            row, group = np.argwhere(~np.isin(rows, np.arange(most + 1)))[0]
            raise FaninError(
                f"{name}[{row}, {group}] is {rows[row, group]}. Symbols are whole numbers from "
                f"0 to {most}; mark erased ones with known=."
            )
        return np.require(rows, np.int64, ["C", "W"])

    def _project(self, symbols: Array) -> None:
        if self.count:
            raise FaninError("The projection rule takes all words at once. Make a new memory.")
        limits.check("Neurons for projection", self.neurons, _MOST_PROJECTED, "Use the Hebb rule.")
        neurons = symbols + (np.arange(self.groups) << self.bits)
        gram = np.zeros((self.neurons, self.neurons))
        np.add.at(gram, (neurons[:, :, None], neurons[:, None, :]), 1)
        values, vectors = np.linalg.eigh(gram)
        basis = vectors[:, values > 1e-9 * max(values[-1], 1)]
        linked = np.triu(self.groups * (basis @ basis.T) > _PROJECTION_LINK + 1e-9)
        linked = (linked | linked.T).reshape(self.neurons, self.groups, -1)
        linked[np.arange(self.neurons), np.arange(self.neurons) >> self.bits] = False
        self._links = _packed(linked).reshape(self.neurons, -1)

    def _iterate(self, words: Array, known: Array, decoder: str, threshold: int | None) -> Array:
        codes = np.empty(len(words), np.int64)
        if decoder == "threshold":
            level = (
                (self.groups - 1) // 2 if threshold is None else min(int(threshold), self.groups)
            )
            iterative.by_threshold(self._links, words, known, level, codes)
            return codes
        iterative.by_winner(self._links, words, known, codes)
        if self.check:
            codes[(codes == answers.SETTLED) & ~self.check.passes(words)] = answers.NOT_FOUND
        return codes

    def _search(
        self,
        probes: Array,
        known: Array,
        words: Array,
        max_distance: int | None,
        by_symbols: bool,
        max_nodes: int,
        max_risk: float,
        jobs: int | None,
    ) -> tuple[Array, Array]:
        given = np.einsum("ij->i", known, dtype=np.int64)
        furthest = given * (1 if by_symbols else self.bits)
        wanted = (
            (given == self.groups) * furthest if max_distance is None else min(max_distance, 10**6)
        )
        furthest, outcomes = np.minimum(furthest, wanted), np.empty((len(probes), 3), np.int64)
        fixed = (
            self._links,
            _balls(self.bits, by_symbols),
            self.check.cells if self.check else np.zeros(0, np.uint8),
        )

        def search(at: slice) -> None:
            nearest_cliques(
                *fixed, probes[at], known[at], furthest[at], int(max_nodes), words[at], outcomes[at]
            )

        with start_workers(jobs) as workers:
            workers.over_rows(search, len(probes), _PROBES_AT_A_TIME)
        matches, distance, tried = outcomes.T
        if self.check:
            risk = tried * self.false_pass_rate
        else:
            risk = risk_without_filter(
                self.fill, self.groups, self.bits, self.groups - given, distance, by_symbols
            )
        # By the number of matches, of which -1 is the last.
        codes = np.array([answers.NOT_FOUND, answers.UNIQUE, answers.AMBIGUOUS, answers.GAVE_UP])[
            matches
        ]
        # The projection rule may have lost the word that the probe came from.
        codes[(matches == 1) & (~(risk <= max_risk) | (self.rule != "hebb"))] = answers.UNCERTAIN
        words[matches < 0] = probes[matches < 0]
        return codes, np.where(matches > 0, distance, -1)


def _span(bits: int) -> int:
    """The 64-bit words that hold one bit for each neuron of a group."""
    return max(1, 1 << bits >> 6)


def _packed(sets: Array) -> Array:
    """Booleans along the last axis as bit sets of whole words."""
    packed = np.packbits(sets, axis=-1, bitorder="little")
    padding = [(0, 0)] * (sets.ndim - 1) + [(0, -packed.shape[-1] % 8)]
    return np.ascontiguousarray(np.pad(packed, padding)).view(np.uint64)


@cache
def _balls(bits: int, by_symbols: bool) -> Array:
    symbols = np.arange(1 << bits, dtype=np.uint16)
    apart = np.bitwise_count(symbols[:, None] ^ symbols)
    radii = (0, bits) if by_symbols else range(bits + 1)
    return np.stack([_packed(apart <= radius) for radius in radii], axis=1)


@kernel
def _link(links: Array, words: Array) -> None:
    groups = words.shape[1]
    symbols, span = len(links) // groups, links.shape[1] // groups
    for word in words:
        for group in range(groups):
            row = links[group * symbols + word[group]]
            for other in range(groups):
                if other != group:
                    row[other * span + (word[other] >> 6)] |= np.uint64(1) << np.uint64(
                        word[other] & 63
                    )


class _Header(Struct):
    groups: int
    bits: int
    rule: str
    count: int
    coding: Coding | None


def _build(header: _Header, members: Members) -> DilutedMemory:
    cells, links = members("filter"), members("links")
    memory = DilutedMemory(header.groups, header.bits, rule=header.rule, filter=8 * cells.size)
    memory.count, memory.coding = header.count, header.coding
    own_cells = memory.check.cells if memory.check else np.zeros(0, np.uint8)
    for own, stored in ((memory._links.view(np.uint8), links), (own_cells, cells)):
        if (own.shape, own.dtype) != (stored.shape, stored.dtype):
            raise ValueError("an array has the wrong shape")
        own[:] = stored
    if memory.coding and not memory.coding.fits(memory.groups, memory.bits):
        raise ValueError("its coding does not fit its shape")
    return memory


MEMORY_FILE = FileKind("fanin-memory", 1, _Header, _build)


def load_memory(path: str | Path) -> DilutedMemory:
    return unpack(Path(path), "memory", MEMORY_FILE)
