"""Weight files: safetensors that carry their network's configuration. Nothing is ever unpickled."""

import hashlib
import json
import traceback
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import nn

from ..errors import InputError, MissingExtraError
from ..files import replacing

FORMAT_VERSION = 1
_METADATA_KEY = "nodulecad"
# The pipeline's three jobs, and the roles of the networks that can do each.
JOBS = {
    "detector": ("segmenter", "retinanet"),
    "outliner": ("outliner",),
    "rater": ("hscnn", "hscnn-edicnet"),
}
_EXTRA_PACKAGES = ("timm", "torchvision")

Network = TypeVar("Network", bound=nn.Module)


@dataclass(frozen=True)
class Loaded(Generic[Network]):
    network: Network
    # The preset's name and a digest of the file, as findings record them.
    identity: str
    config: dict[str, Any]


def shipped_weights(role: str) -> Path:
    package = Path(__file__).parents[1]
    # A wheel holds the weights inside the package; a clone and a Slicer extension, beside it.
    folder = package / "Weights" if (package / "Weights").is_dir() else package.parent / "Resources/Weights"
    return folder / f"{role}.safetensors"


def save_weights(path: Path, network: nn.Module, *, role: str, preset: str, config: dict[str, Any]) -> None:
    header = {"format_version": FORMAT_VERSION, "role": role, "preset": preset, "config": config}
    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    with replacing(path) as draft:
        draft.write_bytes(save(tensors, {_METADATA_KEY: json.dumps(header)}))


def role_of(path: Path) -> str:
    return _header(path)["role"]


def by_job(paths: Iterable[Path], jobs: Collection[str] = JOBS) -> dict[str, Path]:
    """Which of these files does which of `jobs`. The jobs that are left out keep their shipped weights."""
    files: dict[str, Path] = {}
    for path in paths:
        role = role_of(path)
        job = next((job for job in jobs if role in JOBS[job]), None)
        if job is None:
            wanted = " or ".join(name for job in jobs for name in JOBS[job])
            raise InputError(f"{path} holds {role} weights, and {wanted} weights are needed here")
        if files.setdefault(job, path) != path:
            raise InputError(f"{files[job]} and {path} would both be the {job}. Choose one.")
    return files


def load_weights(path: Path, *, role: str, build: Callable[[dict[str, Any]], Network]) -> Loaded[Network]:
    """`build` makes the untrained network from the file's configuration. It comes back in evaluation mode."""
    header = _header(path)
    if header["role"] != role:
        raise InputError(f"{path} holds a {header['role']}, not a {role}")
    with _as_weight_file(path):
        with needing_extra(str(path)):
            network = build(header["config"])
        network.load_state_dict(load_file(path))
    digest = hashlib.sha256(path.read_bytes()).hexdigest()[:12]
    return Loaded(network.eval(), f"{header['preset']} {digest}", header["config"])


@contextmanager
def needing_extra(user: str) -> Iterator[None]:
    """Turns a failure to import timm or torchvision into one line. `user` names what needs them."""
    try:
        yield
    except Exception as error:
        # A torchvision that was built for another torch raises all kinds of error while it is imported.
        frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
        modules = [frame.f_globals.get("__name__") for frame in frames if frame.f_code.co_name == "<module>"]
        modules += [error.name] if isinstance(error, ImportError) else []
        if not any(str(module).partition(".")[0] in _EXTRA_PACKAGES for module in modules):
            raise
        cause = str(error).partition("\n")[0]
        raise MissingExtraError(
            f"{user} needs timm and a torchvision that matches torch ({cause}). "
            'Install them with: pip install "nodulecad[papers]"'
        ) from error


def _header(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no weight file at {path}")
    with _as_weight_file(path), safe_open(path, "pt") as file:
        header = json.loads(file.metadata()[_METADATA_KEY])
        if header["format_version"] != FORMAT_VERSION:
            raise InputError(f"{path} has weight format {header['format_version']!r}. Update NoduleCAD.")
        return {key: header[key] for key in ("role", "preset", "config")}


@contextmanager
def _as_weight_file(path: Path) -> Iterator[None]:
    try:
        yield
    except (SafetensorError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a NoduleCAD weight file, or is damaged") from error
