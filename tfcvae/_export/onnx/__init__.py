"""A formula as an ONNX model."""
