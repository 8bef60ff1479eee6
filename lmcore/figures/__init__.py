"""Every figure of the course, defined once for the book, notebooks and the explorer.

Each function returns a plotly figure or a `Widget`. Both respond without a kernel or a network.
The names are imported on first use, so a figure that needs no PyTorch does not wait for it.
`__init__.pyi` lists them. Each folder is a subject, and this one holds what they share.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
