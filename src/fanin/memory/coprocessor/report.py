"""A co-processor's report.json, and the account that `fanin memory build` prints."""

from msgspec import Struct

from fanin.design.report import Report
from fanin.design.summary import row


class RecallRate(Struct):
    engine: float
    exact: float

    def __str__(self) -> str:
        return f"{self.engine:.1%} (exact search: {self.exact:.1%})"


class RecallRates(Struct):
    probes: int
    half_erased: RecallRate
    one_flip: RecallRate


class CoprocessorReport(Report, kw_only=True):
    engine: str
    groups: int
    bits: int
    filter_bits: int
    threshold: int
    words: int
    image_words: int
    recall: RecallRates | None

    def __str__(self) -> str:
        engine = f"{self.engine}, for {self.groups} groups of {1 << self.bits} neurons"
        if self.engine == "threshold":
            engine += f", with ThOFF {self.threshold}"
        ram = f"{32 * self.image_words:,} bits"
        if self.filter_bits:
            ram += f", of which {self.filter_bits:,} are the check filter"
        recall = "not measured: search found no stored word"
        if rates := self.recall:
            recall = (
                f"half erased {rates.half_erased}; one bit flipped {rates.one_flip}; "
                f"on {rates.probes:,} draws from the {self.words:,} words stored"
            )
        lines = row("Engine", engine), row("RAM", f"{ram}. Load the image after power-up.")
        return "\n".join([*lines, row("Recall", recall)])
