"""How good is this matching?

Public names load on first use, so that importing the package costs next to nothing.
"""

import lazy_loader

# The names are listed in __init__.pyi, where editors and type checkers find them too.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

__version__ = "0.3.0"
