"""Classify the rows of a CSV file on the board. It needs pyserial, and not fanin."""

import argparse
import csv
import json
import math
import sys
from pathlib import Path

BAUD = 1_000_000
# Well over the 5.5 ms after which the board drops a partial row.
TIME_OUT_SECONDS = 0.1
TRIES = 3


def pack(row, report):
    """The bytes of in_data, lowest first. `row` maps column names to text; "" is missing."""
    bits = 0
    for field in report["inputs"]:
        text = row[field["name"]]
        if text == "" and "missing_bit" in field:
            bits |= 1 << field["missing_bit"]
        else:
            bits |= word(text, field) % (1 << field["width"]) << field["lsb"]
    return bits.to_bytes(math.ceil(report["in_width"] / 8), "little")


def word(text, field):
    if "categories" in field:
        return field["categories"].index(text)
    size = 1 << field["width"]
    least = -size // 2 if field["signed"] else 0
    scaled = math.floor(math.ldexp(float(text), field["frac_bits"]))
    return min(max(scaled, least), least + size - 1)


def classify(port, row, report):
    """Silence means that a byte was lost, so the row is sent again."""
    for _ in range(TRIES):
        port.write(pack(row, report))
        if answer := port.read(1):
            return report["classes"][answer[0]]
    raise TimeoutError(f"The board did not answer in {TRIES} tries. Is the bitstream loaded?")


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def main():
    import serial

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port", help="such as /dev/ttyUSB1 or COM4")
    parser.add_argument("report", type=Path, help="the design's report.json")
    parser.add_argument("data", type=Path, help="a CSV file with a header")
    arguments = parser.parse_args()
    report = json.loads(arguments.report.read_text(encoding="utf-8"))
    output = csv.writer(sys.stdout, lineterminator="\n")
    with serial.Serial(arguments.port, BAUD, timeout=TIME_OUT_SECONDS) as port:
        output.writerow([report["label"]])
        for row in read_rows(arguments.data):
            output.writerow([classify(port, row, report)])


if __name__ == "__main__":
    try:
        main()
    except KeyError as error:
        sys.exit(f"Error: {error} is missing. Check the data's header and the report.")
    except (OSError, ValueError) as error:
        sys.exit(f"Error: {error}")
