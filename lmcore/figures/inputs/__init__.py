"""What goes into a model: tokens, the rows of one input, and their vectors."""
