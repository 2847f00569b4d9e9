"""What is derived from a data folder, kept on disk so that it is worked out once.

Entries appear whole or not at all, so any number of processes can share the cache.
"""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from numpy.typing import NDArray

from NoduleCADLib.version import __version__
from NoduleCADLib.volume import Volume

from .store import map_arrays, map_volumes, write_arrays, write_volumes


def cache_folder() -> Path:
    return Path(os.environ.get("NODULECAD_CACHE", Path.home() / ".cache/nodulecad"))


def fingerprint(source: Path) -> str:
    """Changes when a file, or any file in a folder, does. It reads none of them."""
    files = sorted(source.rglob("*")) if source.is_dir() else [source]
    stats = ((file.relative_to(source.parent), file.stat()) for file in files if file.is_file())
    # Whole seconds, which are all that some ways of copying keep.
    listing = [(name.as_posix(), stat.st_size, int(stat.st_mtime)) for name, stat in stats]
    return hashlib.sha256(repr(listing).encode()).hexdigest()


def cached_volumes(key: str, make: Callable[[], dict[str, Volume]]) -> dict[str, Volume]:
    """`make()`, remembered for this release. The key must name all that the result depends on."""
    path = _entry(key)
    if not path.exists():
        write_volumes(path, make())
    return map_volumes(path)


def cached_array(key: str, make: Callable[[], NDArray]) -> NDArray:
    path = _entry(key)
    if not path.exists():
        write_arrays(path, {"array": make()})
    return map_arrays(path)["array"]


def _entry(key: str) -> Path:
    digest = hashlib.sha256(f"{__version__} {key}".encode()).hexdigest()
    return cache_folder() / f"{digest[:24]}.safetensors"
