"""Files of named volumes, which are mapped into memory and not read."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import save_file
from safetensors.torch import load_file

from NoduleCADLib.errors import InputError
from NoduleCADLib.files import replacing
from NoduleCADLib.volume import Volume

_MATRIX = ".index_to_lps"


def write_arrays(path: Path, arrays: dict[str, NDArray]) -> None:
    with replacing(path) as draft:
        # Made first, as safetensors would let only its owner read it and a lab shares its data.
        draft.touch()
        mode = draft.stat().st_mode
        try:
            save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, draft)
        except SafetensorError as error:
            raise OSError(f"{path} could not be written ({error})") from error
        draft.chmod(mode)


def map_arrays(path: Path) -> dict[str, NDArray]:
    """Torch's maps, unlike NumPy's, hold no file open, so there can be thousands. Writes stay in memory."""
    try:
        return {name: tensor.numpy() for name, tensor in load_file(path).items()}
    except SafetensorError as error:
        raise InputError(f"{path} is damaged ({error}). Delete it and make it again.") from error


def write_volumes(path: Path, volumes: dict[str, Volume]) -> None:
    matrices = {name + _MATRIX: volume.index_to_lps for name, volume in volumes.items()}
    write_arrays(path, matrices | {name: volume.array for name, volume in volumes.items()})


def map_volumes(path: Path) -> dict[str, Volume]:
    arrays = map_arrays(path)
    return {
        name: Volume(array, arrays[name + _MATRIX].copy())
        for name, array in arrays.items()
        if not name.endswith(_MATRIX)
    }
