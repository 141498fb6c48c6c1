"""Tables, sentences and plots, made from plain data. Only styles and plots load matplotlib."""

import lazy_loader

# The names are listed in __init__.pyi, where editors and type checkers find them too.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
