"""Adding what the engine needs to Slicer's Python, and changing nothing that is already there."""

import importlib
import importlib.metadata
import os
import platform
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from NoduleCADLib.errors import NoduleCADError

from . import application

_USE_ANOTHER = "Under Settings, choose another Python for the engine."


def missing(*, extra: bool) -> list[str]:
    return [requirement.name for requirement in application.missing_requirements(extra=extra)]


def install(*, extra: bool) -> None:
    """Each step asks the user, and a refusal ends the installation. `extra` adds the `papers` extra."""
    wanted = {requirement.name: requirement for requirement in application.missing_requirements(extra=extra)}
    present = _installed()
    for name, requirement in wanted.items():
        if name.lower() in present:
            raise NoduleCADError(
                f"The engine needs {requirement}, and Slicer's {present[name.lower()]} will not be replaced. "
                + _USE_ANOTHER
            )
    torch = wanted.pop("torch", None)
    if torch and (platform.system(), platform.machine()) == ("Darwin", "x86_64"):
        raise NoduleCADError(f"No PyTorch for macOS on x86-64 works with Slicer's NumPy. {_USE_ANOTHER}")
    try:
        with _pinned(present) as constraints:
            if torch and not application.install_torch(str(torch.specifier)):
                return
            if wanted:
                application.install_packages(list(wanted.values()), constraints)
    except subprocess.CalledProcessError as error:
        raise NoduleCADError(
            f"The installation failed; Slicer's log has the cause. {_USE_ANOTHER}"
        ) from error
    finally:
        importlib.invalidate_caches()


def _installed() -> dict[str, str]:
    # Reversed, so that of two copies the one that Python imports wins.
    found = reversed(list(importlib.metadata.distributions()))
    return {package.name.lower(): package.version for package in found if package.name}


@contextmanager
def _pinned(versions: dict[str, str]) -> Iterator[Path]:
    """A constraints file that holds these versions, also for a pip that the PyTorch extension starts."""
    before = os.environ.get("PIP_CONSTRAINT")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "constraints.txt"
        path.write_text("".join(f"{name}==={version}\n" for name, version in versions.items()), "utf-8")
        # pip splits this variable at spaces, so it gets a URI.
        os.environ["PIP_CONSTRAINT"] = f"{before or ''} {path.as_uri()}".strip()
        try:
            yield path
        finally:
            del os.environ["PIP_CONSTRAINT"]
            if before is not None:
                os.environ["PIP_CONSTRAINT"] = before
