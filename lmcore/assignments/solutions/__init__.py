"""The one reference solution: the book shows it, a stuck reader takes it, and CI grades it.

Each definition is a step in `catalogue.py`. Its signatures and docstrings are the starter files,
so a docstring says what to do and never how.
"""
