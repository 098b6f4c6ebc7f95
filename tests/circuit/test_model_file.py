import json
from pathlib import Path
from typing import get_args

import numpy as np
import pytest

from fanin import FaninError
from fanin._util.archive import as_json, from_json
from fanin.circuit.graph import Node
from fanin.circuit.model_file import load_model, model_bytes


def edited(source, target, change):
    with np.load(source, allow_pickle=False) as arrays:
        texts = {name: json.loads(arrays[name].tobytes()) for name in arrays}
    change(texts)
    np.savez(
        target, **{k: np.frombuffer(json.dumps(v).encode(), np.uint8) for k, v in texts.items()}
    )
    return target


def test_saving_what_was_loaded_gives_the_same_bytes(built):
    assert model_bytes(load_model(built)) == (built / "model.npz").read_bytes()


def test_a_stored_file_of_version_3_gives_the_answers_it_gave():
    model = load_model(Path(__file__).parent.parent / "stored" / "circuits" / "outputs-format3.npz")
    assert [output.name for output in model.circuit.outputs] == ["odd", "which", "total"]
    answers = model.predict_words(np.arange(4)[:, None])
    assert answers.tolist() == [[0, 0, -1], [0, 1, 2], [0, 0, -1], [1, 0, 2]]


def test_a_newer_format_is_named(built, tmp_path):
    path = edited(built / "model.npz", tmp_path / "m.npz", lambda t: t["header"].update(version=99))
    with pytest.raises(FaninError, match=r"newer fanin.*Upgrade"):
        load_model(path)


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t["circuit"][-1].update(sources=[10**6, 10**6]),
        lambda t: t["circuit"][-2].update(bias=0.5),
        lambda t: t["circuit"][0].update(kind="eval"),
        lambda t: t["circuit"].pop(0),
        lambda t: t["header"]["output"]["names"].pop(),
        lambda t: t["header"]["port"]["fields"].pop(),
        lambda t: t["header"]["port"].update(positions=[0, 1, 2, 99]),
        lambda t: t["header"].update(format="other"),
        lambda t: t["header"]["outputs"][0].update(node=10**6),
        lambda t: t["header"]["outputs"].append({"name": "more", "node": 0}),
        lambda t: t.pop("circuit"),
        lambda t: t.update(header=[]),
    ],
)
def test_inconsistent_contents_are_refused(built, tmp_path, change):
    with pytest.raises(FaninError, match="damaged"):
        load_model(edited(built / "model.npz", tmp_path / "m.npz", change))


def test_pickles_are_never_opened(tmp_path):
    np.savez(tmp_path / "m.npz", header=np.array([{}], object))
    with pytest.raises(FaninError, match="not a fanin model"):
        load_model(tmp_path / "m.npz")


def test_the_stored_names_of_every_node_are_pinned():
    """Renaming a class or a field in Python must not change this text."""
    text = """[{"kind": "Input", "width": 2, "signed": false},
        {"kind": "Bit", "source": 0, "index": 1}, {"kind": "AtLeast", "source": 0, "constant": 2},
        {"kind": "OneOf", "source": 0, "values": [1]},
        {"kind": "Table", "sources": [1], "entries": 1},
        {"kind": "Sum", "sources": [1], "weights": [2], "bias": 0},
        {"kind": "Dot", "sources": [0], "weights": [-2], "bias": 1},
        {"kind": "Rescale", "source": 6, "shift": 1, "width": 1, "signed": true},
        {"kind": "Lookup", "source": 7, "values": [3, 4]},
        {"kind": "Unless", "source": 0, "flag": 1, "fill": 2},
        {"kind": "Magnitude", "source": 0}, {"kind": "Start"},
        {"kind": "Delay", "source": 0, "steps": 2, "when": 1, "clear": null},
        {"kind": "Count", "period": 5, "when": null, "clear": 1},
        {"kind": "Total", "source": 0, "width": 4, "signed": false, "start": 3, "when": 1,
         "clear": 2},
        {"kind": "Peak", "source": 0, "when": 1, "clear": 2},
        {"kind": "Argmax", "sources": [5, 6]}]"""
    nodes = from_json(np.frombuffer(text.encode(), np.uint8), tuple[Node, ...])
    assert {type(node) for node in nodes} == set(get_args(Node))
    assert json.loads(as_json(nodes).tobytes()) == json.loads(text)
