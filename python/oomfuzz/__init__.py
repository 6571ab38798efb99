"""The parts of oomfuzz that only Python can do."""
