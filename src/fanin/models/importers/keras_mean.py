"""The mean of Keras' Normalization layer, which `model.export` leaves out of the file.

It becomes an input with no value, but the scale is there. If the user's rows have just that spread,
they are the rows that the layer was adapted on, and so their mean is its mean.
"""

import math
from collections.abc import Callable

import numpy as np

from fanin._util.arrays import Array
from fanin._util.errors import FaninError
from fanin.models.importers.onnx_graph import OnnxGraph, declared_shape

_LEFT_OUT = "Keras left the mean of its Normalization layer out of the file"
_OTHER_WAYS = "Or export with tf2onnx.convert.from_keras, or use a Rescaling layer."
# Keras divides by at least this, and it adapts in float32.
_LEAST_SPREAD, _TOLERANCE = 1e-7, 1e-3


def restore_mean(graph: OnnxGraph, rows: Callable[[], Array] | None) -> None:
    """If the graph starts with (x - an input) * a constant, make that input a constant too.

    `rows` gives the training rows as (rows, columns) numbers.
    """
    names = [value.name for value in graph.inputs]
    if len(names) != 2 or len(graph.nodes) < 2:
        return
    (centre, scaling), shapes = graph.nodes[:2], [declared_shape(v.type) for v in graph.inputs]
    if not (
        (centre.kind, list(centre.proto.input)) == ("Sub", names)
        and scaling.kind in ("Mul", "Div")
        and scaling.proto.input[:1] == centre.proto.output[:1]
        and scaling.proto.input[-1] in graph.constants
        and shapes[0]
        and shapes[1]
        and len(shapes[0]) == len(shapes[1])
        and min(shapes[0][1:] + shapes[1]) == shapes[1][0] == 1
    ):
        return
    if rows is None:
        raise FaninError(
            f"{_LEFT_OUT}. Give the rows that it was adapted on, as --data or data=. {_OTHER_WAYS}"
        )
    x, row = rows(), shapes[0][1:]
    if x.shape[1] != math.prod(row):
        raise FaninError(
            f"The network takes {math.prod(row):,} columns, and the data has {x.shape[1]:,}. "
            "Give just those; --ignore leaves one out."
        )
    x, axes = x.reshape(-1, *row), tuple(i for i, size in enumerate(shapes[1]) if size == 1)
    spread = np.maximum(x.std(axes, float, keepdims=True), _LEAST_SPREAD)
    stored = graph.constants[scaling.proto.input[-1]] ** (-1.0 if scaling.kind == "Mul" else 1.0)
    if not np.allclose(spread, stored, _TOLERANCE, 0):
        raise FaninError(
            f"{_LEFT_OUT}, and these rows do not have the variance that it stored. Give just the "
            f"rows that it was adapted on, with their columns in order. {_OTHER_WAYS}"
        )
    graph.constants[graph.inputs.pop().name] = x.mean(axes, float, keepdims=True)
