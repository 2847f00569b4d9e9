"""Whole axial slices with boxes on their nodules, chosen as EDICNet chooses them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from NoduleCADLib.evaluation.reference import radii_mm
from NoduleCADLib.masks import on_grid_of
from NoduleCADLib.volume import Volume

from .store import map_arrays, write_arrays

THICK_SLICE_MM = 3.0
LEAST_NODULE_MM = 5.0
EMPTY_SLICES = 5


@dataclass(frozen=True, eq=False)
class Slice:
    hu: NDArray
    # Between rows, and between columns.
    spacing_mm: NDArray[np.float64]
    # Rows of left, top, right and bottom, in pixels from the slice's corner.
    boxes: NDArray[np.float64]


def box_of(mask: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The box around the true pixels of a 2D mask. It has no size if there are none."""
    y, x = np.nonzero(mask)
    return np.array([x.min(), y.min(), x.max() + 1, y.max() + 1], float) if len(x) else np.zeros(4)


def is_large(box: NDArray[np.float64], spacing_mm: ArrayLike) -> bool:
    return bool(np.multiply((box[2:] - box[:2])[::-1], spacing_mm).max() >= LEAST_NODULE_MM)


def write_slices(
    path: Path, hu: Volume, nodules: Sequence[Volume], others: NDArray, rng: np.random.Generator
) -> None:
    """Keep each slice on which a nodule is 5 mm or wider, and five with no nodule. A thick scan gets no file.

    `hu` is the scan at its own resolution, and each of `nodules` the union of the readers' masks.
    `others` has a row x, y, z, diameter for whatever else was marked, which no empty slice passes through.
    """
    if round(hu.spacing_mm[0], 2) >= THICK_SLICE_MM:
        return
    depths = np.arange(len(hu.array))
    gaps_mm = np.abs(depths[:, None] - hu.to_index(others[:, :3])[:, 0]) * hu.spacing_mm[0]
    empty = (gaps_mm > radii_mm(others)).all(1)
    rows = []
    for nodule in nodules:
        mask = on_grid_of(hu, nodule)
        first, top, left = np.rint(hu.to_index(mask.to_lps([0, 0, 0]))).astype(int)
        empty[first : first + len(mask.array)] = False
        for depth, box in enumerate(map(box_of, mask.array), first):
            if is_large(box, hu.spacing_mm[1:]):
                rows.append([depth, *(box + np.tile([left, top], 2))])
    boxes = np.reshape(rows, (-1, 5))
    kept = np.union1d(boxes[:, 0].astype(int), rng.permutation(depths[empty])[:EMPTY_SLICES])
    boxes[:, 0] = np.searchsorted(kept, boxes[:, 0])
    write_arrays(path, {"hu": hu.array[kept], "spacing_mm": hu.spacing_mm[1:], "boxes": boxes})


def read_slices(path: Path) -> list[Slice]:
    """Their pixels stay on the disk until they are used."""
    arrays = map_arrays(path)
    boxes = arrays["boxes"]
    return [Slice(hu, arrays["spacing_mm"], boxes[boxes[:, 0] == i, 1:]) for i, hu in enumerate(arrays["hu"])]
