"""What is known about a file before it is read: from the user, and from a model or a memory."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from fanin._util.errors import FaninError
from fanin.data.spelling import Spellings


@dataclass(frozen=True)
class Dialect:
    """What the user has settled. With None the file must show it."""

    header: bool | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise FaninError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")


@dataclass(frozen=True)
class Schema:
    """The columns that a model or a memory reads."""

    names: Sequence[str]
    # The words that each is known to hold, or None for numbers.
    values: Sequence[Sequence[str] | None]
    # Whether the names are the user's own.
    named: bool
    # The columns of the first file, without its label.
    columns: int
    # For each number of columns that a file without names may have, where these stand.
    positions: Mapping[int, Sequence[int]]
    # The cells of the units row that the training file had.
    units: Collection[str] = ()

    def places(self, names: Sequence[str], has_header: bool) -> list[int | None]:
        """Each column's place among `names`. It goes by position only if one side has no names."""
        found: list[int | None] = [None] * len(self.names)
        if has_header:
            found = list(map(Spellings(names).find, self.names))
            if self.named or None not in found:
                return found
            # Nothing says that a column too many is the label.
            return list(self.positions[self.columns]) if len(names) == self.columns else found
        return list(self.positions.get(len(names), found))


@dataclass(frozen=True)
class Hints:
    dialect: Dialect
    schema: Schema | None = None
    # Columns whose cells stay as written, such as "007". A row that names one is the header.
    as_written: Collection[str] = ()
    # Records are text throughout, and have no units row.
    records: bool = False
    # Whether a row of empty cells is a row, and not just spacing.
    keep_empty_rows: bool = False

    def text_columns(self, names: Sequence[str], has_header: bool) -> set[int]:
        """The columns that must not be parsed as numbers."""
        if self.records:
            return set(range(len(names)))
        found = list(map(Spellings(names).find, self.as_written))
        if self.schema:
            places = self.schema.places(names, has_header)
            found += [p for p, known in zip(places, self.schema.values, strict=True) if known]
        elif not has_header:
            found.append(len(names) - 1)
        return {index for index in found if index is not None}
