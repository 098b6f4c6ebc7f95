"""The engines, and the shapes that each can take."""

from fanin._util.errors import listing

ENGINES = ("winner", "threshold")
MODULE_NEURONS = 128
MOST_MODULES = 8
# The symbol widths that give a module 16, 8 or 4 groups.
THRESHOLD_BITS = (3, 4, 5)
# As many as the window of SYMBOLS registers holds.
MOST_GROUPS = 128
MOST_BITS = 8
# This matrix is 16 Mbit, which only the largest FPGAs hold.
MOST_NEURONS = 4096


def why_not(engine: str, groups: int, bits: int) -> str | None:
    """Why `engine` cannot be built for that shape, with the remedy. None if it can."""
    if engine not in ENGINES:
        return f"The engine must be one of {listing(ENGINES)}, not {engine!r}."
    neurons, shape = groups << bits, f"{groups:,} groups of {1 << bits:,}"
    winner_fits = 2 <= groups <= MOST_GROUPS and 1 <= bits <= MOST_BITS and neurons <= MOST_NEURONS
    if engine == "winner":
        if winner_fits:
            return None
        return (
            f"The winner engine takes 2 to {MOST_GROUPS} groups of up to {1 << MOST_BITS} neurons, "
            f"and {MOST_NEURONS:,} neurons in all, not {shape}. "
            "Store the words in such a shape, or recall them in software."
        )
    modules, spare = divmod(neurons, MODULE_NEURONS)
    if bits in THRESHOLD_BITS and not spare and 1 <= modules <= MOST_MODULES:
        return None
    remedy = "Use --engine winner, or store" if winner_fits else "Store"
    return (
        f"The threshold engine takes groups of 8, 16 or 32 neurons that fill 1 to {MOST_MODULES} "
        f"modules of {MODULE_NEURONS}, not {shape}. {remedy} the words in such a shape."
    )
