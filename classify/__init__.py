"""Multi-label classification of recording segments with thesaurus terms.

`Model`, `load` and `train` are imported lazily, so importing the package does not import NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from classify.display import shorten
from classify.types import (
    METHODS,
    Evidence,
    Label,
    ModelError,
    Options,
    Parent,
    Recording,
    Segment,
    Suggestion,
    Term,
)

if TYPE_CHECKING:
    from classify.model import Model, load, train

__all__ = [
    "METHODS",
    "Evidence",
    "Label",
    "Model",
    "ModelError",
    "Options",
    "Parent",
    "Recording",
    "Segment",
    "Suggestion",
    "Term",
    "load",
    "shorten",
    "train",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'classify' has no attribute {name!r}")
    return getattr(import_module("classify.model"), name)
