import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework import kernels

import tfcvae
from tests.samples import bars
from tfcvae._cvae.flow.training import FlowTraining
from tfcvae._cvae.model.likelihoods import Mixed
from tfcvae._cvae.training.trainer import build_optimizer
from tfcvae._settings.training import Settings


def nodes_of(function):
    graph = function.graph.as_graph_def()
    return [*graph.node, *(node for inner in graph.library.function for node in inner.node_def)]


def test_the_step_runs_under_xla_and_is_traced_once_across_refits_and_fits():
    traced_under_xla = []

    class Watched(tfcvae.CVAE):
        def train_step(self, data):
            traced_under_xla.append(tf.__internal__.get_enclosing_xla_context() is not None)
            return super().train_step(data)

    model, trees = Watched(3, latent_dim=4, width=24, seed=0, gamma=100, swap_weight=0), set()
    model.compile(keras.optimizers.Adam(0.01))
    watch = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: trees.add(str(model.tree)))
    model.fit(*bars(), epochs=6, callbacks=[tfcvae.TreeRefit("cart"), watch], verbose=0)
    assert len(trees) > 2
    assert traced_under_xla == [True]

    model.gamma = 0
    logs = model.fit(*bars(), callbacks=[tfcvae.TreeRefit("cart")], verbose=0).history
    assert traced_under_xla == [True]
    parts = logs["reconstruction"][0] + logs["kl"][0] + 0.1 * logs["drift"][0]
    assert logs["loss"][0] == pytest.approx(parts, rel=1e-4)


def fits(kernel, node):
    return all(
        node.attr[rule.name].type in rule.allowed_values.list.type
        for rule in kernel.constraint
        if node.attr[rule.name].HasField("type")
    )


@pytest.mark.parametrize("kind", ["photos", "table", "maps", "flow"])
def test_every_op_and_variable_of_the_step_suits_xla_on_a_gpu(tiny, kind):
    if kind == "photos":
        model = tiny(encoder="conv", swap_weight=1, warp=0.1, flip=True, dropout=0.1)
        x = np.zeros((8, 20, 20, 3), np.uint8)
    elif kind in ("maps", "flow"):
        model = tiny(encoder="maps", shift=0.1, flip=True, turn=True)
        model.compile(build_optimizer(Settings(optimizer="muon", weight_decay=0.1), 10, clip=1))
        x = np.zeros((8, 20, 20, 3), np.uint8)
    else:
        blocks = [("gaussian", 0, 1, 1), ("bernoulli", 1, 2, None), ("categorical", 2, 5, None)]
        model, x = tiny(likelihood=Mixed(blocks), tree_loss="error"), np.zeros((8, 6), np.float32)
    model.build_for(x.shape[1:], x.dtype.name, 3)
    model.optimizer.build(model.trainable_variables)
    tf.function(lambda a: a + 1, jit_compile=True)(tf.ones(1))  # registers XLA's kernels
    batch = tf.constant(x), tf.zeros(8, "int64")
    if kind == "flow":
        model = FlowTraining(model, x, np.arange(8) % 3, steps=5).flow
        batch = tf.zeros(x.shape), tf.zeros((8, 3))
    step = tf.function(model.train_step).get_concrete_function(batch)
    if kind in ("maps", "flow"):  # XLA must also be able to compile it.
        assert np.isfinite(tf.function(model.train_step, jit_compile=True)(batch)["loss"])

    def has_kernel(node):
        registered = kernels.get_registered_kernels_for_op(node.op).kernel
        return any(each.device_type == "XLA_GPU_JIT" and fits(each, node) for each in registered)

    nodes = [node for node in nodes_of(step) if node.op != "Placeholder"]
    assert len(nodes) > 500
    assert {node.op for node in nodes if not has_kernel(node)} == set()
    assert not has_kernel(tf.compat.v1.NodeDef(op="ImageProjectiveTransformV3"))
    assert {each.dtype.name for each in step.variables} <= {"float32", "float64", "int64"}
