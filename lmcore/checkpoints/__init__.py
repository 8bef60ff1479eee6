"""Model folders: finding them, reading and writing them, and translating transformers' forms."""
