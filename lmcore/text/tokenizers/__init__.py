"""The three papers' tokenizers: their pipelines, their training, and one interface to them."""
