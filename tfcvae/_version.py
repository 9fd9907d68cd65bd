"""The release's number. It has a file of its own, so that no module imports the package's root."""

__version__ = "0.3.0"
