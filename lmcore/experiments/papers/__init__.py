"""Each paper's experiments, declared with its published numbers."""
