"""Reading numbers and missing values the ways people write them."""

import re
from collections.abc import Iterable

import numpy as np

from fanin._util.arrays import Array
from fanin.data.dataset import Dataset, Text

_MISSING = frozenset({"", "na", "n/a", "#n/a", "n.a.", "<na>", "nan", "null", "?", "\\n"})
# These can be real categories, so they mean "missing" only among numbers.
_MISSING_NUMBER = _MISSING | {"none", "nil", "missing", "-", "--", ".", "\u2013", "\u2014"}

_GAPS = " '\u00a0\u202f\u2019"
_CURRENCY = "$€£¥ \u00a0"


def _grammar(mark: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{grouping}{_GAPS}]\d{{3}})+)"
    number = rf"(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+)?"
    return re.compile(rf"[+-]?(?:{number}|inf|infinity)", re.IGNORECASE | re.ASCII)


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_PLAIN = re.compile(r"-?[0-9]+\.?[0-9]*")
_TO_PYTHON = {".": str.maketrans("", "", "," + _GAPS), ",": str.maketrans(",", ".", "." + _GAPS)}
# A number that may carry a unit or brackets, such as "12%", "3.5kg", "40-" or "(40)".
_UNIT = r"[-%)]|\s[^\W\d]{1,3}|\s?°[CF]?|[mkc]?m|[mk]?g|[mun]?s|[kMG]?Hz|mV|mA|dB"
_QUANTITY = re.compile(rf"[-+($€£¥<>~]*\d[\d.,' ]*(?:{_UNIT})")
_SYMBOL = (
    r"[pnuµμmcdhkMG]?(?:[mgsVAWNTFHJLl]|Hz|Pa|bar|[Oo]hm|Ω|rad|mol|dB\w?)|°[CF]?|deg\w*|[CK%]|rpm|ppm"
    r"|min|h|sec|(?i:volt|amp|ampere|watt|second|meter|metre|count|celsius|kelvin)s?"
)
_UNIT_CELL = re.compile(rf"[(\[].*[)\]]|(?:(?:{_SYMBOL})(?:\^?[23²³])?[/·* ]?){{1,3}}")
# 2.500, which is two and a half or 2,500.
_MAYBE_GROUPED = re.compile(r"[^\d.,]*[1-9]\d{0,2}\.\d{3}[^\d.,]*")


def is_unit(cell: str) -> bool:
    return bool(_UNIT_CELL.fullmatch(cell))


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_missing_number(cell: str) -> bool:
    return cell.lower() in _MISSING_NUMBER


def parse(cell: str, mark: str) -> float | None:
    """The value of `cell` with `mark` as the decimal mark, or None if it is no number."""
    if mark == "." and _PLAIN.fullmatch(cell):
        return float(cell)
    bare = cell.replace("\u2212", "-").strip(_CURRENCY)
    if bare.startswith("-"):
        bare = "-" + bare[1:].lstrip(_CURRENCY)
    return float(bare.translate(_TO_PYTHON[mark])) if _GRAMMARS[mark].fullmatch(bare) else None


def is_number(cell: str) -> bool:
    return parse(cell, ".") is not None or parse(cell, ",") is not None


def marks_shown(cells: Iterable[str]) -> set[str]:
    """The decimal marks that some cell proves: "1,5" proves a comma, and "1,500" nothing."""
    shown = set()
    for cell in cells:
        if "," in cell or cell.count(".") > ("." in shown):
            possible = [mark for mark in ".," if parse(cell, mark) is not None]
            if len(possible) == 1:
                shown.add(possible[0])
    return shown


def holds_numbers(column: Text) -> bool:
    """Whether most of the cells that are filled in are numbers, with or without a unit."""
    filled = [v for v in (column.values[c] for c in column.codes[:: 1 + len(column) // 2000]) if v]
    known = [v for v in filled or column.values if not is_missing_number(v)]
    numbers = sum(is_number(v) or bool(_QUANTITY.fullmatch(v)) for v in known)
    return 2 * numbers > len(known) or all(map(is_missing, column.values))


def numbers_in(data: Dataset, index: int, remedy: str = "Correct the cell.") -> Array:
    """A column as finite numbers, with NaN where one is missing."""
    column = data.column(index)
    values = _parse_column(data, index, column, remedy) if isinstance(column, Text) else column
    if values.dtype.kind == "f" and np.isinf(values).any():
        problem = "infinity has no hardware word. Put a finite number there, or leave it empty."
        raise data.refuse(index, np.isinf(values), problem)
    return values


def _parse_column(data: Dataset, index: int, column: Text, remedy: str) -> Array:
    shown = set(data.decimal_mark or marks_shown(column.values))
    mark = shown.pop() if len(shown) == 1 else None
    # Semicolons go with decimal commas. Elsewhere, who writes 2.500 would write 950.000 too.
    doubts_points = data.separator == ";" or (
        data.separator != "," and any(v.lstrip("-").isdigit() and v != "0" for v in column.values)
    )
    values = np.full(len(column.values), np.nan)
    for code, cell in enumerate(column.values):
        if is_missing_number(cell):
            continue
        value = parse(cell, mark or ".")
        if value is None:
            problem = f"{cell[:60]!r} is not a number like the rest of the column. {remedy}"
            raise data.refuse(index, column.codes == code, problem)
        if mark is None and ("," in cell or (doubts_points and _MAYBE_GROUPED.fullmatch(cell))):
            problem = (
                f"{cell!r} is ambiguous: its mark could part decimals or thousands. "
                "Give the decimal mark, as --decimal point or --decimal comma."
            )
            raise data.refuse(index, column.codes == code, problem)
        values[code] = value
    return values[column.codes]
