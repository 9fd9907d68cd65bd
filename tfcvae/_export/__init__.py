"""A table's scorecards for other systems: SQL and ONNX, both written from one `Formula`."""
