"""The C file, compiled strictly and run under the sanitizer, against Python."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import given, settings
from support import circuits, encode, model_of, need, random_words, reference

from fanin.circuit.graph import Argmax, AtLeast, Bit, Circuit, Input, OneOf, Sum, Table
from fanin.circuit.model import Classes
from fanin.circuit.model_file import load_model
from fanin.codegen.c.writer import write_c
from fanin.data.fields import Field, Format
from fanin.design.vectors import checking_rows, stack

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-Wconversion", "-Wshadow"]
SANITIZED = ["-fsanitize=undefined", "-fno-sanitize-recover=all"]

# Reads rows of words, and prints each one's answers and sums.
DRIVER = r"""
#include <stdio.h>
#include "model.c"
int main(void)
{
    fanin_word_t words[FANIN_WORDS];
    fanin_sum_t sums[FANIN_SUMS];
    fanin_answer_t answers[FANIN_OUTPUTS];
    for (;;) {
        for (int i = 0; i < FANIN_WORDS; i++) {
            long long word;
            if (scanf("%lld", &word) != 1) return 0;
            words[i] = (fanin_word_t)word;
        }
        fanin_sums(words, sums);
#if FANIN_OUTPUTS == 1
        answers[0] = fanin_predict(words);
#else
        fanin_predict(words, answers);
#endif
        for (int i = 0; i < FANIN_OUTPUTS; i++) printf(" %lld", (long long)answers[i]);
        for (int i = 0; i < FANIN_SUMS; i++) printf(" %lld", (long long)sums[i]);
        printf("\n");
    }
}
"""


def call(folder, *command, given=b""):
    done = subprocess.run(command, cwd=folder, input=given, capture_output=True)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


def run_program(folder, files, sources=("main.c",), given=b""):
    need("gcc")
    for name, text in files.items():
        (folder / name).write_text(text, encoding="ascii")
    call(folder, "gcc", *STRICT, *SANITIZED, *sources, "-o", "main")
    return call(folder, str(folder / "main"), given=given)


def check(model, folder, real):
    source = write_c(model)
    words = stack(checking_rows(model.circuit, real, 100))
    # Also words that fit the C type but not their fields.
    limits = np.iinfo(re.search(r"typedef (\w+)_t fanin_word_t", source)[1])
    ends = [limits.min, min(limits.max, 2**63 - 1)]
    wild = np.random.default_rng(0).choice(ends, (20, words.shape[1]))
    low, high = model.port.ranges
    words = np.vstack([words, wild, np.clip([low - 1, high + 1], *ends)])
    rows = "\n".join(" ".join(map(str, row)) for row in words.tolist()).encode()
    printed = run_program(folder, {"model.c": source, "main.c": DRIVER}, given=rows)
    sums, answers = reference(model.circuit, np.clip(words, low, high))
    expected = np.column_stack([answers, sums])
    assert [list(map(int, line.split())) for line in printed.splitlines()] == expected.tolist()


@settings(max_examples=40)
@given(circuits())
def test_random_circuits(circuit):
    with TemporaryDirectory() as folder:
        check(model_of(circuit), Path(folder), random_words(circuit, 5))


AWKWARD = {
    "constant answer": (Input(3), Sum((), (), 5)),
    "constant winner": (Input(2), Bit(0, 1), Sum((), (), 9), Sum((), (), 9), Argmax((2, 3))),
    "tables without pins": (Input(2), Table((), 1), Table((), 0), Sum((1, 2), (1, 2))),
    "no tables": (Input(9), Input(4, True), AtLeast(1, -8), AtLeast(1, 7), Sum((2, 3), (7, 1))),
    "a full byte": (Input(8, True), Bit(0, 7), AtLeast(0, -128), Sum((1, 2), (1, 2))),
    "mixed signs": (Input(32), Input(2, True), Bit(0, 31), Bit(1, 1), Sum((2, 3), (1, 2))),
    "sets": (Input(10), OneOf(0, ()), OneOf(0, (0, 1023, 1023)), Sum((1, 2), (1, 2))),
    "a weight above every total": (Input(1), Bit(0, 0), Sum((1,), (2**32 - 1,), -(2**31))),
    "the widest sum": (Input(53, True), Bit(0, 52), Sum((1,), (2**62 - 1,), -(2**61))),
    "a sum of 256": (Input(1), Bit(0, 0), Sum((1,) * 256, (1,) * 256)),
    "300 classes": (
        Input(9),
        *(AtLeast(0, k) for k in range(300)),
        *(Sum((k + 1,), (k + 1,)) for k in range(300)),
        Argmax(tuple(range(301, 601))),
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_circuits(name, tmp_path):
    circuit = Circuit(AWKWARD[name])
    check(model_of(circuit), tmp_path, random_words(circuit, 5))


def test_a_trained_model(built, plants_csv, tmp_path):
    model = load_model(built)
    check(model, tmp_path, encode(model.port, plants_csv))
    head = write_c(model).split("*/")[0]
    assert '[1] "depth": signed, width 7, frac_bits 0' in head
    assert '2 = "sand"' in head
    assert '[4] 1 if "water" is missing' in head


def test_it_needs_no_library_and_no_writable_memory(built, tmp_path):
    need("gcc", "nm")
    source = write_c(load_model(built), "plant")
    (tmp_path / "model.c").write_text(source)
    bare = ["-O2", "-ffreestanding", "-fno-pic", "-fno-stack-protector"]
    call(tmp_path, "gcc", *STRICT, *bare, "-c", "model.c")
    symbols = [line.split()[-2:] for line in call(tmp_path, "nm", "model.o").decode().splitlines()]
    assert {kind.upper() for kind, _ in symbols} == {"T", "R"}
    exported = {name for kind, name in symbols if kind.isupper()}
    assert exported == {"plant_predict", "plant_sums", "plant_class_names"}
    assert not re.search(r"\b(float|double)\b", source)


@pytest.mark.parametrize("separately", [True, False])
def test_two_models_share_a_program(separately, tmp_path):
    left = model_of(Circuit((Input(4), AtLeast(0, 9), Sum((1,), (3,), -1))))
    right = model_of(Circuit((Input(20), Bit(0, 19), Sum((), ()), Sum((1,), (1,)), Argmax((2, 3)))))
    main = "#define LEFT_DECLARATIONS_ONLY\n#define RIGHT_DECLARATIONS_ONLY\n" * separately
    main += """
        #include <stdio.h>
        #include "left.c"
        #include "right.c"
        #include "right.c"
        int main(void)
        {
            const left_word_t a[LEFT_WORDS] = {9};
            const right_word_t b[RIGHT_WORDS] = {600000};
            printf("%d %d ", left_predict(a), LEFT_FRAC_BITS);
            printf("%s %d", right_class_names[right_predict(b)], RIGHT_CLASSES);
            return 0;
        }
    """
    files = {"left.c": write_c(left, "left"), "right.c": write_c(right, "right"), "main.c": main}
    assert run_program(tmp_path, files, files if separately else ["main.c"]) == b"2 0 1 2"


NAMES = (
    *("module", "a b", "*/", "/*", "<script>", "=1+1", "温度", "é1", "??/", "??=", "end\\"),
    *("two\nlines", '"', "%s", "had", "hAd", "nul\x007", "", "<< name >>", "長" * 2000),
)


def test_names_stay_text(tmp_path):
    count = len(NAMES)
    sums = tuple(range(count, 2 * count))
    model = model_of(Circuit((*[Input(5)] * count, *[Sum((), ())] * count, Argmax(sums))))
    port = replace(model.port, fields=tuple(Field(name, Format(5), NAMES) for name in NAMES))
    model = replace(model, port=port, output=Classes(NAMES, 1.0), label="*/ ??/\n\\")
    expected = [name.encode() + b"\0" for name in NAMES]
    writes = [
        f"fwrite(fanin_class_names[{i}], 1, {len(e)}, stdout);" for i, e in enumerate(expected)
    ]
    main = f'#include <stdio.h>\n#include "model.c"\nint main(void) {{ {"".join(writes)} }}\n'
    assert run_program(tmp_path, {"model.c": write_c(model), "main.c": main}) == b"".join(expected)
