"""What each ONNX operator does to a batch of rows.

An operator raises FaninError if no network does the same, and ValueError if it could not run.
"""

import math
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from fanin._util.arrays import Array
from fanin.data.labels import Label
from fanin.models.arguments import plain_labels
from fanin.models.importers.layer_builder import LayerBuilder
from fanin.models.importers.onnx_graph import OnnxNode

_FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.BFLOAT16)
_ACTIVATIONS = {"Relu": "relu", "Sigmoid": "logistic", "Tanh": "tanh"}
_PLAIN = "Export a plain chain of dense layers"


@dataclass(frozen=True, eq=False)
class RowTensor:
    """A tensor that, read in C order, gives one row of `width` values after another.

    No reshape changes that order, so the batch need not keep an axis of its own.
    """

    builder: LayerBuilder
    shape: tuple[int, ...]
    width: int
    element_type: int
    # The operator that turned the chain's outputs into probabilities or a class.
    ending: str | None = None
    labels: tuple[Label, ...] | None = None
    # Whether a Clip came after the last dense layer.
    clipped: bool = False
    # The chain p, if this is 1 - p.
    complement: LayerBuilder | None = None

    def then(self, step: Callable[..., None], *arguments: Any, **changes: Any) -> RowTensor:
        """After a method of Chain. Other nodes may still read these rows, so they stay."""
        builder = copy(self.builder)
        step(builder, *arguments)
        return replace(
            replace(self, builder=builder, width=builder.width, complement=None), **changes
        )

    def axis(self, axis: int) -> int:
        return range(len(self.shape))[axis]

    def span(self, axis: int) -> int:
        """The number of values in this axis and those after it."""
        return math.prod(self.shape[axis:])


def apply(node: OnnxNode, operands: list[Any]) -> RowTensor:
    """Each operand is Rows, a constant array, or None if it is left out."""
    places = [place for place, operand in enumerate(operands) if isinstance(operand, RowTensor)]
    if node.kind == "Concat":
        return _both_chances(node, *operands)
    if len(places) > 1:
        raise node.refusal("joins two computed values", _PLAIN)
    if not places or places[0] not in _PLACES.get(node.kind, (0,)):
        raise node.refusal("takes the rows where a constant belongs", _PLAIN)
    rows = operands.pop(places[0])
    if node.kind in _COMPUTING:
        _check_computable(node, rows)
    if node.kind == "Sub" and places == [1]:
        return _subtract_from(node, rows, *operands)
    return OPERATORS[node.kind](node, rows, *operands)


def _check_computable(node: OnnxNode, rows: RowTensor) -> None:
    if rows.ending:
        raise node.refusal(f"comes after {rows.ending!r}", f"End the model at {rows.ending!r}")
    exact = rows.element_type == TensorProto.INT64 and node.kind in ("Add", "Sub", "Mul")
    if not (rows.element_type in _FLOATS or exact or node.kind == "ai.onnx.ml.Scaler"):
        raise node.refusal("works on integers, which round and wrap", "Cast to float before it")


def _numbers(node: OnnxNode, constant: Any) -> Array:
    values = np.asarray(constant, float)
    if not np.isfinite(values).all():
        raise node.refusal("has a constant that is not finite", "Check the model's training")
    return values


def _along_row(node: OnnxNode, rows: RowTensor, constant: Any) -> Array:
    """The (width,) values that each row meets when `constant` is broadcast."""
    values = _numbers(node, constant)
    if math.prod(np.broadcast_shapes(rows.shape, values.shape)) != rows.span(0):
        raise node.refusal(
            f"repeats the rows to fit a constant of shape {values.shape}",
            "Give it one value for each column",
        )
    while values.shape[:1] == (1,):
        values = values[0]
    block = rows.shape[len(rows.shape) - values.ndim :]
    if rows.width % math.prod(block):
        raise node.refusal("has other constants for each row of a batch", _PLAIN)
    return np.resize(np.broadcast_to(values, block), rows.width)


def _arithmetic(node: OnnxNode, rows: RowTensor, constant: Array) -> RowTensor:
    values = _along_row(node, rows, constant)
    if node.kind == "Div" and not values.all():
        raise node.refusal("divides by zero", "Leave out the columns that never vary")
    maps = {"Add": (1, values), "Sub": (1, -values), "Mul": (values, 0), "Div": (1 / values, 0)}
    shape = np.broadcast_shapes(rows.shape, constant.shape)
    return rows.then(LayerBuilder.rescale, *maps[node.kind], shape=shape)


def _subtract_from(node: OnnxNode, rows: RowTensor, constant: Array) -> RowTensor:
    values = _along_row(node, rows, constant)
    shape = np.broadcast_shapes(rows.shape, constant.shape)
    complement = rows.builder if (values == 1).all() else None
    return rows.then(LayerBuilder.rescale, -1.0, values, shape=shape, complement=complement)


def _scaler(node: OnnxNode, rows: RowTensor) -> RowTensor:
    if len(rows.shape) > 2:
        raise node.refusal("has more than two axes", "Flatten the rows before it")
    offset, scale = (_along_row(node, rows, node.get(name)) for name in ("offset", "scale"))
    return rows.then(LayerBuilder.rescale, scale, -offset * scale, element_type=TensorProto.FLOAT)


def _batch_normalization(node: OnnxNode, rows: RowTensor, *constants: Array) -> RowTensor:
    if node.get("training_mode") or any(node.proto.output[1:]):
        raise node.refusal("is in training mode", "Export in evaluation mode")
    # The channels are axis 1. Before opset 9, the axes after it may have values of their own.
    scale, bias, mean, variance = (
        _along_row(node, rows, c.reshape(c.shape + (1,) * (len(rows.shape) - 1 - c.ndim)))
        for c in constants
    )
    variance = variance + node.get("epsilon", 1e-5)
    if (variance <= 0).any():
        raise node.refusal("has a variance that is not positive", "Give it a larger epsilon")
    scale = scale / np.sqrt(variance)
    return rows.then(LayerBuilder.rescale, scale, bias - mean * scale)


def _matmul(node: OnnxNode, rows: RowTensor, weights: Array) -> RowTensor:
    if weights.ndim not in (1, 2) or not weights.size:
        raise node.refusal(f"has weights of shape {weights.shape}", _PLAIN)
    if rows.shape[-1] != len(weights):
        raise ValueError(f"weights of shape {weights.shape} do not fit their input")
    if rows.width % len(weights):
        raise node.refusal("mixes the rows of a batch", "Put the batch on the input's first axis")
    matrix = _numbers(node, weights).reshape(len(weights), -1)
    shape = rows.shape[:-1] + weights.shape[1:]
    return rows.then(LayerBuilder.multiply_groups, matrix, shape=shape, clipped=False)


def _gemm(node: OnnxNode, rows: RowTensor, weights: Array, bias: Array | None = None) -> RowTensor:
    if node.get("transA"):
        raise node.refusal("transposes the rows", "Put the batch on the input's first axis")
    if len(rows.shape) != 2 or weights.ndim != 2:
        raise ValueError("it takes only matrices")
    weights = node.get("alpha", 1.0) * _numbers(node, weights)
    rows = _matmul(node, rows, weights.T if node.get("transB") else weights)
    shift = 0.0 if bias is None else node.get("beta", 1.0) * _along_row(node, rows, bias)
    return rows.then(LayerBuilder.rescale, 1.0, shift)


def _activation(node: OnnxNode, rows: RowTensor) -> RowTensor:
    return rows.then(LayerBuilder.activate, _ACTIVATIONS[node.kind])


def _leaky_relu(node: OnnxNode, rows: RowTensor) -> RowTensor:
    return rows.then(LayerBuilder.leaky_relu, float(_numbers(node, node.get("alpha", 0.01))))


def _clip(
    node: OnnxNode, rows: RowTensor, low: Array | None = None, high: Array | None = None
) -> RowTensor:
    least = node.get("min", -math.inf) if low is None else float(low.item())
    most = node.get("max", math.inf) if high is None else float(high.item())
    if not least < most:
        raise node.refusal("has a min that is not below its max", "Correct its bounds")
    return rows.then(LayerBuilder.clip, least, most, clipped=True)


def _check_over_classes(
    node: OnnxNode, rows: RowTensor, axis: int, with_later_axes: bool = False
) -> None:
    if rows.width == 1:
        raise node.refusal("is over one unit, so it never changes", "End in a Sigmoid instead")
    place = rows.axis(axis)
    if rows.span(place) != rows.width or not (with_later_axes or rows.shape[place] == rows.width):
        raise node.refusal(
            f"runs over axis {axis}, which is not the whole of one row",
            "Flatten each row before it, and use the last axis",
        )


def _softmax(node: OnnxNode, rows: RowTensor) -> RowTensor:
    flattens = node.opset < 13
    _check_over_classes(node, rows, node.get("axis", 1 if flattens else -1), flattens)
    return replace(rows, ending=node.kind)


def _both_chances(node: OnnxNode, *operands: Any) -> RowTensor:
    """The two columns (1 - p, p) that follow a single Sigmoid."""
    first, p = operands[0], operands[-1]
    if not (
        len(operands) == 2
        and isinstance(first, RowTensor)
        and isinstance(p, RowTensor)
        and first.complement is p.builder
        and p.builder.ends_in("logistic")
        and p.width == p.span(axis := p.axis(node.get("axis"))) == 1
        and first.shape == p.shape
        and not (first.ending or p.ending)
    ):
        raise node.refusal("joins values other than 1 - p and p of one Sigmoid", _PLAIN)
    return replace(p, shape=(*p.shape[:axis], 2, *p.shape[axis + 1 :]), width=2, ending=node.kind)


def _arg_max(node: OnnxNode, rows: RowTensor) -> RowTensor:
    if node.get("select_last_index"):
        raise node.refusal("gives a tie to the last class", "Set select_last_index to 0")
    _check_over_classes(node, rows, node.get("axis", 0))
    axis = rows.axis(node.get("axis", 0))
    shape = rows.shape[:axis] + (1,) * node.get("keepdims", 1) + rows.shape[axis + 1 :]
    labels = tuple(range(rows.width))
    return RowTensor(rows.builder, shape, 1, TensorProto.INT64, node.kind, labels, rows.clipped)


def _pick_labels(node: OnnxNode, rows: RowTensor, names: Array) -> RowTensor:
    if rows.ending != "ArgMax" or rows.labels is None or names.ndim != 1:
        raise node.refusal("does not name the class of an ArgMax", _PLAIN)
    labels = plain_labels(names[np.array(rows.labels)])
    return replace(rows, shape=(1, rows.span(0)), labels=labels)


def _zip_map(node: OnnxNode, rows: RowTensor) -> RowTensor:
    _check_over_classes(node, rows, -1)
    return replace(rows, ending=rows.ending or "ZipMap", labels=_labels(node, rows))


def _labels(node: OnnxNode, rows: RowTensor) -> tuple[Label, ...]:
    texts = [text.decode() for text in node.get("classlabels_strings", ())]
    labels = tuple(texts or node.get("classlabels_int64s") or node.get("classlabels_ints", ()))
    if len(labels) != rows.width:
        raise ValueError(f"it has {len(labels)} labels for {rows.width} classes")
    return labels


def _linear(node: OnnxNode, rows: RowTensor) -> RowTensor:
    """A linear model's values, or its classes' scores."""
    weights = _numbers(node, node.get("coefficients")).reshape(-1, rows.width).T
    bias, after = _numbers(node, node.get("intercepts", 0)), node.get("post_transform", b"NONE")
    classifies = node.kind.endswith("Classifier")
    if after == b"LOGISTIC" and classifies and weights.shape[1] == 2:
        # Each is the other's negative, and a softmax counts their whole difference.
        weights, bias = weights / 2, bias / 2
    elif after not in (b"NONE", b"SOFTMAX" * classifies):
        raise node.refusal(f"ends in {after.decode()}", "Train a multinomial or a plain model")
    shape = rows.span(0) // rows.width, weights.shape[1]
    rows = rows.then(LayerBuilder.multiply, weights, shape=shape, element_type=TensorProto.FLOAT)
    rows = rows.then(LayerBuilder.rescale, 1.0, np.resize(bias, rows.width))
    return replace(rows, ending="Softmax", labels=_labels(node, rows)) if classifies else rows


def _normalizer(node: OnnxNode, rows: RowTensor) -> RowTensor:
    """Probabilities add up to 1 already."""
    if rows.ending != "Softmax" or node.get("norm") != b"L1":
        raise node.refusal("is no dense layer", _PLAIN)
    return rows


def _cast(node: OnnxNode, rows: RowTensor) -> RowTensor:
    to = node.get("to")
    if rows.labels:
        names = np.array(rows.labels)
        kept = names.astype(helper.tensor_dtype_to_np_dtype(to)).tolist() == names.tolist()
        kept = kept and (to == TensorProto.STRING) == (names.dtype.kind == "U")
    else:
        kept = to in (TensorProto.FLOAT, TensorProto.DOUBLE, rows.element_type)
    if not kept:
        raise node.refusal(f"to {TensorProto.DataType.Name(to)} changes values", "Remove it")
    return replace(rows, element_type=to)


def _dropout(node: OnnxNode, rows: RowTensor, ratio: Any = None, training: Any = None) -> RowTensor:
    if training and ratio != 0:
        raise node.refusal("is in training mode", "Export in evaluation mode")
    return rows


def _reshape(node: OnnxNode, rows: RowTensor, target: Array) -> RowTensor:
    copies = not node.get("allowzero")
    sizes = [rows.shape[i] if copies and not n else int(n) for i, n in enumerate(target)]
    if sizes.count(-1) == 1 and all(sizes):
        sizes[sizes.index(-1)] = rows.span(0) // -math.prod(sizes)
    if math.prod(sizes) != rows.span(0) or min(sizes, default=1) < 1:
        raise ValueError(f"the shape {target.tolist()} does not fit its input")
    return replace(rows, shape=tuple(sizes))


def _flatten(node: OnnxNode, rows: RowTensor) -> RowTensor:
    span = rows.span(node.get("axis", 1))
    return replace(rows, shape=(rows.span(0) // span, span))


def _squeeze(node: OnnxNode, rows: RowTensor, axes: Array | None = None) -> RowTensor:
    given = node.get("axes", []) if axes is None else axes.ravel().tolist()
    gone = list(map(rows.axis, given)) or [i for i, n in enumerate(rows.shape) if n == 1]
    if any(rows.shape[axis] != 1 for axis in gone):
        raise ValueError("it drops an axis whose size is not 1")
    return replace(rows, shape=tuple(n for i, n in enumerate(rows.shape) if i not in gone))


def _unsqueeze(node: OnnxNode, rows: RowTensor, axes: Array | None = None) -> RowTensor:
    given = node.get("axes") if axes is None else axes.ravel().tolist()
    return replace(rows, shape=np.expand_dims(np.broadcast_to(0, rows.shape), tuple(given)).shape)


_COMPUTING: dict[str, Callable[..., RowTensor]] = {
    "Gemm": _gemm,
    "MatMul": _matmul,
    **dict.fromkeys(("Add", "Sub", "Mul", "Div"), _arithmetic),
    "BatchNormalization": _batch_normalization,
    "ai.onnx.ml.Scaler": _scaler,
    **dict.fromkeys(("ai.onnx.ml.LinearClassifier", "ai.onnx.ml.LinearRegressor"), _linear),
    **dict.fromkeys(_ACTIVATIONS, _activation),
    "LeakyRelu": _leaky_relu,
    "Clip": _clip,
    **dict.fromkeys(("Softmax", "LogSoftmax"), _softmax),
}
OPERATORS: dict[str, Callable[..., RowTensor]] = {
    **_COMPUTING,
    "Concat": _both_chances,
    "ArgMax": _arg_max,
    "ai.onnx.ml.ArrayFeatureExtractor": _pick_labels,
    "ai.onnx.ml.ZipMap": _zip_map,
    "ai.onnx.ml.Normalizer": _normalizer,
    "Identity": lambda node, rows: rows,
    "Cast": _cast,
    "Dropout": _dropout,
    "Reshape": _reshape,
    "Flatten": _flatten,
    "Squeeze": _squeeze,
    "Unsqueeze": _unsqueeze,
}
# The inputs that rows may come in by, where that is not just the first.
_PLACES: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("Add", "Sub", "Mul"), (0, 1)),
    "ai.onnx.ml.ArrayFeatureExtractor": (1,),
}
