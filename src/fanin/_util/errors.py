"""The one error that users are meant to see."""

from collections.abc import Iterable


class FaninError(ValueError):
    """Bad input or a failed outside tool. The message names the cause and the remedy."""


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items for a message."""
    quoted = [repr(str(item)[:60]) for item in items]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def missing_extra(need: str, extra: str) -> FaninError:
    return FaninError(
        f'{need} needs the {extra} extra. In the fanin checkout, run: pip install ".[{extra}]"'
    )
