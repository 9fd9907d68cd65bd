"""The commands behind every published figure: `python -m benchmarks.NAME`."""
