"""One step and one loop, with pre-training and fine-tuning on top of them."""
