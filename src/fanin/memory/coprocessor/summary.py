"""The account that `fanin memory build` prints."""

from collections.abc import Mapping
from typing import Any

from fanin.design.summary import row


def describe_coprocessor(report: Mapping[str, Any]) -> str:
    engine = f"{report['engine']}, for {report['groups']} groups of {1 << report['bits']} neurons"
    if report["engine"] == "threshold":
        engine += f", with ThOFF {report['threshold']}"
    ram = f"{32 * report['image_words']:,} bits"
    if report["filter_bits"]:
        ram += f", of which {report['filter_bits']:,} are the check filter"
    lines = [row("Engine", engine), row("RAM", f"{ram}. Load the image after power-up.")]
    if not (recall := report["recall"]):
        return "\n".join([*lines, row("Recall", "not measured: search found no stored word")])
    shares = [
        f"{words} {recall[kind]['engine']:.1%} (exact search: {recall[kind]['exact']:.1%})"
        for kind, words in (("half_erased", "half erased"), ("one_flip", "one bit flipped"))
    ]
    probes = f"{recall['probes']:,} draws from the {report['words']:,} words stored"
    return "\n".join([*lines, row("Recall", f"{'; '.join(shares)}; on {probes}")])
