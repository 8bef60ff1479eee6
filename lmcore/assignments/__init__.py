"""The book's build-it steps and its assignments: starter files, checks and grading."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
