"""Reading a dense network from ONNX, as PyTorch and Keras export one."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from fanin.arrays import Array
from fanin.conversion.chain import Chain
from fanin.errors import FaninError, listing, missing_extra
from fanin.networks.network import Network

_ACTIVATIONS = {"Relu": "relu", "Sigmoid": "logistic", "Tanh": "tanh"}
_SOFTMAXES = ("Softmax", "LogSoftmax")
# At inference these keep each row's values and their order.
_IDLE = ("Identity", "Flatten", "Reshape", "Squeeze", "Unsqueeze", "Dropout", "Cast")
_AFFINE = ("Gemm", "MatMul", "Add", "Sub", "Mul", "Div", "BatchNormalization")
_KNOWN = (*_AFFINE, *_ACTIVATIONS, *_SOFTMAXES, *_IDLE)
# TensorProto's FLOAT and DOUBLE.
_FLOATS = (1, 11)


def read_onnx(source: Any) -> Network:
    """`source` is a path or a ModelProto. A softmax at the end is left off."""
    try:
        import onnx
    except ImportError as error:
        raise missing_extra("Reading ONNX", "onnx") from error
    from google.protobuf.message import DecodeError

    try:
        model = onnx.load(source, format="protobuf") if isinstance(source, Path) else source
        return _Reader(model.graph).network()
    except FaninError:
        raise
    except (DecodeError, onnx.checker.ValidationError, LookupError, ValueError, TypeError) as error:
        name = source if isinstance(source, Path) else "The model"
        raise FaninError(f"{name} is not readable as ONNX ({error}). Export it again.") from error


class _Reader:
    def __init__(self, graph: Any) -> None:
        self.graph = graph
        self.tensors = {tensor.name: tensor for tensor in graph.initializer}
        self.makers = {name: node for node in graph.node for name in node.output}

    def network(self) -> Network:
        inputs = [value for value in self.graph.input if value.name not in self.tensors]
        if len(inputs) != 1 or len(self.graph.output) != 1:
            raise FaninError(
                f"The model has {len(inputs)} inputs and {len(self.graph.output)} outputs. "
                "Export one with one of each."
            )
        path = self._path_to(inputs[0].name)
        shape = [size.dim_value for size in inputs[0].type.tensor_type.shape.dim]
        chain = Chain(math.prod(shape[1:] or shape) or self._first_width(path))
        busy = [(node, place) for node, place in path if node.op_type not in _IDLE]
        if busy and (last := busy[-1][0]).op_type in _SOFTMAXES:
            # One that runs over the rows stays, and is refused.
            busy = busy[:-1] if self._attributes(last).get("axis", -1) else busy
        for node, place in busy:
            self._apply(chain, node, place)
        return chain.network()

    def _path_to(self, source: str) -> list[tuple[Any, int]]:
        """The nodes that the data passes, each with the input that it comes in by.

        Walking back from the output leaves aside whatever only works out shapes.
        """
        path: list[tuple[Any, int]] = []
        name = self.graph.output[0].name
        while name != source and len(path) <= len(self.makers):
            node = self.makers[name]
            if node.op_type not in _KNOWN or node.domain not in ("", "ai.onnx"):
                raise FaninError(
                    f"The operator {listing([node.op_type])} cannot be converted. "
                    f"These can: {', '.join(_KNOWN)}."
                )
            if node.op_type == "Cast" and self._attributes(node)["to"] not in _FLOATS:
                raise FaninError("A 'Cast' to a type that rounds cannot be converted. Remove it.")
            operands = node.input[:1] if node.op_type in _IDLE else node.input
            varying = [i for i, own in enumerate(operands) if own and self._constant(own) is None]
            if len(varying) != 1:
                others = [self.makers.get(operands[i]) for i in varying]
                kinds = [
                    node.op_type,
                    *(o.op_type for o in others if o and o.op_type not in _KNOWN),
                ]
                raise FaninError(
                    f"The operator {listing(kinds)} joins two computed values, and cannot be "
                    "converted. Export a plain chain of layers."
                )
            path.append((node, varying[0]))
            name = operands[varying[0]]
        if name != source:
            raise ValueError("its graph has a cycle")
        return path[::-1]

    def _first_width(self, path: list[tuple[Any, int]]) -> int:
        node = next((node for node, _ in path if node.op_type in ("Gemm", "MatMul")), None)
        return 1 if node is None else len(self._weights(node))

    def _weights(self, node: Any) -> Array:
        weights, given = self._operand(node, 1), self._attributes(node)
        return np.asarray(given.get("alpha", 1.0) * (weights.T if given.get("transB") else weights))

    def _apply(self, chain: Chain, node: Any, place: int) -> None:
        kind, given = node.op_type, self._attributes(node)

        def row(index: int) -> Array:
            values = self._operand(node, index).ravel()
            if len(values) not in (1, chain.width):
                raise FaninError(
                    f"The operator {kind!r} has {len(values)} values for a row of {chain.width}, "
                    "and cannot be converted. Flatten the row before it."
                )
            return values

        if kind in _ACTIVATIONS:
            chain.activate(_ACTIVATIONS[kind])
        elif kind in ("Gemm", "MatMul") and not place and not given.get("transA"):
            chain.multiply(self._weights(node))
            if any(node.input[2:]):
                chain.rescale(shift=given.get("beta", 1.0) * row(2))
        elif kind == "Add":
            chain.rescale(shift=row(1 - place))
        elif kind == "Sub":
            chain.rescale(-1.0, row(0)) if place else chain.rescale(shift=-row(1))
        elif kind == "Mul":
            chain.rescale(row(1 - place))
        elif kind == "Div" and not place:
            chain.rescale(1 / row(1))
        elif kind == "BatchNormalization" and not place and not given.get("training_mode"):
            chain.rescale(shift=-row(3))
            chain.rescale(row(1) / np.sqrt(row(4) + given.get("epsilon", 1e-5)), row(2))
        else:
            raise FaninError(
                f"The operator {kind!r} cannot be converted where it stands, or in this form. "
                "Export a plain chain of dense layers, in evaluation mode."
            )

    def _operand(self, node: Any, index: int) -> Array:
        return np.asarray(self._constant(node.input[index]), float)

    def _constant(self, name: str, depth: int = 0) -> Array | None:
        from onnx.numpy_helper import to_array

        if name in self.tensors:
            return np.asarray(to_array(self.tensors[name]))
        node = self.makers.get(name)
        if node is None or depth > 20:
            return None
        given = self._attributes(node)
        if node.op_type == "Constant":
            (value,) = given.values()
            return np.asarray(to_array(value) if "value" in given else value)
        if node.op_type in ("Identity", "Transpose"):
            value = self._constant(node.input[0], depth + 1)
            moved = value is not None and node.op_type == "Transpose"
            return np.transpose(np.asarray(value), given.get("perm")) if moved else value
        return None

    @staticmethod
    def _attributes(node: Any) -> dict[str, Any]:
        from onnx.helper import get_attribute_value

        return {attribute.name: get_attribute_value(attribute) for attribute in node.attribute}
