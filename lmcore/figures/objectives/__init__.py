"""The puzzles of pre-training: masked tokens, sentence pairs and input formats."""
