"""Each kind of raw input as the model's tensor, in TensorFlow ops."""
