"""Labelled files, in and out. Nothing here imports a model."""
