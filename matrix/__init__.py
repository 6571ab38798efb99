"""The nightly matrix of GPUs, PyTorch versions and allocator modes; run by scripts/matrix."""
