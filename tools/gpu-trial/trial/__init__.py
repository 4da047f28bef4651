"""The parts of the GPU trial. They need only Python's standard library."""
