"""A pre-training run, and the tasks that fine-tuning teaches."""
