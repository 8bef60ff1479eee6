"""Translates the book's source, paragraph by paragraph. It needs neither Sphinx nor PyTorch.

The work is on the MyST itself, and not through Sphinx's gettext, so that notebooks, quizzes,
diagrams and comments are translated too.
"""
