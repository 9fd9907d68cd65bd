"""Write an ONNX graph a node at a time."""

from dataclasses import dataclass, field

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

Value = str | np.ndarray | np.generic  # the name of a tensor, or a constant


@dataclass
class GraphBuilder:
    """The names of its tensors start with `prefix`, which no input's name may start with."""

    prefix: str
    points: type[np.floating] = np.float32  # the type in which points are added
    nodes: list[NodeProto] = field(default_factory=list)
    constants: list[TensorProto] = field(default_factory=list)

    def __call__(self, op: str, *inputs: Value, name: str = "", **attributes: object) -> str:
        """Add a node, and return the name of its first output."""
        outputs = [name or f"{self.prefix}{op}_{len(self.nodes)}"]
        outputs += [f"{outputs[0]}_second"] * (op in ("StringSplit", "TopK"))
        domain = "ai.onnx.ml" if op == "LabelEncoder" else None
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self.nodes.append(helper.make_node(op, names, outputs, None, None, domain, **attributes))  # type: ignore[arg-type]
        return outputs[0]

    def constant(self, value: np.ndarray | np.generic) -> str:
        name = f"{self.prefix}constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def text(self, value: str) -> str:
        return self.constant(np.array(value, object))

    def cast(self, value: str, dtype: type) -> str:
        return self("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def upright(self, value: str) -> str:
        """(rows,) → (rows, 1)"""
        return self("Unsqueeze", value, np.array([1]))
