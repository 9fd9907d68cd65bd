"""A KerasHub preset that holds a tiny ResNet with random weights."""

import json

import keras
import keras_hub


def save_tiny_preset(folder):
    keras.utils.set_random_seed(0)
    stack = {"stackwise_num_filters": [64, 16], "stackwise_num_blocks": [1, 1]}
    keras_hub.models.ResNetBackbone(
        [64], [7], **stack, stackwise_num_strides=[1, 2], block_type="basic_block"
    ).save_to_preset(str(folder))
    scaling = {"do_normalize": True, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(scaling))
