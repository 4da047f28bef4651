"""`bench/compare functions`: every function that computes, beside NumPy and PyTorch."""
