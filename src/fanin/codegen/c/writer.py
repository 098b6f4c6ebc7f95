"""Model to C99: constant arrays, and one short loop for each batch of nodes."""

from collections.abc import Iterator

from fanin.circuit.graph import hull
from fanin.circuit.model import Classes, Model, Outputs, Quantity
from fanin.circuit.program import Program
from fanin.codegen.c.loops import bytes_for, integer_type, loop_for
from fanin.codegen.text import render
from fanin.data.fields import word_range

# C99 promises no longer string literal, and -pedantic says so.
_LONGEST_LITERAL = 4095
_LONGEST_QUOTE = 60


def write_c(model: Model, name: str = "fanin") -> str:
    """One file that is also its own header. `name`, a C identifier, prefixes all it declares."""
    circuit, output = model.circuit, model.output
    answers = [each.node for each in circuit.outputs]
    due = [circuit.framing.due] if circuit.framing else []
    program = Program(circuit, [*circuit.sums, *answers, *due])
    place, inputs = program.places["words"], circuit.ranges[: circuit.given]
    loops = [loop_for(batch, circuit.ranges) for batch in program.batches]
    arrays = {f"{key}{i}": a for i, loop in enumerate(loops) for key, a in loop.arrays.items()}
    arrays["sum_places"] = [place[index] for index in circuit.sums]
    reads, word_type = {batch.reads for batch in program.batches}, integer_type(hull(inputs))
    # Words that fill their type, as pixels do, cannot be out of range.
    full = word_range(int(word_type.strip("uint_")), not word_type.startswith("u"))
    if "inputs" in reads and set(inputs) != {full}:
        arrays["least"], arrays["greatest"] = zip(*inputs, strict=True)
    return render(
        "model.c.j2",
        __package__,
        name=name,
        NAME=name.upper(),
        label=_quoted(model.label),
        description=list(_describe_words(model)),
        words=len(circuit.inputs),
        stream=model.stream,
        due=[place[index] for index in due],
        sums=len(circuit.sums),
        outputs=[(_quoted(each.name), place[each.node]) for each in circuit.outputs],
        classes=[_string(str(c)) for c in output.names] if isinstance(output, Classes) else None,
        frac_bits=output.frac_bits if isinstance(output, Quantity) else None,
        parts=list(_describe_outputs(model)) if isinstance(output, Outputs) else [],
        word_type=word_type,
        sum_type=integer_type(circuit.sum_range),
        answer_type=integer_type(hull(circuit.ranges[index] for index in answers)),
        value_type=integer_type(hull(circuit.ranges[index] for index in place)),
        # C has no empty arrays.
        arrays={key: (integer_type(a or [0]), a or [0]) for key, a in arrays.items()},
        loops=loops,
        reads=reads,
        writes={batch.writes for batch in program.batches},
        values=len(place),
        bit_bytes=bytes_for(len(program.places["bits"])),
    )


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


def _describe_outputs(model: Model) -> Iterator[tuple[str, int]]:
    """What each answer means, and its fractional bits."""
    for name, part in zip(model.labels, model.output.parts, strict=True):
        codes = ", ".join(f"{i} = {_quoted(str(c))}" for i, c in enumerate(part.task.classes[:40]))
        yield f"{_quoted(name)}: {codes or 'a number'}", getattr(part, "frac_bits", 0)
