"""The parts of oomfuzz that only Python can do."""

__version__ = "0.1.0"
