"""Model to C99: constant tables, and one short loop for each kind of node."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, starmap
from typing import TypeVar

from fanin.circuit.graph import AtLeast, Bit, Circuit, Node, OneOf, Sum, Table, Word
from fanin.circuit.model import Classes, Model
from fanin.codegen.c.words import WordProgram
from fanin.codegen.text import render
from fanin.data.fields import width_for, word_range

# C99 promises no longer string literal, and -pedantic says so.
_LONGEST_LITERAL = 4095
_LONGEST_QUOTE = 60

Kind = TypeVar("Kind")


@dataclass(frozen=True)
class Constants:
    """A constant array, of the narrowest type that holds its values."""

    name: str
    values: Sequence[int]

    @property
    def type(self) -> str:
        return _integer_type(self.values)


def write_c(model: Model, name: str = "fanin") -> str:
    """One file that is also its own header. `name`, a C identifier, prefixes all it declares."""
    circuit = model.circuit
    ranges = [word_range(word.width, word.signed) for word in circuit.inputs]
    word_type = _integer_type(end for ends in ranges for end in ends)
    # Bit 0 stays off, for the spare pins of small tables.
    order = sorted((kind, i) for i, node in enumerate(circuit.nodes) if (kind := _turn(node)))
    place = {index: rank for rank, (_, index) in enumerate(order, 1)}
    tables = _nodes(circuit, Table)
    # Either every sum counts votes in one loop, or all go through the arithmetic on words.
    program = (
        WordProgram(circuit, place) if any(isinstance(n, Word) for n in circuit.nodes) else None
    )
    votes = [total for i in circuit.sums if isinstance(total := circuit.nodes[i], Sum)]
    # A weight can be larger than any total, when the bias is negative.
    sum_type = _integer_type([*circuit.sum_range, *(w for total in votes for w in total.weights)])
    pins = max([1, *(len(table.sources) for table in tables)])
    table_bytes = _bytes_for(1 << pins)
    arrays = [
        *_test_arrays(circuit),
        *_table_arrays(tables, place, pins, table_bytes),
        *(starmap(Constants, program.arrays.items()) if program else _sum_arrays(votes, place)),
    ]
    tested = any(isinstance(node, Bit | AtLeast | OneOf) for node in circuit.nodes)
    # Words that fill their type, as pixels do, cannot be out of range.
    narrow = any(_type_name(word.width, word.signed) != word_type for word in circuit.inputs)
    if narrow and (tested or program):
        lows, highs = zip(*ranges, strict=True)
        arrays += [Constants("least", lows), Constants("greatest", highs)]
    output = model.output
    return render(
        "model.c.j2",
        __package__,
        name=name,
        NAME=name.upper(),
        label=_quoted(model.label),
        description=list(_describe_words(model)),
        words=len(circuit.inputs),
        sums=len(circuit.sums),
        classes=[_string(str(c)) for c in output.names] if isinstance(output, Classes) else None,
        frac_bits=None if isinstance(output, Classes) else output.frac_bits,
        word_type=word_type,
        sum_type=sum_type,
        class_type=_integer_type([len(circuit.sums) - 1]),
        # C has no empty arrays, so the template leaves out the code for those that are absent.
        arrays={array.name: array for array in arrays if array.values},
        tested=tested,
        program=program,
        tables=len(tables),
        pins=pins,
        table_bytes=table_bytes,
        state_bytes=_bytes_for(len(place) + 1),
    )


def _turn(node: Node) -> int | None:
    """Which of the template's loops works out this node's bit, if it has one."""
    return {Bit: 1, AtLeast: 2, OneOf: 3, Table: 4}.get(type(node))


def _nodes(circuit: Circuit, kind: type[Kind]) -> list[Kind]:
    return [node for node in circuit.nodes if isinstance(node, kind)]


def _test_arrays(circuit: Circuit) -> Iterator[Constants]:
    bits, thresholds, sets = _nodes(circuit, Bit), _nodes(circuit, AtLeast), _nodes(circuit, OneOf)
    yield Constants("bit_word", [test.source for test in bits])
    yield Constants("bit_index", [test.index for test in bits])
    yield Constants("threshold_word", [test.source for test in thresholds])
    yield Constants("threshold", [test.constant for test in thresholds])
    masks = [
        sum(1 << value for value in set(test.values)).to_bytes(
            _bytes_for(1 << circuit.inputs[test.source].width), "little"
        )
        for test in sets
    ]
    yield Constants("set_word", [test.source for test in sets])
    yield Constants("set_start", [0, *accumulate(map(len, masks))][:-1])
    yield Constants("set_members", b"".join(masks))


def _table_arrays(
    tables: Sequence[Table], place: Mapping[int, int], pins: int, size: int
) -> Iterator[Constants]:
    wiring = []
    for table in tables:
        wiring += [place[source] for source in table.sources] + [0] * (pins - len(table.sources))
    yield Constants("table_pins", wiring)
    yield Constants("table_entries", b"".join(t.entries.to_bytes(size, "little") for t in tables))


def _sum_arrays(sums: Sequence[Sum], place: Mapping[int, int]) -> Iterator[Constants]:
    yield Constants("bias", [total.bias for total in sums])
    weights = [weight for total in sums for weight in total.weights]
    if weights:
        yield Constants("first_term", [0, *accumulate(len(total.sources) for total in sums)])
        yield Constants("term_bit", [place[source] for total in sums for source in total.sources])
    if set(weights) != {1}:
        yield Constants("term_weight", weights)


def _bytes_for(bits: int) -> int:
    return -(-bits // 8)


def _integer_type(values: Iterable[int]) -> str:
    ordered = sorted(set(values))
    low, high = ordered[0], ordered[-1]
    size = next(size for size in (8, 16, 32, 64) if size >= width_for(low, high))
    return _type_name(size, low < 0)


def _type_name(width: int, signed: bool) -> str:
    return f"{'int' if signed else 'uint'}{width}_t"


def _string(text: str) -> str:
    """A C expression for the UTF-8 bytes of `text`."""
    data = text.encode(errors="backslashreplace")
    if len(data) > _LONGEST_LITERAL:
        characters = [f"'\\{byte:03o}'" for byte in data + b"\0"]
        lines = (",".join(characters[at : at + 13]) for at in range(0, len(characters), 13))
        return "(const char[]){" + ",\n        ".join(lines) + "}"
    # Three octal digits never swallow the next character, as hex would. `?` could start a trigraph.
    parts = (chr(b) if 32 <= b < 127 and b not in b'"\\?' else f"\\{b:03o}" for b in data)
    return f'"{"".join(parts)}"'


def _quoted(name: str) -> str:
    return f'"{name[:_LONGEST_QUOTE]}"'


def _describe_words(model: Model) -> Iterator[str]:
    for index, field in enumerate(model.port.fields):
        word = field.format
        kind = f"{'signed' if word.signed else 'unsigned'}, width {word.width}"
        meaning = "a category" if field.categories else f"frac_bits {word.frac_bits}"
        yield f"[{index}] {_quoted(field.name)}: {kind}, {meaning}"
        for code, category in enumerate(field.categories or ()):
            yield f"      {code} = {_quoted(category)}"
    for index, flag in model.port.flags.items():
        yield f"[{flag}] 1 if {_quoted(model.port.fields[index].name)} is missing, else 0"
