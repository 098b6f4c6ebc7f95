"""What a model's file is, by its first bytes. Names and suffixes are often wrong."""

import re
from pathlib import Path

from fanin._util.errors import FaninError

FANIN, ONNX, PICKLE = "a file of fanin's", "an ONNX model", "a pickle"
XGBOOST, LIGHTGBM = "an XGBoost model", "a LightGBM model"
_PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".sav")

_AS_ONNX = "Export the network as ONNX."
_SAVE_MODEL = "Write the model with save_model."
_USUAL = (
    "Give an ONNX file, XGBoost's .json or .ubj, LightGBM's .txt, a pickled scikit-learn model, "
    "or a network that fanin saved."
)
# A pattern for the start of a file, what such a file is, and what to do if it cannot be read.
_KINDS = [
    (rb"\x80[\x02-\x05]", PICKLE, ""),
    (rb"\{.{0,12}Config.{0,20}learner", "a snapshot of XGBoost's memory", _SAVE_MODEL),
    (rb'\{.{0,80}"learner"|\{(?:[iU]|I\0|l\0{3}|L\0{7})\x07learner', XGBOOST, ""),
    (rb"tree\r?\nversion=", LIGHTGBM, ""),
    (rb'\[\s*\{\s*"nodeid"|booster\[0\]:', "a dump of XGBoost's trees", _SAVE_MODEL),
    (rb'\{\s*"name":\s*"tree"', "a dump of LightGBM's trees", _SAVE_MODEL),
    (
        rb"binf|.{136,200}\0(?:gbtree|gblinear|dart)",
        "an XGBoost model in the old binary format",
        "Load it in XGBoost 3.0 or earlier, and save it as .json or .ubj.",
    ),
    (rb"CBM1", "a CatBoost model", _USUAL),
    (rb"\x89HDF", "an HDF5 file, as Keras writes", _AS_ONNX),
    (rb"PK\x03\x04.{26}(?:metadata|config)\.json", "a Keras archive", _AS_ONNX),
    (rb"PK\x03\x04.{26,200}data\.pkl", "a PyTorch archive", _AS_ONNX),
    (rb"PK\x03\x04.{26,200}\.npy", FANIN, ""),
    (rb"PK\x03\x04|\x1f\x8b|BZh|\xfd7zXZ", "a compressed file", "Unpack it."),
    (rb".{4}TFL3", "a TensorFlow Lite model", _AS_ONNX),
    (rb'.{4}\0{4}\{"', "a safetensors file, which has weights but no network", _AS_ONNX),
    (rb"\x93NUMPY|PAR1", "a file of data", f"Rows go after --data. {_USUAL}"),
    # Its first field is its IR version, and another of its few fields follows.
    (rb"\x08[\x01-\x1f][\x12\x1a\x22\x28\x32\x3a\x42]", ONNX, ""),
    (rb"\s*[\[{]\s*[\"\[{\]}\d]", "JSON, but not a model that XGBoost saved", _USUAL),
    (rb"\s*<", "XML or HTML", _USUAL),
    (rb"version https://git-lfs", "a Git LFS pointer", "Fetch the model with git lfs pull."),
    (rb"[^\0-\x08\n]*[,;\t][^\0-\x08]*\Z", "a table of text", f"Rows go after --data. {_USUAL}"),
    (rb"[^\0-\x08]+\Z", "text, but not a model that LightGBM saved", _USUAL),
    (rb"\Z", "empty", "Save the model again."),
]


def kind_of(path: Path) -> str:
    """One of the kinds that can be read. Any other file is refused, under its own name."""
    if not path.exists():
        raise FaninError(f"There is no file {path}. Check the path.")
    suffix = path.suffix.lower()
    if path.is_dir() or suffix == ".npz":
        return FANIN
    with path.open("rb") as file:
        start = file.read(1024)
    matches = (rest for pattern, *rest in _KINDS if re.match(pattern, start, re.DOTALL))
    kind, remedy = next(matches, (None, _USUAL))
    # joblib may have compressed it, and the oldest pickles are text.
    if remedy and suffix in _PICKLE_SUFFIXES:
        return PICKLE
    if kind is None and suffix == ".onnx":
        return ONNX
    if kind is None or remedy:
        raise FaninError(f"{path} is {kind or 'of a kind that fanin does not know'}. {remedy}")
    return kind
