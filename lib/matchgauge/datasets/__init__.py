"""The generators of data that several notebooks share.

Names load on first use, so that a notebook waits only for the libraries that it needs.
"""

import lazy_loader

# The names are listed in __init__.pyi, where editors and type checkers find them too.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
