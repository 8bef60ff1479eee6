"""From text to a pre-trained model."""
