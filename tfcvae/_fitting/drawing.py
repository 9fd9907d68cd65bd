"""Give a fitted C+VAE the decoder's second stage, where its settings ask for one."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from tfcvae._fitting.fit import Fitted
from tfcvae._fitting.preparation import Prepared

if TYPE_CHECKING:
    from tfcvae._cvae.flow.model import Flow
    from tfcvae._cvae.flow.training import FlowTraining


def add_drawing(
    job: Prepared,
    fitted: Fitted,
    run: Callable[["FlowTraining"], "Flow"] = lambda training: training.run(),
) -> None:
    """The Keras model is changed in place. `run` can watch the training, or keep checkpoints."""
    if not fitted.settings.draw_steps or (model := fitted.predictor.in_keras()) is None:
        return
    from tfcvae._cvae.flow.training import FlowTraining

    train = job.examples(job.partition.train)
    model.set_flow(run(FlowTraining(model, train.x, train.labels, fitted.settings.draw_steps)))
