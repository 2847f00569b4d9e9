"""The cube around a nodule."""

import math

import numpy as np

from NoduleCADLib.errors import InputError
from NoduleCADLib.patches import cube_grid, values_on
from NoduleCADLib.volume import Volume

from .marked import MarkedNodule

_CROP_MM = 50.0
# A mass gets a larger crop, with this much around it.
_MARGIN_MM = 6.0


def cut_crop(hu: Volume, nodule: MarkedNodule, spacing_mm: float) -> tuple[Volume, Volume]:
    """The CT and the mask, which is a ball of the nodule's diameter if nobody outlined it."""
    centre, diameter_mm = nodule.finding[:3], nodule.finding[3]
    index = np.rint(hu.to_index(centre))
    if ((index < 0) | (index >= hu.array.shape)).any():
        raise InputError(f"the nodule at {centre.round(1).tolist()} mm lies beyond the scan")
    mask = nodule.mask
    offsets = (mask.to_lps(np.argwhere(mask.array)) - centre) @ hu.axes if mask else diameter_mm / 2
    size_mm = max(_CROP_MM, 2 * (np.abs(offsets).max() + _MARGIN_MM))
    grid = cube_grid(hu, centre, math.ceil(size_mm / spacing_mm), spacing_mm)
    if mask:
        share = values_on(grid, mask, outside=0)
        inside = (share >= min(0.5, share.max())) & (share > 0)
    else:
        points = grid.to_lps(np.moveaxis(np.indices(grid.array.shape), 0, -1))
        inside = np.linalg.norm(points - centre, axis=-1) <= abs(diameter_mm) / 2
    if not inside.any():
        raise InputError(f"the nodule at {centre.round(1).tolist()} mm is smaller than a voxel")
    return grid.with_array(values_on(grid, hu).round().astype(np.int16)), grid.with_array(inside)
