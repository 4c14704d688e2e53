"""Build an ONNX graph one operator at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np

from treewise.arrays import Array
from treewise.errors import TreewiseError

try:
    from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto, numpy_helper
    from onnx import helper as helper
except ImportError:
    raise TreewiseError('The onnx format needs the onnx package: pip install "treewise[onnx]".') from None

BOOL, DOUBLE, INT64, STRING = TensorProto.BOOL, TensorProto.DOUBLE, TensorProto.INT64, TensorProto.STRING
_OPSETS = {"": 19, "ai.onnx.ml": 4}


def tensor_type(array: Array) -> int:
    return int(helper.np_dtype_to_tensor_dtype(array.dtype))


@dataclass
class Graph:
    """Values are named by strings. Anything else given to an operator becomes a constant."""

    inputs: Iterable[str]
    nodes: list[NodeProto] = field(default_factory=list)
    constants: list[TensorProto] = field(default_factory=list)
    numbers: Iterator[int] = field(default_factory=count)

    def __post_init__(self) -> None:
        self.inputs = frozenset(self.inputs)

    def name(self, wanted: str | None = None) -> str:
        """A name that no input has."""
        name = wanted or f"v{next(self.numbers)}"
        while name in self.inputs:
            name += "_"
        return name

    def op(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [result := self.name()], **attributes))
        return result

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.int64) if array.dtype.kind == "i" else array
        self.constants.append(numpy_helper.from_array(array, name := self.name()))
        return name

    def look_up(self, wanted: str, keys: Array, values: Array, default: int) -> str:
        arrays = {"keys": keys, "values": values.astype(np.int64), "default": np.array([default], np.int64)}
        tensors = {f"{role}_tensor": numpy_helper.from_array(array) for role, array in arrays.items()}
        return self.op("LabelEncoder", wanted, domain="ai.onnx.ml", **tensors)

    def output(self, name: str, value: str, kind: int, shape: Sequence[str | int]) -> ValueInfoProto:
        self.nodes.append(helper.make_node("Identity", [value], [name := self.name(name)]))
        return helper.make_tensor_value_info(name, kind, shape)

    def inner(self) -> "Graph":
        """A graph for a loop's body. It can use this graph's values."""
        return replace(self, nodes=[], constants=[])

    def loop_body(self, inputs: tuple[str, str, str], result: str) -> GraphProto:
        """`inputs` name the trip, whether to go on, and a column of integers that `result` replaces."""
        kinds: list[tuple[int, list[Any]]] = [(INT64, []), (BOOL, []), (INT64, ["rows", 1])]
        names = [*inputs, self.op("Identity", inputs[1]), result]
        values = [
            helper.make_tensor_value_info(name, *kind)
            for name, kind in zip(names, kinds + kinds[1:], strict=True)
        ]
        return helper.make_graph(self.nodes, "step", values[:3], values[3:], self.constants)

    def model(self, inputs: list[ValueInfoProto], outputs: list[ValueInfoProto], **about: Any) -> ModelProto:
        graph = helper.make_graph(self.nodes, "tree", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid(*opset) for opset in _OPSETS.items()]
        return helper.make_model_gen_version(graph, opset_imports=opsets, **about)
