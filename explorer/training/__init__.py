"""Pre-training on a reader's own text: the texts, the runs, the thread and the controls."""
