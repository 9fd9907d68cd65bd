"""A frozen ResNet-18 on coffee-leaves at 224 pixels, under `CVAE` and under a softmax head.

    python -m benchmarks.frozen_backbone

Each seed holds out another fifth of the photos. Both models take `compile("adam")` and 15 epochs in
batches of 32. The softmax head reads the mean of the backbone's grid. `peak_gb` is that of the
whole process.
"""

import resource
import time

import keras
import keras_hub
import numpy as np

import tfcvae
from benchmarks import leaves
from benchmarks.datasets import backbone
from benchmarks.record import SEEDS, TINY, save, sized, spread
from tfcvae._cvae.encoders.calling import EncoderInput
from tfcvae._data import hold_out

SIDE, EPOCHS = sized(224, 32), sized(15, 2)


def photos() -> tuple[np.ndarray, np.ndarray]:
    leaves.table()  # This unpacks them.
    source, images = leaves.HOME / "labels.csv", str(leaves.HOME / "images")
    data = tfcvae.load_data(source, images=images, label="disease", image_size=SIDE)
    return np.asarray(data.train.inputs), np.unique(data.train.labels, return_inverse=True)[1]


def softmax_head(features: np.ndarray, y: np.ndarray) -> keras.Model:
    head = keras.Sequential([keras.layers.Dense(int(y.max()) + 1, "softmax")])
    head.compile("adam", "sparse_categorical_crossentropy")
    head.fit(features, y, epochs=EPOCHS, verbose=0)
    return head


def main() -> None:
    (x, y), preset = photos(), backbone() if TINY else "hf://timm/resnet18.a1_in1k"
    encoder = keras_hub.models.Backbone.from_preset(preset)
    encoder.trainable = False
    scaled = (EncoderInput.of_imagenet()(x[at : at + 16] / 255) for at in range(0, len(x), 16))
    features = np.concatenate([np.mean(encoder.predict_on_batch(each), (1, 2)) for each in scaled])
    errors, seconds = {"softmax": [], "cvae": []}, []
    for seed in SEEDS:
        keras.utils.set_random_seed(seed)
        train, test = hold_out(y, None, 0.2, seed)
        answers = {"softmax": softmax_head(features[train], y[train])(features[test])}
        model, started = tfcvae.CVAE(int(y.max()) + 1, encoder=encoder), time.process_time()
        model.compile("adam")
        model.fit(x[train], y[train], epochs=EPOCHS, verbose=0)
        seconds.append(time.process_time() - started)
        answers["cvae"] = model.predict(x[test], batch_size=32, verbose=0)
        for name, probabilities in answers.items():
            errors[name].append(np.mean(np.argmax(probabilities, axis=1) != y[test]))
        result = {f"{name}_error": spread(values) for name, values in errors.items()}
        peak = round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, 2)
        more = {"fit_cpu_seconds": spread(seconds), "peak_gb": peak, "grid": model.feature_shape}
        save("frozen_backbone", "coffee-leaves", result | more)


if __name__ == "__main__":
    main()
