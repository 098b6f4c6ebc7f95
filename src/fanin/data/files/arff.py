"""Weka's ARFF: a list of attributes above comma-separated rows."""

import re
from dataclasses import replace

from fanin._util.errors import FaninError
from fanin.data.dataset import DataFile
from fanin.data.files.delimited import read_cells
from fanin.data.files.header import Header
from fanin.data.schema import Dialect, Hints

_ATTRIBUTE = re.compile(r"""(?im)^\s*@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(\{|string)?""")


def read_arff(content: bytes, source: str, hints: Hints) -> DataFile:
    # Comments go, unless they are in quotes, and lines keep their numbers.
    content = re.sub(rb"""('.*?'|".*?")|%.*""", rb"\1", b"\n".join(content.splitlines()))
    top, *rows = re.split(rb"(?im)^[ \t]*@data\b", content, maxsplit=1)
    attributes = _ATTRIBUTE.findall(top.decode())
    if not (attributes and rows):
        raise FaninError(f"{source} has no @attribute or no @data line. Save it again as ARFF.")
    if rows[0].lstrip().startswith(b"{"):
        raise FaninError(f"{source} is sparse ARFF. Save it with every value in each row.")
    names = tuple("".join(attribute[:3]) for attribute in attributes)
    nominal = [name for name, (*_, kind) in zip(names, attributes, strict=True) if kind == "{"]
    hints = replace(hints, dialect=Dialect(True, "."), as_written=[*hints.as_written, *nominal])
    # Weka quotes with ', and others with ".
    quote = '"' if re.search(rb'(?m)(^|,) *"', rows[0]) else "'"
    header = Header(names, top.count(b"\n") + 1, present=True)
    options = {"quotechar": quote, "escapechar": "\\"}
    file = read_cells(content, source, hints, header, "," if b"," in rows[0] else "\t", **options)
    return replace(file, categories=tuple(nominal), usual_label=names[-1])
