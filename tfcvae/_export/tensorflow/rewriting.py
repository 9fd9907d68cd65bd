"""Fit a written SavedModel to TF Serving, which has XLA off and, on a GPU, TF32 on."""

from pathlib import Path

from tensorflow.core.framework.function_pb2 import FunctionDef
from tensorflow.core.framework.node_def_pb2 import NodeDef
from tensorflow.core.protobuf.meta_graph_pb2 import MetaGraphDef
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from tfcvae._errors import notice

GRAPH, FINGERPRINT = "saved_model.pb", "fingerprint.pb"
_NEEDS_XLA = "_XlaMustCompile"
_PRODUCTS = ("MatMul", "BatchMatMulV2", "SparseTensorDenseMatMul")


def fit_to_server(folder: Path, *, may_leave_gpu: bool) -> MetaGraphDef:
    """Rewrite the graph in `folder`, and return it."""
    saved = SavedModel.FromString((folder / GRAPH).read_bytes())
    (graph,) = saved.meta_graphs
    functions = list(graph.graph_def.library.function)
    nodes = [node for function in functions for node in function.node_def]
    _free_of_xla(functions, nodes)
    if may_leave_gpu:
        _keep_from_tf32(nodes)
    (folder / GRAPH).write_bytes(saved.SerializeToString(deterministic=True))
    (folder / FINGERPRINT).unlink(missing_ok=True)  # It is optional, and no longer true.
    return graph


def _free_of_xla(functions: list[FunctionDef], nodes: list[NodeDef]) -> None:
    """Keras compiles each grouped convolution, though on a CPU only its gradient needs XLA.

    Each stays a function that isn't inlined, since the fused kernels take no groups.
    """
    compiled = [each for each in functions if _NEEDS_XLA in each.attr and each.attr[_NEEDS_XLA].b]
    freed = {each.signature.name: each for each in compiled if _is_convolution(each)}
    calls = [node for node in nodes if "f" in node.attr and node.attr["f"].func.name in freed]
    for each in (*freed.values(), *calls):
        each.attr.pop(_NEEDS_XLA, None)
    if len(freed) < len(compiled):
        notice("A layer needs XLA. Start TF Serving with --xla_cpu_compilation_enabled=true.")


def _is_convolution(function: FunctionDef) -> bool:
    """A CPU's own kernel takes a convolution over one or two axes, with the channels last."""
    return any(
        node.op == "Conv2D"
        and ("data_format" not in node.attr or node.attr["data_format"].s == b"NHWC")
        for node in function.node_def
    )


def _keep_from_tf32(nodes: list[NodeDef]) -> None:
    """No op can refuse TF32, but a CPU has none. Only convolutions need a GPU's speed."""
    if not any("Conv" in node.op for node in nodes):
        for node in nodes:
            if node.op in _PRODUCTS:
                node.device = "/device:CPU:0"
