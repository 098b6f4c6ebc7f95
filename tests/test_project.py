"""The docs' examples, and the names of classes."""

import gzip
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import need

from fanin.data.files.read import read_file
from fanin.data.schema import Dialect, Hints

ROOT = Path(__file__).parent.parent


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize(
    "code",
    examples("docs/training.md")
    + examples("docs/networks.md")
    + examples("docs/trees.md")
    + examples("docs/chip.md")
    + examples("docs/memory.md"),
    ids=lambda code: code[:40],
)
def test_training_examples_run(code, tmp_path, monkeypatch, capsys):
    need("iverilog")
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert float(capsys.readouterr().out.split()[0]) > 0.9


@pytest.mark.parametrize("code", examples("docs/data.md"), ids=["idx", "folder"])
def test_image_recipes_give_files_that_fanin_reads(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images = np.random.default_rng(0).integers(0, 256, (2, 28, 28), dtype=np.uint8)
    for name, array in (("images-idx3", images), ("labels-idx1", np.uint8([3, 7]))):
        header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        Path(f"train-{name}-ubyte.gz").write_bytes(gzip.compress(header + array.tobytes()))
    for label, image in zip("37", images, strict=True):
        Path("images", label).mkdir(parents=True)
        Image.fromarray(image).save(f"images/{label}/a.png")
    exec(code, {})
    file = read_file(Path("train.npz"), Hints(Dialect()))
    assert np.array_equal(file.table.cells, images.reshape(2, -1)) and len(file.labels) == 2


def test_no_name_stands_for_two_classes():
    names = Counter(
        name
        for path in (ROOT / "src").rglob("*.py")
        for name in re.findall(r"(?m)^class ([A-Z]\w*)", path.read_text())
    )
    assert len(names) > 100 and names.most_common(1)[0][1] == 1, names.most_common(5)
