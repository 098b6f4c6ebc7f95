"""Reading a dense network from ONNX, as PyTorch, Keras and skl2onnx export one."""

import math
from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing
from fanin.circuit.model import Classes
from fanin.models.importers.keras_mean import restore_mean
from fanin.models.importers.layer_builder import LayerBuilder
from fanin.models.importers.onnx_graph import ON_SHAPES, OnnxGraph, OnnxNode, declared_shape
from fanin.models.importers.onnx_operators import OPERATORS, RowTensor, apply
from fanin.models.mlp.model import Scaled
from fanin.models.mlp.network import Network

# Stands for a batch of any size. As a prime above any row's width, it is no other size's factor.
_ANY_BATCH = 10_000_019
_MALFORMED = (
    *(DecodeError, onnx.checker.ValidationError, onnx.shape_inference.InferenceError),
    *(LookupError, ValueError, TypeError, RuntimeError, ArithmeticError),
)


def read_onnx(
    source: Any, task: str | None, rows: Callable[[], Array] | None
) -> tuple[Network, Classes | Scaled]:
    """`source` is a path or a ModelProto. A Softmax or ArgMax at the end is left to Classes."""
    is_file = isinstance(source, Path)
    try:
        model = onnx.load(source, "protobuf", load_external_data=False) if is_file else source
        # What is not finite is refused where it is used.
        with np.errstate(all="ignore"):
            graph = OnnxGraph(model, source.parent if is_file else None)
            restore_mean(graph, rows)
            outputs = _outputs(graph)
            # That exporter gives every classifier a label.
            if model.producer_name == "skl2onnx" and not any(own.ending for own in outputs):
                task = task or "regress"
            return _meaning(outputs, task)
    except FaninError:
        raise
    except _MALFORMED as error:
        name, cause = source if is_file else "The model", str(error).partition("\n")[0][:200]
        raise FaninError(f"{name} is not readable as ONNX ({cause}). Export it again.") from error


def _outputs(graph: OnnxGraph) -> list[RowTensor]:
    if len(graph.inputs) != 1:
        raise FaninError(
            f"The model needs {len(graph.inputs)} inputs ({listing(v.name for v in graph.inputs)})."
            " Export it with one. If the others are a Normalization layer's values, export with "
            "tf2onnx.convert.from_keras, or use Rescaling instead."
        )
    try:
        return _run(graph, _input_rows(graph, _ANY_BATCH))
    except FaninError:
        raise
    except ValueError:
        # Tracing can leave a batch of one in a Reshape, though the input's size is open.
        return _run(graph, _input_rows(graph, 1))


def _input_rows(graph: OnnxGraph, open_batch: int) -> RowTensor:
    """The first of several axes is the batch. Other open sizes are set to fit the first layer."""
    given = graph.inputs[0].type
    shape = declared_shape(given) or [-1, -1]
    batch = [shape.pop(0)] if len(shape) > 1 else []
    row = [max(size, 1) for size in shape]
    if open_axes := [axis for axis, size in enumerate(shape) if size < 1]:
        row[open_axes[-1]] = max(_first_layer_inputs(graph) // math.prod(row), 1)
    whole = (*(size if size > 0 else open_batch for size in batch), *row)
    return RowTensor(
        LayerBuilder(math.prod(row)), whole, math.prod(row), given.tensor_type.elem_type
    )


def _first_layer_inputs(graph: OnnxGraph) -> int:
    for node in graph.nodes:
        if node.kind in ("Gemm", "MatMul") and node.proto.input[1] in graph.constants:
            return int(graph.constants[node.proto.input[1]].shape[node.get("transB", 0)])
    return 1


def _run(graph: OnnxGraph, given: RowTensor) -> list[RowTensor]:
    values: dict[str, Any] = {**graph.constants, graph.inputs[0].name: given}
    # The values that are worked out from a shape, and so may hold the size of the batch.
    sizes: set[str] = set()
    for node in graph.nodes:
        names = list(node.proto.input)
        if missing := [name for name in names if name and name not in values]:
            raise node.refusal(f"reads {listing(missing)}, which has no value", "Export it again")
        operands: list[Any] = [values.get(name) for name in names]
        reads_rows = any(isinstance(operand, RowTensor) for operand in operands)
        if node.kind in ("Shape", "Size") and operands:
            shape = operands[0].shape[node.get("start") : node.get("end")]
            values[node.proto.output[0]] = np.array(
                shape if node.kind == "Shape" else math.prod(shape)
            )
            sizes.update(node.proto.output)
        elif node.kind in ON_SHAPES and not reads_rows:
            values |= graph.fold(node, values)
            sizes.update(node.proto.output)
        elif node.kind.startswith("ai.onnx.ml.TreeEnsemble"):
            raise node.refusal("cannot be converted", "Give the fitted trees, or their own file")
        elif node.kind not in OPERATORS:
            raise node.refusal("cannot be converted", "docs/networks.md lists those that can")
        elif node.kind != "Reshape" and sizes.intersection(names):
            raise node.refusal("computes with a tensor's size", "Write that size as a constant")
        else:
            graph.check(node)
            # A linear classifier gives its class and its scores, which mean the same here.
            ends = node.proto.output[: 1 + node.kind.endswith("Classifier")]
            values |= dict.fromkeys(ends, _applied(node, operands))
    return [values[name] for name in graph.outputs if isinstance(values[name], RowTensor)]


def _applied(node: OnnxNode, operands: list[Any]) -> RowTensor:
    try:
        return apply(node, operands)
    except FaninError:
        raise
    except (ValueError, IndexError, TypeError) as error:
        cause = str(error).replace(str(_ANY_BATCH), "batch")
        raise ValueError(f"in {node.kind!r}, {cause}") from error


def _meaning(outputs: list[RowTensor], task: str | None) -> tuple[Network, Classes | Scaled]:
    """Several outputs must be one layer's scores, their probabilities or their class."""
    namings = {rows.labels for rows in outputs if rows.labels}
    if len({rows.builder for rows in outputs}) != 1 or len(namings) > 1:
        raise FaninError("The model's outputs are not those of one layer. Export it with one.")
    builder, endings = copy(outputs[0].builder), [rows.ending for rows in outputs if rows.ending]
    if endings and task == "regress":
        raise FaninError(
            f"The model ends in {endings[0]!r}, so it classifies. Leave out the task, or export "
            "it without that operator."
        )
    if {"Softmax", "LogSoftmax"}.intersection(endings):
        # Probabilities come from the last layer's sums, before any activation.
        builder.end_in_a_linear_layer()
    network = builder.network()
    last = network.layers[-1]
    if not (task or endings) and last.activation == "logistic" and last.units > 1:
        raise FaninError(
            f"The model ends in a 'Sigmoid' over {last.units} units, which may be separate labels. "
            "Give the task: classify for the largest, or regress for all their values."
        )
    if task == "regress" or not (task or last.units > 1 or last.activation == "logistic"):
        return network, Scaled()
    if last.activation == "relu" or outputs[0].clipped:
        raise FaninError(
            f"The model ends in a {'Clip' if outputs[0].clipped else 'Relu'!r}, so its classes can "
            "tie. Export it without, or give the task regress."
        )
    labels = namings.pop() if namings else tuple(range(max(last.units, 2)))
    if len(set(labels)) < len(labels):
        raise FaninError(f"The model's labels repeat ({listing(labels)}). Give each class its own.")
    return network, Classes(labels, 1.0)
