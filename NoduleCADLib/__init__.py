"""Find, measure and rate lung nodules in chest CT."""

from typing import TYPE_CHECKING, Any

from .errors import DeviceError, InputError, MissingExtraError, NoduleCADError, NothingToOutlineError
from .version import __version__

if TYPE_CHECKING:
    from .api import characterize, detect

__all__ = [
    "DeviceError",
    "InputError",
    "MissingExtraError",
    "NoduleCADError",
    "NothingToOutlineError",
    "__version__",
    "characterize",
    "detect",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that Slicer and `nodulecad --help` never load torch.
    if name in __all__:
        import importlib

        return getattr(importlib.import_module(".api", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
