"""An ONNX model's nodes in running order, with whatever is constant worked out."""

import math
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import external_data_helper, helper, numpy_helper

from fanin._util import limits
from fanin._util.arrays import Array
from fanin._util.errors import FaninError, listing

# Before this, broadcasting and evaluation mode were set by attributes.
_OLDEST_OPSET = 7
# What exporters work out the target of a Reshape with.
ON_SHAPES = {
    *("Identity", "Cast", "Reshape", "Squeeze", "Unsqueeze", "Concat", "Gather", "Slice", "Split"),
    *("Add", "Sub", "Mul", "Div", "ReduceProd"),
}
# None of these is random or loops, and each one's size is known before it runs.
_ON_CONSTANTS = ON_SHAPES | {
    *("Constant", "ConstantOfShape", "CastLike", "Shape", "Transpose", "Flatten", "Expand"),
    *("Neg", "Abs", "Sqrt", "Reciprocal", "Exp", "Pow", "Mod", "Max", "Min", "Equal", "Where"),
    *("MatMul", "ReduceL2"),
}
# Each weight may be cast, scaled and transposed on its way.
_FOLDED_VALUES = 4 * limits.WEIGHTS


@dataclass(frozen=True)
class OnnxNode:
    proto: Any
    opset: int

    @property
    def kind(self) -> str:
        """The operator, after its domain unless that is the standard one."""
        domain = self.proto.domain
        return str(self.proto.op_type if not domain else f"{domain}.{self.proto.op_type}")

    def get(self, name: str, default: Any = None) -> Any:
        found = (helper.get_attribute_value(a) for a in self.proto.attribute if a.name == name)
        return next(found, default)

    def refusal(self, cause: str, remedy: str) -> FaninError:
        return FaninError(f"The operator {listing([self.kind])} {cause}. {remedy}.")


class OnnxGraph:
    """`nodes` are those that the outputs need and that depend on an input."""

    def __init__(self, model: Any, folder: Path | None) -> None:
        self._folder, self._folded = folder, 0
        self._opsets = {_domain(entry): entry.version for entry in model.opset_import}
        self.outputs = [value.name for value in model.graph.output]
        if not self.outputs:
            raise ValueError("it has no output")
        if self._opsets.get("", 0) < _OLDEST_OPSET:
            raise FaninError(
                f"The model's opset is older than {_OLDEST_OPSET}. Export it with a newer one, "
                "or upgrade it with onnx.version_converter."
            )
        self.constants: dict[str, Array] = {
            tensor.name: numpy_helper.to_array(self._loaded(tensor))
            for tensor in model.graph.initializer
        }
        makers = {name: node for node in model.graph.node for name in node.output if name}
        # An output that no input reaches, such as a list of the classes, answers nothing.
        given = {value.name for value in model.graph.input} - self.constants.keys()
        reached = [name for name in self.outputs if given & _ancestors([name], makers).keys()]
        self.outputs = reached or self.outputs
        needed = _ancestors(self.outputs, makers)
        self.inputs = [
            v for v in model.graph.input if v.name in needed and v.name not in self.constants
        ]
        self.nodes: list[OnnxNode] = []
        ordered = (makers[n] for n in TopologicalSorter(needed).static_order() if n in makers)
        for proto in {tuple(proto.output): proto for proto in ordered}.values():
            node = self._node(proto)
            if node.kind in _ON_CONSTANTS and all(n in self.constants for n in proto.input if n):
                self.constants |= self.fold(node, self.constants)
            else:
                self.nodes.append(node)

    def fold(self, node: OnnxNode, values: dict[str, Any]) -> dict[str, Array]:
        """The outputs of a node whose inputs are arrays among `values`."""
        from onnx.reference import ReferenceEvaluator

        given = {name: values[name] for name in node.proto.input if name}
        shapes = self._result_shapes(node, given)
        self._folded += sum(map(math.prod, shapes))
        limits.check("Computed constants", self._folded, _FOLDED_VALUES, "Convert a smaller model.")
        ends = (map(helper.make_empty_tensor_value_info, n) for n in (given, node.proto.output))
        alone = helper.make_graph([node.proto], "constant", *map(list, ends))
        results = ReferenceEvaluator(alone, opsets={"": node.opset}).run(None, given)
        if [np.shape(result) for result in results] != shapes:
            raise node.refusal("cannot be worked out", "Export with constants folded")
        return dict(zip(node.proto.output, map(np.asarray, results), strict=True))

    def check(self, node: OnnxNode) -> None:
        """That it has only the inputs and attributes of its opset."""
        context = onnx.checker.C.CheckerContext()
        context.ir_version, context.opset_imports = onnx.IR_VERSION, self._opsets
        onnx.checker.check_node(node.proto, context)

    def _result_shapes(self, node: OnnxNode, given: dict[str, Array]) -> list[tuple[int, ...]]:
        self.check(node)
        tensors = {name: numpy_helper.from_array(value) for name, value in given.items()}
        types = {n: helper.make_tensor_type_proto(t.data_type, t.dims) for n, t in tensors.items()}
        schema = onnx.defs.get_schema(node.kind, node.opset)
        opsets = [helper.make_opsetid("", node.opset)]
        # Inference looks up even the inputs that are left out.
        types[""] = onnx.TypeProto()
        found = onnx.shape_inference.infer_node_outputs(
            schema, node.proto, types, tensors, None, opsets
        )
        shapes = [declared_shape(found[name]) for name in node.proto.output]
        if any(shape is None or min(shape, default=0) < 0 for shape in shapes):
            raise node.refusal("gives a constant of unknown size", "Export with constants folded")
        return [tuple(shape or ()) for shape in shapes]

    def _node(self, original: Any) -> OnnxNode:
        proto = onnx.NodeProto()
        proto.CopyFrom(original)
        proto.domain = _domain(proto)
        for attribute in proto.attribute:
            self._loaded(attribute.t)
            if attribute.HasField("sparse_tensor"):
                raise FaninError("A sparse constant cannot be converted. Export it dense.")
        return OnnxNode(proto, self._opsets.get(proto.domain, 0))

    def _loaded(self, tensor: Any) -> Any:
        if not external_data_helper.uses_external_data(tensor):
            return tensor
        if self._folder is None:
            raise FaninError("The model's weights are in another file. Give the model's path.")
        location = {entry.key: entry.value for entry in tensor.external_data}.get("location", "")
        path = (self._folder / location).resolve()
        if not (path.is_relative_to(self._folder.resolve()) and path.is_file()):
            raise FaninError(
                f"The model's weights are in {listing([location])}, which is not a file in its "
                "folder. Keep the two together, or export one file."
            )
        external_data_helper.load_external_data_for_tensor(tensor, str(self._folder))
        tensor.data_location = onnx.TensorProto.DEFAULT
        return tensor


def declared_shape(value_type: Any) -> list[int] | None:
    """With -1 for a size that is left open."""
    tensor = value_type.tensor_type
    sizes = [size.dim_value if size.HasField("dim_value") else -1 for size in tensor.shape.dim]
    return sizes if tensor.HasField("shape") else None


def _domain(proto: Any) -> str:
    return "" if proto.domain == "ai.onnx" else str(proto.domain)


def _ancestors(outputs: list[str], makers: dict[str, Any]) -> dict[str, list[str]]:
    """Each value that the outputs need, and the values that it is made from."""
    needed: dict[str, list[str]] = {}
    waiting = list(outputs)
    while waiting:
        if (name := waiting.pop()) not in needed:
            needed[name] = list(filter(None, makers[name].input)) if name in makers else []
            waiting += needed[name]
    return needed
