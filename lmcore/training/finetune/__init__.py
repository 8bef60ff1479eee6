"""From a pre-trained model and labelled examples to a model for one task."""
