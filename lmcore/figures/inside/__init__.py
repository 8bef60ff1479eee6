"""What a model does with an input: who looks at whom, and what it then predicts."""
