"""How each model is shown labelled data, and how its answers are scored."""
