"""The papers' benchmarks: where they are, and how they are read."""
