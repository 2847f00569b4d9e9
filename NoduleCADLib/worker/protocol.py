"""What passes between the worker and its caller. Imports no torch.

A request is {"call": name, "arguments": {...}}. The worker answers with any number of
{"progress": [stage, share]}, then one {"value": ...} or {"error": sentence}. An error also has
"lacks_extra" if installing the `papers` extra would mend it.
"""

import base64
import json
import uuid
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from ..findings.model import Result
from ..findings.storage import findings_from_json, findings_to_json
from ..volume import Volume

Message = dict[str, Any]

# A launcher or a library may write to the same stream, in any encoding.
_MARK = b"@nodulecad "


def encode(message: Message) -> bytes:
    return _MARK + json.dumps(message).encode("ascii") + b"\n"


def decode(line: bytes) -> Message | None:
    """None for a line that someone else wrote."""
    _, mark, text = line.partition(_MARK)
    return json.loads(text) if mark else None


def pack_mask(mask: Volume) -> Message:
    bits = base64.b64encode(zlib.compress(np.packbits(mask.array).tobytes())).decode("ascii")
    return {"shape": mask.array.shape, "index_to_lps": mask.index_to_lps.tolist(), "bits": bits}


def unpack_mask(packed: Message) -> Volume:
    bits = np.frombuffer(zlib.decompress(base64.b64decode(packed["bits"])), np.uint8)
    array = np.unpackbits(bits, count=int(np.prod(packed["shape"]))).reshape(packed["shape"])
    return Volume(array.view(bool), np.array(packed["index_to_lps"]))


def pack_result(result: Result) -> Message:
    masks = {str(nodule.id): pack_mask(result.masks[nodule.id]) for nodule in result.findings.nodules}
    return {"findings": findings_to_json(result.findings), "masks": masks}


def unpack_result(packed: Message) -> Result:
    masks = {int(key): unpack_mask(mask) for key, mask in packed["masks"].items()}
    return Result(findings_from_json(packed["findings"]), masks)


def leave_volume(volume: Volume, folder: Path) -> Message:
    """Write a volume for the other process to take."""
    path = folder / uuid.uuid4().hex
    try:
        with path.open("wb") as file:
            # Not numpy's own writer, which hides that the disk is full.
            file.write(np.ascontiguousarray(volume.array).data)
    except OSError:
        path.unlink(missing_ok=True)
        raise
    return {
        "file": path.name,
        "dtype": volume.array.dtype.str,
        "shape": volume.array.shape,
        "index_to_lps": volume.index_to_lps.tolist(),
    }


def take_volume(left: Message, folder: Path) -> Volume:
    """Read a volume and delete its file, so that no image stays on the disk."""
    path = folder / left["file"]
    try:
        return Volume(np.fromfile(path, left["dtype"]).reshape(left["shape"]), np.array(left["index_to_lps"]))
    finally:
        path.unlink(missing_ok=True)


def describe_os_error(error: OSError) -> str:
    """Without the path, which may hold a patient's name."""
    return f"A file could not be read or written: {error.strerror or type(error).__name__}."
