"""Columns' names as Verilog identifiers."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from itertools import chain, count

from fanin.codegen.verilog.reserved_words import RESERVED_WORDS
from fanin.data.fields import Field

MISSING_SUFFIX = "_missing"
_LONGEST = 48


def port_names(fields: Sequence[Field], in_use: Collection[str]) -> list[str]:
    """A name for each field that differs from `in_use`, from the others and from their flags.

    Names are in lower case and never hold two underscores in a row, so they cannot clash with
    parameters in capitals or with signals called `name__suffix`.
    """
    reserved = RESERVED_WORDS.union(in_use)
    names = [_identifier(field.name, index, reserved) for index, field in enumerate(fields)]

    def precedence(index: int) -> tuple[bool, bool]:
        """A name that needed no change keeps it, unless that is the name of another's flag."""
        return names[index] != fields[index].name, not fields[index].may_be_missing

    taken = set(reserved)
    # Shared by equal names, so that thousands of them do not each count up from 2.
    numbers = {name: count(2) for name in names}
    for index in sorted(range(len(fields)), key=precedence):
        wanted = names[index]
        suffixes = ["", MISSING_SUFFIX] if fields[index].may_be_missing else [""]
        for name in chain([wanted], (f"{wanted}_{number}" for number in numbers[wanted])):
            if taken.isdisjoint(claimed := [name + suffix for suffix in suffixes]):
                break
        names[index] = name
        taken.update(claimed)
    return names


def _identifier(column: str, index: int, reserved: Collection[str]) -> str:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", column)
    decomposed = unicodedata.normalize("NFKD", spaced).casefold()
    unaccented = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    name = "_".join(re.findall(r"[a-z0-9]+", unaccented))[:_LONGEST].rstrip("_") or str(index)
    return f"col_{name}" if name[0].isdigit() or name in reserved else name
