"""Storing and recalling the rows of a table."""

import math
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from fanin._util import limits
from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing
from fanin.data.dataset import Dataset, Text, as_text
from fanin.data.labels import match_words
from fanin.data.numbers import is_missing
from fanin.memory.coding import RecordField, Records
from fanin.memory.diluted import DilutedMemory
from fanin.memory.risk import MOST_RISK
from fanin.memory.shapes import roomy_bits, roomy_memory

# In place of a code.
_NEVER_STORED, _BLANK = -1, -2
_EXTRAS = ("status", "distance")
_USUAL_WRONG, _MOST_SEARCHES = 2, 50_000


def store_records(
    table: Dataset, memory: DilutedMemory | None, bits: int | None, room: int
) -> DilutedMemory:
    if not len(table):
        raise FaninError(f"{table.source} has no rows of data. Add rows below the header.")
    memory = memory or _memory_for(table, bits, max(room, len(table)))
    coding = memory.coding
    assert isinstance(coding, Records)
    columns, symbols = [], []
    for column, index in zip(coding.columns, _locate(coding, table, storing=True), strict=True):
        if index is None:
            raise FaninError(f"{table.source} has no column {column.name!r}. Add it.")
        text = as_text(table.column(index))
        if "" in text.values:
            problem = "the cell is empty, and only whole records can be stored. Fill it in."
            raise table.refuse(index, text.codes == text.values.index(""), problem)
        known = {value: code for code, value in enumerate(column.values)}
        codes = np.array([known.get(value, -1) for value in text.values])
        new = np.flatnonzero(codes < 0)
        codes[new] = len(column.values) + np.arange(len(new))
        column = replace(column, values=column.values + tuple(text.values[n] for n in new))
        remedy = "Store all the records in a new memory."
        limits.check(
            f"Values in column {column.name!r}",
            len(column.values),
            1 << column.groups * memory.bits,
            remedy,
        )
        columns.append(column)
        symbols.append(column.symbols(codes[text.codes], memory.bits))
    memory.coding = Records(tuple(columns), coding.named)
    return memory.store(np.hstack(symbols))


def recall_records(
    table: Dataset, memory: DilutedMemory, max_distance: int | None, **options: Any
) -> list[list[str]]:
    """A header, and a row for each probe. Distance counts the given fields that differ."""
    coding = memory.coding
    assert isinstance(coding, Records)
    blank = Text(np.zeros(len(table), int), ("",))
    cells = [blank if i is None else as_text(table.column(i)) for i in _locate(coding, table)]
    codes = np.column_stack(
        [_codes(text, column, table) for text, column in zip(cells, coding.columns, strict=True)]
    )
    allowed = np.where((codes == _BLANK).any(axis=1), 0, min(max(len(cells) // 4, 1), _USUAL_WRONG))
    if max_distance is not None:
        allowed[:] = min(max_distance, len(cells))
    answers, status = _nearest(memory, coding, codes, allowed, options)
    distance = ((answers != codes) & (codes != _BLANK)).sum(axis=1)
    sizes = [len(column.values) for column in coding.columns]
    stray = (answers >= sizes).any(axis=1) | (distance > allowed)
    status[stray & (status != "gave_up")] = "not_found"
    lost = (status == "not_found") | (status == "gave_up")
    shown = [
        np.where(
            lost,
            np.array(text.values, object)[text.codes],
            np.array(column.values, object)[own * ~lost],
        )
        for text, column, own in zip(cells, coding.columns, answers.T, strict=True)
    ]
    names = [column.name for column in coding.columns]
    extras = [name + "_" * (name in names) for name in _EXTRAS]
    return [
        names + extras,
        *np.column_stack([*shown, status, np.where(lost, "", distance.astype(str))]).tolist(),
    ]


def _nearest(
    memory: DilutedMemory, coding: Records, codes: Array, allowed: Array, options: dict[str, Any]
) -> tuple[Array, Array]:
    """The codes of the records that differ in the fewest fields, and their statuses.

    Fields span different numbers of symbols, so each choice of wrong ones is erased in turn.
    """
    columns, widths = coding.columns, [column.groups for column in coding.columns]
    probes = np.hstack(
        [c.symbols(own, memory.bits) for c, own in zip(columns, codes.T, strict=True)]
    )
    # A value that was never stored is surely wrong: it is erased, and uses up one of those allowed.
    spare = allowed - (codes == _NEVER_STORED).sum(axis=1)
    counts = range(spare.max(initial=0) + 1)
    searches = sum(math.comb(len(columns), count) for count in counts)
    limits.check("Choices of wrong fields", searches, _MOST_SEARCHES, "Give a smaller --distance.")
    options = options | {"max_distance": 0, "max_risk": MOST_RISK / searches}
    words, status = probes.copy(), np.full(len(codes), "not_found", object)
    for count in counts:
        unanswered = np.flatnonzero((status == "not_found") & (spare >= count))
        for wrong in map(list, combinations(range(len(columns)), count if len(unanswered) else 0)):
            rows = unanswered[(codes[unanswered][:, wrong] >= 0).all(axis=1)]
            known = codes[rows] >= 0
            known[:, wrong] = False
            found = memory.recall(probes[rows], np.repeat(known, widths, axis=1), **options)
            hit = found.status != "not_found"
            rows, new, old = rows[hit], found.status[hit], status[rows[hit]]
            words[rows] = found.words[hit]
            both = np.where((old == "gave_up") | (new == "gave_up"), "gave_up", "ambiguous")
            status[rows] = np.where(old == "not_found", new, both)
    parts = zip(columns, coding.split(words), strict=True)
    return np.column_stack([column.codes(own, memory.bits) for column, own in parts]), status


def _codes(text: Text, column: RecordField, table: Dataset) -> Array:
    codes = match_words(text.values, column.values, table.decimal_mark)
    codes[(codes < 0) & np.array(list(map(is_missing, text.values)), bool)] = _BLANK
    return np.asarray(codes[text.codes])


def _memory_for(table: Dataset, bits: int | None, room: int) -> DilutedMemory:
    """Each field has room for twice as many values as it has now, and more if `room` is more."""
    counts = [len(as_text(table.column(index)).values) for index in range(len(table.names))]
    # Only fields that are mostly different from row to row go on growing.
    needs = [
        (2 * (n * room // len(table) if 2 * n > len(table) else n) - 1).bit_length() for n in counts
    ]
    if bits is None:
        fitting = (
            b
            for b in range(min(roomy_bits(room), max(needs)), 1, -1)
            if sum(-(-n // b) for n in needs) << b <= limits.NEURONS
        )
        bits = next(fitting, 1)
    columns = tuple(
        RecordField(name, -(-need // bits), ())
        for name, need in zip(table.names, needs, strict=True)
    )
    memory = roomy_memory(sum(column.groups for column in columns), bits, room)
    memory.coding = Records(columns, table.has_header)
    return memory


def _locate(coding: Records, table: Dataset, storing: bool = False) -> list[int | None]:
    """For each field, its column in `table`, if it has one.

    Any other column is refused where it may be a misspelt field, or would be lost.
    """
    schema = coding.schema
    places = schema.places(table.names, table.has_header)
    # The answers of one recall may be the probes of the next.
    others = [
        name
        for index, name in enumerate(table.names)
        if index not in places and name.rstrip("_") not in _EXTRAS and name != "unnamed0"
    ]
    if (others and (storing or None in places)) or places.count(None) == len(places):
        raise FaninError(
            f"{table.source} has {listing(others or table.names, 4)}, but the memory's columns are "
            f"{listing(schema.names, 20)}. Give a header with only those names."
        )
    return places
