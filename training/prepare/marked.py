"""What every source of data is turned into, before anything is written."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from NoduleCADLib.masks import centre_of
from NoduleCADLib.scan import Scan
from NoduleCADLib.volume import Volume


@dataclass(frozen=True, eq=False)
class MarkedNodule:
    # x, y, z and diameter in mm.
    finding: NDArray[np.float64]
    # On any grid. None where only the place and size are known.
    mask: Volume | None = None
    # All that any reader drew.
    union: Volume | None = None
    # Cells of crops/index.csv: ratings, or a lab's labels.
    labels: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class MarkedScan:
    scan: Scan
    slice_thickness_mm: float
    nodules: list[MarkedNodule]
    # Rows like a nodule's `finding`, of what counts neither way.
    excluded: NDArray[np.float64]
    # Whether all else is known to be free of nodules.
    is_all_marked: bool = True
    # False for a source that has none, even where it lists no nodule.
    has_outlines: bool = True


@dataclass(frozen=True, eq=False)
class Job:
    patient_id: str
    series_uid: str
    # Changes whenever `read` would give something else. Only a digest of it is stored.
    key: Callable[[], str]
    read: Callable[[], MarkedScan]
    # LUNA16's, where the source tells it.
    subset: int | None = None


def finding_of(mask: Volume) -> NDArray[np.float64]:
    """Its centre, and the diameter of a ball of its volume."""
    return np.array([*centre_of(mask), (6 / np.pi * mask.array.sum() * mask.voxel_mm3) ** (1 / 3)])
