"""A design folder on disk."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin._util.folder import OutputFolder
from fanin.circuit.graph import Circuit
from fanin.codegen.verilog.testbench import from_hex
from fanin.targets.families import Family, family_named

REAL_ROWS_FILE = "sim/real_rows.hex"


def has_facts(report: dict[str, Any], kinds: Mapping[str, type]) -> bool:
    """Whether a report has values of these types, a family, and a top module safe to name."""
    kinds = {**kinds, "top": str, "family": str}
    typed = all(type(report.get(key)) is kind for key, kind in kinds.items())
    return typed and report["top"].isascii() and report["top"].isidentifier()


class DesignFolder(OutputFolder):
    mark = "model.npz"

    def check_replaceable(self) -> None:
        super().check_replaceable()
        # Anything in rtl/*.v would become part of the new design.
        self.check_ours([f"rtl/{path.name}" for path in self.path.glob("rtl/*.v")])

    def report(self) -> dict[str, Any]:
        path = self.path / "report.json"
        if not path.is_file():
            raise FaninError(f"{self.path} has no report.json. Give a folder from fanin build.")
        with suppress(ValueError):
            report = json.loads(path.read_bytes())
            if isinstance(report, dict) and self._is_sound(report):
                return report
        raise FaninError(f"{path} is damaged. Restore it, or build the design again.")

    def _is_sound(self, report: dict[str, Any]) -> bool:
        kinds = {"latency": int, "sums_stage": int, "luts": int}
        return has_facts(report, kinds) and 0 <= report["sums_stage"] <= report["latency"] < 10_000

    def family(self) -> Family:
        return family_named(self.report()["family"])

    def real_rows(self, circuit: Circuit) -> Array:
        path = self.path / REAL_ROWS_FILE
        try:
            return from_hex(path.read_bytes() if path.exists() else b"", circuit)
        except ValueError as error:
            raise FaninError(f"{path} is damaged. Delete it, or give rows with --data.") from error

    def rtl(self) -> dict[str, bytes]:
        files = {path.name: path.read_bytes() for path in sorted(self.path.glob("rtl/*.v"))}
        if not files:
            raise FaninError(f"{self.path / 'rtl'} holds no Verilog. Build the design again.")
        return files
