"""A convolution whose kernel is stored as a matrix, which is the form that Muon optimises."""

import keras
import tensorflow as tf


class MatrixConvolution(keras.layers.Layer):
    """The kernel is (side · side · input channels, filters). With `gain` 0 it starts at zero."""

    def __init__(
        self,
        filters: int,
        side: int,
        *,
        seed: int,
        stride: int = 1,
        padding: str = "SAME",
        gain: float = 2.0,
        use_bias: bool = True,
        **kwargs: object,
    ) -> None:
        super().__init__(**kwargs)
        self.filters, self.side, self.stride, self.padding = filters, side, stride, padding
        self.use_bias, self._seed, self._gain = use_bias, seed, gain

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        initializer = "zeros"
        if self._gain:
            initializer = keras.initializers.VarianceScaling(self._gain, seed=self._seed)
        inputs = self.side**2 * (input_shape[-1] or 0)
        self.kernel = self.add_weight((inputs, self.filters), initializer, name="kernel")
        if self.use_bias:
            self.bias = self.add_weight((self.filters,), "zeros", name="bias")

    def matrix(self) -> tf.Tensor:
        return tf.convert_to_tensor(self.kernel)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        kernel = tf.reshape(self.matrix(), [self.side, self.side, -1, self.filters])
        y = tf.nn.conv2d(x, tf.cast(kernel, x.dtype), self.stride, self.padding)
        return tf.nn.bias_add(y, self.bias) if self.use_bias else y
