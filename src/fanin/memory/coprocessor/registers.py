"""The register map. The Verilog, the C header and the manual's table all come from it."""

from dataclasses import dataclass

# The values of STATUS.RESULT, in order. But for the first, they are the decoders' statuses.
RESULTS = ("none", "settled", "not_found", "gave_up")


@dataclass(frozen=True)
class RegisterField:
    name: str
    low: int
    meaning: str
    width: int = 1

    @property
    def mask(self) -> int:
        return (1 << self.width) - 1 << self.low

    @property
    def bits(self) -> str:
        return f"{self.low + self.width - 1}:{self.low}" if self.width > 1 else str(self.low)


@dataclass(frozen=True)
class Register:
    name: str
    offset: int
    access: str
    meaning: str
    fields: tuple[RegisterField, ...] = ()


_CONTROL = (
    RegisterField("START", 0, "Recall, from the symbols written"),
    RegisterField("RESUME", 1, "Go on after a pause"),
    RegisterField("STEP", 2, "With START or RESUME: pause after one update"),
    RegisterField("CLEAR", 3, "Clear ERROR"),
)
_STATUS = (
    RegisterField("BUSY", 0, "The engine is running"),
    RegisterField("PAUSED", 1, "It made one step, and has more to make"),
    RegisterField("ERROR", 2, "An access was refused since the last CLEAR"),
    RegisterField("RESULT", 4, ", ".join(f"{code} {name}" for code, name in enumerate(RESULTS)), 2),
)
_SHAPE = (
    RegisterField("NEURONS", 0, "The number of neurons", 16),
    RegisterField("WINNER", 16, "1 for the winner engine, 0 for the threshold engine"),
)
ERASED = RegisterField("ERASED", 8, "The symbol is unknown: the group has no neuron on")
_SYMBOLS = (RegisterField("VALUE", 0, "The symbol", 8), ERASED)
REGISTERS = (
    Register("CONTROL", 0x000, "write", "Commands", _CONTROL),
    Register("STATUS", 0x004, "read", "The engine's state", _STATUS),
    Register("CLOCKS", 0x008, "read", "Clocks spent busy since START"),
    Register("SHAPE", 0x00C, "read", "What was built", _SHAPE),
    Register("SYMBOL_BITS", 0x010, "both", "The grouping: 3, 4 or 5 in the threshold engine"),
    Register("THRESHOLD", 0x014, "both", "ThOFF, 0 to 255. The winner engine ignores it"),
    Register("LOAD_ADDRESS", 0x018, "both", "The word of the image that is written next"),
    Register("LOAD_DATA", 0x01C, "write", "Writes that word, and adds 1 to LOAD_ADDRESS"),
    Register(
        "SYMBOLS", 0x200, "both", "Group g is at 4g from here: probe in, answer out", _SYMBOLS
    ),
)


def markdown_table() -> str:
    lines = ["| Offset | Name | Access or bits | Meaning |", "|---|---|---|---|"]
    for register in REGISTERS:
        name = f"`{register.name}`"
        lines.append(
            f"| 0x{register.offset:03X} | {name} | {register.access} | {register.meaning} |"
        )
        lines += [f"| | `.{f.name}` | {f.bits} | {f.meaning} |" for f in register.fields]
    return "\n".join(lines)
